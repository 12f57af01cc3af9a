// SPDX-License-Identifier: GPL-2.0
/* The blktrace importer on worked examples, and on damaged files. */
#include <byteswap.h>
#include <linux/blktrace_api.h>

#include "trace/blktrace/blktrace.h"
#include "trace/blktrace/inflight.h"

#include <kselftest_harness.h>

#define SDA DEV_MAKE(8, 0)
#define VOLUME DEV_MAKE(253, 0)
#define EVENT_SIZE sizeof(struct blk_io_trace)
#define RECORDS_MAX 256

#define AS_WRITE BLK_TC_ACT(BLK_TC_WRITE)
#define OF_REQUEST BLK_TC_ACT(BLK_TC_FS)
#define WITH_FUA BLK_TC_ACT((uint32_t)BLK_TC_FUA)
#define Q (BLK_TA_QUEUE | AS_WRITE)
#define G (BLK_TA_GETRQ | AS_WRITE)
#define M (BLK_TA_BACKMERGE | AS_WRITE)
#define F (BLK_TA_FRONTMERGE | AS_WRITE)
#define X (BLK_TA_SPLIT | AS_WRITE)
#define A (BLK_TA_REMAP | AS_WRITE)
#define I (BLK_TA_INSERT | AS_WRITE | OF_REQUEST)
#define D (BLK_TA_ISSUE | AS_WRITE | OF_REQUEST)
#define R (BLK_TA_REQUEUE | AS_WRITE | OF_REQUEST)
#define C (BLK_TA_COMPLETE | AS_WRITE | OF_REQUEST)

FIXTURE(import)
{
	char directory[32], path[64], messages[4096];
	FILE *file;
	bool swapped;
	struct blk_io_trace next;

	struct trace_info info;
	struct iotrace_record records[RECORDS_MAX];
	size_t count;
};

static void start_file(struct _test_data_import *self, unsigned int cpu)
{
	if (self->file)
		fclose(self->file);
	snprintf(self->path, sizeof(self->path), "%s/sda.blktrace.%u", self->directory, cpu);
	self->file = fopen(self->path, "w+");
	self->next = (struct blk_io_trace){ .magic = 0x65617407,
					    .time = 1000000 + cpu,
					    .pid = 7,
					    .device = SDA,
					    .cpu = cpu };
}

FIXTURE_SETUP(import)
{
	strcpy(self->directory, "/tmp/blktrace_test.XXXXXX");
	ASSERT_NE(NULL, mkdtemp(self->directory));
	start_file(self, 0);
}

FIXTURE_TEARDOWN(import)
{
	char command[64];

	fclose(self->file);
	snprintf(command, sizeof(command), "rm -r %s", self->directory);
	EXPECT_EQ(0, system(command));
}

static void put_with(struct _test_data_import *self, uint32_t action, uint64_t sector,
		     uint32_t sectors, const void *payload, uint16_t length)
{
	struct blk_io_trace event = self->next;

	self->next.time += 1000;
	event.sequence = action & BLK_TC_ACT(BLK_TC_NOTIFY) ? 0 : ++self->next.sequence;
	event.action = action;
	event.sector = sector;
	event.bytes = sectors * 512;
	event.pdu_len = length;
	if (self->swapped)
		event = (struct blk_io_trace){
			bswap_32(event.magic),	bswap_32(event.sequence), bswap_64(event.time),
			bswap_64(event.sector), bswap_32(event.bytes),	  bswap_32(event.action),
			bswap_32(event.pid),	bswap_32(event.device),	  bswap_32(event.cpu),
			bswap_16(event.error),	bswap_16(event.pdu_len),
		};
	fwrite(&event, sizeof(event), 1, self->file);
	fwrite(payload, 1, length, self->file);
}

static void put(struct _test_data_import *self, uint32_t action, uint64_t sector, uint32_t sectors)
{
	put_with(self, action, sector, sectors, "", 0);
}

