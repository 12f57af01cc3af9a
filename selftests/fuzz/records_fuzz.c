// SPDX-License-Identifier: GPL-2.0
/* Any records, through the codec and the join. The first byte chooses how they were recorded. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "trace/archive/codec.h"
#include "unit/lib/generate.h"
#include "unit/lib/ledger.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define CPUS_FUZZED 4
/* A high slot costs megabytes to clear, and shows nothing that a low one does not. */
#define SLOTS_FUZZED 64

static struct codec encoder, decoder;

static void round_trip(unsigned int cpu, const struct iotrace_record *record)
{
	uint8_t bytes[CODEC_RECORD_MAX] = { 0 };
	const uint8_t *end = codec_encode(&encoder, bytes, cpu, record);
	struct iotrace_record decoded;
	unsigned int decoded_cpu;

	if (codec_decode(&decoder, bytes, &decoded_cpu, &decoded) != end || decoded_cpu != cpu ||
	    memcmp(record, &decoded, sizeof(decoded)))
		abort();
}

/* The time's place holds a CPU and a step forward, since no source lets time fall. */
static void feed(struct model *model, const uint8_t *data, size_t size)
{
	uint64_t time = generated_info.start_ns;
	struct iotrace_record record;

	for (; size >= sizeof(record); size -= sizeof(record), data += sizeof(record)) {
		unsigned int cpu = data[0] % CPUS_FUZZED;

		memcpy(&record, data, sizeof(record));
		time += data[1];
		record.time = time;
		record.type %= IOTRACE_TYPES;
		if (type_of(&record)->class == RECORD_UNKNOWN)
			continue;
		round_trip(cpu, &record);
		if (record.task < IOTRACE_TASK_SLOTS_MAX)
			record.task %= SLOTS_FUZZED;
		if (model_record(model, cpu, &record))
			abort();
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct trace_info info = generated_info;
	struct ledger ledger = { 0 };
	struct observer observer = ledger_observer(&ledger);
	struct model *model;

	if (!size)
		return 0;
	info.options = data[0] & IOTRACE_OPTIONS_ALL;
	info.layers ^= data[0] >> 3 & IOTRACE_LAYERS_ALL;
	info.process_filter = data[0] >> 6 & 1;
	info.device_filter = data[0] >> 7;
	info.join_limit = JOIN_LIMIT_MIN;
	memset(&encoder, 0, sizeof(encoder));
	memset(&decoder, 0, sizeof(decoder));
	if (model_new(&model, &info, NULL, &observer, 1))
		abort();
	feed(model, data + 1, size - 1);
	if (model_finish(model) || ledger.broken) {
		printf("Broken: %s\n", ledger.broken ?: "the model finishes");
		fflush(stdout);
		abort();
	}
	model_free(model);
	ledger_free(&ledger);
	return 0;
}
