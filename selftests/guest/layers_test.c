// SPDX-License-Identifier: GPL-2.0
/* The origin of requests that throttling, a loop device or a worker comes between. */
#include "lib/suite.h"

#define IMAGE_BYTES (16 * MIB)
#define THROTTLED_BYTES (150 * MIB)
#define COMMANDS 10
#define WRITTEN                                                                                    \
	"SELECT group_concat(line) FROM (SELECT path || ' ' || origin_comm || ' ' || device_name " \
	"|| ' ' || sum(bytes) AS line FROM block WHERE op = 'REQ_OP_WRITE' AND path GLOB '%s' "    \
	"GROUP BY path, origin_comm, device_name)"

/* What jq makes of the last recording's report. */
static char *in_report(const char *options, const char *query)
{
	run(READER " report --json %s %s | jq -j '%s' >/mnt/answer", options, run_directory(),
	    query);
	return read_file("/mnt/answer");
}

static void write_and_sync(const char *path, long bytes)
{
	int fd = open_file(path, O_WRONLY | O_CREAT);

	for (; bytes; bytes -= MIB)
		must(write(fd, io_buffer(), MIB) == MIB);
	must(!fsync(fd));
}

static void write_throttled(long unused)
{
	write_file("/sys/fs/cgroup/split/cgroup.procs", "0");
	write_and_sync("/mnt/a/split", THROTTLED_BYTES);
}

GUEST_TEST(what_remains_of_a_split_passes_throttling_again)
{
	make_file_system("ext4", "/dev/vda", "/mnt/a");
	run("cd /sys/fs/cgroup && echo +io +memory >cgroup.subtree_control && mkdir split && "
	    "echo \"$(cat /sys/block/vda/dev) wiops=1000000\" >split/io.max");
	write_file("/sys/block/vda/queue/max_sectors_kb", "128");
	recording_start("--comm writer -l vfs,block");
	join(spawn("writer", write_throttled, 0));
	ASSERT_EQ(0, recording_stop());
	write_file("/sys/block/vda/queue/max_sectors_kb", "1280");

	EXPECT_TEXT(text("/mnt/a/split writer vda %ld", THROTTLED_BYTES), WRITTEN, "/mnt/a/*");
}

static void write_buffered(long bytes)
{
	write_and_sync("/mnt/b/file", bytes);
}

static void write_direct(long bytes)
{
	write_and_sync("/mnt/c/file", bytes);
}

static void write_beside(long unused)
{
	write_and_sync("/mnt/a/beside", MIB);
}

static void write_everywhere(long bytes)
{
	join(spawn("buffered", write_buffered, bytes));
	join(spawn("direct", write_direct, bytes));
	join(spawn("neighbour", write_beside, 0));
}

GUEST_TEST(loop_devices_are_followed_to_the_disk)
{
	struct disk_stat before;

	make_file_system("ext4", "/dev/vda", "/mnt/a");
	run("modprobe loop && cd /mnt/a && truncate -s 64M b c && losetup /dev/loop0 b && "
	    "losetup --direct-io=on /dev/loop1 c && rm c");
	make_file_system("ext4", "/dev/loop0", "/mnt/b");
	make_file_system("ext4", "/dev/loop1", "/mnt/c");
	run("sync && sync");
	before = disk_stat("vda");
	recording_start("-l vfs,block");
	write_everywhere(IMAGE_BYTES);
	ASSERT_EQ(0, recording_stop());
	EXPECT_TEXT("/mnt/b/file buffered vda 16777216,/mnt/c/file direct vda 16777216", WRITTEN,
		    "/mnt/?/file");
	EXPECT_SQL(disk_stat("vda").sectors - before.sectors, "SELECT sum(bytes) / 512 FROM block");
	EXPECT_SQL(0, "SELECT count(*) FROM block WHERE origin_comm LIKE 'kworker%%'");
	EXPECT_STREQ(sql_text("SELECT sum(bytes) FROM block WHERE op = 'REQ_OP_WRITE'"),
		     in_report("", ".overall.requests.write.bytes"));
	EXPECT_STREQ("/mnt/b/file",
		     in_report("-d loop0",
			       "[.files[] | select(.disk_write_bytes > 1e6).path] | add"));

	/* The image of the second has been deleted. */
	recording_start("-l vfs,block -d /mnt/b -d /mnt/c --comm buffered --comm neighbour");
	write_everywhere(MIB);
	ASSERT_EQ(0, recording_stop());
	EXPECT_TEXT("/mnt/b/file buffered vda 1048576", WRITTEN, "/mnt/*");

	recording_start("-l vfs,block -d /dev/vda --comm direct");
	write_everywhere(MIB);
	ASSERT_EQ(0, recording_stop());
	run("umount /mnt/b /mnt/c && losetup -D");
	EXPECT_TEXT("/mnt/c/file direct vda 1048576", WRITTEN, "/mnt/*");
}

