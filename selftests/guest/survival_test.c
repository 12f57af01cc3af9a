// SPDX-License-Identifier: GPL-2.0
/* Recording when the output closes, the reader dies, memory is short, or a trap is laid. */
#include <signal.h>
#include <sys/mount.h>

#include "lib/suite.h"

#define DATA "/mnt/scratch/data"
#define TASK_SLOTS "/sys/module/iotrace/parameters/task_slots"

static long module_users(void)
{
	return atol(read_file("/sys/module/iotrace/refcnt"));
}

/* The Nth asks for N bytes, so that a missing one shows. */
static void read_for_ever(long unused)
{
	int fd = open_file(DATA, O_RDONLY);

	for (long size = 1;; size++, usleep(20000))
		must(pread(fd, io_buffer(), size, 0) == 1);
}

GUEST_TEST(a_closed_pipe_ends_the_recording)
{
	write_file(DATA, "x");
	spawn("worker", read_for_ever, 0);
	run("{ " READER " -l vfs --comm worker -o - 2>/mnt/said; echo $? >/mnt/status; } | "
	    "head -n 3 >/mnt/lines");
	EXPECT_STREQ("0\n", read_file("/mnt/status"));
	EXPECT_EQ(3, count_lines("/mnt/lines", " worker data "));
	EXPECT_EQ(1, count_lines("/mnt/said", "")) TH_LOG("%s", read_file("/mnt/said"));
	EXPECT_EQ(0, module_users());
}

/* As when the terminal goes under nohup. */
GUEST_TEST(a_closed_standard_error_spoils_nothing)
{
	write_file(DATA, "x");
	spawn("worker", read_for_ever, 0);
	run("{ " READER " -l vfs --comm worker -w 1 -o " OUTPUT " 2>&1; echo $? >/mnt/status; } | "
	    "true");
	EXPECT_STREQ("0\n", read_file("/mnt/status"));
	EXPECT_EQ(1, in_manifest("complete"));
}

/* Up to three tries, since the machine that hosts this guest may stall it. */
GUEST_TEST(kill_9_costs_at_most_two_seconds)
{
	uint64_t cost = UINT64_MAX;

	write_file(DATA, "x");
	for (int try = 0; try < 3 && cost > 2 * NSEC_PER_SEC; try++) {
		pid_t reader = recording_start("-l vfs --comm worker --no-logs");
		pid_t worker = spawn("worker", read_for_ever, 0);
		uint64_t killed;

		/* Just before a segment is due. */
		usleep(3900000);
		killed = now_ns();
		must(!kill(reader, SIGKILL) && !kill(worker, SIGKILL));
		ASSERT_EQ(128 + SIGKILL, recording_wait());
		EXPECT_EQ(0, in_manifest("complete"));
		EXPECT_SQL(0,
			   "SELECT count(*) - coalesce(max(size), 0) FROM vfs WHERE op = 'READ'");
		cost = killed - MIN(killed, sql("SELECT coalesce(max(time_ns), 0) FROM vfs"));
		TH_LOG("it cost %.2f s", (double)cost / NSEC_PER_SEC);
	}
	EXPECT_GE(2 * NSEC_PER_SEC, cost);
}

static long available_bytes(void)
{
	return atol(strstr(read_file("/proc/meminfo"), "MemAvailable:") + strlen("MemAvailable:"))
	       << 10;
}

static void expect_no_memory(struct __test_metadata *_metadata, const char *options,
			     const char *remedy)
{
	EXPECT_EQ(1, status_of(READER " -o " OUTPUT " -w 0.1 %s 2>/mnt/said", options));
	EXPECT_EQ(1, count_lines("/mnt/said", remedy)) TH_LOG("%s", read_file("/mnt/said"));
	EXPECT_EQ(0, count_paths(OUTPUT "/*"));
	EXPECT_EQ(0, module_users());
	EXPECT_EQ(1, status_of("grep -q ' relay_' /proc/vmallocinfo"));
}

GUEST_TEST(short_of_memory_it_fails_cleanly)
{
	char *slots = read_file(TASK_SLOTS);
	int fd;

	must(!mkdir("/mnt/ballast", 0777) && !mount("none", "/mnt/ballast", "tmpfs", 0, "size=0"));
	fd = open_file("/mnt/ballast", O_RDWR | O_TMPFILE);
	must(!fallocate(fd, 0, 0, available_bytes() - 128 * MIB));

	expect_no_memory(_metadata, "-b 64M", "ask for less with -b");
	/* This comes after the buffers, which must be given back. */
	write_file(TASK_SLOTS, "4000000");
	expect_no_memory(_metadata, "-b 1M", "task_slots");
	write_file(TASK_SLOTS, slots);
	EXPECT_EQ(0, status_of(READER " -o " OUTPUT " -l block -w 0.1 -b 1M 2>/dev/null"));
	close(fd);
	EXPECT_EQ(1, status_of("dmesg | grep -E 'oom-killer|vmalloc error|allocation failure'"));
}

GUEST_TEST(root_writes_through_no_planted_link)
{
	static const char *const commands[][2] = {
		{ "vfs.csv", "export %s --format csv -o /mnt/out" },
		{ "trace.json", "export %s --format perfetto -o /mnt/out/trace.json" },
		{ "replay.fill", "export %s --format fio -o /mnt/out/replay" },
	};

	make_file_system("ext4", "/dev/vda", "/mnt/a");
	run(READER " -o " OUTPUT " -l vfs -- sh -c 'echo x >/mnt/a/file' 2>/dev/null");
	write_file("/mnt/victim", "precious");
	must(!mkdir("/mnt/out", 0777));
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		must(!symlink("/mnt/victim", text("/mnt/out/%s", commands[i][0])));
		EXPECT_EQ(1, status_of(READER " %s 2>/mnt/said", text(commands[i][1], OUTPUT)));
		EXPECT_EQ(1, count_lines("/mnt/said", "is a symbolic link"));
		EXPECT_STREQ("precious", read_file("/mnt/victim"));
	}
	run(READER " export " OUTPUT
		   " --format perfetto -o /dev/stdout 2>/dev/null | grep -c file >/dev/null");
}

TEST_HARNESS_MAIN
