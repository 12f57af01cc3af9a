// SPDX-License-Identifier: GPL-2.0
/* How sleeps and requests become reasons, on scripted records. Times are in microseconds. */
#include <inttypes.h>

#include "lib/script.h"
#include "model/waits/stacks.h"
#include "trace/anonymize/anonymize.h"
#include "util/buffer.h"
#include "util/macros.h"

#include <kselftest_harness.h>

#define US NSEC_PER_USEC
#define PAGE SCRIPT_PAGE
#define EXECVE 59
#define SCHEDULE "__schedule\nschedule\n"

enum {
	ANN = 10,
	BOB,
	CAROL,
	WORKER,
	FILE_A = 1
};

enum {
	DIRECT = 1,
	PAGE_WAIT,
	INODE_LOCK,
	FREEZE,
	SOCKET,
	LATE_EVICTION,
	VFORK,
	COMPLETIONS,
	COMMIT
};

static const char *const stacks[] = {
	[DIRECT] = SCHEDULE "io_schedule\n__iomap_dio_rw\nvfs_read\n",
	[PAGE_WAIT] = SCHEDULE "io_schedule\nfolio_wait_bit_common\nfilemap_read\n",
	[INODE_LOCK] = SCHEDULE "rwsem_down_write_slowpath\ndown_write\next4_buffered_write_iter\n",
	[FREEZE] = SCHEDULE "percpu_rwsem_wait\n__percpu_down_read\nvfs_write\n",
	[SOCKET] = SCHEDULE "schedule_timeout\nunix_stream_read_generic\n",
	[LATE_EVICTION] = SCHEDULE "io_schedule\nfolio_wait_writeback\nevict\ntask_work_run\n",
	[VFORK] = SCHEDULE "wait_for_completion_state\nkernel_clone\n",
	[COMMIT] = SCHEDULE "jbd2_log_wait_commit\next4_sync_file\n",
	[COMPLETIONS] = SCHEDULE "io_cqring_wait\n__do_sys_io_uring_enter\n",
};

static char reasons[4096], stalls[4096], culprits[4096];

#define APPEND(text, ...) snprintf(text + strlen(text), sizeof(text) - strlen(text), __VA_ARGS__)

static int note_reasons(void *context, const struct operation *operation)
{
	APPEND(reasons, "%s",
	       operation->syscall[0] ? operation->syscall : operation_type_name(operation->type));
	for (int reason = 0; reason < REASONS; reason++)
		if (operation->reason_ns[reason])
			APPEND(reasons, " %s %llu", wait_reason_name(reason),
			       operation->reason_ns[reason] / US);
	APPEND(reasons, "\n");
	return 0;
}

static int note_stall(void *context, const struct stall *stall)
{
	for (unsigned int i = 0; stall->operation && i < stall->by_count; i++)
		APPEND(culprits, "%s %s %s %llu\n", stall->task->comm,
		       wait_reason_name(stall->reason), stall->by[i].task->comm,
		       (stall->by[i].ns + US / 2) / US);
	if (stall->reason != REASON_RUN_QUEUE)
		APPEND(stalls, "%s %s %s woken by %s held by %s\n", stall->task->comm,
		       wait_reason_name(stall->reason), stall->detail,
		       stall->waker ? stall->waker->comm : "-",
		       stall->holder ? stall->holder->comm : "-");
	return 0;
}

static int note_refault(void *context, const struct refault *refault)
{
	APPEND(stalls, "refault %" PRIu64 " under %" PRIu64 " of %s\n", refault->pages,
	       refault->limit_bytes, refault->cgroup);
	return 0;
}