static void use_new_device(const char *name, const char *command, const char *node)
{
	run("%s", command);
	join(spawn(name, write_device, (long)node));
}

GUEST_TEST(a_number_that_is_used_again_is_another_device)
{
	const char *create = "dmsetup create %s --noudevsync --table '0 8192 linear /dev/vda 0'";

	run("modprobe -a dm-mod loop && truncate -s 4M /mnt/scratch/one /mnt/scratch/two");
	run("%s", text(create, "alice"));
	recording_start("-l vfs,block");
	use_new_device("alice", "true", "/dev/dm-0");
	use_new_device("bob", text("dmsetup remove --noudevsync alice && %s", text(create, "bob")),
		       "/dev/dm-0");
	use_new_device("one", "losetup /dev/loop0 /mnt/scratch/one", "/dev/loop0");
	use_new_device("two", "losetup -D && losetup /dev/loop0 /mnt/scratch/two", "/dev/loop0");
	ASSERT_EQ(0, recording_stop());
	run("losetup -D && dmsetup remove_all --noudevsync");

	EXPECT_STREQ("dm-0 409600,dm-0#2 409600,loop0 409600,loop0#2 409600,vda 819200",
		     in_report("",
			       "[.devices[] | select(.dev) | "
			       "\"\\(.name) \\(.requests.write.bytes)\"] | sort | join(\",\")"));
	EXPECT_STREQ("[409600,409600,409600,409600]",
		     in_report("", "[.files[].disk_write_bytes | select(. > 0)] | tojson"));
	EXPECT_STREQ("bob", in_report("-d 'dm-0#2'",
				      "[.processes[] | select(.disk_write_bytes > 0).comm] | add"));
}

static void look_at_files(long unused)
{
	execlp("find", "find", "/mnt/a", "-size", "+1G", NULL);
}

static void read_device(long unused)
{
	must(read(open_file("/dev/vdb", O_RDONLY), io_buffer(), 2 * PAGE) == 2 * PAGE);
}

/* With no calls recorded, only the module can tell a file system's readahead from a caller's. */
GUEST_TEST(a_file_system_reads_ahead_in_its_metadata)
{
	const char *classes =
		"SELECT group_concat(DISTINCT class) FROM block WHERE origin_comm = '%s'";

	make_file_system("ext4", "/dev/vda", "/mnt/a");
	run("cd /mnt/a && mkdir d && cd d && touch $(seq 600) && cd / && umount /mnt/a && "
	    "mount -o ro /dev/vda /mnt/a");
	recording_start("-l block");
	join(spawn("find", look_at_files, 0));
	join(spawn("reader", read_device, 0));
	ASSERT_EQ(0, recording_stop());
	EXPECT_TEXT("metadata", classes, "find");
	EXPECT_LE(600 * 256 - 16 * PAGE,
		  sql("SELECT sum(bytes) FROM block WHERE origin_comm = 'find'"));
	EXPECT_TEXT("readahead", classes, "reader");
}

/* virtio answers this with a command that is made in the driver. */
static void ask_serial_number(long unused)
{
	for (int i = 0; i < COMMANDS; i++)
		read_file("/sys/block/vda/serial");
}

static void write_page_cache(long unused)
{
	write_and_sync("/dev/ram0", MIB);
}

/* On Linux 6.1, brd takes the page cache's pages with no bio. */
GUEST_TEST(requests_with_no_bio)
{
	run("modprobe brd rd_nr=1");
	recording_start("-l vfs,block --comm asker --comm writer");
	join(spawn("asker", ask_serial_number, 0));
	join(spawn("writer", write_page_cache, 0));
	ASSERT_EQ(0, recording_stop());
	run("rmmod brd");
	EXPECT_SQL(COMMANDS, "SELECT count(*) FROM block WHERE op = 'REQ_OP_DRV_IN' AND "
			     "origin_comm = 'asker' AND class = 'other' AND path IS NULL");
	EXPECT_TEXT("/dev/ram0 writer ram0 1048576", WRITTEN, "/dev/*");
}

TEST_HARNESS_MAIN
