/* SPDX-License-Identifier: GPL-2.0 */
/* Records as their differences from a prediction. docs/archive.md gives the format. */
#ifndef TRACE_ARCHIVE_CODEC_H
#define TRACE_ARCHIVE_CODEC_H

#include "trace/record.h"

#define CODEC_WORDS 7 /* all but the time */
#define CODEC_CPUS 16
#define CODEC_ID_BITS 12
/* A lead byte, a CPU, a time, a mask and the words, at their longest even if malformed. */
#define CODEC_RECORD_MAX (1 + 10 + 10 + 1 + CODEC_WORDS * 18)

/* What one segment's records have shown so far. Zeroed at the start of each. */
struct codec {
	uint64_t time;
	unsigned int cpu;
	struct codec_cpu {
		uint64_t last[IOTRACE_TYPES][CODEC_WORDS];
		uint64_t bio, request;
	} cpus[CODEC_CPUS];
	struct codec_id {
		uint64_t id;
		uint64_t first_bio; /* of a request that has not completed */
		uint64_t head, sector, size, device; /* of a bio */
	} ids[1 << CODEC_ID_BITS];
};

/* Numbers of one kind compress better together, so an archive keeps each kind in a column. */
enum codec_column {
	COLUMN_LEADS, /* with the CPUs and masks */
	COLUMN_TIMES,
	COLUMN_STEP_TIMES,
	COLUMN_STARTS,
	COLUMN_IDS,
	COLUMN_OTHERS,
	CODEC_COLUMNS
};

/* Writes at most CODEC_RECORD_MAX bytes, and returns their end; NULL if the type is unknown. */
uint8_t *codec_encode(struct codec *codec, uint8_t *out, unsigned int cpu,
		      const struct iotrace_record *record);

/*
 * Returns the end of the record at @in, or NULL if it is malformed. CODEC_RECORD_MAX bytes must be
 * readable there: the caller pads its data, and checks the end against the real one.
 */
const uint8_t *codec_decode(struct codec *codec, const uint8_t *in, unsigned int *cpu,
			    struct iotrace_record *record);

/* The same two, with a position in each column, which they move on. They return false on failure. */
bool codec_encode_columns(struct codec *codec, uint8_t *out[CODEC_COLUMNS], unsigned int cpu,
			  const struct iotrace_record *record);
bool codec_decode_columns(struct codec *codec, const uint8_t *in[CODEC_COLUMNS], unsigned int *cpu,
			  struct iotrace_record *record);

#endif
