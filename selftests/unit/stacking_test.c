// SPDX-License-Identifier: GPL-2.0
/* What the join makes of throttling, stacked devices and loop devices, where a guest cannot aim. */
#include "lib/script.h"

#include <kselftest_harness.h>

#define PAGE SCRIPT_PAGE
#define VOLUME DEV_MAKE(253, 0)
#define ARRAY DEV_MAKE(9, 0)
#define LOOP DEV_MAKE(7, 0)
#define READ IOTRACE_OP_READ
#define WRITE IOTRACE_OP_WRITE
/* Ids of bios that go to the disk. */
#define LOWER (1ULL << 32)
#define CROWD 20000

enum {
	ANN = 10,
	BOB,
	WORKER
};
enum {
	A = 1,
	B,
	IMAGE
};

static void begin_with(const struct trace_info *info, const struct observer *observer)
{
	script_begin(info, NULL, observer);
	script_device(VOLUME, "dm-0", IOTRACE_DEVICE_STACKED);
	script_device(ARRAY, "md0", IOTRACE_DEVICE_STACKED);
	script_task(ANN, 1, "ann", 0);
	script_task(BOB, 1, "bob", 0);
	script_task(WORKER, 2, "kworker/0:1", IOTRACE_TASK_KTHREAD | IOTRACE_TASK_WORKER);
	script_file(A, "/a");
	script_file(B, "/b");
	script_file(IMAGE, "/image");
}

static void begin(void)
{
	begin_with(NULL, NULL);
}

static void extent(unsigned int flags, uint32_t ino, uint64_t offset, uint64_t bytes)
{
	SCRIPT(.type = IOTRACE_EXTENT, .flags = flags,
	       .extent = { offset, bytes, ino, GENERATED_DISK });
}

static void step_on(uint32_t disk, uint32_t pid, enum iotrace_type type, struct script_io io)
{
	script.disk = disk;
	script_step(pid, type, io);
	script.disk = GENERATED_DISK;
}

/* Ann does direct I/O to /a and Bob to /b, each from the file's start. */
static void queue_on(uint32_t disk, uint32_t pid, struct script_io io)
{
	extent(IOTRACE_EXTENT_DIRECT, pid == ANN ? A : B, 0, io.bytes);
	io.flags |= disk == LOOP ? 0 : IOTRACE_BLOCK_NO_QUEUE;
	step_on(disk, pid, IOTRACE_QUEUE, io);
}

static void issue_and_complete(struct script_io bio)
{
	struct script_io request = { 2 * LOWER, bio.id, bio.op, 0, bio.sector, bio.bytes };

	script_step(WORKER, IOTRACE_ISSUE, request);
	script_step(0, IOTRACE_COMPLETE, request);
}

static void remap(uint32_t from_dev, uint64_t from_sector, unsigned int flags, uint64_t sector)
{
	struct script_io io = { LOWER, from_sector, WRITE, flags, sector, PAGE, from_dev };

	script_step(WORKER, IOTRACE_REMAP, io);
	io = (struct script_io){ LOWER, 0, WRITE, 0, sector, PAGE };
	script_step(WORKER, IOTRACE_QUEUE, io);
	issue_and_complete(io);
}

static void clone_bio(uint64_t data, uint64_t sector)
{
	const struct script_io io = { LOWER, data, WRITE, IOTRACE_BLOCK_CLONE, sector, PAGE };

	script_step(WORKER, IOTRACE_QUEUE, io);
	issue_and_complete(io);
}

/* Archives of format 1 have no flag on the second HOLD. */
static const char *split_under_throttling(unsigned int flags)
{
	struct script_io whole = { 1, 0, WRITE, 0, 80, 2 * PAGE };
	const struct script_io front = { 2, 1, WRITE, 0, 80, PAGE };
	const struct script_io rest = { 1, 0, WRITE, flags, 88, PAGE };

	begin();
	extent(IOTRACE_EXTENT_DIRECT, A, 0, 2 * PAGE);
	script_step(ANN, IOTRACE_HOLD, whole);
	whole.flags = flags;
	script_step(ANN, IOTRACE_QUEUE, whole);
	script_step(ANN, IOTRACE_SPLIT, front);
	script_step(ANN, IOTRACE_HOLD, rest);
	issue_and_complete(front);
	issue_and_complete(rest);
	script_end();
	return script_parts();
}