static void put_bio(struct _test_data_import *self, uint32_t action, uint64_t sector,
		    uint32_t sectors)
{
	put(self, Q, sector, sectors);
	put(self, action, sector, sectors);
}

static void put_split(struct _test_data_import *self, uint64_t sector, uint32_t sectors,
		      uint32_t rest)
{
	put_with(self, X, sector, sectors, &(uint64_t){ htobe64(rest) }, 8);
}

static void put_remap(struct _test_data_import *self, uint64_t sector, uint32_t from_dev,
		      uint64_t from_sector)
{
	struct blk_io_trace_remap remap = { htobe32(from_dev), htobe32(SDA), htobe64(from_sector) };

	put_with(self, A, sector, 8, &remap, sizeof(remap));
}

static int keep_info(void *context, const struct trace_info *info)
{
	((struct _test_data_import *)context)->info = *info;
	return 0;
}

static int keep_record(void *context, unsigned int cpu, const struct iotrace_record *record)
{
	struct _test_data_import *self = context;

	self->records[self->count++ % RECORDS_MAX] = *record;
	return 0;
}

/* Leaves what it said on stderr in .messages. */
static int replay(struct _test_data_import *self)
{
	struct record_sink sink = { self, keep_info, keep_record };
	FILE *messages = tmpfile();
	int saved = dup(STDERR_FILENO), result;

	fflush(self->file);
	self->count = 0;
	dup2(fileno(messages), STDERR_FILENO);
	result = blktrace_replay((char *[]){ self->path }, 1, &(struct source_options){ 0 }, &sink);
	dup2(saved, STDERR_FILENO);
	close(saved);
	rewind(messages);
	self->messages[fread(self->messages, 1, sizeof(self->messages) - 1, messages)] = '\0';
	fclose(messages);
	return result;
}

/* With no such record, one of zeros. */
static const struct iotrace_record *nth(struct _test_data_import *self, enum iotrace_type type,
					unsigned int n)
{
	static const struct iotrace_record none;

	for (size_t i = 0; i < self->count; i++)
		if (self->records[i].type == type && !n--)
			return &self->records[i];
	return &none;
}

static unsigned int count_of(struct _test_data_import *self, enum iotrace_type type)
{
	unsigned int count = 0;

	while (nth(self, type, count)->type)
		count++;
	return count;
}

#define STEP(type, n) (nth(self, IOTRACE_##type, n)->block)

TEST_F(import, a_request_lists_its_merged_bios)
{
	put_bio(self, G, 108, 8);
	put(self, I, 108, 8);
	put_bio(self, F, 100, 8);
	for (int i = 0; i < 7; i++)
		put_bio(self, M, 116 + 8 * i, 8);
	put(self, D, 100, 72);
	put(self, C, 100, 72);
	ASSERT_EQ(0, replay(self));
	EXPECT_NE(0, STEP(INSERT, 0).id);
	EXPECT_EQ(STEP(QUEUE, 0).id, STEP(INSERT, 0).link);
	EXPECT_EQ(STEP(INSERT, 0).id, STEP(ISSUE, 0).id);
	EXPECT_EQ(STEP(INSERT, 0).id, STEP(COMPLETE, 0).id);
	EXPECT_EQ(STEP(QUEUE, 1).id, STEP(ISSUE, 0).link);
	EXPECT_EQ(STEP(QUEUE, 0).id, nth(self, IOTRACE_BIOS, 0)->bios[0]);
	EXPECT_EQ(6, nth(self, IOTRACE_BIOS, 0)->kind);
	EXPECT_EQ(2, nth(self, IOTRACE_BIOS, 1)->kind);
	EXPECT_EQ(STEP(QUEUE, 8).id, nth(self, IOTRACE_BIOS, 1)->bios[1]);
	EXPECT_EQ(IOTRACE_END, self->records[self->count - 1].type);
}

