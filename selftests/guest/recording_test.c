// SPDX-License-Identifier: GPL-2.0
/* Recording when things are awkward: losses, sleepers, odd names, hotplug, and death. */
#include <limits.h>
#include <signal.h>
#include <sys/wait.h>

#include "lib/suite.h"

#define DATA "/mnt/scratch/data"
#define SLEEPERS 200
#define DIRTY_EXPIRE "/proc/sys/vm/dirty_expire_centisecs"
#define DIRTY_WRITEBACK "/proc/sys/vm/dirty_writeback_centisecs"

static void read_times(long count)
{
	int fd = open_file(DATA, O_RDONLY);

	while (count--)
		must(pread(fd, io_buffer(), 1, 0) == 1);
	close(fd);
}

static long reads_logged(void)
{
	return count_lines(log_of("vfs"), " data ") ? count_lines(log_of("vfs"), " READ ") : 0;
}

static bool anything_is_hooked(void)
{
	return count_lines("/sys/kernel/tracing/enabled_functions", "") ||
	       count_lines("/sys/kernel/debug/kprobes/list", "");
}

GUEST_TEST(a_failed_hook_is_named)
{
	write_file(DATA, "x");
	write_file("/sys/module/iotrace/parameters/fail_hook", "vfs_write");
	recording_start("--probes classic -l vfs --comm worker");
	join(spawn("worker", read_times, 3));
	EXPECT_EQ(3, recording_stop());
	EXPECT_EQ(1, count_lines(READER_ERRORS, "cannot hook vfs_write"));
	EXPECT_TEXT("vfs_write", "SELECT json ->> '$.hooks.failed[0].name' FROM manifest");
	EXPECT_EQ(3, reads_logged());
	EXPECT_EQ(3, status_of(READER " logs %s -o /mnt/again 2>/dev/null", run_directory()));
}

static int shared_fd;

static void read_shared(long count)
{
	while (count--)
		must(pread(shared_fd, io_buffer(), 1, 0) == 1);
}

GUEST_TEST_PAIR(losses_are_counted_exactly, classic, full)
{
	uint64_t stopped;
	pid_t reader;

	write_file(DATA, "x");
	shared_fd = open_file(DATA, O_RDONLY);
	reader = recording_start(text("--probes %s -l vfs -b 64K --comm worker", variant));
	must(!kill(reader, SIGSTOP));
	stopped = now_ns();
	for (int i = 0; i < 3; i++)
		spawn("worker", read_shared, 50000);
	sleep(2);
	must(!kill(reader, SIGCONT));
	join(spawn("worker", read_shared, 50000));
	for (int i = 0; i < 3; i++)
		join(-1);
	EXPECT_EQ(3, recording_stop());

	EXPECT_LT(0, in_manifest("lost.vfs"));
	EXPECT_EQ(200000, in_manifest("events.total") + in_manifest("lost.total"));
	EXPECT_EQ(in_manifest("events.vfs"), reads_logged());
	EXPECT_SQL(
		in_manifest("lost.total"),
		"SELECT sum(value ->> 'count') FROM manifest, json_each(manifest.json, '$.gaps') "
		"WHERE value ->> 'first_ns' BETWEEN %lu AND value ->> 'last_ns'",
		stopped);
	EXPECT_EQ(1, count_lines(READER_ERRORS, "events are being lost"));
	EXPECT_EQ(3, status_of(READER " report %s >/mnt/report 2>/dev/null", run_directory()));
	EXPECT_LT(0, count_lines("/mnt/report", "lost"));
}

static void read_fifo(long fd)
{
	must(read(fd, io_buffer(), 1) < 0);
}

static void read_on_cpu_3(long count)
{
	pin_to(3);
	read_times(count);
}

