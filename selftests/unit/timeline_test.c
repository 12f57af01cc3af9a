// SPDX-License-Identifier: GPL-2.0
/* The timeline, against a count made afterwards from the whole list of requests. */
#include <math.h>
#include <stdlib.h>

#include "analysis/timeline.h"
#include "util/macros.h"

#include <kselftest_harness.h>

#define START_NS 5000000000ULL
#define BINS 50
#define REQUESTS 4000

static const struct trace_info info = { .start_ns = START_NS };
static const struct device disk = { .dev = DEV_MAKE(8, 0), .disk = DEV_MAKE(8, 0), .name = "sda" };

struct io {
	uint64_t issued, completed, sector; /* times since the start */
	uint32_t bytes, pid;
	bool writes, left_out;
	const struct device *disk; /* NULL for sda */
};

static int tell(const struct observer *observer, const struct io *io)
{
	struct task task = { .pid = io->pid, .tid = io->pid, .comm = "worker" };
	struct request_part part = { .sector = io->sector, .bytes = io->bytes, .origin = &task };
	struct request request = {
		.disk = io->disk ?: &disk,
		.device = io->disk ?: &disk,
		.op = io->writes ? IOTRACE_OP_WRITE : IOTRACE_OP_READ,
		.sector = io->sector,
		.bytes = io->bytes,
		.issued_ns = START_NS + io->issued,
		.completed_ns = START_NS + io->completed,
		.part_count = !io->left_out,
		.all_part_count = 1,
		.parts = &part,
	};

	return observer->request_issue(observer->context, &request) ?:
		       observer->request_end(observer->context, &request);
}

static struct timeline *build(unsigned int split, const struct io *ios, size_t count)
{
	struct timeline *timeline = timeline_create(split, BINS);
	struct observer observer = timeline_observer(timeline);
	int error = observer.begin(observer.context, &info);

	for (size_t i = 0; !error && i < count; i++)
		error = tell(&observer, &ios[i]);
	if (error || observer.end(observer.context, &(struct model_totals){ 0 }))
		abort();
	return timeline;
}

/* Both axes start narrow and far from zero, and widen at both ends. */
static void invent(struct io *ios, unsigned int seed)
{
	srandom(seed);
	for (uint64_t i = 0; i < REQUESTS; i++) {
		ios[i].completed = 7000000000 + i * i * 100 + random() % 1000;
		ios[i].issued = ios[i].completed - random() % (i * 20000 + 1);
		ios[i].sector = 900000000 + random() % (2 * i * i + 1) - i * i;
		ios[i].bytes = (1 + random() % 256) * 4096;
		ios[i].writes = random() % 3 == 0;
		ios[i].pid = 1000 + random() % 500;
		if (i && random() % 4 == 0)
			ios[i].sector = ios[i - 1].sector + ios[i - 1].bytes / SECTOR_SIZE;
	}
}

static struct timeline_bin count_bin(const struct io *ios, bool writes, uint64_t from, uint64_t to)
{
	struct timeline_bin bin = { 0 };

	for (const struct io *io = ios; io < ios + REQUESTS; io++) {
		uint64_t latency = io->completed - io->issued;

		if (io->writes != writes)
			continue;
		if (io->issued < to && io->completed > from)
			bin.in_flight_ns += MIN(io->completed, to) - MAX(io->issued, from);
		if (io > ios && io->issued >= from && io->issued < to)
			bin.seeks += io->sector != io[-1].sector + io[-1].bytes / SECTOR_SIZE;
		if (io->completed < from || io->completed >= to)
			continue;
		bin.requests++;
		bin.timed++;
		bin.bytes += io->bytes;
		bin.latency_sum_ns += latency;
		bin.latency_max_ns = MAX(bin.latency_max_ns, latency);
	}
	return bin;
}

