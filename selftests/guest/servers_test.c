// SPDX-License-Identifier: GPL-2.0
/* The storage of servers: busy adapters, several paths to one disk, and several disks as one. */
#include "lib/suite.h"

#define CONFIG "/mnt/config"
#define SCSI_DEBUG "/sys/bus/pseudo/drivers/scsi_debug"
#define TRACING "/sys/kernel/tracing/instances/servers"
#define OPENS TRACING "/events/syscalls/sys_enter_openat"
#define UNFOLLOWED "could not be followed"
#define WRITTEN                                                                          \
	"SELECT group_concat(line) FROM (SELECT device_name || ' ' || count(*) AS line " \
	"FROM block WHERE op = 'REQ_OP_WRITE' AND error = 0 AND origin_comm = 'writer' " \
	"AND op_id GROUP BY device_name ORDER BY device_name)"

static int record_writes(const char *options, const char *device)
{
	recording_start(options);
	join(spawn("writer", write_device, (long)device));
	return recording_stop();
}

/* What jq makes of the last recording's report. */
static char *in_report(const char *query)
{
	run(READER " report --json %s | jq -j '%s' >/mnt/answer", run_directory(), query);
	return read_file("/mnt/answer");
}

static void await(const char *path)
{
	while (access(path, F_OK))
		usleep(50000);
}

static void mount_configfs(void)
{
	run("modprobe configfs && mkdir " CONFIG " && mount -t configfs none " CONFIG);
}

GUEST_TEST(a_busy_adapter_hands_requests_back)
{
	long requeues;

	if (status_of("modprobe -qn scsi_debug"))
		SKIP(return, "this kernel has no scsi_debug");
	run("modprobe sd_mod && modprobe scsi_debug delay=0");
	await("/dev/sda");
	/* The scan of its partitions holds a lock that this needs. */
	close(open_file("/dev/sda", O_RDONLY));
	run("echo 0x8000 >" SCSI_DEBUG "/opts && echo 7 >" SCSI_DEBUG "/every_nth && "
	    "mkdir " TRACING " && echo 1 >" TRACING "/events/block/block_rq_issue/enable");
	ASSERT_EQ(0, record_writes("-d /dev/sda", "/dev/sda"));
	run("grep ' block_rq_issue: 8,0 W' " TRACING "/trace >/mnt/issues && rmdir " TRACING
	    " && rmmod scsi_debug");
	requeues = count_lines("/mnt/issues", "") - WRITES;

	EXPECT_LT(10, requeues);
	EXPECT_TEXT("sda 100", WRITTEN);
	EXPECT_SQL(requeues, "SELECT sum(requeues) FROM block WHERE op = 'REQ_OP_WRITE'");
	EXPECT_SQL(WRITES + requeues,
		   "SELECT count(*) FROM block_log WHERE operation = 'REQ_OP_WRITE'");
	EXPECT_EQ(1, in_audit("sda", "balanced"));
	EXPECT_STREQ("100", in_report(".devices[0].requests.write.n"));
}

/* The 25th write fails on the first path, and it and the rest take the second. */
GUEST_TEST(dm_multipath_fails_over)
{
	mount_configfs();
	run("modprobe -a dm-multipath dm-round-robin && modprobe null_blk nr_devices=0 && "
	    "cd " CONFIG "/nullb && mkdir first second && echo +320-327 >first/badblocks && "
	    "echo 1 >first/power && echo 1 >second/power && "
	    "dmsetup create both --noudevsync --table '0 8192 multipath 0 0 2 1 "
	    "round-robin 0 1 1 /dev/first 1 round-robin 0 1 1 /dev/second 1'");
	ASSERT_EQ(0, record_writes("-d /dev/dm-0", "/dev/dm-0"));
	run("dmsetup remove_all --noudevsync && rmdir " CONFIG "/nullb/*/ && rmmod null_blk");

	EXPECT_TEXT("first 24,second 76", WRITTEN);
	EXPECT_TEXT("first 320 writer",
		    "SELECT group_concat(device_name || ' ' || sector || ' ' || origin_comm) "
		    "FROM block WHERE error != 0");
	EXPECT_TEXT("dm-0 1,first 1,second 1",
		    "SELECT group_concat(line) FROM (SELECT (value ->> 'name') || ' ' || "
		    "(value ->> 'balanced') AS line FROM manifest, "
		    "json_each(manifest.json, '$.audit.devices') ORDER BY 1)");
	EXPECT_STREQ("100", in_report(".devices[] | select(.name == \"dm-0\").phases.Q2C.n"));
}

