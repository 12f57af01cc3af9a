// SPDX-License-Identifier: GPL-2.0
/* Every way into the VFS gives one operation, against fio's totals and against known calls. */
#include <json-c/json.h>
#include <libaio.h>
#include <liburing.h>
#include <sys/sendfile.h>
#include <sys/uio.h>

#include "lib/suite.h"

static const char *const engines[] = { "psync", "pvsync2", "libaio", "io_uring", "splice" };

static long fio_total(struct json_object *job, const char *direction, const char *key)
{
	return json_object_get_int64(
		json_object_object_get(json_object_object_get(job, direction), key));
}

static void check_fio_job(struct __test_metadata *_metadata, struct json_object *job)
{
	const char *name = json_object_get_string(json_object_object_get(job, "jobname"));
	static const char *const directions[] = { "read", "write" };

	for (size_t i = 0; i < ARRAY_SIZE(directions); i++) {
		long calls = fio_total(job, directions[i], "total_ios");
		long bytes = fio_total(job, directions[i], "io_bytes");

		EXPECT_LT(0, calls);
		EXPECT_TEXT(
			text("%s %ld %ld %ld %ld", name, calls, calls, bytes, bytes),
			"SELECT '%s ' || count(*) || ' ' || count(latency_ns) || ' ' || sum(size) "
			"|| ' ' || sum(result) FROM vfs WHERE path = '/mnt/a/%s' AND op = upper('%s')",
			name, name, directions[i]);
	}
}

GUEST_TEST_PAIR(fio_engines, ext4, xfs)
{
	const char *jobs = "";
	struct json_object *results;

	make_file_system(variant, "/dev/vda", "/mnt/a");
	for (size_t i = 0; i < 2 * ARRAY_SIZE(engines); i++) {
		char *name = strdup(text("%s%zu", engines[i / 2], i % 2));

		make_cold_file(text("/mnt/a/%s", name), MIB);
		jobs = strdup(text("%s --name=%s --filename=/mnt/a/%s --ioengine=%s --direct=%zu",
				   jobs, name, name, engines[i / 2], i % 2));
	}
	recording_start("-d /dev/vda");
	run("fio --output-format=json --output=/mnt/fio.json --size=1m --rw=randrw --bs=8k "
	    "--iodepth=8 %s 2>/dev/null",
	    jobs);
	ASSERT_EQ(0, recording_stop());
	results =
		json_object_object_get(json_tokener_parse(strchr(read_file("/mnt/fio.json"), '{')),
				       "jobs");
	ASSERT_EQ(2 * ARRAY_SIZE(engines), json_object_array_length(results));
	for (size_t i = 0; i < json_object_array_length(results); i++)
		check_fio_job(_metadata, json_object_array_get_idx(results, i));
}

static void by_vector(int fd)
{
	const struct iovec halves[] = { { io_buffer(), MIB / 2 }, { io_buffer(), MIB / 2 } };

	must(readv(fd, halves, 2) == MIB);
}

static void by_sendfile(int fd)
{
	must(sendfile(open_file("/mnt/a/sent", O_WRONLY | O_CREAT), fd, NULL, 1L << 30) == MIB);
}

static void by_splice(int fd)
{
	int ends[2], out = open_file("/mnt/a/spliced", O_WRONLY | O_CREAT);

	must(!pipe(ends) && fcntl(ends[1], F_SETPIPE_SZ, MIB) == MIB);
	must(splice(fd, NULL, ends[1], NULL, MIB, 0) == MIB);
	must(splice(ends[0], NULL, out, NULL, MIB, 0) == MIB);
}

static void by_copy(int fd)
{
	int out = open_file("/mnt/a/copied", O_WRONLY | O_CREAT);

	must(copy_file_range(fd, NULL, out, NULL, 1L << 30, 0) == MIB);
}

static void by_aio(int fd)
{
	struct iocb request, *requests = &request;
	io_context_t context = 0;
	struct io_event event;

	must(!io_setup(1, &context));
	io_prep_pread(&request, fd, io_buffer(), MIB, 0);
	must(io_submit(context, 1, &requests) == 1);
	must(io_getevents(context, 1, 1, &event, NULL) == 1 && event.res == MIB);
	io_prep_fsync(&request, fd);
	must(io_submit(context, 1, &requests) == 1 &&
	     io_getevents(context, 1, 1, &event, NULL) == 1);
}

static int complete(struct io_uring *ring)
{
	struct io_uring_cqe *completion;
	int result;

	must(io_uring_submit(ring) == 1 && !io_uring_wait_cqe(ring, &completion));
	result = completion->res;
	io_uring_cqe_seen(ring, completion);
	return result;
}