TEST(bins_and_offsets_equal_a_direct_count)
{
	static uint32_t cells[BINS * TIMELINE_ROWS];
	static struct io ios[REQUESTS];

	for (unsigned int seed = 1; seed <= 10; seed++) {
		const struct timeline_disk *map;
		struct timeline *timeline;

		invent(ios, seed);
		timeline = build(TIMELINE_BY_DIRECTION, ios, REQUESTS);
		ASSERT_GE(timeline->bin_count, BINS / 2);
		ASSERT_LE(timeline->bin_count, BINS);
		ASSERT_EQ(0, timeline_widen(timeline, timeline->bin_ns << seed % 3));
		ASSERT_EQ(REQUESTS, timeline->series[TIMELINE_READ].total.requests +
					    timeline->series[TIMELINE_WRITE].total.requests);
		for (unsigned int i = 0; i < 2 * timeline->bin_count; i++) {
			uint64_t from = timeline->first_ns + i / 2 * timeline->bin_ns;
			struct timeline_bin expected = count_bin(ios, i % 2, from,
								 from + timeline->bin_ns);

			ASSERT_EQ(0, memcmp(&expected, &timeline->series[i % 2].bins[i / 2],
					    sizeof(expected)));
		}

		map = timeline->disks;
		memset(cells, 0, sizeof(cells));
		for (const struct io *io = ios; io < ios + REQUESTS; io++) {
			uint64_t bin = (io->issued - timeline->first_ns) / timeline->bin_ns;

			for (uint64_t byte = 0; byte < io->bytes; byte += SECTOR_SIZE) {
				uint64_t row =
					(io->sector + byte / SECTOR_SIZE - map->first_sector) /
					map->row_sectors;

				ASSERT_LT(row, map->row_count);
				cells[bin * TIMELINE_ROWS + row] |= 1U << io->writes;
			}
		}
		ASSERT_EQ(0, memcmp(cells, map->cells, sizeof(cells)));
		timeline_destroy(timeline);
	}
}

TEST(a_late_heavy_process_gets_a_series_and_nothing_is_lost)
{
	static struct io ios[REQUESTS];
	uint64_t all = 0, heavy = 0;
	struct timeline *timeline;

	invent(ios, 1);
	for (size_t i = 0; i < REQUESTS; i++) {
		if (i >= REQUESTS - 300 && i < REQUESTS - 100) {
			ios[i].pid = 77;
			heavy += ios[i].bytes;
		}
		all += ios[i].bytes;
	}
	timeline = build(GROUP_PROCESS, ios, REQUESTS);
	timeline_keep_largest(timeline, 1);
	ASSERT_EQ(2, timeline->series_count);
	EXPECT_EQ(77, timeline->series[1].group.pid);
	EXPECT_EQ(heavy, timeline->series[1].total.bytes);
	EXPECT_EQ(all - heavy, timeline->series[0].total.bytes);
	timeline_destroy(timeline);
}

TEST(no_event_gives_no_bin_and_one_gives_worked_values)
{
	const struct io io = { .issued = 1000, .completed = 51000, .sector = 8, .bytes = 4096 };
	struct timeline *timeline = build(TIMELINE_BY_DIRECTION, NULL, 0);
	const struct timeline_bin *bin;

	EXPECT_EQ(0, timeline->bin_count);
	timeline_destroy(timeline);

	timeline = build(TIMELINE_BY_DIRECTION, &io, 1);
	bin = timeline->series[TIMELINE_READ].bins;
	ASSERT_EQ(1, timeline->bin_count);
	ASSERT_EQ(100000, timeline->bin_ns);
	EXPECT_EQ(40960000, lround(timeline_value(timeline, bin, TIMELINE_THROUGHPUT)));
	EXPECT_EQ(10000, lround(timeline_value(timeline, bin, TIMELINE_IOPS)));
	EXPECT_EQ(50000, lround(timeline_value(timeline, bin, TIMELINE_LATENCY)));
	EXPECT_EQ(50, lround(100 * timeline_value(timeline, bin, TIMELINE_QUEUE_DEPTH)));
	EXPECT_TRUE(isnan(timeline_value(timeline, bin, TIMELINE_HIT_RATIO)));
	timeline_destroy(timeline);
}

TEST(what_filters_leave_out_is_shown_only_on_a_chosen_disk_though_numbers_are_reused)
{
	const struct device later = { .dev = disk.dev, .disk = disk.dev, .predecessors = 1 };
	const struct device *both[] = { &disk, &later };

	for (int chosen = 0; chosen < 2; chosen++) {
		const struct io ios[] = {
			{ 10, 20, .bytes = 512, .disk = both[chosen] },
			{ 30, 40, .bytes = 1024, .disk = both[chosen], .left_out = true },
			{ 50, 60, .bytes = 4096, .disk = both[!chosen], .left_out = true },
		};
		struct timeline *timeline = build(TIMELINE_BY_DIRECTION, ios, ARRAY_SIZE(ios));

		EXPECT_EQ(1024, timeline->series[TIMELINE_LEFT_OUT].total.bytes);
		timeline_destroy(timeline);
	}
}

TEST_HARNESS_MAIN
