// SPDX-License-Identifier: GPL-2.0
/* Who and what each request is for, against known programs and FIEMAP. */
#include <linux/fiemap.h>
#include <linux/fs.h>
#include <signal.h>
#include <sys/ioctl.h>

#include "lib/suite.h"

#define EXTENTS_MAX 512
#define WORKERS 8
#define WORKER_BYTES (4 * MIB)
#define SHARED_PAGES 512
#define FILE_DATA "class IN ('data', 'readahead', 'writeback')"

static void write_directly(long count)
{
	int fd = open_file("/mnt/a/direct", O_WRONLY | O_CREAT | O_DIRECT);

	while (count--)
		must(write(fd, io_buffer(), PAGE) == PAGE);
}

static void write_buffered(long mebibytes)
{
	int fd = open_file(text("/mnt/a/buffered%ld", mebibytes), O_WRONLY | O_CREAT);

	while (mebibytes--)
		must(write(fd, io_buffer(), MIB) == MIB);
}

static void sync_all(long unused)
{
	sync();
}

GUEST_TEST_PAIR(writeback_is_charged_to_the_writer, ext4, xfs)
{
	const char *charged =
		"SELECT group_concat(line) FROM (SELECT origin_comm || ' ' || class || "
		"' ' || sum(bytes) AS line FROM block WHERE " FILE_DATA
		" GROUP BY origin_comm, class)";

	make_file_system(variant, "/dev/vda", "/mnt/a");
	set_scheduler("vda", "mq-deadline");
	recording_start("-d /dev/vda");
	join(spawn("direct", write_directly, 2000));
	join(spawn("eight", write_buffered, 8));
	join(spawn("sixteen", write_buffered, 16));
	join(spawn("syncer", sync_all, 0));
	ASSERT_EQ(0, recording_stop());
	EXPECT_TEXT("direct data 8192000,eight writeback 8388608,sixteen writeback 16777216", "%s",
		    charged);
	EXPECT_LT(0, sql("SELECT count(*) FROM block WHERE class = 'journal'"));
	EXPECT_SQL(0, "SELECT count(*) FROM block WHERE class = 'journal' AND origin_pid NOT NULL");
	EXPECT_SQL(2000, "SELECT count(*) FROM block JOIN vfs USING (op_id) WHERE class = 'data' "
			 "AND file_offset = offset");
	/* A request that spans the two files has one line, named for the first part's writer. */
	EXPECT_SQL(sql("SELECT sum(size) FROM (SELECT min(sector), origin_comm, sum(bytes) AS size "
		       "FROM block WHERE op = 'REQ_OP_WRITE' GROUP BY request_id) "
		       "WHERE origin_comm = 'sixteen'"),
		   "SELECT sum(bio_size) FROM block_log WHERE comm = 'sixteen' "
		   "AND operation = 'REQ_OP_WRITE'");
}

/* Even numbers write and odd ones read; the last two do so directly. */
static void work_on_own_file(long worker)
{
	int fd = open_file(text("/mnt/a/own%ld", worker),
			   O_RDWR | O_CREAT | (worker >= WORKERS - 2 ? O_DIRECT : 0));
	const long step = 16 * PAGE, steps = WORKER_BYTES / step;

	for (long i = 0; i < steps; i++) {
		long offset = i * (worker % 4 < 2 ? 1 : 37) % steps * step;

		must((worker % 2 ? pread(fd, io_buffer(), step, offset) :
				   pwrite(fd, io_buffer(), step, offset)) == step);
	}
}

/* How many of the file's bytes in the table lie where FIEMAP says that they do. */
static long bytes_in_place(const char *path, pid_t pid)
{
	struct fiemap *map = calloc(1, sizeof(*map) + EXTENTS_MAX * sizeof(map->fm_extents[0]));
	const char *extents = "(0, 0, 0)";

	*map = (struct fiemap){ .fm_length = FIEMAP_MAX_OFFSET, .fm_extent_count = EXTENTS_MAX };
	must(!ioctl(open_file(path, O_RDONLY), FS_IOC_FIEMAP, map));
	for (unsigned int i = 0; i < map->fm_mapped_extents; i++)
		extents = strdup(text("%s, (%llu, %llu, %llu)", extents,
				      map->fm_extents[i].fe_logical, map->fm_extents[i].fe_physical,
				      map->fm_extents[i].fe_length));
	return sql("WITH extents(logical, physical, length) AS (VALUES %s) "
		   "SELECT sum(max(0, min(file_offset + bytes, logical + length) - "
		   "max(file_offset, logical))) FROM block JOIN extents "
		   "ON sector * 512 - file_offset = physical - logical "
		   "WHERE path = '%s' AND origin_pid = %d",
		   extents, path, pid);
}

