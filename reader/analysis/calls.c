// SPDX-License-Identifier: GPL-2.0
#include "analysis/calls.h"

#include "analysis/identity.h"
#include "util/macros.h"

static bool moves_data(const struct operation *call)
{
	return call->type == OP_READ || call->type == OP_WRITE;
}

/*
 * exec has no results, but reads only small headers that must be there. Classic probes have none
 * either, and their reports say that their bytes are those asked for.
 */
static bool counts_as_asked(const struct operation *call)
{
	return call->via == IOTRACE_VIA_EXEC || call->via == IOTRACE_VIA_CLASSIC;
}

uint64_t call_bytes(const struct operation *call)
{
	if (!moves_data(call) || call->unfinished)
		return 0;
	if (call->has_result)
		return MAX(call->result, 0);
	return counts_as_asked(call) ? call->size : 0;
}

uint64_t call_unconfirmed_bytes(const struct operation *call)
{
	return moves_data(call) && !call->has_result && !counts_as_asked(call) ? call->size : 0;
}

static uint64_t stream_key(const struct operation *call)
{
	return key_with(key_of_file(&call->file->key), (uint64_t)call->task->pid << 8 | call->type);
}

enum call_order calls_begin(struct calls *calls, const struct operation *call)
{
	typeof(*calls->streams) *stream;
	enum call_order order = CALL_FIRST;
	uint64_t key;

	if (!moves_data(call) || !call->has_offset || !call->file || !call->task)
		return CALL_FIRST;
	key = stream_key(call);
	stream = &calls->streams[key % CALL_STREAMS];
	if (stream->key == key) {
		order = call->offset == stream->next_offset ? CALL_SEQUENTIAL : CALL_RANDOM;
		calls->types[call->type].following++;
		calls->types[call->type].sequential += order == CALL_SEQUENTIAL;
	}
	stream->key = key;
	stream->next_offset = call->offset + call->size;
	return order;
}

void calls_end(struct calls *calls, const struct operation *call)
{
	typeof(*calls->types) *type = &calls->types[call->type];
	uint64_t key;

	type->count++;
	calls->syncs += operation_traits[call->type].syncs ||
			(call->type == OP_WRITE && (call->open_flags & OPEN_FLAG_DSYNC));
	type->errors += call->has_result && call->result < 0;
	type->bytes += call_bytes(call);
	type->unconfirmed_bytes += call_unconfirmed_bytes(call);
	if (call->has_latency)
		histogram_add(&type->latency, call->latency_ns);
	if (!moves_data(call))
		return;
	sizes_add(&type->sizes, call->size);
	if (!call->has_result || call_bytes(call) == call->size || !call->file || !call->task)
		return;
	/* After a short read, the next one in order begins sooner. */
	key = stream_key(call);
	if (calls->streams[key % CALL_STREAMS].key == key &&
	    calls->streams[key % CALL_STREAMS].next_offset == call->offset + call->size)
		calls->streams[key % CALL_STREAMS].next_offset = call->offset + call_bytes(call);
}
