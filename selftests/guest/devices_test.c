// SPDX-License-Identifier: GPL-2.0
/* Requests through partitions and stacked devices, and the audit against the disks' counters. */
#include <linux/fs.h>
#include <sys/ioctl.h>

#include "lib/suite.h"

/* Opening a new device may read its partition table. */
#define PLACED \
	"SELECT count(*) || ' ' || min(sector) || ' ' || sum(bytes) FROM (SELECT * FROM block WHERE op != 'REQ_OP_READ')"

static void write_as(const char *name, const char *path)
{
	join(spawn(name, write_device, (long)path));
}

GUEST_TEST(stacked_devices)
{
	run("modprobe -a dm-crypt xts loop raid0 && "
	    "dmsetup create linear --noudevsync --table '0 8192 linear /dev/vda 10000' && "
	    "dmsetup create crypt --noudevsync --table '0 8192 crypt aes-xts-plain64 %032d%032d 0 "
	    "/dev/vda 30000' && truncate -s 4M /mnt/scratch/image && "
	    "losetup /dev/loop0 /mnt/scratch/image && MDADM_NO_UDEV=1 "
	    "mdadm -q --build /dev/md0 --level 0 --chunk 64 --raid-devices 1 --force /dev/vdb",
	    1, 2);
	recording_start("");
	write_as("linear", "/dev/dm-0");
	write_as("crypt", "/dev/dm-1");
	write_as("loop", "/dev/loop0");
	write_as("raid", "/dev/md0");
	ASSERT_EQ(0, recording_stop());
	run("mdadm -q --stop /dev/md0 && losetup -d /dev/loop0 && dmsetup remove_all --noudevsync");

	EXPECT_TEXT("100 10128 409600",
		    PLACED " WHERE origin_comm = 'linear' AND device_name = 'vda'");
	EXPECT_TEXT("100 30128 409600",
		    PLACED " WHERE origin_comm = 'crypt' AND device_name = 'vda'");
	EXPECT_TEXT("100 128 409600",
		    PLACED " WHERE origin_comm = 'loop' AND device_name = 'loop0'");
	EXPECT_TEXT("100 128 409600", PLACED " WHERE origin_comm = 'raid' AND device_name = 'vdb'");
	EXPECT_SQL(4 * WRITES * PAGE, "SELECT sum(bytes) FROM block WHERE op = 'REQ_OP_WRITE'");
	EXPECT_SQL(4 * WRITES,
		   "SELECT count(*) FROM block JOIN vfs USING (op_id) WHERE file_offset = offset");
	EXPECT_SQL(WRITES,
		   "SELECT count(*) FROM block_log WHERE comm = 'crypt' AND nr_sectors = 8");
}

static void write_all_three(void)
{
	write_as("first", "/dev/vda1");
	write_as("second", "/dev/vda2");
	write_as("other", "/dev/vdb");
}

GUEST_TEST(partitions)
{
	const char *where =
		"SELECT group_concat(line) FROM (SELECT origin_comm || ' ' || device_name "
		"|| ' ' || min(sector) || ' ' || count(*) AS line FROM block "
		"WHERE op = 'REQ_OP_WRITE' GROUP BY device, origin_comm)";

	run("addpart /dev/vda 1 2048 8192 && addpart /dev/vda 2 20480 8192 && "
	    "ln -s /dev/vda2 /mnt/link");
	recording_start("-l block");
	write_all_three();
	ASSERT_EQ(0, recording_stop());
	EXPECT_TEXT("first vda1 2176 100,second vda2 20608 100,other vdb 128 100", "%s",
		    text("%.*s ORDER BY min(time_ns))", (int)strlen(where) - 1, where));
	run(READER " logs %s -d vda1 -o - >/mnt/lines", run_directory());
	EXPECT_EQ(WRITES, count_lines("/mnt/lines", "REQ_OP_WRITE"));
	EXPECT_EQ(WRITES, count_lines("/mnt/lines", " first "));

	recording_start("-d /mnt/link");
	write_all_three();
	ASSERT_EQ(0, recording_stop());
	run("delpart /dev/vda 1 && delpart /dev/vda 2");
	EXPECT_TEXT("second vda2 20608 100", "%s", where);
	EXPECT_TEXT("second", "SELECT group_concat(DISTINCT comm) FROM vfs_log");
}

