// SPDX-License-Identifier: GPL-2.0
/* The join's rules, one at a time, on records in the order that the kernel gives them. */
#include "lib/script.h"

#include <kselftest_harness.h>

#define PAGE SCRIPT_PAGE
#define VOLUME DEV_MAKE(253, 0)

enum {
	ANN = 10,
	BOB,
	FLUSHER,
	JOURNAL
};
enum {
	A = 1,
	B
};

static void begin_with(const struct selection *selection)
{
	script_begin(NULL, selection, NULL);
	script_task(ANN, 1, "ann", 0);
	script_task(BOB, 1, "bob", 0);
	script_task(FLUSHER, 2, "flusher", IOTRACE_TASK_KTHREAD);
	script_task(JOURNAL, 2, "jbd2/sda-8", IOTRACE_TASK_KTHREAD);
	script_file(A, "/a");
	script_file(B, "/b");
}

static void begin(void)
{
	begin_with(NULL);
}

static void begin_read(uint32_t pid, uint32_t ino, uint64_t page, uint64_t pages)
{
	script_call(pid, IOTRACE_READ, ino, page * PAGE, pages * PAGE);
	script_pages(pid, IOTRACE_DEMAND, ino, page, pages);
}

static void read_pages(uint32_t pid, uint32_t ino, uint64_t page, uint64_t pages)
{
	begin_read(pid, ino, page, pages);
	script_result(pid, pages * PAGE);
}

/* Page N of every file is at sector 8 * N. */
static struct script_io fetch(uint32_t pid, uint32_t ino, uint64_t page, uint64_t pages)
{
	script_pages(pid, IOTRACE_FETCH, ino, page, pages);
	script_extent(pid, IOTRACE_EXTENT, ino, page * PAGE, pages * PAGE);
	return script_submit(pid, IOTRACE_OP_READ, IOTRACE_BLOCK_READAHEAD, page * 8, pages * PAGE);
}

static void write_pages(uint32_t pid, uint32_t ino, uint64_t page, uint64_t pages)
{
	script_call(pid, IOTRACE_WRITE, ino, page * PAGE, pages * PAGE);
	script_result(pid, pages * PAGE);
}

static void write_back(uint32_t pid, uint32_t ino, uint64_t page, uint64_t pages)
{
	script_extent(pid, IOTRACE_EXTENT, ino, page * PAGE, pages * PAGE);
	script_transfer(pid, IOTRACE_OP_WRITE, 0, page * 8, pages * PAGE);
}

/* Ann writes the first two pages of /a, and Bob the next two. */
static void write_halves(void)
{
	write_pages(ANN, A, 0, 2);
	write_pages(BOB, A, 2, 2);
	script_extent(FLUSHER, IOTRACE_EXTENT, A, 0, 4 * PAGE);
}

static struct script_io write_io(uint64_t id, uint64_t link, uint64_t sector, uint32_t pages)
{
	return (struct script_io){ .id = id,
				   .link = link,
				   .op = IOTRACE_OP_WRITE,
				   .sector = sector,
				   .bytes = pages * PAGE };
}

static void issue_and_complete(struct script_io request)
{
	script_step(FLUSHER, IOTRACE_ISSUE, request);
	script_step(0, IOTRACE_COMPLETE, request);
}

TEST(a_page_is_a_miss_once_and_then_a_hit)
{
	begin();
	begin_read(ANN, A, 0, 2);
	script_step(0, IOTRACE_COMPLETE, fetch(ANN, A, 0, 8));
	script_result(ANN, 2 * PAGE);
	read_pages(BOB, A, 0, 5);
	script_end();
	EXPECT_STREQ("miss /a 0+2 ann op 1\n"
		     "hit /a 0+2 bob op 2\n"
		     "readahead_used /a 2+3 bob op 2\n"
		     "readahead_unused /a 5+3 ann op 1\n",
		     script_cache());
	EXPECT_STREQ("1 sda data 0+8192 /a@0 ann op 1\n"
		     "1 sda readahead 16+24576 /a@8192 ann op 1\n",
		     script_parts());
	EXPECT_STREQ("op 1 caused 1\n", script_waits());
}

TEST(a_short_read_uses_only_the_pages_that_it_got)
{
	begin();
	begin_read(ANN, A, 0, 8);
	script_result(ANN, PAGE + 1);
	script_end();
	EXPECT_STREQ("1 READ ann /a 0+32768 = 4097\n", script_operations());
	EXPECT_STREQ("hit /a 0+2 ann op 1\n", script_cache());
}

TEST(a_read_waits_for_the_pages_that_another_fetches)
{
	struct script_io request;

	begin();
	begin_read(ANN, A, 0, 1);
	request = fetch(ANN, A, 0, 4);
	begin_read(BOB, A, 3, 1);
	begin_read(FLUSHER, A, 4, 1);
	script_step(0, IOTRACE_COMPLETE, request);
	script_end();
	EXPECT_STREQ("op 1 caused 1\nop 2 overlapped 1\n", script_waits());
}

