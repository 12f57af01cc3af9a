// SPDX-License-Identifier: GPL-2.0
#include "trace/archive/codec.h"

#include <string.h>

#include "util/macros.h"

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "records are little-endian, and this machine is not"
#endif

#define LEAD_TYPE 0x3f
#define LEAD_NEW_CPU 0x40
#define LEAD_AS_PREDICTED 0x80
#define MASK_PARTITION (1U << CODEC_WORDS)

_Static_assert(IOTRACE_TYPES == LEAD_TYPE + 1, "the lead byte holds every type");

/* The words of a record. The first holds its type, kind, flags and task. */
enum {
	HEAD,
	OFFSET,
	SIZE,
	TOKEN
};
enum {
	BLOCK_ID = 1,
	BLOCK_SECTOR,
	BLOCK_LINK,
	BLOCK_SIZE,
	BLOCK_DEVICE,
	BLOCK_ERROR
};
#define HEAD_KIND_AND_FLAGS 0xffffff00ULL

/*
 * Encoding and decoding make the same predictions in the same order, so one function does both.
 * The compiler makes a copy of it for each, with columns and without.
 */
struct coder {
	struct codec *codec;
	bool decoding, has_columns, malformed;
	uint8_t **out;
	const uint8_t **in;
	unsigned int mask; /* of the words that differ from their prediction */
	uint64_t words[CODEC_WORDS];
};

static __always_inline uint8_t **output(struct coder *coder, enum codec_column column)
{
	return &coder->out[coder->has_columns ? column : 0];
}

static __always_inline const uint8_t **input(struct coder *coder, enum codec_column column)
{
	return &coder->in[coder->has_columns ? column : 0];
}

static __always_inline uint8_t *put_number(uint8_t *out, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		*out++ = value | 0x80;
	*out++ = value;
	return out;
}

static __always_inline const uint8_t *get_number(const uint8_t *in, uint64_t *number)
{
	uint64_t value = 0;

	for (unsigned int shift = 0; shift < 64; shift += 7) {
		uint8_t byte = *in++;

		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			break;
	}
	*number = value;
	return in;
}

static __always_inline void code_number(struct coder *coder, enum codec_column column,
					uint64_t *number)
{
	if (coder->decoding)
		*input(coder, column) = get_number(*input(coder, column), number);
	else
		*output(coder, column) = put_number(*output(coder, column), *number);
}

/* Settles the word if it is as predicted, and otherwise says so in the mask. */
static __always_inline bool differs(struct coder *coder, unsigned int word, uint64_t predicted)
{
	if (coder->decoding) {
		coder->words[word] = predicted;
		return coder->mask & (1U << word);
	}
	if (coder->words[word] == predicted)
		return false;
	coder->mask |= 1U << word;
	return true;
}

static __always_inline void code_word_in(struct coder *coder, enum codec_column column,
					 unsigned int word, uint64_t predicted)
{
	uint64_t difference, folded;

	if (!differs(coder, word, predicted))
		return;
	/* The sign goes in the lowest bit, so that small differences of either sign are short. */
	difference = coder->words[word] - predicted;
	folded = difference << 1 ^ -(difference >> 63);
	code_number(coder, column, &folded);
	if (coder->decoding)
		coder->words[word] = predicted + (folded >> 1 ^ -(folded & 1));
}

static __always_inline void code_word(struct coder *coder, unsigned int word, uint64_t predicted)
{
	code_word_in(coder, COLUMN_OTHERS, word, predicted);
}

static struct codec_id *place_of(struct codec *codec, uint64_t id)
{
	/* The module's ids are random in their top bits, and imported ones count upwards. */
	return &codec->ids[(id ^ id >> (64 - CODEC_ID_BITS)) % ARRAY_SIZE(codec->ids)];
}

/* An id that is in the table is given by its place there, plus one; a new one whole, after 0. */
static __always_inline void code_id(struct coder *coder, unsigned int word, uint64_t predicted)
{
	struct codec *codec = coder->codec;
	uint64_t *id = &coder->words[word], place = 0;

	if (!differs(coder, word, predicted))
		return;
	if (!coder->decoding && place_of(codec, *id)->id == *id)
		place = place_of(codec, *id) - codec->ids + 1;
	code_number(coder, COLUMN_IDS, &place);
	if (place > ARRAY_SIZE(codec->ids)) {
		coder->malformed = true;
	} else if (place) {
		*id = codec->ids[place - 1].id;
	} else {
		if (coder->decoding) {
			memcpy(id, *input(coder, COLUMN_IDS), sizeof(*id));
			*input(coder, COLUMN_IDS) += sizeof(*id);
		} else {
			*output(coder, COLUMN_IDS) = mempcpy(*output(coder, COLUMN_IDS), id,
							     sizeof(*id));
		}
		*place_of(codec, *id) = (struct codec_id){ .id = *id };
	}
}

/* Later steps mostly repeat what the bio's first one said. */
static __always_inline void code_step(struct coder *coder, unsigned int type, bool of_request,
				      struct codec_cpu *cpu)
{
	const uint64_t *last = cpu->last[type];
	uint64_t *words = coder->words;
	struct codec_id *bio, known;