GUEST_TEST(sleepers_hold_nothing_up)
{
	pid_t sleepers[SLEEPERS];
	int fifo;

	write_file(DATA, "x");
	must(!mkfifo("/mnt/scratch/fifo", 0600));
	fifo = open_file("/mnt/scratch/fifo", O_RDWR);
	recording_start("-l vfs --all-files --comm sleeper --comm worker");
	for (int i = 0; i < SLEEPERS; i++)
		sleepers[i] = spawn("sleeper", read_fifo, fifo);
	while (count_lines(log_of("vfs"), " sleeper fifo ") < SLEEPERS)
		usleep(100000);
	join(spawn("worker", read_times, 1000));
	while (count_lines(log_of("vfs"), " READ ") < SLEEPERS + 1000)
		usleep(100000);
	ASSERT_EQ(0, recording_stop());
	for (int i = 0; i < SLEEPERS; i++)
		kill(sleepers[i], SIGKILL);
	EXPECT_SQL(1000,
		   "SELECT count(*) FROM vfs WHERE op = 'READ' AND result = 1 AND latency_ns >= 0");
	EXPECT_SQL(SLEEPERS, "SELECT count(*) FROM vfs WHERE comm = 'sleeper' AND result IS NULL");
}

static const char *const odd_names[][2] = {
	{ "a space", "a\\x20space" },
	{ "new\nline", "new\\x0aline" },
	{ "byte\xff", "byte\\xff" },
	{ "\xd1\x84\xd0\xb0\xd0\xb9\xd0\xbb", "\xd1\x84\xd0\xb0\xd0\xb9\xd0\xbb" },
	{ "back\\x20", "back\\x5cx20" },
};
static const char *const same_names[] = { "/mnt/a/one/x", "/mnt/a/two/x", "/mnt/b/x" };
static char long_name[NAME_MAX + 1];

static void use_file(const char *path)
{
	int fd = open_file(path, O_RDWR | O_CREAT);

	must(write(fd, io_buffer(), PAGE) == PAGE);
	evict(fd);
	must(pread(fd, io_buffer(), PAGE, 0) == PAGE);
	close(fd);
}

static void use_names(long unused)
{
	int fd = open_file("/mnt/a/before", O_WRONLY | O_CREAT);

	for (size_t i = 0; i < ARRAY_SIZE(odd_names); i++)
		use_file(text("/mnt/a/%s", odd_names[i][0]));
	for (size_t i = 0; i < ARRAY_SIZE(same_names); i++)
		use_file(same_names[i]);
	use_file(text("/mnt/a/%s", long_name));
	must(!rename("/mnt/a/before", "/mnt/a/after") && write(fd, "x", 1) == 1);
	must(!unlink("/mnt/a/after") && write(fd, "x", 1) == 1);
}

static void start_odd_child(long unused)
{
	join(spawn("c \"d", use_names, 0));
}

GUEST_TEST(names_are_whole_and_reversible)
{
	make_file_system("ext4", "/dev/vda", "/mnt/a");
	make_file_system("ext4", "/dev/vdb", "/mnt/b");
	must(!mkdir("/mnt/a/one", 0777) && !mkdir("/mnt/a/two", 0777));
	memset(long_name, 'n', NAME_MAX);
	recording_start("-d /mnt/a -d vdb");
	join(spawn("a b)", start_odd_child, 0));
	ASSERT_EQ(0, recording_stop());

	for (size_t i = 0; i < ARRAY_SIZE(odd_names); i++)
		EXPECT_SQL(5, "SELECT count(*) FROM vfs_log WHERE filename = '%s' AND inode = %ld",
			   odd_names[i][1], inode_of(text("/mnt/a/%s", odd_names[i][0])));
	EXPECT_SQL(5, "SELECT count(*) FROM vfs_log WHERE filename = '%s'", long_name);
	for (size_t i = 0; i < ARRAY_SIZE(same_names); i++)
		EXPECT_SQL(5, "SELECT count(*) FROM vfs WHERE path = '%s' AND inode = %ld",
			   same_names[i], inode_of(same_names[i]));
	EXPECT_SQL(3,
		   "SELECT count(DISTINCT device || ' ' || inode) FROM vfs WHERE path LIKE '%%/x'");
	EXPECT_TEXT("OPEN before,WRITE after,WRITE after,CLOSE after",
		    "SELECT group_concat(op_name || ' ' || filename) FROM vfs_log "
		    "WHERE filename IN ('before', 'after')");
	EXPECT_TEXT("c\\x20\\x22d", "SELECT group_concat(DISTINCT comm) FROM cache_log");
	EXPECT_TEXT("(a\\x20b))",
		    "SELECT group_concat(DISTINCT substr(parent_info, instr(parent_info, '('))) "
		    "FROM block_log WHERE comm = 'c\\x20\\x22d'");
	run(READER " logs %s -o /mnt/again && for layer in vfs block cache; do "
		   "diff -r %s/$layer /mnt/again/$layer || exit; done",
	    run_directory(), run_directory());
}

