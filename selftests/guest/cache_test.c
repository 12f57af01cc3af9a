// SPDX-License-Identifier: GPL-2.0
/* Cache outcomes to the page, against files known to be cold and against mincore(). */
#include <signal.h>
#include <sys/mman.h>
#include <sys/uio.h>

#include "lib/suite.h"

#define BIG_PAGES 16384
#define SMALL_FILES 200
#define MAPPED_PAGES 2048
#define PACKED_PAGES 512
#define RANDOM_PAGES 1024
#define RANDOM_STEPS 600
#define RANDOM_SEED 20240607

static void read_big_file(long unused)
{
	int fd = open_file("/mnt/a/big", O_RDONLY);

	for (int page = 0; page < BIG_PAGES; page++)
		must(read(fd, io_buffer(), PAGE) == PAGE);
	must(read(fd, io_buffer(), PAGE) == 0);
}

static void read_first_pages(long unused)
{
	for (int i = 0; i < SMALL_FILES; i++) {
		int fd = open_file(text("/mnt/a/small%d", i), O_RDONLY);

		must(read(fd, io_buffer(), PAGE) == PAGE && !close(fd));
	}
}

static void keep_writing(long unused)
{
	int fd = open_file("/mnt/a/noise", O_WRONLY | O_CREAT);

	for (;; usleep(5000))
		must(write(fd, io_buffer(), 3000) == 3000);
}

static void touch_mapped_file(long unused)
{
	const char *map = mmap(NULL, MAPPED_PAGES * PAGE, PROT_READ, MAP_SHARED,
			       open_file("/mnt/a/mapped", O_RDONLY), 0);

	must(map != MAP_FAILED);
	for (long page = 0; page < MAPPED_PAGES; page++)
		must(map[page * PAGE] == 'x');
}

static void expect_lines(struct __test_metadata *_metadata, const char *comm, long misses,
			 long hits)
{
	EXPECT_EQ(misses, count_lines(log_of("cache"), text(" %s MISS", comm))) TH_LOG("%s", comm);
	EXPECT_EQ(hits, count_lines(log_of("cache"), text(" %s HIT", comm))) TH_LOG("%s", comm);
}

static long resident_pages(const char *path, long pages, unsigned char *resident)
{
	int fd = open_file(path, O_RDONLY);
	void *map = mmap(NULL, pages * PAGE, PROT_READ, MAP_SHARED, fd, 0);
	long count = 0;

	must(map != MAP_FAILED && !mincore(map, pages * PAGE, resident));
	must(!munmap(map, pages * PAGE) && !close(fd));
	while (pages--)
		count += resident[pages] & 1;
	return count;
}

static void cold_then_warm(struct __test_metadata *_metadata, const char *type, const char *options)
{
	make_file_system(type, "/dev/vda", "/mnt/a");
	make_cold_file("/mnt/a/big", BIG_PAGES * PAGE);
	recording_start(text("-d /dev/vda %s", options));
	join(spawn("cold", read_big_file, 0));
	join(spawn("warm", read_big_file, 0));
	ASSERT_EQ(0, recording_stop());
	expect_lines(_metadata, "cold", BIG_PAGES, 0);
	expect_lines(_metadata, "warm", 0, BIG_PAGES);
}

GUEST_TEST_PAIR(cold_then_warm, ext4, xfs)
{
	cold_then_warm(_metadata, variant, "");
}

GUEST_TEST(cold_then_warm_with_no_results)
{
	cold_then_warm(_metadata, "ext4", "--no-results");
}

GUEST_TEST_PAIR(readahead_and_faults, ext4, xfs)
{
	unsigned char resident[MIB / PAGE];
	long fetched = 0;
	pid_t writer;

	make_file_system(variant, "/dev/vda", "/mnt/a");
	make_cold_file("/mnt/a/mapped", MAPPED_PAGES * PAGE);
	for (int i = 0; i < SMALL_FILES; i++)
		make_cold_file(text("/mnt/a/small%d", i), MIB);
	recording_start("-d /dev/vda");
	writer = spawn("writer", keep_writing, 0);
	join(spawn("first", read_first_pages, 0));
	kill(writer, SIGKILL);
	join(spawn("coldmap", touch_mapped_file, 0));
	join(spawn("warmmap", touch_mapped_file, 0));
	ASSERT_EQ(0, recording_stop());

	expect_lines(_metadata, "first", SMALL_FILES, 0);
	expect_lines(_metadata, "writer", 0, 0);
	expect_lines(_metadata, "coldmap", MAPPED_PAGES, 0);
	expect_lines(_metadata, "warmmap", 0, MAPPED_PAGES);
	for (int i = 0; i < SMALL_FILES; i++)
		fetched += resident_pages(text("/mnt/a/small%d", i), MIB / PAGE, resident);
	EXPECT_LT(SMALL_FILES, fetched);
	EXPECT_SQL(fetched - SMALL_FILES,
		   "SELECT sum(pages) FROM cache WHERE outcome = 'readahead_unused'");
	EXPECT_SQL(
		(fetched - SMALL_FILES) * PAGE,
		"SELECT sum(bytes) FROM block WHERE class = 'readahead' AND origin_comm = 'first'");
	EXPECT_SQL(MAPPED_PAGES * PAGE, "SELECT sum(bytes) FROM block JOIN vfs USING (op_id) "
					"WHERE vfs.op = 'FAULT' AND block.path = '/mnt/a/mapped'");
}

