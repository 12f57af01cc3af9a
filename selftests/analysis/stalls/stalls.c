// SPDX-License-Identifier: GPL-2.0
/* The stalls, for a disk that takes 8 ms over each of two requests at a time. */
#include <err.h>
#include <errno.h>
#include <ftw.h>
#include <libaio.h>
#include <liburing.h>
#include <linux/fs.h>
#include <linux/userfaultfd.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "plant.h"

#define PAGE (4 * KIB)
#define DATA_SIZE (4 * MIB)
#define HOLD_MS 1000

static void make_data(void)
{
	make_file("data", DATA_SIZE);
}

/* No two in a row are adjacent, so that none are merged or read ahead. */
static off_t scattered(unsigned int i)
{
	return (i * 37 + getpid() * 101) % (DATA_SIZE / PAGE) * PAGE;
}

static void read_directly(unsigned int count, size_t bytes)
{
	int fd = must(open("data", O_RDONLY | O_DIRECT));

	for (unsigned int i = 0; i < count; i++) {
		/* Without a pause it could take back the tag that it has just freed. */
		pause_ms(1);
		timed(pread(fd, buffer, bytes, scattered(i) % (DATA_SIZE - bytes)));
	}
}

/*
 * Linux 6.12's fair scheduler may put off blocking a task, and then starts the wrong task's clock of
 * delay accounting. So the victims that are compared with that clock use another scheduler.
 */
static void make_delays_exact(void)
{
	must(sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }));
}

static void small_reads(void)
{
	make_delays_exact();
	read_directly(60, PAGE);
}

static void large_reads(void)
{
	read_directly(20, 64 * KIB);
}

/* The culprits have a file of their own, since btrfs locks the range that a direct read covers. */
static void make_two_files(void)
{
	make_data();
	make_file("other", DATA_SIZE);
}

static void keep_reading(void)
{
	int fd = must(open("other", O_RDONLY | O_DIRECT));

	ready();
	for (unsigned int i = 0; victim_is_running(); i++)
		must(pread(fd, buffer, PAGE, scattered(i)));
}

static void use_no_scheduler(void)
{
	set_scheduler("none");
}

static void use_deadline(void)
{
	set_scheduler("mq-deadline");
}

static void limited_reads(void)
{
	int fd = must(open("data", O_RDONLY | O_DIRECT));

	make_delays_exact();
	join_cgroup("limited");
	set("/sys/fs/cgroup/limited/io.max", "%s riops=5", disk_number());
	for (unsigned int i = 0; i < 14; i++)
		timed(pread(fd, buffer, PAGE, scattered(i)));
}

static void lower_dirty_limit(void)
{
	set("/proc/sys/vm/dirty_bytes", "2000000");
}

static void restore_dirty_limit(void)
{
	set("/proc/sys/vm/dirty_ratio", "20");
}

static void buffered_writes(void)
{
	int fd = must(creat("written", 0644));

	for (int i = 0; i < 160; i++)
		timed(write(fd, buffer, 64 * KIB));
}

static void commits(void)
{
	int fd = must(creat("log", 0644));

	for (int i = 0; i < 20; i++) {
		must(write(fd, buffer, PAGE));
		timed(fdatasync(fd));
	}
}

static void keep_backing_up(void)
{
	int fd;

	join_cgroup("backup");
	fd = must(creat("backup", 0644));
	for (unsigned int i = 0; victim_is_running(); i++) {
		must(pwrite(fd, buffer, BUFFER_SIZE, i % 32 * BUFFER_SIZE));
		if (!i)
			ready();
		must(sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WRITE));
	}
}

static void keep_appending(void)
{
	int fd = must(open("data", O_WRONLY | O_APPEND | O_DIRECT));

	ready();
	while (victim_is_running())
		must(write(fd, buffer, BUFFER_SIZE));
}

static void small_appends(void)
{
	int fd = must(open("data", O_WRONLY | O_APPEND));

	for (int i = 0; i < 5; i++) {
		pause_ms(20);
		timed(write(fd, buffer, PAGE));
	}
}

static void hold_file_lock(void)
{
	must(flock(must(open("data", O_RDONLY)), LOCK_EX));
	ready();
	pause_ms(HOLD_MS);
}