	if (of_request) {
		struct codec_id *request;

		code_id(coder, BLOCK_ID, cpu->request);
		cpu->request = words[BLOCK_ID];
		request = place_of(coder->codec, cpu->request);
		code_id(coder, BLOCK_LINK, request->first_bio ?: cpu->bio);
		request->first_bio = type == IOTRACE_COMPLETE ? 0 : words[BLOCK_LINK];
	} else {
		code_id(coder, BLOCK_ID, cpu->bio);
		cpu->bio = words[BLOCK_ID];
		code_word(coder, BLOCK_LINK, last[BLOCK_LINK]);
	}
	bio = place_of(coder->codec, words[of_request ? BLOCK_LINK : BLOCK_ID]);
	known = *bio;
	if (type == IOTRACE_QUEUE || !known.size) {
		known.head = last[HEAD];
		known.sector = last[BLOCK_SECTOR] + (last[BLOCK_SIZE] >> 32) / SECTOR_SIZE;
		known.size = last[BLOCK_SIZE];
		known.device = last[BLOCK_DEVICE];
	}
	code_word(coder, HEAD,
		  (last[HEAD] & ~HEAD_KIND_AND_FLAGS) | (known.head & HEAD_KIND_AND_FLAGS) | type);
	code_word_in(coder, COLUMN_STARTS, BLOCK_SECTOR, known.sector);
	code_word(coder, BLOCK_SIZE, known.size);
	code_word(coder, BLOCK_DEVICE, known.device);
	code_word(coder, BLOCK_ERROR, 0);
	bio->head = words[HEAD];
	bio->sector = words[BLOCK_SECTOR];
	bio->size = words[BLOCK_SIZE];
	bio->device = words[BLOCK_DEVICE];
}

/* It shares its word with two of the times, so it has the mask's spare bit. */
static __always_inline uint32_t code_partition(struct coder *coder, uint32_t predicted)
{
	uint64_t dev = coder->decoding ? predicted : (uint32_t)coder->words[BLOCK_DEVICE];

	if (dev != predicted)
		coder->mask |= MASK_PARTITION;
	if (coder->mask & MASK_PARTITION)
		code_number(coder, COLUMN_OTHERS, &dev);
	return dev;
}

/* The times between steps vary apart from each other, so each has a number of its own. */
static __always_inline void code_times(struct coder *coder, unsigned int word, unsigned int shift,
				       uint64_t predicted)
{
	if (!differs(coder, word, predicted))
		return;
#pragma GCC unroll 4
	for (; shift < 64; shift += 16) {
		uint16_t last = predicted >> shift;
		int16_t difference = (coder->words[word] >> shift) - last;
		uint64_t folded = (uint16_t)((uint16_t)difference << 1 ^ difference >> 15);

		code_number(coder, COLUMN_STEP_TIMES, &folded);
		if (coder->decoding)
			coder->words[word] ^=
				(uint64_t)(uint16_t)(last ^ (last + (folded >> 1 ^ -(folded & 1))))
				<< shift;
	}
}

/* Later records may have the rest of its steps, and are predicted as after a QUEUE and an ISSUE. */
static __always_inline void code_steps(struct coder *coder, struct codec_cpu *cpu)
{
	const uint64_t *last = cpu->last[IOTRACE_STEPS];
	uint64_t *words = coder->words;
	struct codec_id *bio;
	uint32_t dev;

	code_id(coder, BLOCK_ID, cpu->bio);
	code_id(coder, BLOCK_LINK, last[BLOCK_LINK]);
	code_word(coder, HEAD, last[HEAD] | IOTRACE_STEPS);
	code_word_in(coder, COLUMN_STARTS, BLOCK_SECTOR,
		     last[BLOCK_SECTOR] + (last[BLOCK_SIZE] >> 32) / SECTOR_SIZE);
	code_word(coder, BLOCK_SIZE, last[BLOCK_SIZE]);
	dev = code_partition(coder, last[BLOCK_DEVICE]);
	code_times(coder, BLOCK_DEVICE, 32, (last[BLOCK_DEVICE] & ~0xffffffffULL) | dev);
	code_times(coder, BLOCK_ERROR, 0, last[BLOCK_ERROR]);
	cpu->bio = words[BLOCK_ID];
	bio = place_of(coder->codec, cpu->bio);
	bio->head = words[HEAD];
	bio->sector = words[BLOCK_SECTOR];
	bio->size = words[BLOCK_SIZE];
	bio->device = dev;
	if (!words[BLOCK_LINK] || words[BLOCK_ERROR] >> 48)
		return;
	cpu->request = words[BLOCK_LINK];
	place_of(coder->codec, cpu->request)->first_bio = cpu->bio;
}