TEST_F(import, requests_merge_requeue_and_complete_in_parts)
{
	put_bio(self, G, 100, 8);
	put_bio(self, G, 108, 8);
	put(self, I, 108, 8);
	put(self, M | OF_REQUEST, 108, 8);
	put(self, D, 100, 16);
	put(self, R, 100, 16);
	put(self, D, 100, 16);
	put(self, C, 100, 4);
	put(self, C, 104, 8);
	self->next.error = -EIO;
	put(self, C, 112, 4);
	ASSERT_EQ(0, replay(self));
	EXPECT_EQ(STEP(INSERT, 0).id, STEP(REQUEST_MERGE, 0).id);
	EXPECT_NE(STEP(INSERT, 0).id, STEP(ISSUE, 0).id);
	EXPECT_EQ(STEP(ISSUE, 0).id, STEP(REQUEUE, 0).id);
	EXPECT_EQ(STEP(ISSUE, 0).id, STEP(ISSUE, 1).id);
	EXPECT_EQ(STEP(QUEUE, 1).id, nth(self, IOTRACE_BIOS, 1)->bios[0]);
	for (int i = 0; i < 3; i++)
		EXPECT_EQ(STEP(ISSUE, 0).id, STEP(COMPLETE, i).id);
	EXPECT_EQ(-EIO, STEP(COMPLETE, 2).error);
	EXPECT_EQ(IOTRACE_BLOCK_PARTIAL, nth(self, IOTRACE_COMPLETE, 1)->flags);
	EXPECT_EQ(0, nth(self, IOTRACE_COMPLETE, 2)->flags);
	EXPECT_EQ(0, nth(self, IOTRACE_REQUEUE, 0)->flags);
}

TEST_F(import, data_before_a_flush_completes_twice)
{
	uint32_t flush = BLK_TC_ACT(BLK_TC_FLUSH | BLK_TC_READ | BLK_TC_FS);

	put(self, Q | WITH_FUA, 100, 8);
	put(self, G | WITH_FUA, 100, 8);
	put(self, D, 100, 8);
	put(self, C, 100, 8);
	put(self, BLK_TA_ISSUE | flush, 0, 0);
	put(self, BLK_TA_COMPLETE | flush, 0, 0);
	put(self, C, 100, 0);
	ASSERT_EQ(0, replay(self));
	EXPECT_EQ(IOTRACE_BLOCK_FLUSH_SEQUENCE, nth(self, IOTRACE_COMPLETE, 0)->flags);
	EXPECT_EQ(IOTRACE_OP_FLUSH, nth(self, IOTRACE_ISSUE, 1)->kind);
	EXPECT_EQ(STEP(ISSUE, 1).id, STEP(COMPLETE, 1).id);
	EXPECT_EQ(STEP(ISSUE, 0).id, STEP(COMPLETE, 2).id);
	EXPECT_EQ(0, nth(self, IOTRACE_COMPLETE, 2)->flags);
}

TEST_F(import, a_split_past_two_tebibytes)
{
	uint64_t start = (3ULL << 32) - 8;

	put(self, Q, start, 24);
	put_split(self, start, 16, 8);
	put(self, G, start, 16);
	put(self, G, start + 16, 8);
	ASSERT_EQ(0, replay(self));
	EXPECT_EQ(STEP(QUEUE, 0).id, STEP(SPLIT, 0).link);
	EXPECT_NE(STEP(QUEUE, 0).id, STEP(SPLIT, 0).id);
	EXPECT_EQ(STEP(SPLIT, 0).id, STEP(GET_REQUEST, 0).id);
	EXPECT_EQ(STEP(QUEUE, 0).id, STEP(GET_REQUEST, 1).id);
}