GUEST_TEST(pid_namespace)
{
	write_file(DATA, "x");
	write_file("/mnt/inside",
		   "mkfifo /mnt/go\n"
		   "(read -r _ </mnt/go; exec cat " DATA " >/dev/null) &\n"
		   "worker=$!\n" READER " -o " OUTPUT " -l vfs -p $worker 2>" READER_ERRORS " &\n"
		   "until grep -q ^Tracing " READER_ERRORS "; do sleep 0.2; done\n"
		   "head " DATA " >/dev/null; echo >/mnt/go; wait $worker\n"
		   "kill $!; wait $!\n");
	write_file(READER_ERRORS, "");
	ASSERT_EQ(0, status_of("unshare --pid --fork --mount-proc sh /mnt/inside"));
	EXPECT_TEXT("cat",
		    "SELECT group_concat(DISTINCT comm) FROM vfs_log WHERE filename = 'data'");
	/* Inside, it was among the first few. */
	EXPECT_LT(getpid(), sql("SELECT min(pid) FROM vfs_log"));
	EXPECT_SQL(0, "SELECT count(*) FROM vfs_log WHERE comm LIKE 'iotrace%%'");
}

/* The kernel's timers are set short, so that commits and writeback come round several times. */
GUEST_TEST(idle_with_the_logs_on_the_traced_disk)
{
	char *expire = read_file(DIRTY_EXPIRE), *interval = read_file(DIRTY_WRITEBACK);

	make_file_system("ext4", "/dev/vda", "/mnt/a");
	run("mount -o remount,commit=1 /mnt/a");
	recording_start("-o /mnt/a/out");
	recording_output("/mnt/a/out");
	write_file(DIRTY_EXPIRE, "200");
	write_file(DIRTY_WRITEBACK, "100");
	sleep(6);
	write_file(DIRTY_EXPIRE, expire);
	write_file(DIRTY_WRITEBACK, interval);
	sync();
	ASSERT_EQ(0, recording_stop());
	EXPECT_SQL(0, "SELECT count(*) FROM vfs_log WHERE comm LIKE 'iotrace%%'");
	EXPECT_SQL(0, "SELECT count(*) FROM cache_log WHERE comm LIKE 'iotrace%%'");
	EXPECT_SQL(
		0,
		"SELECT count(*) FROM block WHERE class NOT IN ('journal', 'flush', 'metadata')");
	/* Six commits of about five requests, and the directories' own blocks. */
	EXPECT_GT(100, sql("SELECT count(*) FROM block_log"));
	EXPECT_LT(0, in_audit("vda", "traced.own_requests"));
	EXPECT_LT(0, in_manifest("audit.own_calls"));
}

GUEST_TEST(a_cpu_that_comes_and_goes)
{
	const char *online = "/sys/devices/system/cpu/cpu3/online";
	int status;

	write_file(DATA, "x");
	write_file(online, "0");
	recording_start("-l vfs --comm worker");
	write_file(online, "1");
	join(spawn("worker", read_on_cpu_3, 100));
	write_file(online, "0");
	status = recording_stop();
	write_file(online, "1");
	EXPECT_EQ(0, status);
	EXPECT_EQ(100, reads_logged());
}

static void read_for_ever(long unused)
{
	for (;; usleep(1000))
		read_times(20);
}

