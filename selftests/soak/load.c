// SPDX-License-Identifier: GPL-2.0
/* The soak's workloads that a shell would be too slow for. Each does one round, and checks it. */
#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <sys/xattr.h>

#include "guest/lib/machine.h"

#define CHURN_THREADS 2
#define CHURN_NAMES 8
#define CHURN_STEPS 100
#define STORM_CHILDREN 4
#define WITNESSES 3
#define META_STEPS 6

/* A page holds one number throughout, so any part of it vouches for the rest. */
static void fill_page(long *page, long value)
{
	for (size_t i = 0; i < PAGE / sizeof(*page); i++)
		page[i] = value;
}

static void check_page(const long *page, long value)
{
	for (size_t i = 0; i < PAGE / sizeof(*page); i++)
		must(page[i] == value);
}

static char *random_name(char name[NAME_MAX])
{
	int number = random() % CHURN_NAMES;

	/* Some are too long to lie within the dentry, and a rename frees those. */
	sprintf(name, "%s/%0*d", random() % 2 ? "a" : "b", 1 + number * 20, number);
	return name;
}

/* The other thread renames and unlinks the same names meanwhile. */
static void use_file(void)
{
	int fd = open_file(".", O_RDWR | O_TMPFILE), other;
	long page[PAGE / sizeof(long)], value = random(), *mapped;
	char name[NAME_MAX], path[32];

	sprintf(path, "/proc/self/fd/%d", fd);
	fill_page(page, value);
	must(write(fd, page, PAGE) == PAGE);
	linkat(AT_FDCWD, path, AT_FDCWD, random_name(name), AT_SYMLINK_FOLLOW);
	must(sendfile(fd, fd, &(off_t){ 0 }, PAGE) == PAGE);
	if (value % 8 == 0)
		evict(fd);
	mapped = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, PAGE);
	must(mapped != MAP_FAILED);
	check_page(mapped, value);
	fill_page(mapped, value);
	close(fd);
	munmap(mapped, PAGE);

	other = open(random_name(name), O_RDONLY);
	if (other < 0)
		return;
	must(read(other, page, PAGE) == PAGE);
	check_page(page, page[0]);
	close(other);
}

static void *churn_thread(void *unused)
{
	char from[NAME_MAX], to[NAME_MAX];

	for (int step = 0; step < CHURN_STEPS; step++) {
		if (step % 4 == 0)
			use_file();
		must(!rename(random_name(from), random_name(to)) || errno == ENOENT);
		if (step % 5 == 0)
			must(!unlink(random_name(from)) || errno == ENOENT);
		if (step % 16 == 0)
			must(!renameat2(AT_FDCWD, "a", AT_FDCWD, "b", RENAME_EXCHANGE));
	}
	return NULL;
}

static void churn(char **arguments)
{
	pthread_t threads[CHURN_THREADS];

	must(!chdir(arguments[0]));
	mkdir("a", 0777);
	mkdir("b", 0777);
	srandom(getpid());
	for (int i = 0; i < CHURN_THREADS; i++)
		must(!pthread_create(&threads[i], NULL, churn_thread, NULL));
	for (int i = 0; i < CHURN_THREADS; i++)
		pthread_join(threads[i], NULL);
}

/* Each kind of metadata call. The other processes make and remove the same names, so any may fail. */
static void use_names(const char *name, const char *other)
{
	int fd = open(name, O_RDWR | O_CREAT, 0666), directory = open_file(".", O_RDONLY);
	struct stat status;
	char buffer[512];

	stat(name, &status);
	fstat(fd, &status);
	statfs(name, &(struct statfs){ 0 });
	chmod(name, 0644);
	utimensat(AT_FDCWD, name, NULL, 0);
	setxattr(name, "user.soak", "x", 1, 0);
	fgetxattr(fd, "user.soak", buffer, sizeof(buffer));
	fallocate(fd, 0, 0, PAGE);
	posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
	sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WRITE);
	syscall(SYS_truncate, name, 0);
	syscall(SYS_linkat, AT_FDCWD, name, directory, other, 0);
	rename(name, other);
	syscall(SYS_symlinkat, other, AT_FDCWD, name);
	syscall(SYS_readlinkat, AT_FDCWD, name, buffer, sizeof(buffer));
	syscall(SYS_getdents64, directory, buffer, sizeof(buffer));
	unlink(name);
	unlink(other);
	mkdir(other, 0777);
	rmdir(other);
	close(directory);
	close(fd);
}

static void use_names_and_lock(long seed)
{
	static char too_long[2 * PATH_MAX];
	int lock = open_file("lock", O_RDWR | O_CREAT);
	char name[NAME_MAX], other[NAME_MAX];

	srandom(seed);
	memset(too_long, '/', sizeof(too_long) - 1);
	for (int step = 0; step < META_STEPS; step++) {
		use_names(random_name(name), random_name(other));
		must(!flock(lock, LOCK_EX) && pwrite(lock, name, 1, 0) == 1 && !fsync(lock));
		must(!flock(lock, LOCK_UN));
	}
	must(syscall(SYS_unlinkat, AT_FDCWD, 1L, 0) && errno == EFAULT);
	must(access(too_long, F_OK) && errno == ENAMETOOLONG);
	must(access("/proc/self/cwd/missing", F_OK) && errno == ENOENT);
}