/* A page is a hit if it has been used since it last came into the cache. */
struct oracle {
	int fd;
	bool used[RANDOM_PAGES];
	FILE *expected;
};

static void forget_evicted(struct oracle *oracle)
{
	unsigned char resident[RANDOM_PAGES];

	resident_pages("/mnt/a/random", RANDOM_PAGES, resident);
	for (int page = 0; page < RANDOM_PAGES; page++)
		oracle->used[page] &= resident[page] & 1;
}

static void random_read(struct oracle *oracle, long offset, long size)
{
	long got = MIN(size, RANDOM_PAGES * PAGE - offset), hits = 0, misses = 0;
	const struct iovec whole = { io_buffer(), size };

	must(got == (random() % 2 ? pread(oracle->fd, io_buffer(), size, offset) :
				    preadv(oracle->fd, &whole, 1, offset)));
	for (long page = offset / PAGE; page <= (offset + got - 1) / PAGE; page++) {
		*(oracle->used[page] ? &hits : &misses) += 1;
		oracle->used[page] = true;
	}
	fprintf(oracle->expected, "READ %ld %ld %ld %ld %ld\n", offset, size, got, hits, misses);
}

static void random_step(struct oracle *oracle)
{
	long page = random() % (RANDOM_PAGES - 8), pages = 1 + random() % 8, kind = random() % 20;

	if (kind < 14) {
		random_read(oracle, random() % (RANDOM_PAGES * PAGE), 1 + random() % (24 * PAGE));
	} else if (kind < 17) {
		must(pwrite(oracle->fd, io_buffer(), pages * PAGE, page * PAGE) == pages * PAGE);
		memset(&oracle->used[page], true, pages);
		fprintf(oracle->expected, "WRITE %ld %ld %ld 0 0\n", page * PAGE, pages * PAGE,
			pages * PAGE);
	} else if (kind < 18) {
		must(!posix_fadvise(oracle->fd, page * PAGE, 8 * pages * PAGE,
				    POSIX_FADV_WILLNEED));
	} else {
		must(!fdatasync(oracle->fd));
		must(!posix_fadvise(oracle->fd, page * PAGE, 64 * pages * PAGE,
				    POSIX_FADV_DONTNEED));
		fputs("FSYNC 0 0 0 0 0\n", oracle->expected);
		forget_evicted(oracle);
	}
}

GUEST_TEST_PAIR(random_workload, ext4, xfs)
{
	struct oracle oracle = { 0 };
	char *expected, *seen;
	size_t size;

	make_file_system(variant, "/dev/vda", "/mnt/a");
	make_cold_file("/mnt/a/random", RANDOM_PAGES * PAGE);
	oracle.fd = open_file("/mnt/a/random", O_RDWR);
	oracle.expected = open_memstream(&expected, &size);
	srandom(RANDOM_SEED);
	recording_start("-d /dev/vda");
	for (int step = 0; step < RANDOM_STEPS; step++)
		random_step(&oracle);
	ASSERT_EQ(0, recording_stop());
	fclose(oracle.expected);

	seen = sql_text(
		"SELECT group_concat(line, '') FROM (SELECT printf('%%s %%d %%d %%d %%d %%d', op, "
		"offset, size, result, total(pages * (outcome = 'hit')), "
		"total(pages * (outcome IN ('miss', 'readahead_used')))) || char(10) AS line "
		"FROM vfs LEFT JOIN cache USING (op_id) WHERE op IN ('READ', 'WRITE', 'FSYNC') "
		"GROUP BY op_id ORDER BY op_id)");
	while (expected && seen) {
		const char *wanted = strsep(&expected, "\n"), *got = strsep(&seen, "\n");

		ASSERT_STREQ(wanted, got);
	}
	EXPECT_EQ(expected, seen);
}

/* From the middle of a block, so that the first batch grows both ways. */
static void read_from_within(long unused)
{
	int fd = open_file("/mnt/a/packed", O_RDONLY);

	for (int page = 0; page < PACKED_PAGES; page++)
		must(pread(fd, io_buffer(), PAGE, (page + 10) % PACKED_PAGES * PAGE) == PAGE);
}

GUEST_TEST(squashfs_reads_whole_blocks)
{
	run("mkdir /mnt/a /mnt/scratch/tree && cd /mnt/scratch && yes | head -c %ld >tree/packed && "
	    "mksquashfs tree image -quiet -no-progress -processors 1 && cp image /dev/vda && "
	    "mount -r -t squashfs /dev/vda /mnt/a",
	    PACKED_PAGES * PAGE);
	recording_start("-d /mnt/a");
	join(spawn("cold", read_from_within, 0));
	join(spawn("warm", read_from_within, 0));
	ASSERT_EQ(0, recording_stop());
	expect_lines(_metadata, "cold", PACKED_PAGES, 0);
	expect_lines(_metadata, "warm", 0, PACKED_PAGES);
}

TEST_HARNESS_MAIN
