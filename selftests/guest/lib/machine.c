// SPDX-License-Identifier: GPL-2.0
#include "machine.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>

#define BUFFER_BYTES (4 * MIB)

void give_up(const char *what, const char *file, int line)
{
	fprintf(stderr, "# %s:%d: failed: %s (errno: %m)\n", file, line, what);
	_exit(1);
}

char *text(const char *format, ...)
{
	static char *recent[64];
	static unsigned int next;
	char **slot = &recent[next++ % ARRAY_SIZE(recent)];
	va_list arguments;

	free(*slot);
	va_start(arguments, format);
	must(vasprintf(slot, format, arguments) >= 0);
	va_end(arguments);
	return *slot;
}

int status_of(const char *format, ...)
{
	va_list arguments;
	char *command;
	int status;

	va_start(arguments, format);
	must(vasprintf(&command, format, arguments) >= 0);
	va_end(arguments);
	status = system(command);
	free(command);
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

char *read_file(const char *path)
{
	FILE *file = fopen(path, "re");
	char *content = NULL;
	size_t size = 0;

	must(file);
	if (getdelim(&content, &size, '\0', file) < 0)
		content = strdup("");
	fclose(file);
	return content;
}

void write_file(const char *path, const char *content)
{
	int fd = open_file(path, O_WRONLY | O_CREAT | O_TRUNC);

	/* tracefs takes a word at a time. */
	for (ssize_t written; *content; content += written) {
		written = write(fd, content, strlen(content));
		must(written > 0);
	}
	close(fd);
}

long count_lines(const char *path, const char *needle)
{
	char *content = read_file(path), *rest = content, *line;
	long count = 0;

	while ((line = strsep(&rest, "\n")))
		count += *line && strstr(line, needle);
	free(content);
	return count;
}

uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}

uint64_t tick(void)
{
	uint64_t start = now_ns(), took;

	usleep(20000);
	took = now_ns() - start;
	return MIN(took, NSEC_PER_SEC / 10);
}

void machine_prepare(void)
{
	must(!unshare(CLONE_NEWNS) && !mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
	must(!mount("none", "/mnt", "tmpfs", 0, NULL));
	if (access("/sys/module/iotrace", F_OK))
		run("insmod \"$IOTRACE_KO\"");
	write_file("/sys/module/iotrace/parameters/fail_hook", "\n");
	if (!access("/sys/block/dm-0", F_OK))
		run("dmsetup remove_all --noudevsync");
	must(!mkdir("/mnt/scratch", 0777) && !prctl(PR_SET_NAME, "tester"));
}

void make_file_system(const char *type, const char *device, const char *mount_point)
{
	const char *make = "mkfs.btrfs -qf -K", *options = "noatime,commit=300";

	if (!strcmp(type, "ext4")) {
		make = "mkfs.ext4 -qF -b 4096 -N 2048 -J size=8 -E nodiscard,lazy_itable_init=0";
		options = "noatime,commit=300,no_prefetch_block_bitmaps";
	}
	if (!strcmp(type, "xfs")) {
		make = "mkfs.xfs -qf -K";
		options = "noatime";
	}
	mkdir(mount_point, 0777);
	run("%s %s >/dev/null && mount -t %s -o %s %s %s", make, device, type, options, device,
	    mount_point);
	if (!strcmp(type, "xfs"))
		write_file("/proc/sys/fs/xfs/xfssyncd_centisecs", "720000");
}

void set_scheduler(const char *disk, const char *scheduler)
{
	if (!strcmp(scheduler, "bfq"))
		run("modprobe bfq");
	write_file(text("/sys/block/%s/queue/scheduler", disk), scheduler);
}

char *io_buffer(void)
{
	static char *buffer;

	if (!buffer) {
		buffer = aligned_alloc(PAGE, BUFFER_BYTES);
		must(buffer);
		memset(buffer, 'x', BUFFER_BYTES);
	}
	return buffer;
}

int open_file(const char *path, int flags)
{
	int fd = open(path, flags, 0666);

	if (fd < 0)
		give_up(text("open %s", path), __FILE__, __LINE__);
	return fd;
}

void evict(int fd)
{
	must(!fdatasync(fd) && !posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED));
}

void make_cold_file(const char *path, long bytes)
{
	int fd = open_file(path, O_WRONLY | O_CREAT | O_TRUNC | O_DIRECT);

	for (long done = 0; done < bytes; done += BUFFER_BYTES)
		must(write(fd, io_buffer(), MIN(bytes - done, BUFFER_BYTES)) > 0);
	close(fd);
}

long inode_of(const char *path)
{
	struct stat status;

	must(!stat(path, &status));
	return status.st_ino;
}

void pin_to(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	must(!sched_setaffinity(0, sizeof(set), &set));
}

void write_device(long path)
{
	int fd = open_file((const char *)path, O_WRONLY | O_DIRECT);

	for (int i = 0; i < WRITES; i++)
		must(pwrite(fd, io_buffer(), PAGE, (16 + i) * PAGE) == PAGE);
}

pid_t spawn(const char *name, void (*work)(long argument), long argument)
{
	pid_t child;

	io_buffer();
	child = fork();
	must(child >= 0);
	if (child)
		return child;
	must(!prctl(PR_SET_PDEATHSIG, SIGKILL) && !prctl(PR_SET_NAME, name));
	work(argument);
	_exit(0);
}

void join(pid_t child)
{
	int status;

	must(waitpid(child, &status, 0) > 0 && status == 0);
}

struct disk_stat disk_stat(const char *disk)
{
	char *line = read_file(text("/sys/block/%s/stat", disk)), *next = line;
	long field[16];

	for (size_t i = 0; i < ARRAY_SIZE(field); i++)
		field[i] = strtol(next, &next, 10);
	free(line);
	return (struct disk_stat){ field[0] + field[4] + field[11], field[2] + field[6] + field[13],
				   field[15] };
}
