// SPDX-License-Identifier: GPL-2.0
#include "capture/exercise.h"

#include <fcntl.h>
#include <linux/aio_abi.h>
#include <linux/io_uring.h>
#include <linux/loop.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "capture/storage.h"
#include "capture/host.h"
#include "capture/meta_exercise.h"
#include "util/message.h"

#define SCRATCH_BYTES (1 << 20)
#define STEP_BYTES (64 << 10)

/* Enough for direct I/O. With more, valgrind cannot find the symbols of the program. */
static char buffer[STEP_BYTES] __attribute__((aligned(4096)));

static int open_loop(struct scratch *scratch)
{
	struct loop_config config = { .info.lo_flags = LO_FLAGS_AUTOCLEAR };
	int memory = memfd_create("scratch", MFD_CLOEXEC), control, error = 0;

	if (access("/dev/loop-control", F_OK))
		host_modprobe("loop");
	control = open("/dev/loop-control", O_RDWR | O_CLOEXEC);
	if (memory >= 0 && control >= 0 && !ftruncate(memory, SCRATCH_BYTES)) {
		snprintf(scratch->path, sizeof(scratch->path), "/dev/loop%d",
			 ioctl(control, LOOP_CTL_GET_FREE));
		scratch->fd = open(scratch->path, O_RDWR | O_CLOEXEC);
	}
	config.fd = memory;
	if (scratch->fd < 0 || ioctl(scratch->fd, LOOP_CONFIGURE, &config))
		error = fail(errno, "cannot make a loop device: %m; give -o a directory on a disk");
	if (control >= 0)
		close(control);
	if (memory >= 0)
		close(memory);
	return error;
}

int scratch_open(struct scratch *scratch, const char *directory)
{
	scratch->directory = directory;
	scratch->fd = open(directory, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
	scratch->is_file = scratch->fd >= 0 && storage_under(scratch->fd);
	if (scratch->is_file) {
		snprintf(scratch->path, sizeof(scratch->path), "/proc/self/fd/%d", scratch->fd);
		return 0;
	}
	if (scratch->fd < 0 && (errno == ENOENT || errno == ENOTDIR))
		return fail(errno, "cannot use %s: %m; give -o a directory", directory);
	if (scratch->fd >= 0)
		close(scratch->fd);
	scratch->fd = -1;
	return open_loop(scratch);
}

static bool plain_calls(int fd)
{
	for (int done = 0; done < SCRATCH_BYTES; done += STEP_BYTES)
		if (pwrite(fd, buffer, STEP_BYTES, done) != STEP_BYTES)
			return false;
	return !fsync(fd) && !fdatasync(fd) && !posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED) &&
	       pread(fd, buffer, STEP_BYTES, 0) == STEP_BYTES;
}

static bool mapping(int fd)
{
	char *map = mmap(NULL, SCRATCH_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (map == MAP_FAILED)
		return false;
	map[SCRATCH_BYTES - 1] = 1;
	if (msync(map, SCRATCH_BYTES, MS_SYNC))
		return false;
	/* If the kernel takes the page, this fetches it again. */
	madvise(map, SCRATCH_BYTES, MADV_PAGEOUT);
	return *(volatile char *)&map[SCRATCH_BYTES - 1] == 1 && !munmap(map, SCRATCH_BYTES);
}

/* copy_file_range() takes no device, so that one is from memory to memory. */
static bool copies(int fd)
{
	int first = memfd_create("first", 0), second = memfd_create("second", 0), ends[2];

	return !pipe(ends) && splice(fd, &(loff_t){ 0 }, ends[1], NULL, 1, 0) == 1 &&
	       sendfile(first, fd, &(off_t){ 0 }, 1) == 1 &&
	       copy_file_range(first, &(loff_t){ 0 }, second, NULL, 1, 0) == 1;
}

static int aio_calls(int fd)
{
	struct iocb requests[] = {
		{ .aio_fildes = fd, .aio_buf = (uintptr_t)buffer, .aio_nbytes = 1 },
		{ .aio_fildes = fd, .aio_lio_opcode = IOCB_CMD_FSYNC },
	};
	aio_context_t context = 0;
	struct io_event event;

	if (syscall(SYS_io_setup, 1, &context))
		return EXERCISE_NO_AIO;
	for (struct iocb *request = requests; request < requests + ARRAY_SIZE(requests); request++)
		if (syscall(SYS_io_submit, context, 1, &request) != 1 ||
		    syscall(SYS_io_getevents, context, 1, 1, &event, NULL) != 1)
			return EXERCISE_FAILED;
	return 0;
}

/* One read needs so little of a ring that the recorder can do without liburing. */
static int io_uring_call(int fd)
{
	struct io_uring_params layout = { 0 };
	int ring = syscall(SYS_io_uring_setup, 1, &layout);
	struct io_uring_sqe *entry;
	uint32_t *queue;

	if (ring < 0)
		return EXERCISE_NO_IO_URING;
	queue = mmap(NULL, layout.sq_off.array + sizeof(*queue), PROT_READ | PROT_WRITE, MAP_SHARED,
		     ring, IORING_OFF_SQ_RING);
	entry = mmap(NULL, sizeof(*entry), PROT_READ | PROT_WRITE, MAP_SHARED, ring,
		     IORING_OFF_SQES);
	if (queue == MAP_FAILED || entry == MAP_FAILED)
		return EXERCISE_FAILED;
	*entry = (struct io_uring_sqe){ .opcode = IORING_OP_READ,
					.fd = fd,
					.addr = (uintptr_t)buffer,
					.len = 1 };
	queue[layout.sq_off.tail / sizeof(*queue)] = 1;
	if (syscall(SYS_io_uring_enter, ring, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0) != 1)
		return EXERCISE_FAILED;
	return 0;
}

static int exercise(const struct scratch *scratch)
{
	int fd = open(scratch->path, O_RDWR), result = EXERCISE_FAILED;

	if (fd >= 0 && plain_calls(fd) && mapping(fd) && copies(fd))
		result = aio_calls(fd) | io_uring_call(fd);
	/* Not every file system has direct I/O. */
	if (!(result & EXERCISE_FAILED) && !fcntl(fd, F_SETFL, O_DIRECT) &&
	    pread(fd, buffer, STEP_BYTES, 0) != STEP_BYTES)
		result = EXERCISE_FAILED;
	if (result & EXERCISE_FAILED)
		error_line("I/O on the scratch file failed: %m; give -o another directory");
	exercise_meta_syscalls(fd);
	if (!exercise_names(scratch->directory))
		result |= EXERCISE_NO_DIRECTORY;
	if (fd >= 0)
		close(fd);
	return result;
}

/* In a process of its own, which shows that new ones are followed. */
int exercise_run(void *scratch)
{
	pid_t worker = fork();
	int status = 0;

	if (!worker)
		_exit(exercise(scratch));
	if (worker < 0 || waitpid(worker, &status, 0) < 0 || !WIFEXITED(status))
		return EXERCISE_FAILED;
	return WEXITSTATUS(status);
}
