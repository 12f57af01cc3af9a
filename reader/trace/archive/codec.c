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
 * The compiler makes a copy of it for each.
 */
struct coder {
	struct codec *codec;
	bool decoding, malformed;
	uint8_t *out;
	const uint8_t *in;
	unsigned int mask; /* of the words that differ from their prediction */
	uint64_t words[CODEC_WORDS];
};

static __always_inline void code_number(struct coder *coder, uint64_t *number)
{
	uint64_t value = 0;

	if (!coder->decoding) {
		for (value = *number; value >= 0x80; value >>= 7)
			*coder->out++ = value | 0x80;
		*coder->out++ = value;
		return;
	}
	for (unsigned int shift = 0; shift < 64; shift += 7) {
		uint8_t byte = *coder->in++;

		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			break;
	}
	*number = value;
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

static __always_inline void code_word(struct coder *coder, unsigned int word, uint64_t predicted)
{
	uint64_t difference, folded;

	if (!differs(coder, word, predicted))
		return;
	/* The sign goes in the lowest bit, so that small differences of either sign are short. */
	difference = coder->words[word] - predicted;
	folded = difference << 1 ^ -(difference >> 63);
	code_number(coder, &folded);
	if (coder->decoding)
		coder->words[word] = predicted + (folded >> 1 ^ -(folded & 1));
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
	code_number(coder, &place);
	if (place > ARRAY_SIZE(codec->ids)) {
		coder->malformed = true;
	} else if (place) {
		*id = codec->ids[place - 1].id;
	} else {
		if (coder->decoding) {
			memcpy(id, coder->in, sizeof(*id));
			coder->in += sizeof(*id);
		} else {
			coder->out = mempcpy(coder->out, id, sizeof(*id));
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
	code_word(coder, BLOCK_SECTOR, known.sector);
	code_word(coder, BLOCK_SIZE, known.size);
	code_word(coder, BLOCK_DEVICE, known.device);
	code_word(coder, BLOCK_ERROR, 0);
	bio->head = words[HEAD];
	bio->sector = words[BLOCK_SECTOR];
	bio->size = words[BLOCK_SIZE];
	bio->device = words[BLOCK_DEVICE];
}

/* Calls, pages and extents have a start, a length, and perhaps a token. */
static __always_inline void code_range(struct coder *coder, const uint64_t *last, unsigned int type,
				       bool has_token)
{
	code_word(coder, HEAD, last[HEAD] | type);
	code_word(coder, OFFSET, last[OFFSET] + last[SIZE]);
	code_word(coder, SIZE, last[SIZE]);
	if (has_token)
		code_id(coder, TOKEN, last[TOKEN]);
	else
		code_word(coder, TOKEN, last[TOKEN]);
#pragma GCC unroll 3
	for (unsigned int word = TOKEN + 1; word < CODEC_WORDS; word++)
		code_word(coder, word, last[word]);
}

static __always_inline void code_words(struct coder *coder, unsigned int type)
{
	struct codec_cpu *cpu = &coder->codec->cpus[coder->codec->cpu % CODEC_CPUS];
	enum predictor predictor = record_types[type].predictor;
	uint64_t *last = cpu->last[type];

	if (predictor == PREDICT_CALL || predictor == PREDICT_RANGE) {
		code_range(coder, last, type, predictor == PREDICT_CALL);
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

uint8_t *codec_encode(struct codec *codec, uint8_t *out, unsigned int cpu,
		      const struct iotrace_record *record)
{
	struct coder coder = { .codec = codec, .out = out + 1 };
	uint64_t elapsed = record->time - codec->time, number = cpu;
	uint8_t lead = record->type, *mask;

	if (unlikely(type_of(record)->predictor == PREDICT_NONE))
		return NULL;
	if (cpu != codec->cpu) {
		lead |= LEAD_NEW_CPU;
		code_number(&coder, &number);
		codec->cpu = cpu;
	}
	code_number(&coder, &elapsed);
	codec->time = record->time;
	mask = coder.out++;
	memcpy(coder.words, (const char *)record + sizeof(record->time), sizeof(coder.words));
	code_words(&coder, record->type);
	*mask = coder.mask;
	*out = coder.mask ? lead : lead | LEAD_AS_PREDICTED;
	return coder.mask ? coder.out : mask;
}

const uint8_t *codec_decode(struct codec *codec, const uint8_t *in, unsigned int *cpu,
			    struct iotrace_record *record)
{
	struct coder coder = { .codec = codec, .decoding = true, .in = in + 1 };
	uint64_t number = 0;

	if (*in & LEAD_NEW_CPU) {
		code_number(&coder, &number);
		if (number >= TRACE_CPUS_MAX)
			return NULL;
		codec->cpu = number;
	}
	code_number(&coder, &number);
	if (__builtin_add_overflow(codec->time, number, &codec->time))
		return NULL;
	if (!(*in & LEAD_AS_PREDICTED))
		coder.mask = *coder.in++;
	code_words(&coder, *in & LEAD_TYPE);
	*cpu = codec->cpu;
	record->time = codec->time;
	memcpy((char *)record + sizeof(record->time), coder.words, sizeof(coder.words));
	return coder.malformed || record->type != (*in & LEAD_TYPE) ? NULL : coder.in;
}
