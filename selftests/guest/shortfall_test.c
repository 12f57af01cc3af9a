// SPDX-License-Identifier: GPL-2.0
/* Where results and threads could go missing with no ring being full. */
#include <libaio.h>
#include <liburing.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/prctl.h>

#include "lib/suite.h"

#define DATA "/mnt/scratch/data"
#define TASK_SLOTS "/sys/module/iotrace/parameters/task_slots"
#define READS 64
#define THREADS 900
#define STACK_BYTES (128L << 10)

/* Each read asks for a different length, and half are done by io_uring's workers. */
static void overflow_ring(long unused)
{
	int fd = open_file(DATA, O_RDONLY);
	struct iocb sync, *list = &sync;
	io_context_t context = 0;
	struct io_uring_cqe *end;
	struct io_uring ring;

	must(!io_uring_queue_init(8, &ring, 0));
	for (int i = 1; i <= READS; i++) {
		struct io_uring_sqe *read = io_uring_get_sqe(&ring);

		io_uring_prep_read(read, fd, io_buffer(), i, 0);
		io_uring_sqe_set_flags(read, i % 2 ? IOSQE_ASYNC : 0);
		must(io_uring_submit(&ring) == 1);
	}
	while (!io_uring_cq_has_overflow(&ring))
		usleep(1000);
	for (int i = 0; i < READS; i++) {
		must(!io_uring_wait_cqe(&ring, &end));
		io_uring_cqe_seen(&ring, end);
	}

	io_prep_fsync(&sync, fd);
	sync.u.c.nbytes = 1;
	must(!io_setup(1, &context) && io_submit(context, 1, &list) == -EINVAL);
}

GUEST_TEST(completions_that_overflow_their_ring_have_results)
{
	run("head -c 4096 /dev/zero >" DATA);
	recording_start("-l vfs");
	join(spawn("worker", overflow_ring, 0));
	EXPECT_EQ(0, recording_stop());
	EXPECT_TEXT(
		text("%d %d", READS, READS * (READS + 1) / 2),
		"SELECT sum(result = size) || ' ' || sum(result) FROM vfs WHERE op = 'READ' AND path = '" DATA
		"'");
	EXPECT_SQL(-EINVAL, "SELECT result FROM vfs WHERE op = 'FSYNC' AND path = '" DATA "'");
	EXPECT_EQ(0, in_manifest("missing_results"));
}

static atomic_int reads_done;
static int data_fd;

static void *read_and_linger(void *unused)
{
	char byte;

	must(pread(data_fd, &byte, 1, 0) == 1);
	reads_done++;
	pause();
	return NULL;
}

/* The first thread reads once under its own name, and once as "worker" when the rest are alive. */
static void crowd(long unused)
{
	char *stacks = aligned_alloc(PAGE, THREADS * STACK_BYTES);
	pthread_attr_t small;
	pthread_t thread;

	data_fd = open_file(DATA, O_RDONLY);
	must(pread(data_fd, io_buffer(), 1, 0) == 1);
	must(stacks && !pthread_attr_init(&small));
	/* A mapping for each stack would take most of an emulated machine's time. */
	for (int i = 0; i < THREADS; i++)
		must(!pthread_attr_setstack(&small, stacks + i * STACK_BYTES, STACK_BYTES) &&
		     !pthread_create(&thread, &small, read_and_linger, NULL));
	while (reads_done < THREADS)
		usleep(10000);
	must(!prctl(PR_SET_NAME, "worker") && pread(data_fd, io_buffer(), 2, 0) == 2);
}

/* The table gets four slots for each thread that is alive at the start: fewer than the crowd. */
static int record_crowd(const char *options)
{
	char *slots = read_file(TASK_SLOTS);

	write_file(DATA, "xx");
	write_file(TASK_SLOTS, "1");
	recording_start(options);
	write_file(TASK_SLOTS, slots);
	join(spawn("crowd", crowd, 0));
	return recording_stop();
}

GUEST_TEST(threads_that_the_filter_rejects_take_no_slot)
{
	EXPECT_EQ(0, record_crowd("--comm worker"));
	EXPECT_TEXT("2", "SELECT group_concat(result) FROM vfs WHERE op = 'READ'");
}

GUEST_TEST(a_full_table_of_threads_names_its_own_remedy)
{
	EXPECT_EQ(3, record_crowd("-l vfs --comm crowd"));
	EXPECT_LE(1, count_lines(READER_ERRORS, "task_slots"));
	EXPECT_EQ(0, count_lines(READER_ERRORS, "-b"));
	EXPECT_EQ(1, in_manifest("lost_because.thread_table_full"));
	EXPECT_EQ(0, in_manifest("lost_because.buffer_full"));
}

TEST_HARNESS_MAIN