static void begin_with(const struct trace_info *info)
{
	static const struct observer observer = { .operation_end = note_reasons,
						  .stall = note_stall,
						  .refault = note_refault,
						  .sees_all = true };

	script_begin(info, NULL, &observer);
	script_text("/shop/db");
	script_task(ANN, 1, "ann", 0);
	script_task(BOB, 1, "bob", 0);
	script_task(CAROL, 1, "carol", 0);
	script_task(WORKER, 2, "worker", IOTRACE_TASK_KTHREAD);
	script_file(FILE_A, "/a");
	SCRIPT(.type = IOTRACE_SYSCALL, .symbol = { EXECVE, "execve" });
	for (uint32_t number = 1; number < ARRAY_SIZE(stacks); number++) {
		script_text(stacks[number]);
		SCRIPT(.type = IOTRACE_STACK, .symbol.number = number);
	}
	script.now_ns = NSEC_PER_SEC - US;
}

static void begin(void)
{
	begin_with(NULL);
}

/* The next record comes this long after the test's first. */
static void at(unsigned int us)
{
	script.now_ns = NSEC_PER_SEC + us * US - US;
}

struct slept {
	unsigned int from, woken, to;
	uint32_t stack, waker, holder;
	unsigned int flags;
	int syscall;
};

#define SLEEP(pid, ...) sleep_of(pid, (struct slept){ __VA_ARGS__ })
#define IN_CALL .flags = IOTRACE_SLEEP_IN_CALL
#define FOR_IO .flags = IOTRACE_SLEEP_IN_CALL | IOTRACE_SLEEP_FOR_IO

static void sleep_of(uint32_t pid, struct slept slept)
{
	at(slept.to);
	SCRIPT(.type = IOTRACE_SLEEP, .task = pid, .flags = slept.flags,
	       .kind = slept.stack ? IOTRACE_SLEEP_ASLEEP : IOTRACE_SLEEP_PREEMPTED,
	       .sleep = { .duration = (slept.to - slept.from) * US,
			  .ready = (slept.to - slept.woken) * US,
			  .stack = slept.stack,
			  .waker = slept.waker,
			  .holder = slept.holder,
			  .syscall = slept.syscall });
}

static void begin_read(uint32_t pid)
{
	script_call(pid, IOTRACE_READ, FILE_A, 0, PAGE);
}

/* A bio that a limit holds until @released, if that is not 0. */
static void serve(uint32_t pid, unsigned int released, unsigned int issued, unsigned int completed)
{
	struct script_io io = { .id = 1, .op = IOTRACE_OP_READ, .sector = 8, .bytes = PAGE };

	if (released) {
		script_step(pid, IOTRACE_HOLD, io);
		at(released);
	}
	script_step(released ? WORKER : pid, IOTRACE_QUEUE, io);
	io.link = io.id++;
	at(issued);
	script_step(WORKER, IOTRACE_ISSUE, io);
	at(completed);
	script_step(0, IOTRACE_COMPLETE, io);
}

TEST(a_sleep_is_split_by_where_its_request_was)
{
	begin();
	begin_read(ANN);
	serve(ANN, 500, 800, 1000);
	SLEEP(ANN, 10, 1002, 1050, DIRECT, FOR_IO);
	script_result(ANN, PAGE);
	script_end();
	EXPECT_STREQ("READ cpu 11 run_queue 48 device 202 queue 300 io_limit 490\n", reasons);
	EXPECT_STREQ("ann io_limit /shop/db woken by - held by -\n"
		     "ann queue sda woken by - held by -\n"
		     "ann device sda woken by - held by -\n",
		     stalls);
}

TEST(a_request_that_ends_after_the_wake_up_was_not_awaited)
{
	begin();
	begin_read(ANN);
	serve(ANN, 0, 100, 1000);
	serve(ANN, 0, 1010, 1020);
	SLEEP(ANN, 10, 1001, 1050, DIRECT, FOR_IO);
	script_result(ANN, PAGE);
	script_end();
	EXPECT_STREQ("READ cpu 11 run_queue 49 device 901 queue 90\n", reasons);
}

