// SPDX-License-Identifier: GPL-2.0
/*
 * The work that `make bench` gives to every tracer. Each mode prints how many
 * calls it made and, where it times them, the nanoseconds that one took.
 */
#include <err.h>
#include <fcntl.h>
#include <limits.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define BLOCK_SIZE 4096
#define BLOCKS 1024
#define ROUNDS 5
#define PACE_BATCH 256
#define NSEC_PER_SEC 1000000000LL

static char buffer[BLOCK_SIZE] __attribute__((aligned(BLOCK_SIZE)));

static long long now(void)
{
	struct timespec ts;

	clock_gettime(CLOCK_MONOTONIC, &ts);
	return ts.tv_sec * NSEC_PER_SEC + ts.tv_nsec;
}

static long number(const char *text)
{
	char *end;
	long value = strtol(text, &end, 10);

	if (end == text || *end || value < 0)
		errx(2, "'%s' is not a count", text);
	return value;
}

static int open_or_exit(const char *path, int flags)
{
	int fd = open(path, flags, 0600);

	if (fd < 0)
		err(1, "cannot open %s", path);
	return fd;
}

static void read_block(int fd, long n)
{
	if (pread(fd, buffer, BLOCK_SIZE, n % BLOCKS * BLOCK_SIZE) != BLOCK_SIZE)
		errx(1, "a read fell short: the file must hold %d blocks", BLOCKS);
}

static void ask_parent(int fd, long n)
{
	getppid();
}

static sem_t *turns;

/* Two switches make a round trip, so only every other call does one. */
static void take_turn(int fd, long n)
{
	if (n % 2)
		return;
	sem_post(&turns[1]);
	sem_wait(&turns[0]);
}

static const char *looked_up;

static void look_up(int fd, long n)
{
	struct stat status;

	if (stat(looked_up, &status))
		err(1, "cannot look up %s", looked_up);
}

/* Each name is new, so that no tracer has it cached. */
static void open_next(int directory, long n)
{
	static int opened;
	char name[16];

	snprintf(name, sizeof(name), "%d", opened++);
	if (close(openat(directory, name, O_RDONLY | O_CREAT, 0600)))
		err(1, "cannot open %s", name);
}

static int compare_times(const void *a, const void *b)
{
	const long long *x = a, *y = b;

	return (*x > *y) - (*x < *y);
}

/*
 * The median round leaves out warming up and the odd kworker. Unlike the
 * fastest single call, it keeps what a tracer pays only now and then.
 */
static void time_calls(void (*call)(int, long), int fd, long calls)
{
	long per_round = calls / ROUNDS ?: 1;
	long long times[ROUNDS];

	for (int round = 0; round < ROUNDS; round++) {
		long long start = now();

		for (long n = 0; n < per_round; n++)
			call(fd, n);
		times[round] = now() - start;
	}
	qsort(times, ROUNDS, sizeof(times[0]), compare_times);
	printf("%ld %.1f\n", per_round * ROUNDS, (double)times[ROUNDS / 2] / per_round);
}

static void cached_reads(char **args)
{
	time_calls(read_block, open_or_exit(args[0], O_RDONLY), number(args[1]));
}

static void direct_reads(char **args)
{
	int fd = open_or_exit(args[0], O_RDONLY | O_DIRECT);

	time_calls(read_block, fd, number(args[1]));
}

static void cached_stats(char **args)
{
	looked_up = args[0];
	time_calls(look_up, -1, number(args[1]));
}

static void first_opens(char **args)
{
	time_calls(open_next, open_or_exit(args[0], O_RDONLY | O_DIRECTORY), number(args[1]));
}

static void calls_without_io(char **args)
{
	time_calls(ask_parent, -1, number(args[0]));
}

/* Run it under SCHED_FIFO on one CPU, and each process sleeps once a turn. */
static void switches(char **args)
{
	pid_t partner;

	turns = mmap(NULL, 2 * sizeof(*turns), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
		     -1, 0);
	if (turns == MAP_FAILED || sem_init(&turns[0], 1, 0) || sem_init(&turns[1], 1, 0))
		err(1, "cannot make semaphores");
	partner = fork();
	if (partner < 0)
		err(1, "cannot fork");
	while (!partner) {
		sem_wait(&turns[1]);
		sem_post(&turns[0]);
	}
	time_calls(take_turn, -1, number(args[0]));
	kill(partner, SIGKILL);
	waitpid(partner, NULL, 0);
}

static void paced_reads(char **args)
{
	long long start = now(), end = start + number(args[1]) * NSEC_PER_SEC;
	int fd = open_or_exit(args[0], O_RDONLY);
	long rate = number(args[2]), n = 0;

	while (now() < end) {
		long long early;

		for (int i = 0; i < PACE_BATCH; i++)
			read_block(fd, n++);
		early = rate ? start + n * NSEC_PER_SEC / rate - now() : 0;
		if (early > 0)
			usleep(early / 1000);
	}
	printf("%ld\n", n);
}

static void use_own_files(const char *dir, long files, long reads)
{
	char path[PATH_MAX];

	for (long file = 0; file < files; file++) {
		int fd;

		snprintf(path, sizeof(path), "%s/%d-%ld", dir, getpid(), file);
		fd = open_or_exit(path, O_RDWR | O_CREAT);
		if (write(fd, buffer, BLOCK_SIZE) != BLOCK_SIZE)
			err(1, "cannot write %s", path);
		for (long n = 0; n < reads; n++)
			read_block(fd, 0);
		close(fd);
	}
}

static void spread_reads(char **args)
{
	long processes = number(args[1]), files = number(args[2]), reads = number(args[3]);

	for (long n = 0; n < processes; n++) {
		pid_t child = fork();
		int status;

		if (!child) {
			use_own_files(args[0], files, reads);
			_exit(0);
		}
		if (child < 0 || waitpid(child, &status, 0) < 0 || status)
			errx(1, "process %ld failed", n);
	}
	printf("%ld\n", processes * files * reads);
}

static const struct mode {
	const char *name, *usage;
	int args;
	void (*run)(char **args);
} modes[] = { { "cached", "FILE READS", 2, cached_reads },
	      { "direct", "DEVICE READS", 2, direct_reads },
	      { "stat", "FILE CALLS", 2, cached_stats },
	      { "open", "DIR FILES", 2, first_opens },
	      { "no-io", "CALLS", 1, calls_without_io },
	      { "switch", "SWITCHES", 1, switches },
	      { "paced", "FILE SECONDS READS_PER_SECOND (0: flat out)", 3, paced_reads },
	      { "spread", "DIR PROCESSES FILES_EACH READS_EACH", 4, spread_reads },
	      {} };

int main(int argc, char **argv)
{
	const struct mode *mode;

	for (mode = modes; mode->name; mode++) {
		if (argc == mode->args + 2 && !strcmp(argv[1], mode->name)) {
			mode->run(argv + 2);
			return 0;
		}
	}
	for (mode = modes; mode->name; mode++)
		fprintf(stderr, "usage: workload %s %s\n", mode->name, mode->usage);
	return 2;
}
