// SPDX-License-Identifier: GPL-2.0
/*
 * plant prepare DIR STALL... | plant run DIR STALL... | plant list
 *
 * DISK in the environment names the device that DIR is on. For each stall, run prints a line of JSON with the pids of the
 * victim and the culprits, and with what the victim's clock and the kernel's own counters say.
 */
#include "plant.h"

#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/wait.h>
#include <time.h>

#define TIMES_MAX 1024
#define CULPRITS_MAX 64
/* The field of /proc/PID/stat that has delay accounting's waits for I/O, in clock ticks. */
#define IO_DELAY_FIELD 42

struct counters {
	uint64_t running_ns, ready_ns, io_delay_ns;
};

struct shared {
	_Atomic unsigned int ready;
	_Atomic bool victim_is_done;
	struct counters before, after; /* the victim's */
	unsigned int time_count;
	uint64_t times_ns[TIMES_MAX];
};

static struct shared *shared;
char *buffer;

long checked(long result, const char *what)
{
	if (result < 0)
		err(1, "%s", what);
	return result;
}

uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

void note_time(uint64_t began_ns)
{
	if (shared->time_count < TIMES_MAX)
		shared->times_ns[shared->time_count++] = now_ns() - began_ns;
}

void ready(void)
{
	shared->ready++;
}

bool victim_is_running(void)
{
	return !shared->victim_is_done;
}

void pause_ms(unsigned int ms)
{
	usleep(ms * 1000);
}

void make_file(const char *path, size_t bytes)
{
	int fd = must(creat(path, 0755));

	while (bytes)
		bytes -= must(write(fd, buffer, bytes < BUFFER_SIZE ? bytes : BUFFER_SIZE));
	close(fd);
}

void set(const char *path, const char *format, ...)
{
	int fd = checked(open(path, O_WRONLY), path);
	va_list arguments;

	va_start(arguments, format);
	checked(vdprintf(fd, format, arguments), path);
	va_end(arguments);
	close(fd);
}

void join_cgroup(const char *name)
{
	char path[128];
	int length = snprintf(path, sizeof(path), "/sys/fs/cgroup/%s", name);

	if (mkdir(path, 0755) && errno != EEXIST)
		err(1, "%s", path);
	snprintf(path + length, sizeof(path) - length, "/cgroup.procs");
	set(path, "0");
}

/* btrfs gives its files a device number that is no disk's. */
const char *disk_number(void)
{
	static char text[32];
	struct stat disk;

	must(stat(getenv("DISK") ?: "", &disk));
	snprintf(text, sizeof(text), "%u:%u", major(disk.st_rdev), minor(disk.st_rdev));
	return text;
}

void set_scheduler(const char *name)
{
	char path[128];

	snprintf(path, sizeof(path), "/sys/dev/block/%s/queue/scheduler", disk_number());
	set(path, "%s", name);
}

static void read_text(const char *path, char *text, size_t size)
{
	int fd = checked(open(path, O_RDONLY), path);

	text[must(read(fd, text, size - 1))] = '\0';
	close(fd);
}

static struct counters read_counters(void)
{
	struct counters counters;
	char text[1024], *field = text;

	/* The scheduler adds to the time run only now and then, as on this. */
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &(struct timespec){ 0 });
	read_text("/proc/self/schedstat", text, sizeof(text));
	counters.running_ns = strtoull(text, &field, 10);
	counters.ready_ns = strtoull(field, NULL, 10);
	read_text("/proc/self/stat", text, sizeof(text));
	field = text;
	for (int i = 1; i < IO_DELAY_FIELD; i++)
		field = strchr(field, ' ') + 1;
	counters.io_delay_ns = strtoull(field, NULL, 10) * (1000000000 / sysconf(_SC_CLK_TCK));
	return counters;
}

void start_counting(void)
{
	shared->before = read_counters();
}

static pid_t start(const char *name, void (*work)(void), bool is_victim)
{
	pid_t pid = must(fork());

	if (pid)
		return pid;
	prctl(PR_SET_NAME, name);
	work();
	if (is_victim)
		shared->after = read_counters();
	_exit(0);
}

static void await(pid_t pid)
{
	int status;

	must(waitpid(pid, &status, 0));
	if (status)
		errx(1, "a child ended with status %#x", status);
}

static void print_facts(const char *name, pid_t victim, const pid_t *culprits, unsigned int count)
{
	printf("{\"name\": \"%s\", \"victim\": %d, \"culprits\": [", name, victim);
	for (unsigned int i = 0; i < count; i++)
		printf("%s%d", i ? ", " : "", culprits[i]);
	printf("], \"times_ns\": [");
	for (unsigned int i = 0; i < shared->time_count; i++)
		printf("%s%" PRIu64, i ? ", " : "", shared->times_ns[i]);
	printf("], \"running_ns\": %" PRIu64 ", \"ready_ns\": %" PRIu64,
	       shared->after.running_ns - shared->before.running_ns,
	       shared->after.ready_ns - shared->before.ready_ns);
	printf(", \"io_delay_ns\": %" PRIu64 "}\n", shared->after.io_delay_ns);
	fflush(stdout);
}

static void run(const struct stall *stall)
{
	unsigned int count = stall->culprit ? stall->culprits ?: 1 : 0;
	pid_t culprits[CULPRITS_MAX], victim;

	memset(shared, 0, sizeof(*shared));
	if (stall->before)
		stall->before();
	for (unsigned int i = 0; i < count; i++)
		culprits[i] = start("culprit", stall->culprit, false);
	while (shared->ready < count) {
		if (waitpid(-1, NULL, WNOHANG) > 0 && shared->ready < count)
			errx(1, "a culprit of %s ended early", stall->name);
		pause_ms(1);
	}
	victim = start("victim", stall->victim, true);
	await(victim);
	shared->victim_is_done = true;
	for (unsigned int i = 0; i < count; i++)
		await(culprits[i]);
	if (stall->after)
		stall->after();
	print_facts(stall->name, victim, culprits, count);
}

static const struct stall *find(const char *name)
{
	for (const struct stall *stall = stalls; stall->name; stall++)
		if (!strcmp(stall->name, name))
			return stall;
	errx(2, "no stall is called %s", name);
}

int main(int argc, char **argv)
{
	bool preparing = argc > 1 && !strcmp(argv[1], "prepare");

	if (argc == 2 && !strcmp(argv[1], "list"))
		for (const struct stall *stall = stalls; stall->name; stall++)
			puts(stall->name);
	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		      0);
	buffer = mmap(NULL, BUFFER_SIZE, PROT_READ | PROT_WRITE,
		      MAP_SHARED | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	if (shared == MAP_FAILED || buffer == MAP_FAILED)
		err(1, "mmap");
	memset(buffer, 'x', BUFFER_SIZE);
	if (argc > 2)
		must(chdir(argv[2]));
	for (int i = 3; i < argc; i++) {
		const struct stall *stall = find(argv[i]);

		if (preparing)
			must(mkdir(stall->name, 0755));
		must(chdir(stall->name));
		if (!preparing)
			run(stall);
		else if (stall->prepare)
			stall->prepare();
		must(chdir(".."));
	}
	return 0;
}
