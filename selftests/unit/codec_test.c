// SPDX-License-Identifier: GPL-2.0
#include "trace/archive/codec.h"

#include <kselftest_harness.h>

#include "lib/generate.h"

#define RECORDS 20000

static struct codec encoder, decoder;

/* Returns the encoded length. */
static size_t round_trip(struct __test_metadata *_metadata, unsigned int cpu,
			 struct iotrace_record record)
{
	uint8_t bytes[CODEC_RECORD_MAX] = { 0 };
	const uint8_t *end = codec_encode(&encoder, bytes, cpu, &record);
	struct iotrace_record decoded;
	unsigned int decoded_cpu;

	ASSERT_EQ(end, codec_decode(&decoder, bytes, &decoded_cpu, &decoded));
	ASSERT_EQ(cpu, decoded_cpu);
	ASSERT_EQ(0, memcmp(&record, &decoded, sizeof(record)));
	return end - bytes;
}

TEST(random_records_come_back)
{
	uint64_t seed = 1, time = 0;

	for (int i = 0; i < RECORDS; i++) {
		time += random_below(&seed, 1ULL << (i % 48));
		round_trip(_metadata, random_below(&seed, TRACE_CPUS_MAX),
			   noise_record(&seed, time));
	}
}

TEST(records_that_share_ids_come_back)
{
	uint64_t seed = 2;

	for (int i = 0; i < RECORDS; i++)
		round_trip(_metadata, i / 7 % 3, tangled_record(&seed, i / 2));
}

TEST(realistic_records_come_back_and_are_short)
{
	size_t length = 0;

	for (int i = 0; i < RECORDS; i++)
		length += round_trip(_metadata, i / 1000 % 4, direct_read_record(i));
	EXPECT_LT(length, RECORDS * 6);
}

/* Stored archives depend on these bytes: it is the example in docs/archive.md. */
TEST(the_format_is_fixed)
{
	static const uint8_t expected[] = { 0x4a, 2,	0xe8, 7,    0x05, 0x80, 0x84,
					    0x80, 0x80, 0x20, 0x80, 0x40, 0x8a, 100 };
	struct iotrace_record read = {
		.time = 1000,
		.type = IOTRACE_READ,
		.kind = IOTRACE_VIA_PLAIN,
		.task = 1,
		.call.size = 4096,
	};
	uint8_t bytes[2 * CODEC_RECORD_MAX], *end = codec_encode(&encoder, bytes, 2, &read);

	read.time += 100;
	read.call.offset += 4096;
	end = codec_encode(&encoder, end, 2, &read);
	ASSERT_EQ(sizeof(expected), end - bytes);
	EXPECT_EQ(0, memcmp(expected, bytes, sizeof(expected)));
}

TEST(columns_hold_the_same_bytes_by_kind)
{
	static const uint8_t expected[CODEC_COLUMNS][16] = {
		[COLUMN_LEADS] = { 0x4a, 2, 0x05, 0x8a, IOTRACE_STEPS, 0xc6 },
		[COLUMN_TIMES] = { 0xe8, 7, 100, 5 },
		[COLUMN_STEP_TIMES] = { 0, 0, 0x90, 0x03, 0x01 },
		[COLUMN_STARTS] = { 16 },
		[COLUMN_IDS] = { 0, 7 },
		[COLUMN_OTHERS] = { 0x80, 0x84, 0x80, 0x80, 0x20, 0x80, 0x40, 9 },
	};
	struct iotrace_record records[] = {
		{ 1000, IOTRACE_READ, IOTRACE_VIA_PLAIN, 0, 1, .call.size = 4096 },
		{ 1100, IOTRACE_READ, IOTRACE_VIA_PLAIN, 0, 1, .call = { 4096, 4096 } },
		{ 1105, IOTRACE_STEPS, .steps = { 7, 8, .dev = 9, { 0, 0, 0, 0, 200, 65535 } } },
	};
	uint8_t columns[CODEC_COLUMNS][2 * CODEC_RECORD_MAX] = { 0 }, *out[CODEC_COLUMNS];
	const uint8_t *in[CODEC_COLUMNS];

	for (int column = 0; column < CODEC_COLUMNS; column++)
		in[column] = out[column] = columns[column];
	for (size_t i = 0; i < sizeof(records) / sizeof(records[0]); i++) {
		struct iotrace_record decoded;
		unsigned int cpu;

		ASSERT_TRUE(codec_encode_columns(&encoder, out, 2, &records[i]));
		ASSERT_TRUE(codec_decode_columns(&decoder, in, &cpu, &decoded));
		EXPECT_EQ(0, memcmp(&records[i], &decoded, sizeof(decoded)));
	}
	EXPECT_EQ(0, memcmp(in, out, sizeof(in)));
	for (int column = 0; column < CODEC_COLUMNS; column++)
		EXPECT_EQ(0, memcmp(expected[column], columns[column], sizeof(expected[0])));
}

TEST(malformed_records_are_refused)
{
	static const uint8_t malformed[][CODEC_RECORD_MAX] = {
		{ 0xc0 | IOTRACE_READ, 0x80, 0x40 }, /* CPU 8192 */
		{ IOTRACE_READ, 0, 0x01, 2 }, /* its first word has another type */
		{ IOTRACE_READ, 0, 0x08, 0x81, 0x20 }, /* an id beyond the table */
	};
	struct iotrace_record record;
	unsigned int cpu;

	for (size_t i = 0; i < sizeof(malformed) / sizeof(malformed[0]); i++) {
		memset(&decoder, 0, sizeof(decoder));
		EXPECT_EQ(NULL, codec_decode(&decoder, malformed[i], &cpu, &record));
	}
}

TEST(a_type_with_no_row_is_refused)
{
	uint8_t bytes[CODEC_RECORD_MAX] = { 0x80 };
	struct iotrace_record record = { .type = 0 };
	unsigned int cpu;

	EXPECT_EQ(NULL, codec_decode(&decoder, bytes, &cpu, &record));
	EXPECT_EQ(NULL, codec_encode(&encoder, bytes, 0, &record));
	record.type = IOTRACE_TYPES + IOTRACE_READ;
	EXPECT_EQ(NULL, codec_encode(&encoder, bytes, 0, &record));
}

TEST_HARNESS_MAIN