/* Large, small and adjacent writes, so that bios are split and merged; flushes; and reads. */
static void mixed_work(long number)
{
	int fd = open_file(text("/mnt/a/file%ld", number), O_RDWR | O_CREAT);

	for (int round = 0; round < 8; round++) {
		long size = round % 2 ? 3 * PAGE : MIB;

		must(write(fd, io_buffer(), size) == size && !fsync(fd) && !fdatasync(fd));
	}
	evict(fd);
	must(pread(fd, io_buffer(), 4 * MIB, 0) == 4 * MIB);
}

static void audit_under(struct __test_metadata *_metadata, const char *type, const char *scheduler)
{
	struct fstrim_range everything = { .len = 64 * MIB };
	struct disk_stat before, after;

	make_file_system(type, "/dev/vda", "/mnt/a");
	set_scheduler("vda", scheduler);
	write_file("/sys/block/vda/queue/max_sectors_kb", "64");
	sync();
	before = disk_stat("vda");
	recording_start("-l block");
	for (int i = 0; i < 4; i++)
		spawn("worker", mixed_work, i);
	for (int i = 0; i < 4; i++)
		join(-1);
	must(!ioctl(open_file("/mnt/a", O_RDONLY), FITRIM, &everything) || errno == EOPNOTSUPP);
	sync();
	usleep(500000);
	ASSERT_EQ(0, recording_stop());
	after = disk_stat("vda");
	write_file("/sys/block/vda/queue/max_sectors_kb", "1280");

	EXPECT_EQ(1, in_audit("vda", "balanced"))
	TH_LOG("%s", sql_text("SELECT json -> 'audit' FROM manifest"));
	EXPECT_EQ(after.requests - before.requests, in_audit("vda", "kernel.requests"));
	EXPECT_EQ(0, in_audit("vda", "traced.unfinished"));
	EXPECT_SQL(after.sectors - before.sectors, "SELECT sum(bytes) / 512 FROM block");
	EXPECT_SQL(
		after.requests - before.requests + after.flushes - before.flushes -
			in_audit("vda", "traced.empty_flushes"),
		"SELECT count(DISTINCT request_id) FROM block WHERE device_ns >= 0 AND error = 0");
	EXPECT_SQL(0, "SELECT count(*) FROM block WHERE class = 'other' OR queue_ns IS NULL "
		      "AND class != 'flush'");
}

GUEST_TEST_PAIR(audit_with_none, ext4, xfs)
{
	audit_under(_metadata, variant, "none");
}

GUEST_TEST_PAIR(audit_with_mq_deadline, ext4, xfs)
{
	audit_under(_metadata, variant, "mq-deadline");
}

GUEST_TEST_PAIR(audit_with_bfq, ext4, xfs)
{
	audit_under(_metadata, variant, "bfq");
}

static void fail_to_read(long path)
{
	must(pread(open_file((const char *)path, O_RDONLY | O_DIRECT), io_buffer(), PAGE, 0) < 0);
}

static void discard_some(long unused)
{
	uint64_t range[] = { MIB, MIB };

	must(!ioctl(open_file("/dev/bad", O_WRONLY), BLKDISCARD, range));
}

GUEST_TEST(errors_discards_and_devices_with_no_queue)
{
	run("modprobe -a configfs dm-mod && modprobe null_blk nr_devices=0 && modprobe brd rd_nr=1 && "
	    "dmsetup create broken --noudevsync --table '0 8192 error' && mkdir /mnt/config && "
	    "mount -t configfs none /mnt/config && mkdir /mnt/config/nullb/bad && "
	    "cd /mnt/config/nullb/bad && echo 1 >memory_backed && echo 1 >discard && "
	    "echo +0-7 >badblocks && echo 1 >power");
	recording_start("");
	join(spawn("request", fail_to_read, (long)"/dev/bad"));
	join(spawn("bio", fail_to_read, (long)"/dev/dm-0"));
	join(spawn("discard", discard_some, 0));
	write_as("memory", "/dev/ram0");
	ASSERT_EQ(0, recording_stop());
	run("rmdir /mnt/config/nullb/bad && dmsetup remove_all --noudevsync && rmmod null_blk brd");
	EXPECT_TEXT("request -5,bio -5",
		    "SELECT group_concat(origin_comm || ' ' || error) FROM block "
		    "WHERE error != 0");
	EXPECT_SQL(2, "SELECT count(*) FROM vfs WHERE result = -5");
	EXPECT_TEXT("1 2048 1048576",
		    PLACED " WHERE class = 'discard' AND origin_comm = 'discard'");
	EXPECT_TEXT("100 128 409600",
		    PLACED " WHERE origin_comm = 'memory' AND device_name = 'ram0'");
}

TEST_HARNESS_MAIN
