// SPDX-License-Identifier: GPL-2.0
/* User stacks as text, and how the join gives them to calls. */
#include "analysis/stack_times.h"

#include <dlfcn.h>
#include <fcntl.h>

#include <kselftest_harness.h>

#include "capture/unwind/object.h"
#include "lib/script.h"

static char seen[256];
static struct stack_times times;

static int note_call(void *context, const struct operation *call)
{
	snprintf(strchr(seen, '\0'), sizeof(seen) - strlen(seen), "%s ",
		 call->stack ? call->stack->frames[0].function :
			       stack_outcome_name(call->stack_skipped));
	return call->stack ? stack_times_add(&times, call) : 0;
}

static void begin(void)
{
	static const struct observer observer = { .operation_end = note_call };

	script_begin(NULL, NULL, &observer);
	script_task(10, 1, "db", 0);
	script_task(11, 1, "db", 0);
	script_file(1, "/a");
}

static void end(void)
{
	script_end();
	stack_times_free(&times);
}

static void take_stack(uint32_t pid, const char *function)
{
	char text[64];

	snprintf(text, sizeof(text), "10\t%s\t/bin/db\t\n", function);
	script_text(text);
	SCRIPT(.type = IOTRACE_USER_STACK, .symbol.number = 5);
	SCRIPT(.type = IOTRACE_CALL_STACK, .task = pid, .symbol.number = 5);
}

TEST(a_name_cannot_add_a_field_or_a_frame)
{
	const struct user_frame frames[] = { { "a\tb\n1\tc", "/lib\n", "ab", 0x10 },
					     { "main", "/lib\n", "ab", 0x20 } };
	struct buffer text = { 0 };
	struct user_stack *stack;

	ASSERT_EQ(2, user_stack_format(frames, 2, &text));
	EXPECT_STREQ("10\ta?b?1?c\t/lib?\tab\n20\tmain\t0\n", text.data);
	stack = user_stack_parse(text.data, false);
	ASSERT_EQ(2, stack->depth);
	EXPECT_FALSE(stack->cut);
	EXPECT_STREQ("/lib?", stack->frames[1].object);
	EXPECT_STREQ("ab", stack->frames[1].build_id);
	user_stack_put(stack);
	buffer_free(&text);
}

TEST(frames_that_a_record_cannot_hold_are_left_out_whole)
{
	struct user_frame frames[USER_STACK_DEPTH_MAX];
	struct buffer text = { 0 };
	char name[251] = "";

	memset(name, 'x', sizeof(name) - 1);
	for (int i = 0; i < USER_STACK_DEPTH_MAX; i++)
		frames[i] = (struct user_frame){ name, "", "", 1 };
	/* Each line has 255 bytes. */
	EXPECT_EQ(USER_STACK_TEXT_MAX / 255, user_stack_format(frames, ARRAY_SIZE(frames), &text));
	EXPECT_EQ(USER_STACK_TEXT_MAX / 255 * 255, strlen(text.data));
	buffer_free(&text);
}

TEST(a_damaged_line_cuts_the_stack)
{
	static const char *const damage[] = { "2\tg\t1\n", "2\tg\n", "x\tg\t0\n", "\n", "2\tg\t0" };

	for (size_t i = 0; i < ARRAY_SIZE(damage); i++) {
		struct user_stack *stack;
		char text[64];

		snprintf(text, sizeof(text), "1\tf\t/a\t\n%s", damage[i]);
		stack = user_stack_parse(text, false);
		EXPECT_EQ(1, stack->depth);
		EXPECT_TRUE(stack->cut);
		user_stack_put(stack);
	}
}

TEST(a_call_keeps_its_stack_when_another_takes_the_number)
{
	begin();
	script_call(10, IOTRACE_READ, 1, 0, 1);
	script_call(11, IOTRACE_READ, 1, 0, 1);
	take_stack(10, "first");
	take_stack(11, "second");
	script_result(10, 1);
	script_result(11, 1);
	script_call(10, IOTRACE_READ, 1, 0, 1);
	SCRIPT(.type = IOTRACE_CALL_STACK, .task = 10, .kind = IOTRACE_STACK_OVER_RATE);
	script_result(10, 1);
	end();
	EXPECT_STREQ("first second over_rate ", seen);
	EXPECT_EQ(2, script.totals.stacks[IOTRACE_STACK_TAKEN]);
	EXPECT_EQ(1, script.totals.stacks[IOTRACE_STACK_OVER_RATE]);
}

TEST(stacks_past_the_cap_share_a_row_and_keep_their_time)
{
	struct stack_time *rows;
	size_t count;

	begin();
	for (int i = 0; i < STACK_ROWS_MAX + 100; i++) {
		char function[16];

		snprintf(function, sizeof(function), "f%d", i);
		script_call(10, IOTRACE_READ, 1, 0, 1);
		take_stack(10, function);
		script_result(10, 1);
	}
	rows = stack_times_rank(&times, true, &count);
	ASSERT_EQ(STACK_ROWS_MAX + 1, count);
	EXPECT_EQ(NULL, rows[0].stack);
	EXPECT_EQ(100, rows[0].calls);
	EXPECT_EQ(100 * rows[1].ns, rows[0].ns);
	free(rows);
	end();
}

static void mangled(void) __asm__("_ZN2db4loadEi");

static void mangled(void)
{
}

TEST(a_cpp_name_is_demangled)
{
	int fd = open("/proc/self/exe", O_RDONLY);
	struct object *object = object_load(fd, "/test", "/nowhere");
	char name[FUNCTION_SIZE];
	Dl_info info;

	close(fd);
	ASSERT_TRUE(dladdr(mangled, &info));
	object_function(object, (char *)mangled - (char *)info.dli_fbase, name);
	EXPECT_STREQ("db::load(int)", name);
	object_free(object);
}

TEST_HARNESS_MAIN
