// SPDX-License-Identifier: GPL-2.0
/* Metadata calls in the join, where the file comes after the call's beginning, or never. */
#include "lib/script.h"

#include <kselftest_harness.h>

#define UNNAMED (IOTRACE_CALL_AWAITS | IOTRACE_CALL_NO_OFFSET | IOTRACE_CALL_NO_FILE)

enum {
	ANN = 10
};
enum {
	A = 1,
	B,
	NEW_NAME
};

static void begin(const struct selection *selection)
{
	script_begin(NULL, selection, NULL);
	script_task(ANN, 1, "ann", 0);
	script_file(A, "/a");
	script_file(B, "/b");
}

static void start(enum iotrace_via via)
{
	SCRIPT(.type = IOTRACE_META, .kind = via, .flags = UNNAMED, .task = ANN);
}

static void target(unsigned int which, uint32_t slot)
{
	SCRIPT(.type = IOTRACE_TARGET, .kind = which, .task = ANN, .call.file = slot);
}

static void stat_file(uint32_t slot)
{
	start(IOTRACE_VIA_statx);
	target(0, slot);
	script_result(ANN, 0);
}

static void withdraw(void)
{
	SCRIPT(.type = IOTRACE_RESULT, .flags = IOTRACE_CALL_NO_VALUE | IOTRACE_CALL_WITHDRAWN,
	       .task = ANN);
}

static void read_directory_block(void)
{
	script_transfer(ANN, IOTRACE_OP_READ, IOTRACE_BLOCK_META, 8, SCRIPT_PAGE);
}

static size_t count_lines(const char *text)
{
	size_t count = 0;

	for (; *text; text++)
		count += *text == '\n';
	return count;
}

TEST(a_lookups_requests_belong_to_the_open_that_it_becomes)
{
	begin(NULL);
	start(IOTRACE_VIA_openat);
	read_directory_block();
	SCRIPT(.type = IOTRACE_OPEN, .kind = IOTRACE_VIA_PLAIN, .task = ANN, .call.file = A,
	       .flags = IOTRACE_CALL_AWAITS | IOTRACE_CALL_LOOKED_UP);
	script_result(ANN, 3);
	script_end();
	EXPECT_STREQ("1 OPEN ann /a = 3\n", script_operations());
	EXPECT_STREQ("op 1 caused 1\n", script_waits());
	EXPECT_EQ(1, script.totals.events[IOTRACE_COUNT_VFS]);
	EXPECT_EQ(0, script.totals.meta_calls);
}

TEST(a_withdrawn_call_is_kept_only_if_it_waited_for_a_request)
{
	begin(NULL);
	start(IOTRACE_VIA_statx);
	withdraw();
	EXPECT_STREQ("", script_operations());
	start(IOTRACE_VIA_statx);
	read_directory_block();
	withdraw();
	script_end();
	EXPECT_EQ(1, count_lines(script_operations()));
	EXPECT_STREQ("op 2 caused 1\n", script_waits());
}

TEST(a_path_filter_goes_by_either_name)
{
	static const struct selection selection = { .paths = { { "/b" }, 1 } };

	begin(&selection);
	stat_file(A);
	stat_file(B);
	start(IOTRACE_VIA_renameat2);
	target(0, A);
	target(1, B);
	script_result(ANN, 0);
	start(IOTRACE_VIA_sync);
	script_result(ANN, 0);
	script_end();
	EXPECT_STREQ("2 STAT ann /b = 0\n3 RENAME ann /a = 0\n", script_operations());
}

TEST(writeback_after_a_rename_has_the_new_name)
{
	begin(NULL);
	script_text("/renamed");
	SCRIPT(.type = IOTRACE_FILE, .flags = IOTRACE_FILE_NO_INODE,
	       .file = { .dev = script.disk, .slot = NEW_NAME });
	for (uint32_t file = A; file <= B; file++) {
		start(IOTRACE_VIA_renameat2);
		target(0, file);
		target(1, NEW_NAME);
		script_result(ANN, file == A ? 0 : -EPERM);
		script_extent(0, IOTRACE_EXTENT, file, 0, SCRIPT_PAGE);
		script_transfer(ANN, IOTRACE_OP_WRITE, 0, 8 * file, SCRIPT_PAGE);
	}
	script_end();
	EXPECT_NE(NULL, strstr(script_parts(), "8+4096 /renamed@0"));
	EXPECT_NE(NULL, strstr(script_parts(), "16+4096 /b@0"));
}

TEST(a_call_whose_result_was_lost_does_not_take_the_next_ones)
{
	begin(NULL);
	start(IOTRACE_VIA_statx);
	target(0, A);
	script_call(ANN, IOTRACE_READ, B, 0, 5);
	script_result(ANN, 5);
	script_end();
	EXPECT_STREQ("1 STAT ann /a\n2 READ ann /b 0+5 = 5\n", script_operations());
}

TEST_HARNESS_MAIN
