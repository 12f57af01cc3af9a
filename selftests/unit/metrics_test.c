// SPDX-License-Identifier: GPL-2.0
/* The text of --metrics, from scripted records. */
#include <unistd.h>

#include "lib/script.h"
#include "output/prometheus.h"

#include <kselftest_harness.h>

#define DATA 1

static struct metrics metrics;
static char text[4 << 20];

static void begin(void)
{
	static struct observer observer;

	observer = metrics_observer(&metrics);
	script_begin(NULL, NULL, &observer);
	script_file(DATA, "/a");
}

/* A script's records are a microsecond apart, and that is part of the latency. */
static void read_for(uint32_t pid, uint64_t latency_ns)
{
	script_call(pid, IOTRACE_READ, DATA, 0, 10);
	script.now_ns += latency_ns - 1000;
	script_result(pid, 10);
}

static bool end_and_write(void)
{
	char path[] = "/tmp/metrics-XXXXXX";
	FILE *file;

	script_end();
	close(mkstemp(path));
	file = prometheus_write(path, &metrics, true) ? NULL : fopen(path, "r");
	unlink(path);
	if (!file)
		return false;
	text[fread(text, 1, sizeof(text) - 1, file)] = '\0';
	return !fclose(file);
}

static unsigned int count_of(const char *needle)
{
	unsigned int count = 0;

	for (const char *at = text; (at = strstr(at, needle)); at++)
		count++;
	return count;
}

TEST(buckets_include_their_bound_and_all_below)
{
	begin();
	script_task(10, 1, "db", 0);
	read_for(10, 1000000);
	read_for(10, 1000001);
	read_for(10, 20000000000);
	ASSERT_TRUE(end_and_write());
	EXPECT_EQ(1, count_of("le=\"0.0003\"} 0\n"));
	EXPECT_EQ(1, count_of("le=\"0.001\"} 1\n"));
	EXPECT_EQ(1, count_of("le=\"10\"} 2\n"));
	EXPECT_EQ(1, count_of("le=\"+Inf\"} 3\n"));
	EXPECT_EQ(1, count_of("_sum{comm=\"db\",cgroup=\"\"} 20.002000001\n"));
	EXPECT_EQ(1, count_of("iotrace_series_full 0\n"));
	metrics_free(&metrics);
}

TEST(names_stay_text)
{
	begin();
	script_task(10, 1, "\"} 1\nx\\\xff", 0);
	read_for(10, 2000);
	ASSERT_TRUE(end_and_write());
	EXPECT_EQ(
		1,
		count_of(
			"\niotrace_calls_total{comm=\"\\\\x22} 1\\\\x0ax\\\\x5c\\\\xff\",cgroup=\"\"} 1\n"));
	metrics_free(&metrics);
}

/* The second run stands for the next piece of a split recording. */
TEST(past_the_cap_no_series_is_dropped_and_nothing_is_uncounted)
{
	for (unsigned int run = 0; run < 2; run++) {
		begin();
		for (uint32_t n = run * 400; n < run * 400 + 450; n++) {
			char comm[16];

			snprintf(comm, sizeof(comm), "p%u", n);
			script_task(10 + n, 1, comm, 0);
			read_for(10 + n, 2000);
		}
		ASSERT_TRUE(end_and_write());
	}
	EXPECT_EQ(METRICS_SERIES_MAX + 1, count_of("\niotrace_calls_total{"));
	EXPECT_EQ(1, count_of("iotrace_calls_total{comm=\"p0\",cgroup=\"\"} 1\n"));
	EXPECT_EQ(1, count_of("iotrace_calls_total{comm=\"p449\",cgroup=\"\"} 2\n"));
	EXPECT_EQ(1, count_of("iotrace_calls_total{comm=\"[others]\",cgroup=\"\"} 350\n"));
	EXPECT_EQ(1, count_of("iotrace_series_full 1\n"));
	metrics_free(&metrics);
}

TEST_HARNESS_MAIN
