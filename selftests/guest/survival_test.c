// SPDX-License-Identifier: GPL-2.0
/* Recording when the output closes, the reader dies, memory is short, or a trap is laid. */
#include <signal.h>
#include <sys/mount.h>

#include "lib/suite.h"

#define DATA "/mnt/scratch/data"
#define TASK_SLOTS "/sys/module/iotrace/parameters/task_slots"

static long module_users(void)
{
	return atol(read_file("/sys/module/iotrace/refcnt"));
}

static void read_for_ever(long unused)
{
	int fd = open_file(DATA, O_RDONLY);

	for (;; usleep(20000))
		must(pread(fd, io_buffer(), 1, 0) == 1);
}

GUEST_TEST(a_closed_pipe_ends_the_recording)
{
	write_file(DATA, "x");
	spawn("worker", read_for_ever, 0);
	run("{ " READER " -l vfs --comm worker -o - 2>/mnt/said; echo $? >/mnt/status; } | "
	    "head -n 3 >/mnt/lines");
	EXPECT_STREQ("0\n", read_file("/mnt/status"));
	EXPECT_EQ(3, count_lines("/mnt/lines", " worker data "));
	EXPECT_EQ(1, count_lines("/mnt/said", "")) TH_LOG("%s", read_file("/mnt/said"));
	EXPECT_EQ(0, module_users());
}

/* As when the terminal goes under nohup. */
GUEST_TEST(a_closed_standard_error_spoils_nothing)
{
	write_file(DATA, "x");
	spawn("worker", read_for_ever, 0);
	run("{ " READER " -l vfs --comm worker -w 1 -o " OUTPUT " 2>&1; echo $? >/mnt/status; } | "
	    "true");
	EXPECT_STREQ("0\n", read_file("/mnt/status"));
	EXPECT_EQ(1, in_manifest("complete"));
}

/* It is killed just before a segment is due. The Nth read asks for N bytes, at times[N]. */
GUEST_TEST(kill_9_costs_at_most_two_seconds)
{
	uint64_t times[256] = { 0 }, cost;
	long reads = 0, kept;
	pid_t reader;
	int fd;

	write_file(DATA, "x");
	fd = open_file(DATA, O_RDONLY);
	reader = recording_start(text("-l vfs -p %d --no-logs", getpid()));
	for (; times[reads] < 3900 * 1000000ULL; reads++) {
		times[reads + 1] = times[reads] + tick();
		must(pread(fd, io_buffer(), reads + 1, 0) == 1);
	}
	must(!kill(reader, SIGKILL));
	ASSERT_EQ(128 + SIGKILL, recording_wait());
	EXPECT_EQ(0, in_manifest("complete"));
	kept = sql("SELECT count(*) FROM vfs WHERE op = 'READ' AND path = '" DATA "'");
	ASSERT_LE(kept, reads);
	EXPECT_SQL(kept, "SELECT max(size) FROM vfs WHERE op = 'READ' AND path = '" DATA "'");
	cost = times[reads] - times[kept];
	EXPECT_GE(2 * NSEC_PER_SEC, cost);
}

static long available_bytes(void)
{
	return atol(strstr(read_file("/proc/meminfo"), "MemAvailable:") + strlen("MemAvailable:"))
	       << 10;
}

static void expect_no_memory(struct __test_metadata *_metadata, const char *options,
			     const char *remedy)
{
	EXPECT_EQ(1, status_of(READER " -o " OUTPUT " -w 0.1 %s 2>/mnt/said", options));
	EXPECT_EQ(1, count_lines("/mnt/said", remedy)) TH_LOG("%s", read_file("/mnt/said"));
	EXPECT_EQ(0, count_paths(OUTPUT "/*"));
	EXPECT_EQ(0, module_users());
	EXPECT_EQ(1, status_of("grep -q ' relay_' /proc/vmallocinfo"));
}

GUEST_TEST(short_of_memory_it_fails_cleanly)
{
	char *slots = read_file(TASK_SLOTS);
	int fd;

	must(!mkdir("/mnt/ballast", 0777) && !mount("none", "/mnt/ballast", "tmpfs", 0, "size=0"));
	fd = open_file("/mnt/ballast", O_RDWR | O_TMPFILE);
	must(!fallocate(fd, 0, 0, available_bytes() - 128 * MIB));

	expect_no_memory(_metadata, "-b 64M", "ask for less with -b");
	/* This comes after the buffers, which must be given back. */
	write_file(TASK_SLOTS, "4000000");
	expect_no_memory(_metadata, "-b 1M", "task_slots");
	write_file(TASK_SLOTS, slots);
	EXPECT_EQ(0, status_of(READER " -o " OUTPUT " -l block -w 0.1 -b 1M 2>/dev/null"));
	close(fd);
	EXPECT_EQ(1, status_of("dmesg | grep -E 'oom-killer|vmalloc error|allocation failure'"));
}

GUEST_TEST(root_writes_through_no_planted_link)
{
	static const char *const commands[][2] = {
		{ "vfs.csv", "export %s --format csv -o /mnt/out" },
		{ "trace.json", "export %s --format perfetto -o /mnt/out/trace.json" },
		{ "replay.fill", "export %s --format fio -o /mnt/out/replay" },
	};

	make_file_system("ext4", "/dev/vda", "/mnt/a");
	run(READER " -o " OUTPUT " -l vfs -- sh -c 'echo x >/mnt/a/file' 2>/dev/null");
	write_file("/mnt/victim", "precious");
	must(!mkdir("/mnt/out", 0777));
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		must(!symlink("/mnt/victim", text("/mnt/out/%s", commands[i][0])));
		EXPECT_EQ(1, status_of(READER " %s 2>/mnt/said", text(commands[i][1], OUTPUT)));
		EXPECT_EQ(1, count_lines("/mnt/said", "is a symbolic link"));
		EXPECT_STREQ("precious", read_file("/mnt/victim"));
	}
	run(READER " export " OUTPUT
		   " --format perfetto -o /dev/stdout 2>/dev/null | grep -c file >/dev/null");
}

TEST_HARNESS_MAIN
