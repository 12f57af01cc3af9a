// SPDX-License-Identifier: GPL-2.0
/* The recorder's options, and what it says to bad ones. */
#include <sys/mount.h>

#include "lib/suite.h"

#define DATA "/mnt/scratch/data"

static void expect_refusal(struct __test_metadata *_metadata, int status, const char *command,
			   const char *words)
{
	EXPECT_EQ(status, status_of("cd /mnt && timeout 60 %s 2>/mnt/said", command))
	TH_LOG("%s", command);
	EXPECT_EQ(1, count_lines("/mnt/said", "")) TH_LOG("%s", read_file("/mnt/said"));
	EXPECT_EQ(1, count_lines("/mnt/said", words)) TH_LOG("%s", read_file("/mnt/said"));
	EXPECT_EQ(0, count_paths("/mnt/result/*"));
	EXPECT_EQ(0, count_paths("/sys/module/iotrace/refcnt") ?
			     atoi(read_file("/sys/module/iotrace/refcnt")) :
			     0);
}

GUEST_TEST(bad_input_gets_one_line)
{
	expect_refusal(_metadata, 2, READER " --frob", "unknown option --frob");
	expect_refusal(_metadata, 2, READER " -b 12Q", "is not a buffer size");
	expect_refusal(_metadata, 1, READER " -b 1G", "ask for less with -b");
	expect_refusal(_metadata, 1, READER " -d /dev/sdz", "there is no device");
	expect_refusal(_metadata, 1, READER " -p 4000000", "there is no process");
	expect_refusal(_metadata, 1, READER " --cgroup nowhere", "there is no cgroup");
	expect_refusal(_metadata, 1, READER " -o /usr/out", "choose a directory");
	expect_refusal(_metadata, 1, "setpriv --bounding-set -sys_admin " READER, "with sudo");

	must(!umount2("/sys/kernel/debug", MNT_DETACH));
	expect_refusal(_metadata, 1, READER, "mount -t debugfs");
	must(!mount("none", "/sys/kernel/debug", "debugfs", 0, NULL));
	run("rmmod iotrace");
	expect_refusal(_metadata, 1, READER, "insmod iotrace.ko");

	/* The same module, with another version in place of its own. */
	run("perl -pe 's/\\Q" IOTRACE_VERSION
	    "\\E\\0/%.*s\\0/g' <\"$IOTRACE_KO\" >/mnt/other.ko && "
	    "insmod /mnt/other.ko",
	    (int)strlen(IOTRACE_VERSION), "9.9.9.9.9.9");
	expect_refusal(_metadata, 1, READER, "rmmod iotrace");
	run("rmmod iotrace");
}

GUEST_TEST(ftrace_switched_off)
{
	const char *knob = "/proc/sys/kernel/ftrace_enabled";

	if (write(open_file(knob, O_WRONLY), "0", 1) < 0) {
		ASSERT_EQ(EOPNOTSUPP, errno);
		SKIP(return, "this kernel does not let ftrace be switched off");
	}
	expect_refusal(_metadata, 1, READER " --attach kprobe", "ftrace_enabled=1");
	write_file(knob, "1");
}

GUEST_TEST(the_commands_as_typed)
{
	run("rmmod iotrace && cp \"$IOTRACE_KO\" /mnt/iotrace.ko && mkdir /mnt/bin && "
	    "ln -s " READER " /mnt/bin/iotrace-reader");
	write_file("/mnt/typed", "PATH=/mnt/bin:$PATH; cd /mnt\n"
				 "insmod iotrace.ko\n"
				 "iotrace-reader -o result/ 2>said &\n"
				 "until grep -qs ^Tracing said; do sleep 0.2; done\n"
				 "cat typed >/dev/null; kill -HUP $!; wait $!\n");
	ASSERT_EQ(0, status_of("sh /mnt/typed"));
	recording_output("/mnt/result");
	EXPECT_TEXT("SIGHUP", "SELECT json ->> 'stop_reason' FROM manifest");
	EXPECT_EQ(1, in_manifest("complete"));
	EXPECT_SQL(1, "SELECT count(*) FROM vfs_log WHERE op_name = 'OPEN' AND filename = 'typed'");
	EXPECT_EQ(1, count_lines("/mnt/said", run_directory() + strlen("/mnt/")) > 0);
}

