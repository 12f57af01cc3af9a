// SPDX-License-Identifier: GPL-2.0
/* Whatever happens to an archive, what it gives is the beginning of what was put in. */
#include "trace/archive/archive.h"

#include <errno.h>
#include <kselftest_harness.h>
#include <sys/mman.h>
#include <zlib.h>

#include "lib/generate.h"
#include "trace/archive/gzip.h"
#include "trace/archive/tar.h"

#define SEGMENTS 3
#define SEGMENT_RECORDS 200
#define RECORDS (SEGMENTS * SEGMENT_RECORDS)

struct sample {
	int fd;
	off_t ends[SEGMENTS + 1]; /* of trace.info, then of each segment */
	off_t size;
	uint64_t count; /* of the records that the last replay gave */
	bool wrong; /* whether any of them was not the one put in */
};

static struct iotrace_record record_at(uint64_t index)
{
	struct iotrace_record record = direct_read_record(index);

	return index % 16 ? record : tangled_record(&index, record.time);
}

static struct sample make_sample(struct __test_metadata *_metadata, uint64_t segment_records)
{
	struct sample sample = { .fd = memfd_create("archive", 0) };
	const struct buffer manifest = { .data = "{}", .length = 2 };
	struct archive_writer *writer;

	ASSERT_EQ(0, archive_create(&writer, sample.fd, "sample", &generated_info));
	sample.ends[0] = lseek(sample.fd, 0, SEEK_CUR);
	for (uint64_t segment = 1, index = 0; segment <= SEGMENTS; segment++) {
		for (; index < segment * segment_records; index++) {
			struct iotrace_record record = record_at(index);

			ASSERT_EQ(0, archive_add(writer, index % 3, &record));
		}
		ASSERT_EQ(0, archive_flush(writer, true));
		sample.ends[segment] = lseek(sample.fd, 0, SEEK_CUR);
	}
	ASSERT_EQ(0, archive_finish(writer, &manifest));
	archive_free(writer);
	sample.size = lseek(sample.fd, 0, SEEK_CUR);
	return sample;
}

static int take(void *context, unsigned int cpu, const struct iotrace_record *record)
{
	struct sample *sample = context;
	struct iotrace_record expected = record_at(sample->count);

	sample->wrong |= cpu != sample->count++ % 3 || memcmp(record, &expected, sizeof(expected));
	return 0;
}

/* Many of these fail on purpose, so their messages are set aside. */
static int replay(struct sample *sample)
{
	const struct archive_file file = { sample->fd, "sample" };
	FILE *real = stderr;
	int status;

	sample->count = 0;
	lseek(sample->fd, 0, SEEK_SET);
	stderr = fopen("/dev/null", "w");
	status = archive_replay(&file, &(struct source_options){ .quiet = true },
				&(struct record_sink){ sample, NULL, take });
	fclose(stderr);
	stderr = real;
	return status;
}

static uint64_t records_before(const struct sample *sample, off_t position)
{
	uint64_t count = 0;

	for (int segment = 1; segment <= SEGMENTS; segment++)
		count += sample->ends[segment] <= position ? SEGMENT_RECORDS : 0;
	return count;
}

/* Enough for segments to fill, and go to the compressing thread. */
TEST(a_whole_archive_gives_everything)
{
	struct sample sample = make_sample(_metadata, 150000);

	EXPECT_EQ(0, replay(&sample));
	EXPECT_EQ(SEGMENTS * 150000, sample.count);
	EXPECT_FALSE(sample.wrong);
}

TEST(a_cut_gives_the_segments_before_it)
{
	struct sample sample = make_sample(_metadata, SEGMENT_RECORDS);

	/* The manifest's member is longer than this, and only padding follows it. */
	for (off_t size = sample.ends[SEGMENTS] + 64; size >= 0; size--) {
		bool near_end = false;

		for (int i = 0; i <= SEGMENTS; i++)
			near_end |= labs(size - sample.ends[i]) < 12;
		if (!near_end && size % 13)
			continue;
		ASSERT_EQ(0, ftruncate(sample.fd, size));
		ASSERT_EQ(size < sample.ends[0] ? -ENODATA : 1, replay(&sample));
		ASSERT_EQ(records_before(&sample, size), sample.count);
		ASSERT_FALSE(sample.wrong);
	}
}

TEST(a_flipped_bit_never_gives_a_wrong_record)
{
	struct sample sample = make_sample(_metadata, SEGMENT_RECORDS);
	uint8_t *bytes = mmap(NULL, sample.size, PROT_READ | PROT_WRITE, MAP_SHARED, sample.fd, 0);

	ASSERT_NE(MAP_FAILED, bytes);
	for (off_t at = 0; at < sample.size; at += 5) {
		int status;

		bytes[at] ^= 1 << at % 8;
		status = replay(&sample);
		bytes[at] ^= 1 << at % 8;
		ASSERT_FALSE(sample.wrong);
		/* Some bits mean nothing, such as those of gzip's time stamp. */
		ASSERT_EQ(status ? records_before(&sample, at) : RECORDS, sample.count);
		if (status && at >= sample.ends[0])
			ASSERT_EQ(1, status);
	}
}

TEST(an_archive_compressed_again_as_one_member_reads)
{
	struct sample sample = make_sample(_metadata, SEGMENT_RECORDS);
	static char tar[1 << 18];
	struct iovec whole = { tar };
	struct buffer member = { 0 };
	gzFile file;

	lseek(sample.fd, 0, SEEK_SET);
	file = gzdopen(dup(sample.fd), "r");
	whole.iov_len = gzread(file, tar, sizeof(tar));
	gzclose(file);
	ASSERT_EQ(0, gzip_member(&member, &whole, 1, true));
	ASSERT_EQ(0, ftruncate(sample.fd, 0));
	ASSERT_EQ(member.length, pwrite(sample.fd, member.data, member.length, 0));
	buffer_free(&member);
	EXPECT_EQ(0, replay(&sample));
	EXPECT_EQ(RECORDS, sample.count);
	EXPECT_FALSE(sample.wrong);
}

TEST(a_newer_version_is_refused)
{
	struct sample sample = { .fd = memfd_create("archive", 0) };
	char blocks[2 * TAR_BLOCK] = { 0 };
	int length = sprintf(blocks + TAR_BLOCK, "format_version=%d\n", TRACE_FORMAT_VERSION + 1);
	struct buffer member = { 0 };

	tar_header_format(blocks, ARCHIVE_INFO_NAME, length, 0);
	ASSERT_EQ(0, gzip_member(&member, &(struct iovec){ blocks, sizeof(blocks) }, 1, true));
	ASSERT_EQ(member.length, write(sample.fd, member.data, member.length));
	buffer_free(&member);
	EXPECT_EQ(-EPROTO, replay(&sample));
}

TEST_HARNESS_MAIN