TEST(a_slow_completion_is_not_the_devices_time)
{
	begin();
	begin_read(ANN);
	serve(ANN, 0, 5, 400);
	SLEEP(ANN, 10, 1000, 1000, DIRECT, WORKER, FOR_IO);
	script_result(ANN, PAGE);
	script_end();
	EXPECT_STREQ("READ cpu 11 device 390 queue 600\n", reasons);
}

TEST(a_page_is_the_devices_only_for_who_fetched_it)
{
	begin();
	begin_read(ANN);
	begin_read(BOB);
	serve(BOB, 0, 5, 1000);
	SLEEP(ANN, 10, 1001, 1001, PAGE_WAIT, FOR_IO);
	script_result(ANN, PAGE);
	SLEEP(BOB, 10, 1001, 1010, PAGE_WAIT, FOR_IO);
	script_result(BOB, PAGE);
	script_end();
	EXPECT_STREQ("READ cpu 11 page_lock 991\nREAD cpu 10 run_queue 9 device 991\n", reasons);
}

TEST(a_lock_has_a_holder_and_a_freeze_its_freezer)
{
	begin();
	script_call(ANN, IOTRACE_WRITE, FILE_A, 0, PAGE);
	SLEEP(ANN, 10, 100, 100, INODE_LOCK, CAROL, BOB, IN_CALL);
	SCRIPT(.type = IOTRACE_FREEZE, .task = BOB, .extent.dev = script.disk);
	SCRIPT(.type = IOTRACE_FREEZE, .task = CAROL, .extent.dev = script.disk + 1);
	SCRIPT(.type = IOTRACE_EXIT, .task = BOB);
	SLEEP(ANN, 200, 900, 900, FREEZE, CAROL, CAROL, IN_CALL);
	script_result(ANN, PAGE);
	script_end();
	EXPECT_STREQ("ann lock ext4_buffered_write_iter woken by carol held by bob\n"
		     "ann frozen vfs_write woken by carol held by bob\n",
		     stalls);
}

TEST(what_was_not_seen_is_unknown_and_not_cpu)
{
	begin();
	begin_read(ANN);
	SLEEP(ANN, 10, 10, 100, IN_CALL);
	SCRIPT(.type = IOTRACE_GAP);
	SCRIPT(.type = IOTRACE_LOST, .lost.last_time = script.now_ns);
	script_result(ANN, PAGE);
	at(200);
	begin_read(ANN);
	begin_read(BOB);
	SLEEP(BOB, 210, 1000, 1000, INODE_LOCK,
	      .flags = IOTRACE_SLEEP_IN_CALL | IOTRACE_SLEEP_UNFINISHED |
		       IOTRACE_SLEEP_STILL_ASLEEP);
	SCRIPT(.type = IOTRACE_END);
	script_end();
	EXPECT_STREQ("READ run_queue 90 unknown 13\nREAD unknown 801\nREAD cpu 9 lock 791\n",
		     reasons);
}

TEST(without_the_layer_all_is_unknown)
{
	struct trace_info info = generated_info;

	info.layers &= ~IOTRACE_LAYER_WAIT;
	begin_with(&info);
	begin_read(ANN);
	at(50);
	script_result(ANN, PAGE);
	script_end();
	EXPECT_STREQ("READ unknown 50\n", reasons);
}

TEST(an_unrecorded_call_that_waits_for_storage_is_other)
{
	const unsigned int again = IOTRACE_SLEEP_SAME_SYSCALL;

	begin();
	serve(ANN, 0, 5, 100);
	SLEEP(ANN, 10, 100, 101, PAGE_WAIT, .flags = IOTRACE_SLEEP_FOR_IO, .syscall = EXECVE);
	SLEEP(ANN, 110, 110, 150, .flags = again, .syscall = EXECVE);
	at(200);
	SCRIPT(.type = IOTRACE_RETURN, .task = ANN, .call.result = -8);

	SLEEP(ANN, 300, 400, 400, VFORK, .syscall = EXECVE);
	SCRIPT(.type = IOTRACE_RETURN, .task = ANN);

	SLEEP(ANN, 500, 600, 600, FREEZE, .syscall = IOTRACE_NO_SYSCALL);
	script_end();
	EXPECT_STREQ("execve cpu 59 run_queue 41 device 90\nfault frozen 100\n", reasons);
	EXPECT_STREQ("1 OTHER ann - = -8\n2 OTHER ann -\n", script_operations());
}