static void by_io_uring(int fd)
{
	struct io_uring ring;

	must(!io_uring_queue_init(1, &ring, 0));
	io_uring_prep_read(io_uring_get_sqe(&ring), fd, io_buffer(), MIB, 0);
	must(complete(&ring) == MIB);
	io_uring_prep_fsync(io_uring_get_sqe(&ring), fd, 0);
	must(!complete(&ring));
}

static const struct {
	const char *via, *output;
	void (*read)(int fd);
} ways[] = {
	{ "vectored", NULL, by_vector },
	{ "sendfile", "sent", by_sendfile },
	{ "splice", "spliced", by_splice },
	{ "copy_file_range", "copied", by_copy },
	{ "aio", NULL, by_aio },
	{ "io_uring", NULL, by_io_uring },
};

static void read_one_way(long way)
{
	ways[way].read(open_file(text("/mnt/a/%s", ways[way].via), O_RDWR));
}

static void sync_rounds(long unused)
{
	int fd = open_file("/mnt/a/synced", O_WRONLY | O_CREAT | O_APPEND);

	for (int round = 0; round < 20; round++)
		must(write(fd, io_buffer(), PAGE) == PAGE && !(round < 10 ? fsync : fdatasync)(fd));
	fd = open_file("/mnt/a/o_sync", O_WRONLY | O_CREAT | O_SYNC);
	must(write(fd, io_buffer(), PAGE) == PAGE);
	close(open_file("/mnt/a", O_RDWR | O_TMPFILE));
}

static void check_ways(struct __test_metadata *_metadata, const pid_t *pids, bool results)
{
	const char *row =
		"SELECT group_concat(op || ' ' || via || ' ' || comm || ' ' || offset || ' ' "
		"|| size || ' ' || ifnull(result, '-')) FROM vfs";
	const char *result = results ? "1048576" : "-";

	for (size_t i = 0; i < ARRAY_SIZE(ways); i++) {
		EXPECT_TEXT(text("READ %s caller 0 1048576 %s", ways[i].via, result),
			    "%s WHERE pid = %d AND op = 'READ'", row, pids[i]);
		EXPECT_TEXT(ways[i].output ?
				    text("WRITE %s caller 0 1048576 %s", ways[i].via, result) :
				    "NULL",
			    "%s WHERE pid = %d AND op = 'WRITE'", row, pids[i]);
		/* XFS shares the blocks, and reads nothing. */
		if (ways[i].read != by_copy)
			EXPECT_TEXT("256 MISS",
				    "SELECT count(*) || ' ' || group_concat(DISTINCT status) "
				    "FROM cache_log WHERE pid = %d",
				    pids[i]);
	}
	EXPECT_TEXT("aio,io_uring", "SELECT group_concat(via) FROM vfs WHERE op = 'FSYNC' "
				    "AND path NOT LIKE '%%synced' AND comm = 'caller'");
	EXPECT_SQL(0, "SELECT count(*) FROM vfs WHERE op = 'FSYNC' AND comm LIKE 'kworker%%'");
}

static void known_calls(struct __test_metadata *_metadata, const char *type, const char *options)
{
	struct disk_stat before, after;
	pid_t pids[ARRAY_SIZE(ways)];
	int early;

	make_file_system(type, "/dev/vda", "/mnt/a");
	for (size_t i = 0; i < ARRAY_SIZE(ways); i++)
		make_cold_file(text("/mnt/a/%s", ways[i].via), MIB);
	early = open_file("/mnt/a/early", O_WRONLY | O_CREAT);
	sync();
	before = disk_stat("vda");
	recording_start(text("-d /dev/vda %s", options));
	for (size_t i = 0; i < ARRAY_SIZE(ways); i++) {
		pids[i] = spawn("caller", read_one_way, i);
		join(pids[i]);
	}
	join(spawn("syncer", sync_rounds, 0));
	must(pwrite(early, "x", 1, 77) == 1 && read(early, io_buffer(), 1) < 0);
	sync();
	ASSERT_EQ(0, recording_stop());
	after = disk_stat("vda");

	check_ways(_metadata, pids, !*options);
	EXPECT_SQL(20, "SELECT count(*) FROM vfs_log WHERE op_name = 'FSYNC' AND comm = 'syncer'");
	EXPECT_SQL(19 * PAGE, "SELECT max(offset) FROM vfs WHERE path = '/mnt/a/synced'");
	EXPECT_SQL(after.flushes - before.flushes,
		   "SELECT count(*) FROM block WHERE class = 'flush'");
	EXPECT_SQL(1, "SELECT count(*) FROM vfs WHERE op = 'OPEN' AND flags LIKE '%%O_TMPFILE%%'");
	EXPECT_TEXT("WRITE 77 /",
		    "SELECT group_concat(op || ' ' || offset || ' ' || cgroup) FROM vfs "
		    "WHERE path = '/mnt/a/early'");
}