GUEST_TEST(a_mirror_charges_both_copies)
{
	run("modprobe raid1 && MDADM_NO_UDEV=1 mdadm -q --build /dev/md0 --level 1 "
	    "--assume-clean --raid-devices 2 /dev/vda /dev/vdb");
	ASSERT_EQ(0, record_writes("-d /dev/md0 --comm writer", "/dev/md0"));
	run("mdadm -q --stop /dev/md0");
	EXPECT_TEXT("vda 100,vdb 100", WRITTEN);
	EXPECT_EQ(0, count_lines(READER_ERRORS, UNFOLLOWED));
}

/*
 * With a snapshot, a chunk's first write waits for its copy, and then goes down from a worker with no
 * remap. dm-integrity copies writes to its journal, where nothing says whose they were.
 */
GUEST_TEST(a_filter_says_what_it_cannot_follow)
{
	static const char found[] = "any(.findings[]; .id == \"unfollowed_bios\")";

	run("modprobe -a dm-snapshot dm-integrity && "
	    "dd if=/dev/zero of=/dev/vda bs=4K seek=4096 count=1 conv=fsync status=none && "
	    "dmsetup create sums --noudevsync --table '0 8192 integrity /dev/vda 32768 4 J 1 "
	    "journal_sectors:2048' && "
	    "dmsetup create origin --noudevsync --table '0 8192 snapshot-origin /dev/vda' && "
	    "dmsetup create copy --noudevsync --table '0 8192 snapshot /dev/vda /dev/vdb N 8'");
	ASSERT_EQ(0, record_writes("--comm writer", "/dev/dm-0"));
	EXPECT_SQL(0, "SELECT count(*) FROM block WHERE op = 'REQ_OP_WRITE'");
	EXPECT_EQ(1, count_lines(READER_ERRORS, "100 bios " UNFOLLOWED));
	EXPECT_STREQ("true", in_report(found));

	ASSERT_EQ(0, record_writes("--comm writer", "/dev/dm-1"));
	run("dmsetup remove_all --noudevsync");
	EXPECT_TEXT("vda 100", WRITTEN);
	EXPECT_EQ(0, count_lines(READER_ERRORS, UNFOLLOWED));
	EXPECT_STREQ("false", in_report(found));
}

static void write_and_sync_file(long unused)
{
	int fd = open_file("/mnt/a/file", O_WRONLY | O_CREAT);

	must(write(fd, io_buffer(), 4 * MIB) == 4 * MIB && !fsync(fd));
}

static void expect_both_disks(struct __test_metadata *_metadata)
{
	sync();
	recording_start("-d /mnt/a");
	join(spawn("writer", write_and_sync_file, 0));
	ASSERT_EQ(0, recording_stop());
	for (int i = 0; i < 2; i++) {
		const char *disk = i ? "vdb" : "vda";
		long sectors = in_audit(disk, "kernel.sectors");

		EXPECT_LT(0, sectors);
		EXPECT_SQL(sectors, "SELECT sum(bytes) / 512 FROM block WHERE device_name = '%s'",
			   disk);
	}
	run(READER " logs %s -d /mnt/a -o - >/mnt/lines", run_directory());
	EXPECT_SQL(count_lines("/mnt/lines", "REQ_OP_"), "SELECT count(*) FROM block_log");
}

GUEST_TEST_PAIR(a_mount_point_stands_for_its_journal_too, ext4, xfs)
{
	if (!strcmp(variant, "ext4"))
		run("mkdir /mnt/a && mke2fs -qF -b 4096 -O journal_dev /dev/vdb 8M >/dev/null && "
		    "mkfs.ext4 -qF -b 4096 -J device=/dev/vdb /dev/vda 64M >/dev/null && "
		    "mount -t ext4 -o noinit_itable,no_prefetch_block_bitmaps /dev/vda /mnt/a");
	else
		run("mkdir /mnt/a && mkfs.xfs -qf -K -l logdev=/dev/vdb,size=64m /dev/vda && "
		    "mount -t xfs -o logdev=/dev/vdb /dev/vda /mnt/a");
	expect_both_disks(_metadata);
	run("umount /mnt/a");
}

GUEST_TEST(a_mount_point_stands_for_all_of_a_btrfs)
{
	run("modprobe btrfs && mkdir /mnt/a && mkfs.btrfs -qf -K -d raid0 /dev/vda /dev/vdb >/dev/null && "
	    "mount -t btrfs -o commit=300,nodiscard /dev/vda /mnt/a");
	expect_both_disks(_metadata);

	recording_start("-d /dev/vdb");
	join(spawn("writer", write_and_sync_file, 0));
	ASSERT_EQ(0, recording_stop());
	run("umount /mnt/a && wipefs -qa /dev/vda /dev/vdb && btrfs device scan --forget");
	EXPECT_SQL(4 * MIB, "SELECT sum(result) FROM vfs WHERE op = 'WRITE'");
	EXPECT_SQL(2 * MIB, "SELECT sum(bytes) FROM block WHERE path = '/mnt/a/file'");
}