static void take_file_lock(void)
{
	int fd = must(open("data", O_RDONLY));

	timed(flock(fd, LOCK_EX));
}

/* Another process thaws it, as with fsfreeze. */
static void freeze_for_a_while(void)
{
	int fd = must(open(".", O_RDONLY));

	must(ioctl(fd, FIFREEZE));
	ready();
	if (!must(fork())) {
		prctl(PR_SET_NAME, "thawer");
		pause_ms(2 * HOLD_MS);
		_exit(must(ioctl(fd, FITHAW)));
	}
	must(wait(NULL));
}

static void create_file(void)
{
	timed(creat("created", 0644));
}

/* The victim's child is left in its write, and the caller must thaw the file system. */
static void hang_in_write(void)
{
	int fd = must(open("data", O_WRONLY));

	must(ioctl(fd, FIFREEZE));
	if (!must(fork())) {
		prctl(PR_SET_NAME, "stuck");
		_exit(must(write(fd, buffer, PAGE)) != PAGE);
	}
	pause_ms(HOLD_MS);
}

static void make_tree(void)
{
	char path[32];

	for (int i = 0; i < 600; i++) {
		snprintf(path, sizeof(path), "%d", i / 10);
		if (!(i % 10))
			must(mkdir(path, 0755));
		snprintf(path, sizeof(path), "%d/%d", i / 10, i);
		make_file(path, 100);
	}
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
	return place->level ? remove(path) : 0;
}

static void remove_tree(void)
{
	must(nftw(".", remove_entry, 8, FTW_DEPTH | FTW_PHYS));
}

static void make_deep_path(void)
{
	int top = must(open(".", O_RDONLY));

	for (int depth = 0; depth < 9; depth++) {
		must(mkdir("d", 0755));
		must(chdir("d"));
		/* These keep each directory's inode out of the block that its parent's is in. */
		for (int i = 0; i < 64; i++)
			make_file((char[]){ 'A' + i / 8, 'a' + i % 8, 0 }, 0);
	}
	make_file("file", 1);
	must(fchdir(top));
}

static void open_deep_path(void)
{
	timed(open("d/d/d/d/d/d/d/d/d/file", O_RDONLY));
}

static void sync_in_four_ways(void)
{
	const int whole = SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE |
			  SYNC_FILE_RANGE_WAIT_AFTER;

	make_file("one", BUFFER_SIZE);
	timed(syscall(SYS_sync));
	make_file("two", BUFFER_SIZE);
	timed(syncfs(open("two", O_RDONLY)));
	make_file("three", BUFFER_SIZE);
	timed(sync_file_range(open("three", O_RDONLY), 0, 0, whole));
	make_file("four", 2 * BUFFER_SIZE);
	timed(rename("four", "one"));
}

static void leave_dirty_pages(void)
{
	make_file("dirty", 6 * BUFFER_SIZE);
	ready();
	while (victim_is_running())
		pause_ms(10);
}

static void sync_file_system(void)
{
	int fd = must(open(".", O_RDONLY));

	timed(syncfs(fd));
}

static void change_metadata(void)
{
	make_file("a", 0);
	for (int i = 0; i < 300; i++) {
		must(chmod(i % 2 ? "b" : "a", 0600 + i % 8));
		must(rename(i % 2 ? "b" : "a", i % 2 ? "a" : "b"));
	}
	sync_file_system();
}

static void commit_metadata(void)
{
	int fd = must(open(".", O_RDONLY));

	for (int i = 0; i < 30; i++) {
		must(fchmod(fd, 0700 + i % 8));
		timed(fsync(fd));
	}
}

static void make_large_data(void)
{
	make_file("data", 32 * MIB);
}

static void read_whole(int times)
{
	int fd = must(open("data", O_RDONLY));

	while (times--)
		for (off_t at = 0, got = 1; got; at += got)
			got = must(pread(fd, buffer, 128 * KIB, at));
}

static void read_once(void)
{
	read_whole(1);
}

static void read_in_little_memory(void)
{
	join_cgroup("small");
	set("/sys/fs/cgroup/small/memory.max", "16M");
	read_whole(4);
}

