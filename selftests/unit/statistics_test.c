// SPDX-License-Identifier: GPL-2.0
/* The report's statistics against brute force and worked answers, and past their memory caps. */
#include <math.h>

#include "analysis/findings/findings.h"
#include "model/model.h"
#include "kselftest_harness.h"
#include "lib/script.h"

static int by_value(const void *a, const void *b)
{
	const uint64_t *left = a, *right = b;

	return (*left > *right) - (*left < *right);
}

TEST(percentiles_are_within_their_bound)
{
	static struct histogram histogram;
	static uint64_t values[20001];

	srand48(1);
	for (size_t i = 0; i < ARRAY_SIZE(values); i++) {
		values[i] = exp2(45 * drand48());
		histogram_add(&histogram, values[i]);
	}
	qsort(values, ARRAY_SIZE(values), sizeof(*values), by_value);
	for (unsigned int rank = 1; rank < 1000; rank++) {
		double truth = values[20 * rank];

		ASSERT_TRUE(fabs(histogram_percentile(&histogram, rank) - truth) <= 0.008 * truth);
	}
	histogram_add(&histogram, UINT64_MAX);
	EXPECT_EQ(UINT64_MAX, histogram_percentile(&histogram, 1000));
}

/* Every hundredth seek is of 777 sectors, and the others are spread over @range. */
static uint64_t seek_at_random(struct seeks *seeks, size_t count, uint64_t range)
{
	uint64_t *distances = calloc(count, sizeof(*distances)), sector = 0, median;

	srand48(2);
	for (size_t i = 0; i < count; i++) {
		distances[i] = i % 100 ? drand48() * range : 777;
		sector += distances[i];
		seeks_add(seeks, sector, 8);
		sector += 8;
	}
	seeks_finish(seeks);
	qsort(distances, count, sizeof(*distances), by_value);
	median = distances[(count - 1) / 2];
	free(distances);
	return median;
}

TEST(seeks_are_exact_up_to_their_cap_and_say_so_past_it)
{
	static struct seeks seeks;
	uint64_t median = seek_at_random(&seeks, 400000, 200000);

	EXPECT_FALSE(seeks.approximate);
	EXPECT_EQ(median, seeks.median);
	EXPECT_EQ(777, seeks.mode);
	seeks_free(&seeks);

	median = seek_at_random(&seeks, 700000, 1ULL << 36);
	EXPECT_TRUE(seeks.approximate);
	EXPECT_LE(seeks.tally_count, SEEK_DISTANCES_MAX);
	EXPECT_TRUE(fabs((double)seeks.median / median - 1) <= 0.008);
	EXPECT_EQ(777, seeks.mode);
	EXPECT_EQ(7000, seeks.mode_count);
	seeks_free(&seeks);
}

/* Each I/O is one sector long, and lies @distances[i] past the end of the last. */
static void seek_by(struct seeks *seeks, const uint64_t *distances, size_t count)
{
	uint64_t sector = 0;

	for (size_t i = 0; i < count; i++) {
		sector += distances[i];
		seeks_add(seeks, sector++, 1);
	}
	seeks_finish(seeks);
}

TEST(the_seeks_of_several_disks_add_up_and_each_keeps_its_own)
{
	static const uint64_t distances[3][4] = { { 50, 50, 30, 70 },
						  { 10, 20, 30, 90 },
						  { 5, 30, 95, 99 } };
	static struct seeks parts[3], sum;

	for (int i = 0; i < 3; i++) {
		seek_by(&parts[i], distances[i], 4);
		ASSERT_EQ(0, seeks_merge(&sum, &parts[i]));
	}
	ASSERT_EQ(0, seeks_finish(&sum));
	EXPECT_EQ(9, sum.tally_count);
	EXPECT_EQ(30, sum.median);
	EXPECT_EQ(30, sum.mode);
	EXPECT_EQ(3, sum.mode_count);
	EXPECT_EQ(50, parts[0].mode);
	EXPECT_EQ(50, parts[0].median);
	for (int i = 0; i < 3; i++)
		seeks_free(&parts[i]);
	seeks_free(&sum);
}

struct access {
	uint32_t page;
	bool write;
};

/* A cache of @size pages as a ring in order of use, whose head is node @pages. */
static double simulate_lru(const struct access *accesses, size_t count, uint32_t pages,
			   uint64_t size)
{
	struct {
		uint32_t older, newer;
		bool cached;
	} *nodes = calloc(pages + 1, sizeof(*nodes));
	uint64_t held = 0, reads = 0, misses = 0;

	nodes[pages].older = pages;
	nodes[pages].newer = pages;
	for (size_t i = 0; i < count; i++) {
		uint32_t page = accesses[i].page;
		uint32_t out = nodes[page].cached ? page : nodes[pages].newer;

		reads += !accesses[i].write;
		misses += !accesses[i].write && !nodes[page].cached;
		if (nodes[page].cached || held == size) {
			nodes[nodes[out].older].newer = nodes[out].newer;
			nodes[nodes[out].newer].older = nodes[out].older;
			nodes[out].cached = false;
		} else {
			held++;
		}
		nodes[page].cached = true;
		nodes[page].newer = pages;
		nodes[page].older = nodes[pages].older;
		nodes[nodes[pages].older].newer = page;
		nodes[pages].older = page;
	}
	free(nodes);
	return (double)misses / reads;
}