static void put_stacked_write(struct _test_data_import *self)
{
	uint32_t clock[] = { 1700000000, 5 };

	for (int i = 0; self->swapped && i < 2; i++)
		clock[i] = bswap_32(clock[i]);
	put_with(self, BLK_TN_TIMESTAMP, 0, 0, clock, sizeof(clock));
	put_with(self, BLK_TN_PROCESS | __BLK_TN_CGROUP, 0, 0, "cgroupidsixteen_letters!", 24);
	self->next.device = VOLUME;
	put(self, Q, 0, 16);
	put_split(self, 8, 8, 8);
	self->next.device = SDA;
	put_remap(self, 50, VOLUME, 0);
	put_remap(self, 2098, SDA + 1, 50);
	put_bio(self, G, 2098, 8);
	self->next.device = VOLUME;
	put(self, BLK_TA_COMPLETE | AS_WRITE, 8, 8);
}

TEST_F(import, a_volume_on_a_partition)
{
	put_stacked_write(self);
	ASSERT_EQ(0, replay(self));
	EXPECT_EQ(1700000000000002005, self->info.wall_start_ns);
	EXPECT_EQ(0, memcmp("sixteen_letters!", nth(self, IOTRACE_TASK, 0)->name.comm, 16));
	EXPECT_EQ(STEP(QUEUE, 0).id, STEP(SPLIT, 0).id);
	EXPECT_EQ(0, STEP(SPLIT, 0).link);
	EXPECT_EQ(STEP(QUEUE, 0).id, STEP(BIO_COMPLETE, 0).id);
	EXPECT_EQ(IOTRACE_BLOCK_NO_QUEUE, nth(self, IOTRACE_QUEUE, 0)->flags);
	EXPECT_EQ(0, nth(self, IOTRACE_QUEUE, 1)->flags);
	EXPECT_EQ(VOLUME, STEP(REMAP, 0).from_dev);
	EXPECT_EQ(STEP(REMAP, 0).id, STEP(QUEUE, 1).id);
	EXPECT_EQ(SDA + 1, STEP(QUEUE, 1).dev);
	EXPECT_EQ(SDA, nth(self, IOTRACE_DEVICE, 2)->device.disk);
}

TEST_F(import, either_byte_order_reads_the_same)
{
	struct iotrace_record records[RECORDS_MAX];
	struct trace_info info;

	put_stacked_write(self);
	ASSERT_EQ(0, replay(self));
	memcpy(records, self->records, sizeof(records));
	info = self->info;
	memset(self->records, 0, sizeof(records));
	start_file(self, 0);
	self->swapped = true;
	put_stacked_write(self);
	ASSERT_EQ(0, replay(self));
	EXPECT_EQ(0, memcmp(records, self->records, sizeof(records)));
	EXPECT_EQ(info.wall_start_ns, self->info.wall_start_ns);
}

TEST_F(import, two_on_one_sector_end_in_order_unless_one_is_stale)
{
	for (int i = 0; i < 3; i++) {
		put_bio(self, G, 100, 8);
		put(self, D, 100, 8);
		self->next.time += i ? 0 : 2000000000;
	}
	put(self, C, 100, 8);
	put(self, C, 100, 8);
	ASSERT_EQ(0, replay(self));
	EXPECT_EQ(STEP(QUEUE, 1).id, STEP(COMPLETE, 0).link);
	EXPECT_EQ(STEP(QUEUE, 2).id, STEP(COMPLETE, 1).link);
}

TEST_F(import, a_request_from_before_the_trace_takes_later_bios)
{
	put_bio(self, M, 116, 8);
	put(self, D, 100, 24);
	put(self, C, 100, 24);
	ASSERT_EQ(0, replay(self));
	EXPECT_EQ(0, STEP(ISSUE, 0).link);
	EXPECT_EQ(STEP(QUEUE, 0).id, nth(self, IOTRACE_BIOS, 0)->bios[0]);
	EXPECT_EQ(STEP(ISSUE, 0).id, STEP(COMPLETE, 0).id);
}