TEST(a_fault_is_an_operation_that_ends_when_its_pages_are_mapped)
{
	begin();
	script_pages(ANN, IOTRACE_FAULT, A, 1, 1);
	script_step(0, IOTRACE_COMPLETE, fetch(ANN, A, 1, 1));
	SCRIPT(.type = IOTRACE_MAP, .task = ANN, .flags = IOTRACE_PAGES_SAME_FAULT,
	       .pages = { .first = 1, .count = 1, .file = A });
	script_end();
	EXPECT_STREQ("1 FAULT ann /a 4096+4096 = 4096\n", script_operations());
	EXPECT_STREQ("miss /a 1+1 ann op 1\n", script_cache());
	EXPECT_STREQ("op 1 caused 1\n", script_waits());
}

TEST(writeback_is_the_last_writers)
{
	begin();
	write_pages(ANN, A, 0, 3);
	write_pages(BOB, A, 1, 1);
	write_back(FLUSHER, A, 0, 4);
	script_end();
	EXPECT_STREQ("1 sda writeback 0+4096 /a@0 ann op 1\n"
		     "1 sda writeback 8+4096 /a@4096 bob op 2\n"
		     "1 sda writeback 16+4096 /a@8192 ann op 1\n"
		     "1 sda writeback 24+4096 /a@12288 - op 0\n",
		     script_parts());
	EXPECT_STREQ("", script_waits());
}

TEST(a_short_write_owns_only_what_it_wrote)
{
	begin();
	script_call(ANN, IOTRACE_WRITE, A, 0, 2 * PAGE);
	script_result(ANN, PAGE);
	write_back(FLUSHER, A, 0, 2);
	script_end();
	EXPECT_STREQ("1 sda writeback 0+4096 /a@0 ann op 1\n"
		     "1 sda writeback 8+4096 /a@4096 - op 0\n",
		     script_parts());
}

TEST(a_file_that_left_the_cache_has_no_writer)
{
	begin();
	write_pages(ANN, A, 0, 1);
	script_extent(ANN, IOTRACE_FORGET, A, 0, 0);
	write_back(FLUSHER, A, 0, 1);
	script_end();
	EXPECT_STREQ("1 sda writeback 0+4096 /a@0 - op 0\n", script_parts());
}

TEST(an_fsync_waits_for_its_file_and_the_journal_and_no_other_file)
{
	const unsigned int commit = IOTRACE_BLOCK_META | IOTRACE_BLOCK_IDLE | IOTRACE_BLOCK_SYNC;

	begin();
	write_pages(ANN, A, 0, 2);
	write_pages(BOB, B, 4, 1);
	script_call(ANN, IOTRACE_FSYNC, A, 0, 0);
	write_back(ANN, A, 0, 1);
	write_back(FLUSHER, A, 1, 1);
	write_back(FLUSHER, B, 4, 1);
	script_transfer(JOURNAL, IOTRACE_OP_WRITE, commit, 800, PAGE);
	script_result(ANN, 0);
	script_transfer(JOURNAL, IOTRACE_OP_WRITE, commit, 808, PAGE);
	script_end();
	EXPECT_STREQ("op 3 caused 1\nop 3 overlapped 2\nop 3 overlapped 4\n", script_waits());
}

TEST(merged_bios_keep_their_own_files_and_writers)
{
	begin();
	write_pages(ANN, A, 0, 1);
	write_pages(BOB, B, 0, 1);
	script_extent(FLUSHER, IOTRACE_EXTENT, A, 0, PAGE);
	script_step(FLUSHER, IOTRACE_QUEUE, write_io(1, 0, 80, 1));
	script_step(FLUSHER, IOTRACE_GET_REQUEST, write_io(1, 0, 80, 1));
	script_extent(FLUSHER, IOTRACE_EXTENT, B, 0, PAGE);
	script_step(FLUSHER, IOTRACE_QUEUE, write_io(2, 0, 88, 1));
	script_step(FLUSHER, IOTRACE_BACK_MERGE, write_io(2, 0, 88, 1));
	SCRIPT(.type = IOTRACE_BIOS, .kind = 1, .bios = { 2 });
	issue_and_complete(write_io(3, 1, 80, 2));
	script_end();
	EXPECT_STREQ("1 sda writeback 80+4096 /a@0 ann op 1\n"
		     "1 sda writeback 88+4096 /b@0 bob op 2\n",
		     script_parts());
}