GUEST_TEST(a_command_under_sudo)
{
	struct stat directory, log;

	must(!chmod("/mnt/scratch", 0777));
	EXPECT_EQ(7, status_of("SUDO_UID=1234 SUDO_GID=1234 " READER " -l vfs -o " OUTPUT
			       " -- sh -c '(id -u >" DATA "); exit 7' 2>/dev/null"));
	EXPECT_STREQ("1234\n", read_file(DATA));
	must(!stat(run_directory(), &directory) && !stat(log_of("vfs"), &log));
	EXPECT_EQ(0700, directory.st_mode & 0777);
	EXPECT_EQ(1234, directory.st_uid);
	EXPECT_EQ(1234, log.st_uid);
	EXPECT_SQL(1, "SELECT count(*) FROM vfs_log WHERE op_name = 'WRITE' AND comm = 'id'");
	EXPECT_SQL(0, "SELECT count(*) FROM vfs_log WHERE comm = 'tester'");

	/* A link planted where the logs go is not followed. */
	must(!mkdir("/mnt/again", 0777) && !mkdir("/mnt/victim", 0777));
	must(!symlink("/mnt/victim", "/mnt/again/vfs"));
	EXPECT_EQ(1, status_of(READER " logs %s -o /mnt/again 2>/dev/null", run_directory()));
	EXPECT_EQ(0, count_paths("/mnt/victim/*"));
}

static void read_data(long count)
{
	int fd = open_file(DATA, O_RDONLY);

	for (long i = 0; i < count; i++) {
		must(pread(fd, io_buffer(), 1, 0) == 1);
		if (i % 1000 == 999)
			usleep(100000);
	}
}

static void read_in_cgroup(long count)
{
	write_file("/sys/fs/cgroup/outer/inner/cgroup.procs", "0");
	read_data(count);
}

GUEST_TEST(different_filters_must_all_match)
{
	write_file(DATA, "x");
	run("mkdir -p /sys/fs/cgroup/outer/inner");
	recording_start(
		"-o - -l vfs --no-results --cgroup /outer --comm one --comm two >/mnt/lines");
	join(spawn("one", read_in_cgroup, 1));
	join(spawn("two", read_in_cgroup, 2));
	join(spawn("three", read_in_cgroup, 4));
	join(spawn("one", read_data, 8));
	ASSERT_EQ(0, recording_stop());
	EXPECT_EQ(3, count_lines("/mnt/lines", " READ "));
	EXPECT_EQ(0, status_of("! grep -v '^vfs [0-9]* ' /mnt/lines"));
	EXPECT_EQ(0, count_paths(OUTPUT));
}

GUEST_TEST_PAIR(split_leaves_no_gap, 1s, 200K)
{
	write_file(DATA, "x");
	recording_start(text("-l vfs --comm worker --split %s --sync 1", variant));
	join(spawn("worker", read_data, 15000));
	ASSERT_EQ(0, recording_stop());
	EXPECT_LT(1, count_paths(OUTPUT "/*"));
	run("cat " OUTPUT "/*/vfs/log/* >/mnt/all");
	EXPECT_EQ(15000, count_lines("/mnt/all", " READ "));
	EXPECT_EQ(0,
		  status_of("for run in " OUTPUT "/*; do " READER " logs $run -o /mnt/again && "
			    "cmp $run/vfs/log/* /mnt/again/vfs/log/* && rm -r /mnt/again || exit; "
			    "done"));
}

static void touch_many_files(long count)
{
	for (long i = 0; i < count; i++) {
		char name[80] = "/tmp/many.";

		/* Random, so that they compress little. */
		for (int digit = 0; digit < 64; digit++)
			name[strlen(name)] = 'a' + random() % 26;
		close(open_file(name, O_WRONLY | O_CREAT));
	}
}