GUEST_TEST(kill_9_under_load)
{
	pid_t reader, load;

	write_file(DATA, "x");
	reader = recording_start("--comm worker");
	load = spawn("worker", read_for_ever, 0);
	while (status_of(READER " logs " OUTPUT " -o - 2>/dev/null | grep -q READ"))
		usleep(200000);
	EXPECT_TRUE(anything_is_hooked());
	EXPECT_NE(0, status_of("rmmod iotrace 2>/dev/null"));
	must(!kill(reader, SIGKILL));
	EXPECT_EQ(128 + SIGKILL, recording_wait());
	EXPECT_FALSE(anything_is_hooked());

	EXPECT_EQ(0, in_manifest("complete"));
	EXPECT_EQ(3, status_of(READER " logs %s -o /mnt/again 2>/mnt/said", run_directory()));
	EXPECT_EQ(1, count_lines("/mnt/said", "is cut at byte"));
	EXPECT_LT(0, count_lines(only_path("/mnt/again/vfs/log/*"), " READ "));
	recording_start("-l vfs --probes classic -w 0.2");
	EXPECT_EQ(0, recording_wait());
	EXPECT_EQ(0, status_of("rmmod iotrace"));
	kill(load, SIGKILL);
}

static void read_disk(long count)
{
	int fd = open_file("/dev/vdb", O_RDONLY | O_DIRECT);

	while (count--)
		must(read(fd, io_buffer(), PAGE) == PAGE);
}

static void run_blktrace(long unused)
{
	execlp("sh", "sh", "-c", "exec blktrace -d /dev/vdb -D /mnt/scratch >/dev/null", NULL);
}

GUEST_TEST(beside_blktrace_and_a_second_reader)
{
	pid_t blktrace = spawn("blktrace", run_blktrace, 0), reader;

	while (count_paths("/mnt/scratch/vdb.blktrace.*") < 4)
		usleep(100000);
	reader = recording_start("-l block -d /dev/vdb");
	EXPECT_EQ(1, status_of(READER " -o /mnt/second 2>/mnt/said"));
	EXPECT_EQ(1, count_lines("/mnt/said", text("iotrace-reader (pid %d) is already", reader)));
	EXPECT_EQ(0, count_paths("/mnt/second"));
	join(spawn("worker", read_disk, 50));
	ASSERT_EQ(0, recording_stop());
	join(spawn("worker", read_disk, 50));
	kill(blktrace, SIGINT);
	join(blktrace);
	EXPECT_SQL(50, "SELECT count(*) FROM block_log WHERE comm = 'worker'");
	run("blkparse -q -i /mnt/scratch/vdb -f '%%a %%n\\n' >/mnt/parsed");
	EXPECT_EQ(100, count_lines("/mnt/parsed", "D 8"));
}

GUEST_TEST(each_lone_read_is_logged_within_a_second)
{
	write_file(DATA, "x");
	shared_fd = open_file(DATA, O_RDONLY);
	recording_start("--comm worker");
	for (long reads = 1; reads <= 3; reads++) {
		uint64_t waited = 0;

		usleep(300000);
		join(spawn("worker", read_shared, 1));
		while (reads_logged() < reads)
			waited += tick();
		EXPECT_GT(NSEC_PER_SEC, waited);
	}
	EXPECT_EQ(0, recording_stop());
}

static void read_one_sector(long unused)
{
	must(pread(open_file("/dev/nullb0", O_RDONLY | O_DIRECT), io_buffer(), 512, 0) == 512);
	pause();
}

/* All its steps are in one record, which the module holds and after which nothing comes. */
GUEST_TEST(a_lone_request_is_logged_within_a_second)
{
	pid_t workers[3];

	run("modprobe null_blk");
	recording_start("-l block -d /dev/nullb0");
	for (long reads = 1; reads <= 3; reads++) {
		uint64_t waited = 0;

		usleep(700000);
		workers[reads - 1] = spawn("worker", read_one_sector, 0);
		while (count_lines(log_of("block"), " worker ") < reads)
			waited += tick();
		EXPECT_GT(NSEC_PER_SEC, waited);
	}
	EXPECT_EQ(0, recording_stop());
	for (int i = 0; i < 3; i++)
		must(!kill(workers[i], SIGKILL) && waitpid(workers[i], NULL, 0) == workers[i]);
	run("rmmod null_blk");
}

TEST_HARNESS_MAIN