/* tmpfs pages cannot be freed without swap, so the cgroup stays over its limit. */
static void write_over_memory_high(void)
{
	int fd = must(open("/tmp", O_TMPFILE | O_WRONLY, 0600));

	join_cgroup("throttled");
	set("/sys/fs/cgroup/throttled/memory.swap.max", "0");
	set("/sys/fs/cgroup/throttled/memory.high", "4M");
	for (int i = 0; i < 10; i++)
		timed(write(fd, buffer, 512 * KIB));
	close(fd);
}

static void untar(void)
{
	char path[16];

	for (int i = 0; i < 200; i++) {
		snprintf(path, sizeof(path), "%d", i);
		make_file(path, 100);
	}
	sync_file_system();
}

static void make_served_data(void)
{
	make_file("data", 3 * DATA_SIZE);
}

static void read_through_fuse(void)
{
	must(chdir("/mnt/fuse/server"));
	read_whole(1);
}

/* Each request is in flight before the victim asks for the same page. */
static void keep_reading_ahead(void)
{
	int fd = must(open("data", O_RDONLY));

	for (off_t at = 0; at < DATA_SIZE; at += 64 * KIB)
		must(readahead(fd, at, PAGE));
	ready();
	while (victim_is_running())
		pause_ms(10);
}

static void read_behind(void)
{
	int fd = must(open("data", O_RDONLY));

	must(posix_fadvise(fd, 0, 0, POSIX_FADV_RANDOM));
	for (off_t at = 0; at < DATA_SIZE; at += 64 * KIB)
		timed(pread(fd, buffer, PAGE, at));
}

static void stay_on_first_cpu(void)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(0, &cpus);
	must(sched_setaffinity(0, sizeof(cpus), &cpus));
}

static void keep_spinning(void)
{
	stay_on_first_cpu();
	ready();
	while (victim_is_running())
		for (volatile int i = 0; i < 1000; i++)
			;
}

static void make_file_in_memory(void)
{
	make_file("/tmp/cached", BUFFER_SIZE);
}

static void cached_reads(void)
{
	int fd = must(open("/tmp/cached", O_RDONLY));

	stay_on_first_cpu();
	start_counting();
	/* The counters may include a turn of 12 ms at each end, outside any of these calls. */
	for (int i = 0; i < 400; i++)
		timed(pread(fd, buffer, BUFFER_SIZE, 0));
}

/* No row of the reader's table names this wait. */
static void read_into_missing_memory(void)
{
	char *page = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct uffdio_register missing = { { (uintptr_t)page, PAGE },
					   UFFDIO_REGISTER_MODE_MISSING };
	int faults = must(syscall(SYS_userfaultfd, 0));
	int fd = must(open("/tmp", O_TMPFILE | O_RDWR, 0600));

	must(write(fd, buffer, PAGE));
	must(ioctl(faults, UFFDIO_API, &(struct uffdio_api){ UFFD_API }));
	must(ioctl(faults, UFFDIO_REGISTER, &missing));
	if (!must(fork())) {
		pause_ms(HOLD_MS);
		_exit(must(ioctl(faults, UFFDIO_ZEROPAGE,
				 &(struct uffdio_zeropage){ missing.range })));
	}
	timed(pread(fd, page, PAGE, 0));
	must(wait(NULL));
}

static char *map_data(void)
{
	char *data = mmap(NULL, DATA_SIZE, PROT_READ, MAP_SHARED, must(open("data", O_RDONLY)), 0);

	must(madvise(data, DATA_SIZE, MADV_RANDOM));
	return data;
}

static void fault_on_file(void)
{
	const volatile char *data = map_data();

	make_delays_exact();
	for (int i = 0; i < 40; i++)
		timed(data[scattered(i)]);
}