TEST(what_remains_of_a_split_keeps_its_origin)
{
	const char *both = "1 sda data 80+4096 /a@0 ann op 0\n"
			   "2 sda data 88+4096 /a@4096 ann op 0\n";

	EXPECT_STREQ(both, split_under_throttling(IOTRACE_BLOCK_DESCRIBED));
	EXPECT_STREQ(both, split_under_throttling(0));
}

TEST(a_bio_whose_hold_was_lost_has_no_origin)
{
	begin();
	script_transfer(ANN, WRITE, IOTRACE_BLOCK_DESCRIBED, 80, PAGE);
	script_end();
	EXPECT_STREQ("1 sda other 80+4096 - - op 0 incomplete\n", script_parts());
}

TEST(a_worker_is_no_origin)
{
	begin();
	script_extent(WORKER, IOTRACE_DIRTY, A, 0, PAGE);
	extent(0, A, 0, PAGE);
	script_transfer(WORKER, WRITE, 0, 0, PAGE);
	extent(0, B, 0, PAGE);
	script_transfer(WORKER, READ, 0, 8, PAGE);
	script_end();
	EXPECT_STREQ("1 sda writeback 0+4096 /a@0 - op 0\n"
		     "2 sda data 8+4096 /b@0 - op 0\n",
		     script_parts());
}

TEST(nor_is_one_that_was_named_before_it_began)
{
	begin();
	script_task(WORKER, 2, "kworker/u8:4", IOTRACE_TASK_KTHREAD);
	script_extent(WORKER, IOTRACE_DIRTY, A, 0, PAGE);
	extent(0, A, 0, PAGE);
	script_transfer(WORKER, WRITE, 0, 0, PAGE);
	script_end();
	EXPECT_STREQ("1 sda writeback 0+4096 /a@0 - op 0\n", script_parts());
}

TEST(raid_5_has_parts_of_pages_and_parity)
{
	begin();
	queue_on(ARRAY, ANN, (struct script_io){ 1, 0, WRITE, 0, 0, PAGE + 1024 });
	queue_on(ARRAY, BOB, (struct script_io){ 2, 0, WRITE, 0, 12, 1024 });
	remap(ARRAY, 8, IOTRACE_BLOCK_ADDED, 800);
	remap(ARRAY, 0, IOTRACE_BLOCK_ADDED, 1600);
	script_end();
	EXPECT_STREQ("1 sda data 800+1024 /a@4096 ann op 0\n"
		     "1 sda other 802+1024 - - op 0\n"
		     "1 sda data 804+1024 /b@0 bob op 0\n"
		     "1 sda other 806+1024 - - op 0\n"
		     "2 sda other 1600+4096 - - op 0\n",
		     script_parts());
}

TEST(a_clone_is_known_by_its_pages_unless_two_bios_share_them)
{
	begin();
	queue_on(VOLUME, ANN, (struct script_io){ 1, 1000, WRITE, 0, 0, 3 * PAGE });
	clone_bio(1008, 800);
	queue_on(VOLUME, BOB, (struct script_io){ 2, 1000, WRITE, 0, 64, PAGE });
	clone_bio(1000, 1600);
	script_end();
	EXPECT_STREQ("1 sda data 800+4096 /a@4096 ann op 0\n"
		     "2 sda other 1600+4096 - - op 0\n",
		     script_parts());
}

static int count_right(void *right, const struct request *request)
{
	const struct task *origin = request->parts[0].origin;

	*(unsigned int *)right += origin && origin->pid == (request->sector / 8 % 3 ? ANN : BOB);
	return 0;
}

TEST(any_number_of_bios_go_down_in_any_order)
{
	unsigned int right = 0;

	begin_with(NULL, &(struct observer){ .context = &right, .request_end = count_right });
	for (uint64_t page = 0; page < CROWD; page++)
		queue_on(VOLUME, page % 3 ? ANN : BOB,
			 (struct script_io){ 1 + page, 0, WRITE, 0, page * 8, PAGE });
	for (uint64_t i = 0; i < CROWD; i++)
		remap(VOLUME, i * 7919 % CROWD * 8, 0, i * 7919 % CROWD * 8);
	script_end();
	EXPECT_EQ(CROWD, right);
}