/* A few very hot pages, a skewed bulk, a loop and some writes, over 16 files. */
static double worst_error(struct miss_curve *curve, uint32_t pages, size_t count)
{
	struct access *accesses = calloc(count, sizeof(*accesses));
	struct miss_point points[MISS_CURVE_SIZES];
	unsigned int point_count;
	double worst = 0;

	srand48(3);
	for (size_t i = 0; i < count; i++) {
		uint32_t page = pages * pow(drand48(), 3);

		if (i % 5 == 0)
			page = lrand48() % 3;
		else if (i % 5 == 1)
			page = i / 5 % (pages / 20);
		accesses[i] = (struct access){ page, drand48() < 0.1 };
		miss_curve_add(curve, &(struct file_key){ .ino = page % 16 }, page / 16, 1,
			       accesses[i].write);
	}
	point_count = miss_curve_points(curve, points);
	for (unsigned int i = 0; i < point_count; i++)
		worst = fmax(worst, fabs(points[i].miss_ratio -
					 simulate_lru(accesses, count, pages, points[i].pages)));
	free(accesses);
	miss_curve_free(curve);
	return point_count >= 10 ? worst : 1;
}

TEST(the_miss_curve_is_exact_below_its_cap)
{
	struct miss_curve curve = { 0 };

	EXPECT_TRUE(worst_error(&curve, 20000, 600000) < 1e-12);
	EXPECT_EQ(0, curve.shift);
}

TEST(a_sampled_miss_curve_is_within_two_points)
{
	struct miss_curve curve = { 0 };
	double error = worst_error(&curve, 2000000, 2000000);

	TH_LOG("worst error %.2f points, following one page in %d", 100 * error, 1 << curve.shift);
	EXPECT_TRUE(error < 0.02);
	EXPECT_GE(curve.shift, 2);
}

TEST(folding_keeps_totals_and_the_leader_of_each_measure)
{
	static const enum usage_counter measures[] = { USAGE_WAIT_NS, USAGE_DISK_READ_BYTES,
						       USAGE_READ_BYTES, USAGE_MISS_PAGES };
	struct usage_set set = { .wanted = 1 << GROUP_FILE };
	struct usage_table *table = &set.tables[GROUP_FILE];
	struct usage **rows;
	uint64_t calls = 0;
	size_t count;

	for (uint64_t ino = 0; ino < 2 * USAGE_ROWS_MAX; ino++) {
		const struct file file = { .key.ino = ino };

		ASSERT_EQ(0, usage_find_rows(&set, &(struct subject){ .file = &file }));
		usage_charge(&set, USAGE_CALLS, 1 + (ino >= ARRAY_SIZE(measures)));
		if (ino < ARRAY_SIZE(measures))
			usage_charge(&set, measures[ino], 1);
	}
	EXPECT_LE(table->rows.count, USAGE_ROWS_MAX);
	rows = usage_top(table, BY_CALLS, SIZE_MAX, &count);
	for (size_t i = 0; i < count; i++)
		calls += rows[i]->counters[USAGE_CALLS];
	EXPECT_EQ(4 * USAGE_ROWS_MAX - ARRAY_SIZE(measures), calls);
	free(rows);
	rows = usage_top(table, USAGE_ORDERS, 5, &count);
	for (size_t i = 0; i < count; i++)
		EXPECT_TRUE(rows[i] == &table->others || rows[i]->group.ino < ARRAY_SIZE(measures));
	free(rows);
	usage_free(&set);
}

TEST(the_heaviest_is_found_among_many)
{
	struct heaviest heaviest = { 0 };

	for (uint64_t i = 0; i < 10000; i++)
		heaviest_add(&heaviest, i > 1000 && i % 10 == 0 ? 5 : 100 + i, 1);
	EXPECT_EQ(5, heaviest_key(&heaviest));
}

FIXTURE(summary)
{
	struct selection selection;
	struct summary *summary;
	struct observer observer;
	struct model *model;
	struct findings findings;
};

FIXTURE_SETUP(summary)
{
	self->summary = summary_create(&self->selection, GROUP_PROCESS);
	self->observer = summary_observer(self->summary, false);
	ASSERT_EQ(0, model_new(&self->model, &(struct trace_info){ .start_ns = 1000 }, NULL,
			       &self->observer, 1));
}

FIXTURE_TEARDOWN(summary)
{
	findings_free(&self->findings);
	model_free(self->model);
	summary_destroy(self->summary);
}