TEST(a_split_divides_the_causes_with_the_bytes)
{
	begin();
	write_halves();
	script_step(FLUSHER, IOTRACE_QUEUE, write_io(1, 0, 80, 4));
	script_step(FLUSHER, IOTRACE_SPLIT, write_io(2, 1, 80, 3));
	script_step(FLUSHER, IOTRACE_GET_REQUEST, write_io(2, 0, 80, 3));
	script_step(FLUSHER, IOTRACE_GET_REQUEST, write_io(1, 0, 104, 1));
	issue_and_complete(write_io(3, 2, 80, 3));
	issue_and_complete(write_io(4, 1, 104, 1));
	script_end();
	EXPECT_STREQ("1 sda writeback 80+8192 /a@0 ann op 1\n"
		     "1 sda writeback 96+4096 /a@8192 bob op 2\n"
		     "2 sda writeback 104+4096 /a@12288 bob op 2\n",
		     script_parts());
}

TEST(a_striped_bio_counts_once_on_the_disk_beneath)
{
	struct script_io upper = write_io(1, 0, 80, 4);

	begin();
	script_device(VOLUME, "dm-0", IOTRACE_DEVICE_STACKED);
	write_halves();
	script.disk = VOLUME;
	upper.flags = IOTRACE_BLOCK_NO_QUEUE;
	script_step(FLUSHER, IOTRACE_QUEUE, upper);
	script.disk = GENERATED_DISK;
	for (int half = 0; half < 2; half++) {
		struct script_io clone = write_io(2, 80 + 16 * half, 1000 * (half + 1), 2);

		clone.from_dev = VOLUME;
		script_step(FLUSHER, IOTRACE_REMAP, clone);
		clone = write_io(2, 0, clone.sector, 2);
		script_step(FLUSHER, IOTRACE_QUEUE, clone);
		script_step(FLUSHER, IOTRACE_GET_REQUEST, clone);
		issue_and_complete(write_io(3, 2, clone.sector, 2));
	}
	script.disk = VOLUME;
	script_step(0, IOTRACE_BIO_COMPLETE, write_io(1, 0, 80, 4));
	script_end();
	EXPECT_STREQ("1 sda writeback 1000+8192 /a@0 ann op 1\n"
		     "2 sda writeback 2000+8192 /a@8192 bob op 2\n",
		     script_parts());
}

TEST(a_requeued_request_is_one_request)
{
	struct script_io request;

	begin();
	begin_read(ANN, A, 0, 1);
	request = fetch(ANN, A, 0, 1);
	script_step(0, IOTRACE_REQUEUE, request);
	issue_and_complete(request);
	script_end();
	EXPECT_STREQ("1 sda data 0+4096 /a@0 ann op 1\n", script_parts());
}

TEST(asynchronous_calls_end_by_their_tokens_or_stay_unfinished)
{
	begin();
	for (uint64_t token = 1; token <= 3; token++)
		SCRIPT(.type = IOTRACE_READ, .kind = IOTRACE_VIA_AIO, .task = ANN,
		       .flags = IOTRACE_CALL_AWAITS,
		       .call = { .offset = token * PAGE, .size = PAGE, .token = token, .file = A });
	SCRIPT(.type = IOTRACE_RESULT, .call = { .token = 3, .result = -EIO });
	SCRIPT(.type = IOTRACE_RESULT, .call = { .token = 1, .result = PAGE });
	script_end();
	EXPECT_STREQ("3 READ ann /a 12288+4096 = -5\n"
		     "1 READ ann /a 4096+4096 = 4096\n"
		     "2 READ ann /a 8192+4096 unfinished\n",
		     script_operations());
}

TEST(a_loss_marks_what_it_overlapped_and_nothing_else)
{
	begin();
	read_pages(ANN, A, 0, 1);
	begin_read(ANN, A, 1, 1);
	script.cpu = 1;
	SCRIPT(.type = IOTRACE_GAP);
	SCRIPT(.type = IOTRACE_LOST,
	       .lost = { .last_time = script.now_ns, .count[IOTRACE_COUNT_CACHE] = 3 });
	script.cpu = 0;
	script_result(ANN, PAGE);
	read_pages(ANN, A, 2, 1);
	script_end();
	EXPECT_STREQ("1 READ ann /a 0+4096 = 4096\n"
		     "2 READ ann /a 4096+4096 = 4096 incomplete\n"
		     "3 READ ann /a 8192+4096 = 4096\n",
		     script_operations());
	EXPECT_EQ(3, script.totals.lost[IOTRACE_COUNT_CACHE]);
}

TEST(a_process_filter_keeps_children_and_their_writeback)
{
	static const struct selection selection = { .pids = { ANN }, .pid_count = 1 };

	begin_with(&selection);
	script_task(20, ANN, "child", 0);
	write_pages(20, A, 0, 1);
	write_pages(BOB, A, 1, 1);
	SCRIPT(.type = IOTRACE_EXIT, .task = 20);
	write_back(FLUSHER, A, 0, 2);
	script_end();
	EXPECT_STREQ("1 WRITE child /a 0+4096 = 4096\n", script_operations());
	EXPECT_STREQ("1 sda writeback 0+4096 /a@0 child op 1\n", script_parts());
}

TEST_HARNESS_MAIN