GUEST_TEST_PAIR(each_call_once, ext4, xfs)
{
	known_calls(_metadata, variant, "");
}

GUEST_TEST(each_call_once_by_kprobe_with_no_results)
{
	known_calls(_metadata, "ext4", "--attach kprobe --no-results");
}

static void use_overlay(long unused)
{
	int fd = open_file("/mnt/merged/file", O_RDONLY);

	must(read(fd, io_buffer(), PAGE) == PAGE && !close(fd));
	fd = open_file("/mnt/merged/file", O_WRONLY | O_APPEND);
	must(write(fd, io_buffer(), PAGE) == PAGE && !fsync(fd) && !close(fd));
}

GUEST_TEST_PAIR(overlay, ext4, xfs)
{
	pid_t caller;

	make_file_system("ext4", "/dev/vdb", "/mnt/lower");
	make_file_system(variant, "/dev/vda", "/mnt/a");
	make_cold_file("/mnt/lower/file", MIB);
	run("mkdir /mnt/a/upper /mnt/a/work /mnt/merged && mount -t overlay none /mnt/merged "
	    "-o lowerdir=/mnt/lower,upperdir=/mnt/a/upper,workdir=/mnt/a/work");
	recording_start("--comm caller");
	caller = spawn("caller", use_overlay, 0);
	join(caller);
	ASSERT_EQ(0, recording_stop());
	EXPECT_TEXT("OPEN file,READ file,CLOSE file,OPEN file,WRITE file,FSYNC file,CLOSE file",
		    "SELECT group_concat(op_name || ' ' || filename) FROM vfs_log");
	EXPECT_SQL(MIB,
		   "SELECT sum(bytes) FROM block WHERE origin_pid = %d AND device_name = 'vdb' "
		   "AND class IN ('data', 'readahead')",
		   caller);
	EXPECT_SQL(MIB + PAGE,
		   "SELECT sum(bytes) FROM block WHERE origin_pid = %d "
		   "AND class = 'writeback'",
		   caller);
}

static const char *const elsewhere[] = { "/mnt/btrfs/file", "/mnt/scratch/file", "/mnt/fuse/file" };

static void use_other_file_systems(long unused)
{
	int fd;

	for (size_t i = 0; i < ARRAY_SIZE(elsewhere); i++) {
		fd = open_file(elsewhere[i], O_RDWR | O_CREAT);
		must(write(fd, io_buffer(), 5000) == 5000 && !fsync(fd));
		must(pread(fd, io_buffer(), 9000, 1000) == 4000 && !close(fd));
	}
	/* The guest's root is 9p. */
	fd = open_file("/etc/passwd", O_RDONLY);
	must(pread(fd, io_buffer(), 10, 3) == 10 && !close(fd));
}

GUEST_TEST(other_file_systems)
{
	const char *rows =
		"SELECT group_concat(op || ' ' || ifnull(offset, '-') || ' ' || size || ' ' "
		"|| iif(op = 'OPEN', result > 0, ifnull(result, '-'))) FROM "
		"(SELECT * FROM vfs WHERE op != 'FAULT' ORDER BY op_id)";

	make_file_system("btrfs", "/dev/vda", "/mnt/btrfs");
	run("modprobe fuse && mkdir /mnt/fuse /mnt/behind && bindfs /mnt/behind /mnt/fuse");
	recording_start("--comm caller");
	join(spawn("caller", use_other_file_systems, 0));
	run("umount /mnt/fuse");
	ASSERT_EQ(0, recording_stop());
	for (size_t i = 0; i < ARRAY_SIZE(elsewhere); i++)
		EXPECT_TEXT(
			"OPEN - 0 1,WRITE 0 5000 5000,FSYNC 0 0 0,READ 1000 9000 4000,CLOSE - 0 -",
			"%s WHERE path = '%s'", rows, elsewhere[i]);
	EXPECT_TEXT("OPEN - 0 1,READ 3 10 10,CLOSE - 0 -", "%s WHERE path = '/etc/passwd'", rows);
	EXPECT_SQL(0, "SELECT count(*) FROM cache WHERE path = '/mnt/scratch/file'");
}

TEST_HARNESS_MAIN