TEST(other_takes_in_neither_a_wait_for_a_socket_nor_user_time)
{
	begin();
	SLEEP(ANN, 10, 100, 100, FREEZE, .syscall = EXECVE);
	SLEEP(ANN, 110, 9000, 9000, SOCKET,
	      .flags = IOTRACE_SLEEP_SAME_SYSCALL | IOTRACE_SLEEP_INTERRUPTIBLE, .syscall = EXECVE);
	SCRIPT(.type = IOTRACE_RETURN, .task = ANN);

	SLEEP(BOB, 9100, 9200, 9200, LATE_EVICTION, WORKER, .syscall = EXECVE);
	at(20000);
	SCRIPT(.type = IOTRACE_RETURN, .task = BOB);
	script_end();
	EXPECT_STREQ("execve frozen 90\nexecve writeback 100\n", reasons);
}

TEST(a_kernel_threads_sleep_is_a_stall_of_no_operation)
{
	begin();
	serve(WORKER, 0, 5, 100);
	SLEEP(WORKER, 10, 100, 101, PAGE_WAIT, .flags = IOTRACE_SLEEP_FOR_IO,
	      .syscall = IOTRACE_NO_SYSCALL);
	script_end();
	EXPECT_STREQ("", reasons);
	EXPECT_STREQ("worker device sda woken by - held by -\n", stalls);
}

TEST(an_asynchronous_call_follows_its_request_and_not_its_thread)
{
	begin();
	SCRIPT(.type = IOTRACE_READ, .kind = IOTRACE_VIA_IO_URING, .task = ANN,
	       .flags = IOTRACE_CALL_AWAITS,
	       .call = { .size = PAGE,
			 .token = 7,
			 .file = FILE_A,
			 .open_flags = OPEN_FLAG_DIRECT });
	serve(ANN, 0, 300, 1000);
	SLEEP(ANN, 10, 1001, 1040, COMPLETIONS, FOR_IO);
	SCRIPT(.type = IOTRACE_RESULT, .call = { .token = 7, .result = PAGE });
	script_end();
	EXPECT_STREQ("READ cpu 3 run_queue 39 device 700 queue 299\n", reasons);
}

/* Another CPU woke it before it had left its own, so the module took no stack. */
TEST(an_asynchronous_call_keeps_the_bios_that_follow_a_sleep_with_no_stack)
{
	static const uint8_t ways[] = { IOTRACE_VIA_AIO, IOTRACE_VIA_IO_URING };

	for (size_t i = 0; i < sizeof(ways); i++) {
		begin();
		SCRIPT(.type = IOTRACE_READ, .kind = ways[i], .task = ANN,
		       .flags = IOTRACE_CALL_AWAITS,
		       .call = { .size = 2 * PAGE,
				 .token = 1,
				 .file = FILE_A,
				 .open_flags = OPEN_FLAG_DIRECT });
		for (int half = 0; half < 2; half++) {
			SCRIPT(.type = IOTRACE_SLEEP, .task = ANN, .flags = IOTRACE_SLEEP_IN_CALL,
			       .sleep = { .duration = US, .ready = US });
			script_transfer(ANN, IOTRACE_OP_READ, 0, 800 + 8 * half, PAGE);
		}
		SCRIPT(.type = IOTRACE_RESULT, .call = { .token = 1, .result = 2 * PAGE });
		script_end();
		EXPECT_STREQ("op 1 caused 1\nop 1 caused 2\n", script_waits());
	}
}