GUEST_TEST_PAIR(four_writers_and_four_readers, ext4, xfs)
{
	pid_t workers[WORKERS];

	make_file_system(variant, "/dev/vda", "/mnt/a");
	set_scheduler("vda", "mq-deadline");
	for (int i = 1; i < WORKERS; i += 2)
		make_cold_file(text("/mnt/a/own%d", i), WORKER_BYTES);
	sync();
	recording_start("-d /dev/vda");
	for (int i = 0; i < WORKERS; i++)
		workers[i] = spawn("worker", work_on_own_file, i);
	for (int i = 0; i < WORKERS; i++)
		join(workers[i]);
	sync();
	ASSERT_EQ(0, recording_stop());
	for (int i = 0; i < WORKERS; i++)
		EXPECT_EQ(WORKER_BYTES,
			  bytes_in_place(strdup(text("/mnt/a/own%d", i)), workers[i]));
	EXPECT_SQL(WORKERS * WORKER_BYTES, "SELECT sum(bytes) FROM block WHERE " FILE_DATA);
}

static void read_single_pages(long unused)
{
	int fd = open_file("/mnt/a/pages", O_RDONLY | O_DIRECT);

	for (long i = 0; i < SHARED_PAGES; i++)
		must(pread(fd, io_buffer(), PAGE, i * 37 % SHARED_PAGES * PAGE) == PAGE);
}

/* Linux 7.3 has a short cut for these. With no calls recorded, only the bio can name the file. */
GUEST_TEST_PAIR(direct_reads_of_one_block, ext4, xfs)
{
	make_file_system(variant, "/dev/vda", "/mnt/a");
	make_cold_file("/mnt/a/pages", SHARED_PAGES * PAGE);
	recording_start("-d /dev/vda -l block");
	join(spawn("direct", read_single_pages, 0));
	ASSERT_EQ(0, recording_stop());
	EXPECT_SQL(SHARED_PAGES,
		   "SELECT count(*) FROM (SELECT file_offset, row_number() OVER (ORDER BY time_ns) "
		   "- 1 AS i FROM block WHERE class = 'data' AND inode = %ld) "
		   "WHERE file_offset = i * 37 %% %d * 4096",
		   inode_of("/mnt/a/pages"), SHARED_PAGES);
}

static void write_alternate_pages(long parity)
{
	int fd = open_file("/mnt/a/shared", O_WRONLY);

	for (long page = parity; page < SHARED_PAGES; page += 2) {
		must(pwrite(fd, io_buffer(), PAGE, page * PAGE) == PAGE);
		if (page % 128 < 2)
			must(!fdatasync(fd));
	}
}

GUEST_TEST_PAIR(alternate_pages, ext4, xfs)
{
	pid_t writers[2];
	int fd;

	make_file_system(variant, "/dev/vda", "/mnt/a");
	make_cold_file("/mnt/a/shared", SHARED_PAGES * PAGE);
	/* Reading it in order brings it in as large folios, where the file system has them. */
	fd = open_file("/mnt/a/shared", O_RDONLY);
	while (read(fd, io_buffer(), 16 * PAGE) > 0)
		continue;
	recording_start("-d /dev/vda");
	for (int parity = 0; parity < 2; parity++)
		writers[parity] = spawn("writer", write_alternate_pages, parity);
	join(writers[0]);
	join(writers[1]);
	sync();
	ASSERT_EQ(0, recording_stop());
	for (int parity = 0; parity < 2; parity++) {
		EXPECT_SQL(
			0,
			"SELECT count(*) FROM block WHERE class = 'writeback' AND origin_pid = %d "
			"AND (bytes != 4096 OR file_offset / 4096 %% 2 != %d)",
			writers[parity], parity);
		EXPECT_LE(SHARED_PAGES / 2 * 9 / 10,
			  sql("SELECT count(DISTINCT file_offset) FROM block WHERE origin_pid = %d "
			      "AND class = 'writeback'",
			      writers[parity]));
	}
}