/* Of a read of sector 64: bio @n, in request 100 + @n. */
static void step(struct model *model, uint64_t time, enum iotrace_type type, uint64_t n)
{
	struct iotrace_record record = {
		.time = time,
		.type = type,
		.kind = IOTRACE_OP_READ,
		.block = { .id = n, .sector = 64, .disk = 1, .bytes = 4096 },
	};

	if (type_of(&record)->class == RECORD_REQUEST) {
		record.block.id = 100 + n;
		record.block.link = n;
	}
	model_record(model, 0, &record);
}

static void issue(struct model *model, uint64_t time, uint64_t n)
{
	step(model, time, IOTRACE_QUEUE, n);
	step(model, time + 10, IOTRACE_GET_REQUEST, n);
	step(model, time + 100, IOTRACE_ISSUE, n);
}

/* btt would drop the second Q, and give its C to the first. */
TEST_F(summary, overlapping_reads_of_one_sector)
{
	const struct disk *disk = &self->summary->disks.all;

	issue(self->model, 1000, 1);
	issue(self->model, 2000, 2);
	step(self->model, 3000, IOTRACE_COMPLETE, 2);
	step(self->model, 5000, IOTRACE_COMPLETE, 1);
	issue(self->model, 8000, 1);
	step(self->model, 10000, IOTRACE_COMPLETE, 1);
	self->observer.end(self->summary, &(struct model_totals){ .end_ns = 11000 });
	EXPECT_EQ(3, disk->phases.times[PHASE_Q2C].count);
	EXPECT_EQ(1000, disk->phases.times[PHASE_Q2C].min);
	EXPECT_EQ(4000, disk->phases.times[PHASE_Q2C].max);
	EXPECT_EQ(300, disk->phases.await.scheduler_ns);
	EXPECT_EQ(3900 + 1900, disk->service.busy_ns);
	EXPECT_EQ(10000, self->summary->duration_ns);
}

TEST_F(summary, no_phase_spans_a_gap)
{
	issue(self->model, 1000, 1);
	model_record(self->model, 0,
		     &(struct iotrace_record){ .time = 2000,
					       .type = IOTRACE_LOST,
					       .lost.count[IOTRACE_COUNT_BLOCK] = 4 });
	step(self->model, 9000, IOTRACE_COMPLETE, 1);
	issue(self->model, 10000, 2);
	step(self->model, 10500, IOTRACE_COMPLETE, 2);
	self->observer.end(self->summary, &(struct model_totals){ .end_ns = 11000 });
	EXPECT_EQ(1, self->summary->disks.all.phases.times[PHASE_Q2C].count);
	EXPECT_EQ(500, self->summary->disks.all.phases.times[PHASE_Q2C].max);
}

TEST_F(summary, failed_hooks_and_what_the_join_forgot_are_findings)
{
	self->observer.begin(self->summary, &(struct trace_info){ .failed_hooks = 2 });
	self->observer.end(self->summary,
			   &(struct model_totals){ .forgotten = 1234, .stopped_cleanly = true });
	ASSERT_EQ(0, findings_collect(&self->findings, self->summary));
	ASSERT_EQ(2, self->findings.count);
	EXPECT_STREQ("failed_hooks", self->findings.list[0].id);
	EXPECT_STREQ("forgotten", self->findings.list[1].id);
	EXPECT_NE(NULL, strstr(self->findings.list[1].evidence, "1,234"));
}

static bool has_finding(const struct findings *findings, const char *id)
{
	for (size_t i = 0; i < findings->count; i++)
		if (!strcmp(findings->list[i].id, id))
			return true;
	return false;
}

/* Writes 32 MiB to a file, which a kernel thread then sends down with or without its extents. */
static void write_back(FIXTURE_DATA(summary) * self, bool described)
{
	struct trace_info info = generated_info;

	info.process_filter = true;
	script_begin(&info, NULL, &self->observer);
	script_task(7, 1, "dd", IOTRACE_TASK_SELECTED);
	script_task(8, 2, "kworker", IOTRACE_TASK_KTHREAD);
	script_file(5, "/big");
	script_call(7, IOTRACE_WRITE, 5, 0, 32 << 20);
	script_result(7, 32 << 20);
	for (uint64_t offset = 0; offset < 32 << 20; offset += 1 << 20) {
		if (described)
			script_extent(8, IOTRACE_EXTENT, 5, offset, 1 << 20);
		script_transfer(8, IOTRACE_OP_WRITE, 0, offset / SECTOR_SIZE, 1 << 20);
	}
	script_end();
	if (findings_collect(&self->findings, self->summary))
		abort();
}

TEST_F(summary, a_sound_join_balances)
{
	write_back(self, true);
	EXPECT_EQ(32 << 20, self->summary->disks.all.origins.selected_bytes);
	EXPECT_FALSE(has_finding(&self->findings, "join_shortfall"));
	EXPECT_FALSE(has_finding(&self->findings, "unknown_origin"));
}

TEST_F(summary, a_lost_origin_announces_itself_under_a_filter)
{
	write_back(self, false);
	EXPECT_EQ(32 << 20, self->summary->disks.all.origins.unknown_bytes);
	EXPECT_TRUE(has_finding(&self->findings, "unknown_origin"));
}

TEST_HARNESS_MAIN