TEST_F(import, cpus_merge_by_time_and_a_missing_one_is_named)
{
	for (int cpu = 0; cpu < 8; cpu += cpu == 2 ? 3 : 1) {
		start_file(self, cpu);
		put(self, Q, 8 * cpu, 8);
		put(self, Q, 64 + 8 * cpu, 8);
	}
	ASSERT_EQ(1, replay(self));
	EXPECT_NE(NULL, strstr(self->messages, "sda.blktrace.3 to .4 is missing"));
	ASSERT_EQ(12, count_of(self, IOTRACE_QUEUE));
	for (int i = 1; i < 12; i++)
		EXPECT_LT(STEP(QUEUE, i - 1).sector, STEP(QUEUE, i).sector);
}

TEST_F(import, a_cut_anywhere_gives_what_comes_before)
{
	char place[64];

	for (int i = 0; i < 3; i++)
		put_split(self, 8 * i, 8, 8 * i + 8);
	fflush(self->file);
	for (size_t size = 3 * (EVENT_SIZE + 8); size--;) {
		size_t whole = size / (EVENT_SIZE + 8), end = whole * (EVENT_SIZE + 8);

		ASSERT_EQ(0, truncate(self->path, size));
		ASSERT_EQ(size != end, replay(self));
		ASSERT_EQ(whole, count_of(self, IOTRACE_SPLIT));
		snprintf(place, sizeof(place), "byte %zu: the file is cut", end);
		ASSERT_EQ(size != end, !!strstr(self->messages, place));
	}
}

TEST_F(import, damage_is_stepped_over_and_counted)
{
	put(self, Q, 0, 8);
	for (int i = 0; i < 300001; i++)
		fputc(0x65, self->file);
	self->next.sequence += 4;
	put(self, Q, 8, 8);
	ASSERT_EQ(1, replay(self));
	EXPECT_NE(NULL,
		  strstr(self->messages, "sda.blktrace.0, byte 48: this is no blktrace event"));
	EXPECT_EQ(2, count_of(self, IOTRACE_QUEUE));
	EXPECT_EQ(1, count_of(self, IOTRACE_GAP));
	EXPECT_EQ(4, nth(self, IOTRACE_LOST, 0)->lost.count[IOTRACE_COUNT_BLOCK]);
}

TEST_F(import, one_wild_time_does_not_take_the_rest_along)
{
	put(self, Q, 0, 8);
	self->next.time ^= 1ULL << 50;
	put(self, Q, 8, 8);
	self->next.time ^= 1ULL << 50;
	put(self, Q, 16, 8);
	ASSERT_EQ(1, replay(self));
	EXPECT_NE(NULL, strstr(self->messages, "byte 48: an event is out of order"));
	EXPECT_EQ(16, STEP(QUEUE, 1).sector);
	EXPECT_EQ(1002000, nth(self, IOTRACE_QUEUE, 1)->time);
}

TEST_F(import, a_newer_version_is_refused)
{
	self->next.magic++;
	put(self, Q, 0, 8);
	EXPECT_EQ(-EPROTONOSUPPORT, replay(self));
	EXPECT_NE(NULL, strstr(self->messages, "version 8"));
	EXPECT_TRUE(blktrace_names_set(self->path));
	EXPECT_FALSE(blktrace_names_set("Makefile"));
}

TEST(bios_that_never_end_are_forgotten)
{
	struct iotrace_record step = { .type = IOTRACE_QUEUE, .block.bytes = 4096 };
	struct inflight table = { 0 };
	struct inflight_bio *bios;

	for (int i = 0; i < INFLIGHT_BIOS_MAX + 100; i++, step.block.sector += 8)
		ASSERT_EQ(0, inflight_step(&table, &step, &bios));
	EXPECT_EQ(INFLIGHT_BIOS_MAX, table.count);
	EXPECT_EQ(100 + 1, table.oldest->id);
	inflight_clear(&table);
}

TEST_HARNESS_MAIN