/* Calls, pages and extents have a start, a length, and perhaps a token. */
static __always_inline void code_range(struct coder *coder, const uint64_t *last, unsigned int type,
				       bool has_token)
{
	code_word(coder, HEAD, last[HEAD] | type);
	code_word_in(coder, COLUMN_STARTS, OFFSET, last[OFFSET] + last[SIZE]);
	code_word(coder, SIZE, last[SIZE]);
	if (has_token)
		code_id(coder, TOKEN, last[TOKEN]);
	else
		code_word(coder, TOKEN, last[TOKEN]);
#pragma GCC unroll 3
	for (unsigned int word = TOKEN + 1; word < CODEC_WORDS; word++)
		code_word(coder, word, last[word]);
}

static __always_inline void code_words(struct coder *coder, unsigned int cpu_number,
				       unsigned int type)
{
	struct codec_cpu *cpu = &coder->codec->cpus[cpu_number % CODEC_CPUS];
	enum predictor predictor = record_types[type].predictor;
	uint64_t *last = cpu->last[type];

	if (predictor == PREDICT_CALL || predictor == PREDICT_RANGE) {
		code_range(coder, last, type, predictor == PREDICT_CALL);
	} else if (predictor == PREDICT_STEPS) {
		code_steps(coder, cpu);
	} else if (predictor == PREDICT_BIO || predictor == PREDICT_REQUEST) {
		code_step(coder, type, predictor == PREDICT_REQUEST, cpu);
	} else {
		coder->malformed |= predictor == PREDICT_NONE;
		code_word(coder, HEAD, last[HEAD] | type);
#pragma GCC unroll 6
		for (unsigned int word = HEAD + 1; word < CODEC_WORDS; word++) {
			if (predictor == PREDICT_IDS)
				code_id(coder, word, 0);
			else
				code_word(coder, word, last[word]);
		}
	}
	memcpy(last, coder->words, sizeof(coder->words));
}

static __always_inline bool encode(struct coder *coder, unsigned int cpu,
				   const struct iotrace_record *record)
{
	struct codec *codec = coder->codec;
	uint64_t elapsed = record->time - codec->time, number = cpu;
	uint8_t type = record->type, *lead, *mask;

	if (unlikely(record_types[type].predictor == PREDICT_NONE))
		return false;
	codec->time = record->time;
	memcpy(coder->words, (const char *)record + sizeof(record->time), sizeof(coder->words));
	lead = (*output(coder, COLUMN_LEADS))++;
	*lead = type;
	if (cpu != codec->cpu) {
		*lead |= LEAD_NEW_CPU;
		code_number(coder, COLUMN_LEADS, &number);
		codec->cpu = cpu;
	}
	code_number(coder, COLUMN_TIMES, &elapsed);
	mask = (*output(coder, COLUMN_LEADS))++;
	code_words(coder, cpu, type);
	*mask = coder->mask;
	if (!coder->mask) {
		*lead |= LEAD_AS_PREDICTED;
		*output(coder, COLUMN_LEADS) = mask;
	}
	return true;
}

static __always_inline bool decode(struct coder *coder, unsigned int *cpu,
				   struct iotrace_record *record)
{
	uint8_t lead = *(*input(coder, COLUMN_LEADS))++;
	struct codec *codec = coder->codec;
	uint64_t number = 0;

	if (lead & LEAD_NEW_CPU) {
		code_number(coder, COLUMN_LEADS, &number);
		if (number >= TRACE_CPUS_MAX)
			return false;
		codec->cpu = number;
	}
	code_number(coder, COLUMN_TIMES, &number);
	if (__builtin_add_overflow(codec->time, number, &codec->time))
		return false;
	if (!(lead & LEAD_AS_PREDICTED))
		coder->mask = *(*input(coder, COLUMN_LEADS))++;
	code_words(coder, codec->cpu, lead & LEAD_TYPE);
	*cpu = codec->cpu;
	record->time = codec->time;
	memcpy((char *)record + sizeof(record->time), coder->words, sizeof(coder->words));
	return !coder->malformed && record->type == (lead & LEAD_TYPE);
}

uint8_t *codec_encode(struct codec *codec, uint8_t *out, unsigned int cpu,
		      const struct iotrace_record *record)
{
	struct coder coder = { .codec = codec, .out = &out };

	return encode(&coder, cpu, record) ? out : NULL;
}

const uint8_t *codec_decode(struct codec *codec, const uint8_t *in, unsigned int *cpu,
			    struct iotrace_record *record)
{
	struct coder coder = { .codec = codec, .decoding = true, .in = &in };

	return decode(&coder, cpu, record) ? in : NULL;
}

bool codec_encode_columns(struct codec *codec, uint8_t *out[CODEC_COLUMNS], unsigned int cpu,
			  const struct iotrace_record *record)
{
	struct coder coder = { .codec = codec, .has_columns = true, .out = out };

	return encode(&coder, cpu, record);
}

bool codec_decode_columns(struct codec *codec, const uint8_t *in[CODEC_COLUMNS], unsigned int *cpu,
			  struct iotrace_record *record)
{
	struct coder coder = { .codec = codec, .decoding = true, .has_columns = true, .in = in };

	return decode(&coder, cpu, record);
}