/* The guest serves a disk to itself, and takes turns between two connections. */
static void connect_nvme(void)
{
	mount_configfs();
	run("modprobe -a nvmet-tcp nvme-tcp && truncate -s 64M /mnt/scratch/image && "
	    "cd " CONFIG "/nvmet && mkdir subsystems/s subsystems/s/namespaces/1 ports/1 && "
	    "(cd subsystems/s && echo 1 >attr_allow_any_host && cd namespaces/1 && "
	    "echo 1 >buffered_io && printf /mnt/scratch/image >device_path && echo 1 >enable) && "
	    "cd ports/1 && echo tcp >addr_trtype && echo ipv4 >addr_adrfam && "
	    "echo 127.0.0.1 >addr_traddr && echo 4420 >addr_trsvcid && "
	    "ln -s ../../subsystems/s subsystems/");
	for (int i = 0; i < 2; i++) {
		write_file("/dev/nvme-fabrics",
			   "transport=tcp,traddr=127.0.0.1,trsvcid=4420,nqn=s,duplicate_connect,"
			   "keep_alive_tmo=600");
		await(text("/sys/block/nvme0c%dn1/stat", i));
	}
	await("/dev/nvme0n1");
	write_file("/sys/class/nvme-subsystem/nvme-subsys0/iopolicy", "round-robin");
	/* Its partitions are scanned by a worker, some time later. */
	run("sleep 1 && blockdev --rereadpt /dev/nvme0n1");
}

static void disconnect_nvme(void)
{
	run("for c in /sys/class/nvme/*; do echo 1 >$c/delete_controller; done && "
	    "cd " CONFIG "/nvmet && rm ports/1/subsystems/s && "
	    "rmdir ports/1 subsystems/s/namespaces/1 subsystems/s");
}

/* The kernel sums every disk's counters for each, and a server may have thousands of paths. */
static long reads_of_the_disk_list(void)
{
	run("mkdir " TRACING " && echo 'filename.ustring == \"/proc/diskstats\"' >" OPENS "/filter "
	    "&& echo 1 >" OPENS "/enable && " READER " -o " OUTPUT
	    " -l vfs -- true 2>" READER_ERRORS " && cp " TRACING
	    "/trace /mnt/opens && rmdir " TRACING);
	return count_lines("/mnt/opens", "sys_openat(");
}

/* Most NVMe disks of servers come this way: as a disk with no queue, over hidden ones. */
GUEST_TEST(nvme_multipath)
{
	static const char *const filters[] = { "-l vfs,block", "-d /dev/nvme0n1" };
	static const char phases[] = "[.devices[] | select(.dev) | \"\\(.name) \\(.phases | "
				     "[.Q2Q.n, .Q2G.n, .D2C.n, .Q2C.n])\"] | sort | join(\" \")";

	connect_nvme();
	/* To name the disks, and for their counters before and after. */
	EXPECT_EQ(3, reads_of_the_disk_list());
	for (size_t i = 0; i < ARRAY_SIZE(filters); i++) {
		ASSERT_EQ(0, record_writes(filters[i], "/dev/nvme0n1"));
		EXPECT_TEXT("nvme0c0n1 50,nvme0c1n1 50", WRITTEN);
		EXPECT_EQ(50, in_audit("nvme0c0n1", "kernel.requests"));
		EXPECT_EQ(1, in_audit("nvme0c0n1", "balanced"));
		EXPECT_STREQ("nvme0c0n1 [49,50,50,50] nvme0c1n1 [49,50,50,50] nvme0n1 [99,0,0,100]",
			     in_report(phases));
		EXPECT_STREQ("[100,100]", in_report(".overall.phases | [.D2C.n, .Q2C.n] | tojson"));
	}
	ASSERT_EQ(0, record_writes("-d nvme0c1n1", "/dev/nvme0n1"));
	EXPECT_TEXT("nvme0c1n1 50", WRITTEN);

	run("addpart /dev/nvme0n1 1 2048 120000");
	make_file_system("ext4", "/dev/nvme0n1p1", "/mnt/a");
	recording_start("-d /mnt/a");
	join(spawn("writer", write_and_sync_file, 0));
	ASSERT_EQ(0, recording_stop());
	run("umount /mnt/a");
	disconnect_nvme();
	EXPECT_SQL(4 * MIB, "SELECT sum(bytes) FROM block WHERE path = '/mnt/a/file' AND "
			    "origin_comm = 'writer' AND class = 'writeback'");
	EXPECT_LT(0, sql("SELECT count(*) FROM vfs JOIN waits USING (op_id) JOIN block "
			 "USING (request_id) WHERE vfs.op = 'FSYNC' AND class = 'journal'"));
	EXPECT_STREQ(sql_text("SELECT sum(bytes) FROM block WHERE op = 'REQ_OP_WRITE'"),
		     in_report(".devices[] | select(.name == \"nvme0n1\").requests.write.bytes"));
}

TEST_HARNESS_MAIN