static void write_and_fsync(long number)
{
	int fd = open_file(text("/mnt/a/synced%ld", number), O_WRONLY | O_CREAT);

	for (int round = 0; round < 2; round++)
		must(write(fd, io_buffer(), 3 * PAGE) == 3 * PAGE && !fsync(fd));
}

GUEST_TEST_PAIR(slow_accounts_for_fsyncs, ext4, xfs)
{
	const char *table = "0 2097152 delay /dev/vda 0 0 /dev/vda 0";
	pid_t first;

	run("modprobe dm-delay && dmsetup create slow --noudevsync --table '%s 0'", table);
	make_file_system(variant, "/dev/dm-0", "/mnt/a");
	join(spawn("warmup", write_and_fsync, 0));
	run("dmsetup reload slow --table '%s 700' && dmsetup resume --noudevsync --nolockfs slow",
	    table);
	recording_start("-d /mnt/a");
	first = spawn("syncer", write_and_fsync, 1);
	join(spawn("syncer", write_and_fsync, 2));
	join(first);
	ASSERT_EQ(0, recording_stop());
	run("dmsetup reload slow --table '%s 0' && dmsetup resume --noudevsync --nolockfs slow",
	    table);

	run(READER " slow %s --op fsync >/mnt/slow", run_directory());
	EXPECT_EQ(4, count_lines("/mnt/slow", "accounted for"));
	EXPECT_EQ(0, status_of("test $(grep -Ec ' (9[0-9]|100)%% accounted for' /mnt/slow) = 4"))
	TH_LOG("%s", read_file("/mnt/slow"));
}

static void write_throttled(long count)
{
	write_file("/sys/fs/cgroup/slowed/cgroup.procs", "0");
	write_directly(count);
}

GUEST_TEST(a_throttled_bio_keeps_its_origin)
{
	make_file_system("ext4", "/dev/vda", "/mnt/a");
	run("cd /sys/fs/cgroup && echo +io >cgroup.subtree_control && mkdir -p slowed && "
	    "echo \"$(cat /sys/block/vda/dev) wiops=20\" >slowed/io.max");
	recording_start("--comm direct");
	join(spawn("direct", write_throttled, 30));
	ASSERT_EQ(0, recording_stop());
	EXPECT_SQL(30, "SELECT count(*) FROM block WHERE origin_comm = 'direct' AND class = 'data' "
		       "AND origin_cgroup = '/slowed' AND path = '/mnt/a/direct'");
}

/* Larger writes would make large folios, and too few records to fill a buffer. */
static void write_page_by_page(long count)
{
	int fd = open_file("/mnt/a/early", O_WRONLY | O_CREAT);

	while (count--)
		must(write(fd, io_buffer(), PAGE) == PAGE);
}

GUEST_TEST(the_join_is_right_again_after_a_loss)
{
	pid_t reader;

	make_file_system("ext4", "/dev/vda", "/mnt/a");
	reader = recording_start("-d /dev/vda -b 64K");
	must(!kill(reader, SIGSTOP));
	join(spawn("early", write_page_by_page, 4096));
	must(!kill(reader, SIGCONT));
	sleep(1);
	sync();
	sleep(1);
	join(spawn("direct", write_directly, 20));
	ASSERT_EQ(3, recording_stop());
	EXPECT_SQL(0,
		   "SELECT count(*) FROM block WHERE class = 'writeback' AND origin_pid NOT NULL "
		   "AND (origin_comm != 'early' OR NOT incomplete)");
	EXPECT_SQL(20, "SELECT count(*) FROM block WHERE origin_comm = 'direct' AND class = 'data' "
		       "AND NOT incomplete");
}

TEST_HARNESS_MAIN