/* The names in use come to several times the size of a run, and each run has to repeat them. */
GUEST_TEST(split_outruns_its_names_and_keeps_its_order)
{
	recording_start("--no-logs -l vfs --comm worker -b 8M --split 64K");
	/* The lock tells a follower that the recorder lives. */
	EXPECT_EQ(1, status_of("flock -sn " OUTPUT "/*/raw_trace_* true"));
	join(spawn("worker", touch_many_files, 4500));
	ASSERT_EQ(0, recording_stop());
	EXPECT_LT(1, count_paths(OUTPUT "/*"));
	EXPECT_GT(12, count_paths(OUTPUT "/*"));
	EXPECT_EQ(1, count_lines(READER_ERRORS, "runs will be larger than --split asks"));
	/* In the order of their names, each run follows the one before. */
	EXPECT_EQ(0, status_of("cat " OUTPUT "/*/manifest.json | perl -ne '"
			       "$seen = $last, $last = $1 if /\"run_id\": (.*)/; "
			       "exit 1 if /previous_run_id\": (\".*)/ && $1 ne $seen'"));
}

static long output_bytes(void)
{
	run("find " OUTPUT " -type f -exec cat {} + | wc -c >/mnt/size");
	return atol(read_file("/mnt/size"));
}

GUEST_TEST(size_limits)
{
	write_file(DATA, "x");
	recording_start("--probes classic -l vfs --comm worker --split 100K --keep 300K");
	join(spawn("worker", read_data, 15000));
	ASSERT_EQ(0, recording_stop());
	EXPECT_GE(300 << 10, output_bytes());
	EXPECT_LT(150 << 10, output_bytes());

	recording_start("--probes classic -l vfs --comm worker --max-size 200K");
	join(spawn("worker", read_data, 8000));
	ASSERT_EQ(0, recording_wait());
	EXPECT_TEXT("max_size", "SELECT json ->> 'stop_reason' FROM manifest");
	EXPECT_GE(200 << 10, output_bytes());
	EXPECT_LT(150 << 10, output_bytes());
}

GUEST_TEST(a_full_disk)
{
	write_file(DATA, "x");
	must(!mkdir("/mnt/small", 0777) && !mount("none", "/mnt/small", "tmpfs", 0, "size=256k"));
	recording_start("-o /mnt/small --probes classic -l vfs --comm worker");
	recording_output("/mnt/small");
	join(spawn("worker", read_data, 10000));
	EXPECT_EQ(1, recording_wait());
	EXPECT_LT(0, count_lines(READER_ERRORS, "free some space"));
	EXPECT_EQ(0, in_manifest("complete"));
	EXPECT_LT(0, sql("SELECT count(*) FROM vfs_log"));
	EXPECT_EQ(3, status_of(READER " logs %s -o /mnt/again 2>/dev/null", run_directory()));
}

GUEST_TEST(check_confirms_the_hooks)
{
	make_file_system("ext4", "/dev/vda", "/mnt/a");
	EXPECT_EQ(0, status_of(READER " check -o /mnt/a >/mnt/said"))
	TH_LOG("%s", read_file("/mnt/said"));
	EXPECT_EQ(1, status_of("grep -q FAILED /mnt/said"));
	EXPECT_EQ(0, status_of("grep -Eq 'io_issue_sqe .* fired' /mnt/said"));
	EXPECT_EQ(0, count_paths("/mnt/a/[!l]*"));

	/* With no disk to write to, it makes one. */
	write_file("/sys/module/iotrace/parameters/fail_hook", "read_pages");
	EXPECT_EQ(3, status_of(READER " check -o /mnt >/mnt/said 2>/dev/null"));
	EXPECT_EQ(0, status_of("grep -Eq 'read_pages .* FAILED' /mnt/said"));
	EXPECT_EQ(0, status_of("grep -Eq 'block_rq_issue .* fired' /mnt/said"));
}

TEST_HARNESS_MAIN