/* The image begins at the loop device's sector 0. Returns the request, to complete. */
static struct script_io give_to_loop(uint32_t pid, enum iotrace_op op, uint64_t sector,
				     uint32_t bytes)
{
	static uint64_t last_id;
	struct script_io io = { ++last_id, 0, op, 0, sector, bytes };

	queue_on(LOOP, pid, io);
	io.link = io.id;
	io.id = ++last_id;
	extent(IOTRACE_EXTENT_BACKING, IMAGE, sector * SECTOR_SIZE, bytes);
	step_on(LOOP, pid, IOTRACE_ISSUE, io);
	return io;
}

static void write_to_loop(uint32_t pid, uint64_t sector, uint32_t bytes)
{
	step_on(LOOP, 0, IOTRACE_COMPLETE, give_to_loop(pid, WRITE, sector, bytes));
}

static void write_image_back(uint64_t page)
{
	extent(0, IMAGE, page * PAGE, PAGE);
	script_transfer(WORKER, WRITE, 0, 800 + page * 8, PAGE);
}

TEST(each_byte_of_an_image_has_its_last_writer_once)
{
	begin();
	write_to_loop(ANN, 0, 3072);
	write_to_loop(BOB, 2, 1024);
	write_image_back(0);
	write_image_back(0);
	script_end();
	EXPECT_STREQ("3 sda data 800+1024 /a@0 ann op 0\n"
		     "3 sda data 802+1024 /b@0 bob op 0\n"
		     "3 sda data 804+1024 /a@2048 ann op 0\n"
		     "3 sda writeback 806+1024 /image@3072 - op 0\n"
		     "4 sda writeback 800+4096 /image@0 - op 0\n",
		     script_parts());
}

TEST(a_write_keeps_its_name_in_a_page_that_the_next_one_dirties_again)
{
	begin();
	write_to_loop(ANN, 2, PAGE);
	write_image_back(0);
	write_image_back(1);
	write_to_loop(BOB, 10, 3072);
	write_image_back(1);
	write_to_loop(BOB, 0, 1536);
	write_image_back(0);
	script_end();
	EXPECT_STREQ("2 sda writeback 800+1024 /image@0 - op 0\n"
		     "2 sda data 802+3072 /a@0 ann op 0\n"
		     "3 sda data 808+1024 /a@3072 ann op 0\n"
		     "3 sda writeback 810+3072 /image@5120 - op 0\n"
		     "5 sda data 808+1024 /a@3072 ann op 0\n"
		     "5 sda data 810+3072 /b@0 bob op 0\n"
		     "7 sda data 800+1536 /b@0 bob op 0\n"
		     "7 sda data 803+2560 /a@512 ann op 0\n",
		     script_parts());
}

TEST(reads_that_overlap_in_an_image_are_nobodys)
{
	begin();
	give_to_loop(ANN, READ, 0, 2 * PAGE);
	give_to_loop(BOB, READ, 8, 2 * PAGE);
	extent(IOTRACE_EXTENT_DIRECT, IMAGE, 0, 3 * PAGE);
	script_transfer(WORKER, READ, IOTRACE_BLOCK_FOR_LOOP, 800, 3 * PAGE);
	script_end();
	EXPECT_STREQ("3 sda data 800+4096 /a@0 ann op 0\n"
		     "3 sda data 808+4096 /image@4096 - op 0\n"
		     "3 sda data 816+4096 /b@4096 bob op 0\n",
		     script_parts());
}

TEST(past_the_limit_an_images_writers_are_unknown_and_counted)
{
	struct trace_info info = generated_info;

	info.join_limit = JOIN_LIMIT_MIN;
	begin_with(&info, NULL);
	for (int page = 0; page <= JOIN_LIMIT_MIN / 4; page++)
		write_to_loop(ANN, page * 8, PAGE);
	write_image_back(0);
	write_image_back(1);
	script_end();
	EXPECT_EQ(1, script.totals.forgotten);
	EXPECT_STREQ("18 sda writeback 800+4096 /image@0 - op 0\n"
		     "19 sda data 808+4096 /a@0 ann op 0\n",
		     script_parts());
}

TEST_HARNESS_MAIN