TEST(a_refault_names_the_cgroup_that_is_at_its_limit)
{
	begin();
	for (uint32_t levels = 0; levels < 4; levels++)
		SCRIPT(.type = IOTRACE_REFAULT, .task = ANN, .refault = { 2, 4096, levels });
	SCRIPT(.type = IOTRACE_REFAULT, .task = ANN, .refault = { 3 });
	script_end();
	EXPECT_STREQ("refault 2 under 4096 of /shop/db\nrefault 2 under 4096 of /shop\n"
		     "refault 2 under 4096 of /\nrefault 2 under 4096 of /\n"
		     "refault 3 under 0 of "
		     "\n",
		     stalls);
}

/* The planted stalls of stalls_test.sh reach the other rows. */
TEST(the_most_specific_function_names_a_stack)
{
	static const struct {
		const char *functions;
		enum wait_reason reason;
		const char *site;
	} cases[] = {
		{ "rq_qos_wait\nblkcg_iolatency_throttle\n", REASON_IO_LIMIT, "rq_qos_wait" },
		{ "blk_mq_get_tag\nswap_writepage\ntry_to_free_pages\n", REASON_RECLAIM,
		  "blk_mq_get_tag" },
		{ "__mutex_lock.constprop.0\n__jbd2_log_wait_for_space\n", REASON_JOURNAL,
		  "__jbd2_log_wait_for_space" },
		{ "rwsem_down_write_slowpath\nfuse_file_write_iter\n", REASON_LOCK,
		  "fuse_file_write_iter" },
		{ "rpc_wait_bit_killable\n__rpc_execute\nnfs4_proc_getattr\n", REASON_SERVER,
		  "rpc_wait_bit_killable" },
		{ "rwsem_down_read_slowpath\nlock_mm_and_find_vma\n", REASON_OTHER,
		  "lock_mm_and_find_vma" },
		{ "percpu_rwsem_wait\ncgroup_can_fork\n", REASON_OTHER, "cgroup_can_fork" },
		{ "wait_for_completion\n__flush_work\ndestroy_inode\ndo_unlinkat\n",
		  REASON_WRITEBACK, "destroy_inode" },
		{ "wait_for_completion\n__flush_work\n__lru_add_drain_all\nevict\n", REASON_OTHER,
		  "__lru_add_drain_all" },
		{ "msleep\nacme_poll [acme]\n", REASON_OTHER, "acme_poll" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct known_stack *stack = stack_classify(cases[i].functions);

		EXPECT_STREQ(wait_reason_name(cases[i].reason), wait_reason_name(stack->reason));
		EXPECT_STREQ(cases[i].site, stack->site);
		free(stack);
	}
}

static int collect_text(void *text, unsigned int cpu, const struct iotrace_record *record)
{
	if (record->type == IOTRACE_TEXT)
		buffer_add(text, record->text, record->kind);
	return 0;
}

TEST(anonymizing_keeps_only_the_kernels_own_functions)
{
	static const char functions[] = "schedule\nacme_poll [acme]\nvfs_read\n";
	struct buffer text = { 0 };
	const struct record_sink collector = { .context = &text, .record = collect_text };
	struct anonymizer *anonymizer = anonymizer_create(&(struct pseudonym_key){ 0 }, &collector);
	struct record_sink sink = anonymizer_sink(anonymizer);

	ASSERT_EQ(0, sink_text(&sink, 0, 1, functions, strlen(functions)));
	ASSERT_EQ(0, sink.record(sink.context, 0, &(struct iotrace_record){ 1, IOTRACE_STACK }));
	EXPECT_EQ(text.data, strstr(text.data, "schedule\n"));
	EXPECT_NE(NULL, strstr(text.data, "\nvfs_read\n"));
	EXPECT_EQ(NULL, strstr(text.data, "acme"));
	anonymizer_destroy(anonymizer);
	buffer_free(&text);
}

static struct script_io queue_at(unsigned int us, uint32_t pid, uint64_t id)
{
	struct script_io io = { .id = id, .op = IOTRACE_OP_READ, .sector = 8 * id, .bytes = PAGE };

	at(us);
	script_step(pid, IOTRACE_QUEUE, io);
	io.link = io.id;
	io.id += 100;
	return io;
}

static void step_at(unsigned int us, enum iotrace_type type, struct script_io request)
{
	at(us);
	script_step(type == IOTRACE_ISSUE ? WORKER : 0, type, request);
}

/* The disk serves one at a time: bob's for 600, carol's for 200, and after a pause that of @pid. */
static void wait_third_in_line(uint32_t pid)
{
	struct script_io bobs = queue_at(2, BOB, 1), carols = queue_at(3, CAROL, 2);
	struct script_io own = queue_at(4, pid, 3);

	step_at(10, IOTRACE_ISSUE, bobs);
	step_at(610, IOTRACE_COMPLETE, bobs);
	step_at(620, IOTRACE_ISSUE, carols);
	step_at(820, IOTRACE_COMPLETE, carols);
	step_at(900, IOTRACE_ISSUE, own);
	step_at(1000, IOTRACE_COMPLETE, own);
}

/* Bob and Carol are in direct reads, so that their requests are known to be theirs. */
static void begin_contest(void)
{
	begin();
	script.now_ns -= 10 * US;
	for (uint32_t pid = BOB; pid <= CAROL; pid++)
		SCRIPT(.type = IOTRACE_READ, .task = pid, .flags = IOTRACE_CALL_AWAITS,
		       .call = { .size = PAGE, .file = FILE_A, .open_flags = OPEN_FLAG_DIRECT });
	at(0);
}

TEST(a_queue_is_blamed_on_those_whom_the_disk_held_and_its_idle_time_on_nobody)
{
	begin_contest();
	begin_read(ANN);
	wait_third_in_line(ANN);
	SLEEP(ANN, 10, 1001, 1002, DIRECT, FOR_IO);
	script_result(ANN, PAGE);
	script_end();
	EXPECT_STREQ("ann queue bob 600\nann queue carol 200\n", culprits);
}

TEST(a_commit_inherits_what_its_thread_waited_behind)
{
	begin_contest();
	script_call(ANN, IOTRACE_FSYNC, FILE_A, 0, 0);
	wait_third_in_line(WORKER);
	SLEEP(WORKER, 10, 1001, 1002, DIRECT, .flags = IOTRACE_SLEEP_FOR_IO);
	SLEEP(ANN, 5, 1005, 1010, COMMIT, WORKER, IN_CALL);
	script_result(ANN, 0);
	script_end();
	EXPECT_STREQ("ann journal bob 600\nann journal carol 200\n", culprits);
}

/* Ann reads alone in 100, and then beside Bob in @took. */
static void read_beside_bob(unsigned int took)
{
	struct script_io bobs, own;

	begin_contest();
	begin_read(ANN);
	serve(ANN, 0, 10, 110);
	SLEEP(ANN, 10, 111, 112, DIRECT, FOR_IO);
	bobs = queue_at(180, BOB, 5);
	own = queue_at(190, ANN, 6);
	step_at(199, IOTRACE_ISSUE, bobs);
	step_at(200, IOTRACE_ISSUE, own);
	step_at(199 + took, IOTRACE_COMPLETE, bobs);
	step_at(200 + took, IOTRACE_COMPLETE, own);
	SLEEP(ANN, 200, 200 + took, 201 + took, DIRECT, FOR_IO);
	script_result(ANN, PAGE);
	script_end();
}

TEST(company_on_a_disk_that_is_no_slower_is_not_blamed)
{
	read_beside_bob(120);
	EXPECT_STREQ("", culprits);
}

TEST(company_on_a_disk_that_slows_is_blamed_for_the_excess)
{
	read_beside_bob(1000);
	EXPECT_STREQ("ann device bob 900\n", culprits);
}

TEST_HARNESS_MAIN