static void swap_in(void)
{
	volatile char *memory = mmap(NULL, 40 * PAGE, PROT_READ | PROT_WRITE,
				     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	set("/proc/sys/vm/page-cluster", "0");
	make_delays_exact();
	join_cgroup("swapping");
	for (int i = 0; i < 40; i++)
		memory[i * PAGE] = 1;
	/* The first pass writes the pages out, and the second frees them. */
	for (int pass = 0; pass < 2; pass++) {
		int fd = must(open("/sys/fs/cgroup/swapping/memory.reclaim", O_WRONLY));

		if (write(fd, "1M", 2) < 0 && errno != EAGAIN)
			err(1, "memory.reclaim");
		close(fd);
		pause_ms(HOLD_MS / 2);
	}
	for (int i = 0; i < 40; i++)
		timed(memory[i * PAGE]);
}

/* The file is no program, which the kernel learns only by reading it. */
static void exec_cold_file(void)
{
	timed(execl("data", "data", NULL) < 0 && errno == ENOEXEC ? 0 : -1);
}

static void uring_wait(struct io_uring *ring, unsigned int count)
{
	struct io_uring_cqe *completion;

	errno = -io_uring_submit_and_wait(ring, count);
	while (count--) {
		errno = -io_uring_wait_cqe(ring, &completion) ?: -completion->res;
		if (errno > 0)
			err(1, "io_uring");
		io_uring_cqe_seen(ring, completion);
	}
}

static void uring_calls(void)
{
	int direct = must(open("data", O_RDWR | O_DIRECT)), cached = must(open("data", O_RDWR));
	struct io_uring ring;

	must(io_uring_queue_init(2, &ring, 0));
	must(posix_fadvise(cached, 0, 0, POSIX_FADV_RANDOM));
	must(pread(direct, buffer, PAGE, 0));
	for (int i = 0; i < 20; i++) {
		io_uring_prep_read(io_uring_get_sqe(&ring), direct, buffer, PAGE, scattered(i));
		io_uring_prep_read(io_uring_get_sqe(&ring), cached, buffer + PAGE, PAGE,
				   scattered(100 + i));
		uring_wait(&ring, 2);
	}
	for (int i = 0; i < 10; i++) {
		must(pwrite(cached, buffer, PAGE, scattered(i)));
		io_uring_prep_fsync(io_uring_get_sqe(&ring), cached, 0);
		uring_wait(&ring, 1);
	}
}

static void aio_calls(void)
{
	int direct = must(open("data", O_RDWR | O_DIRECT)), cached = must(open("data", O_RDWR));
	struct iocb request, *requests = &request;
	io_context_t context = 0;
	struct io_event event;

	must(io_setup(1, &context));
	for (int i = 0; i < 30; i++) {
		if (i < 20) {
			io_prep_pread(&request, direct, buffer, PAGE, scattered(i));
		} else {
			must(pwrite(cached, buffer, PAGE, scattered(i)));
			io_prep_fsync(&request, cached);
		}
		must(io_submit(context, 1, &requests));
		must(io_getevents(context, 1, 1, &event, NULL));
	}
}

const struct stall stalls[] = {
	{ "device", small_reads, make_data },
	{ "queue", large_reads, make_two_files, keep_reading, 24 },
	{ "tags", large_reads, make_two_files, keep_reading, 48, use_no_scheduler, use_deadline },
	{ "io_limit", limited_reads, make_data },
	{ "lock", small_appends, make_data, keep_appending },
	{ "file_lock", take_file_lock, make_data, hold_file_lock },
	{ "page_lock", read_behind, make_data, keep_reading_ahead },
	{ "cold_tree", remove_tree, make_tree },
	{ "deep_open", open_deep_path, make_deep_path },
	{ "thrash", read_in_little_memory, make_large_data },
	{ "reclaim", write_over_memory_high },
	{ "server", read_through_fuse, make_served_data },
	{ "run_queue", cached_reads, make_file_in_memory, keep_spinning, 3 },
	{ "other", read_into_missing_memory },
	{ "fault", fault_on_file, make_data },
	{ "swap_in", swap_in },
	{ "exec", exec_cold_file, make_data },
	{ "io_uring", uring_calls, make_data },
	{ "aio", aio_calls, make_data },
	{ "sequential", read_once, make_data },
	{ "frozen", create_file, NULL, freeze_for_a_while },
	{ "journal", commit_metadata },
	{ "metadata", change_metadata },
	{ "untar", untar },
	{ "syncs", sync_in_four_ways },
	{ "writeback", sync_file_system, NULL, leave_dirty_pages, 1, sync },
	{ "neighbour", commits, NULL, keep_backing_up },
	{ "dirty_throttle", buffered_writes, NULL, NULL, 0, lower_dirty_limit,
	  restore_dirty_limit },
	/* This one is last, since it leaves the file system frozen. */
	{ "stuck", hang_in_write, make_data },
	{ 0 },
};