/* DIR: processes contend for names, a file lock and the journal, and one is killed as it does. */
static void contend(char **arguments)
{
	pid_t first, second, killed;

	must(!chdir(arguments[0]));
	mkdir("a", 0777);
	mkdir("b", 0777);
	first = spawn("contender", use_names_and_lock, getpid());
	second = spawn("contender", use_names_and_lock, getpid());
	killed = spawn("contender", use_names_and_lock, getpid());
	usleep(100000);
	must(!kill(killed, SIGKILL) && waitpid(killed, NULL, 0) == killed);
	join(first);
	join(second);
}

static void *execute(void *unused)
{
	execl("/bin/true", "true", NULL);
	give_up("exec", __FILE__, __LINE__);
}

/* Files left open are closed after the task has given up its root. */
static void live_briefly(long way)
{
	int fd = open_file("/bin/true", O_RDONLY);
	pthread_t thread;
	char byte;

	must(read(fd, &byte, 1) == 1);
	if (way == 0)
		execute(NULL);
	/* An exec by another thread takes over the leader's pid. */
	if (way == 1 && !pthread_create(&thread, NULL, execute, NULL))
		pause();
}

static void storm(char **arguments)
{
	for (int wave = 0; wave < 3; wave++) {
		for (int i = 0; i < STORM_CHILDREN; i++) {
			if (fork())
				continue;
			live_briefly(i);
			_exit(0);
		}
		for (int i = 0; i < STORM_CHILDREN; i++)
			join(-1);
	}
}

/* MIB: more than its cgroup allows. Half is shared memory, which swaps by another path. */
static void hog(char **arguments)
{
	long pages = atol(arguments[0]) * MIB / PAGE / 2;
	char *areas[2];

	for (int i = 0; i < 2; i++) {
		areas[i] = mmap(NULL, pages * PAGE, PROT_READ | PROT_WRITE,
				MAP_ANONYMOUS | (i ? MAP_SHARED : MAP_PRIVATE), -1, 0);
		must(areas[i] != MAP_FAILED);
		for (long page = 0; page < pages; page++)
			fill_page((long *)(areas[i] + page * PAGE), page + 1);
	}
	for (int i = 0; i < 2; i++)
		for (long page = 0; page < pages; page++)
			check_page((long *)(areas[i] + page * PAGE), page + 1);
}

static bool failed(ssize_t result)
{
	must(result >= 0 || errno == EIO);
	return result < 0;
}

/* DEVICE: goes on until reads, direct writes and writeback have each both worked and failed. */
static void errors(char **arguments)
{
	int direct = open_file(arguments[0], O_RDWR | O_DIRECT);
	int buffered = open_file(arguments[0], O_RDWR);
	char *data = aligned_alloc(PAGE, 16 * PAGE);
	unsigned int seen = 0;

	must(data);
	memset(data, 'x', 16 * PAGE);
	for (long i = 0; seen != 0x3f; i = (i + 1) % 64, usleep(100000)) {
		posix_fadvise(buffered, 0, 0, POSIX_FADV_DONTNEED);
		seen |= 0x01 << failed(pread(buffered, data, PAGE, i * 16 * PAGE));
		seen |= 0x04 << failed(pwrite(direct, data, 16 * PAGE, 8 * MIB + i * 16 * PAGE));
		failed(pwrite(buffered, data, 4 * PAGE, 16 * MIB + i * 16 * PAGE));
		seen |= 0x10 << failed(fdatasync(buffered));
	}
	free(data);
}

static void read_input(long count)
{
	raise(SIGSTOP);
	while (count--)
		must(pread(STDIN_FILENO, io_buffer(), PAGE, 0) == PAGE);
}

/*
 * READS CGROUP [direct]: processes called "witness" read standard input, and make no other call
 * on a file. Prints how many reads the kernel's own accounting saw them make.
 */
static void witness(char **arguments)
{
	pid_t children[WITNESSES];
	siginfo_t state;
	long reads = 0;

	if (arguments[2])
		must(!fcntl(STDIN_FILENO, F_SETFL, O_DIRECT));
	for (int i = 0; i < WITNESSES; i++) {
		children[i] = spawn("witness", read_input, atol(arguments[0]));
		must(!waitid(P_PID, children[i], &state, WSTOPPED));
		write_file(text("%s/cgroup.procs", arguments[1]), text("%d", children[i]));
	}
	for (int i = 0; i < WITNESSES; i++)
		must(!kill(children[i], SIGCONT));
	for (int i = 0; i < WITNESSES; i++) {
		char *counters, *field;

		must(!waitid(P_PID, children[i], &state, WEXITED | WNOWAIT));
		counters = read_file(text("/proc/%d/io", children[i]));
		field = strstr(counters, "syscr:");
		must(field);
		reads += atol(field + strlen("syscr:"));
		free(counters);
		join(children[i]);
	}
	printf("%ld\n", reads);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		int arguments;
		void (*work)(char **arguments);
	} loads[] = {
		{ "churn", 1, churn },	   { "storm", 0, storm },   { "hog", 1, hog },
		{ "contend", 1, contend }, { "errors", 1, errors }, { "witness", 2, witness },
	};

	for (size_t i = 0; i < ARRAY_SIZE(loads); i++) {
		if (argc < 2 + loads[i].arguments || strcmp(argv[1], loads[i].name))
			continue;
		loads[i].work(argv + 2);
		return 0;
	}
	fprintf(stderr, "usage: load churn DIR | storm | hog MIB | errors DEVICE | %s\n",
		"contend DIR | witness READS CGROUP [direct]");
	return 2;
}
