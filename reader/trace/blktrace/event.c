// SPDX-License-Identifier: GPL-2.0
#include "trace/blktrace/event.h"

#include <endian.h>

#include "util/macros.h"

#define ACTION_MASK 0xff
/* Only the events of requests have one of these. */
#define OF_REQUEST (BLK_TC_FS | BLK_TC_PC)

static const struct {
	uint16_t category, flag;
} flags[] = {
	{ BLK_TC_SYNC, IOTRACE_BLOCK_SYNC },	   { BLK_TC_META, IOTRACE_BLOCK_META },
	{ BLK_TC_FUA, IOTRACE_BLOCK_FUA },	   { BLK_TC_FLUSH, IOTRACE_BLOCK_PREFLUSH },
	{ BLK_TC_AHEAD, IOTRACE_BLOCK_READAHEAD },
};

static unsigned int type_for_action(unsigned int action, bool of_request)
{
	static const uint8_t types[][2] = {
		[__BLK_TA_QUEUE] = { IOTRACE_QUEUE, IOTRACE_QUEUE },
		[__BLK_TA_BACKMERGE] = { IOTRACE_BACK_MERGE, IOTRACE_REQUEST_MERGE },
		[__BLK_TA_FRONTMERGE] = { IOTRACE_FRONT_MERGE, IOTRACE_FRONT_MERGE },
		[__BLK_TA_GETRQ] = { IOTRACE_GET_REQUEST, IOTRACE_GET_REQUEST },
		[__BLK_TA_REQUEUE] = { IOTRACE_REQUEUE, IOTRACE_REQUEUE },
		[__BLK_TA_ISSUE] = { IOTRACE_ISSUE, IOTRACE_ISSUE },
		[__BLK_TA_COMPLETE] = { IOTRACE_BIO_COMPLETE, IOTRACE_COMPLETE },
		[__BLK_TA_PLUG] = { IOTRACE_PLUG, IOTRACE_PLUG },
		[__BLK_TA_UNPLUG_IO] = { IOTRACE_UNPLUG, IOTRACE_UNPLUG },
		[__BLK_TA_UNPLUG_TIMER] = { IOTRACE_UNPLUG, IOTRACE_UNPLUG },
		[__BLK_TA_INSERT] = { IOTRACE_INSERT, IOTRACE_INSERT },
		[__BLK_TA_SPLIT] = { IOTRACE_SPLIT, IOTRACE_SPLIT },
		[__BLK_TA_REMAP] = { IOTRACE_REMAP, IOTRACE_REQUEST_REMAP },
	};

	return action < ARRAY_SIZE(types) ? types[action][of_request] : 0;
}

static enum iotrace_op op_of(unsigned int categories)
{
	/* By table, since a branch on reads and writes cannot be predicted. */
	static const uint8_t plain[] = { IOTRACE_OP_READ, IOTRACE_OP_WRITE };

	if (likely(!(categories & (BLK_TC_PC | BLK_TC_DISCARD | BLK_TC_FLUSH))))
		return plain[!!(categories & BLK_TC_WRITE)];
	if (categories & BLK_TC_PC)
		return categories & BLK_TC_WRITE ? IOTRACE_OP_DRV_OUT : IOTRACE_OP_DRV_IN;
	if (categories & BLK_TC_DISCARD)
		return IOTRACE_OP_DISCARD;
	return categories & BLK_TC_WRITE ? IOTRACE_OP_WRITE : IOTRACE_OP_FLUSH;
}

static void decode_payload(const struct blktrace_event *event, struct iotrace_record *step)
{
	uint32_t sectors;

	switch (step->type) {
	case IOTRACE_REMAP:
	case IOTRACE_REQUEST_REMAP:
		step->block.from_dev = be32toh(event->payload.remap.device_from);
		step->block.link = be64toh(event->payload.remap.sector_from);
		break;
	case IOTRACE_SPLIT:
		/* The kernel gives only the low 32 bits of the sector where the rest begins. */
		sectors = be64toh(event->payload.number) - step->block.sector;
		step->block.link = !!sectors;
		if (sectors && sectors < step->block.bytes / SECTOR_SIZE)
			step->block.bytes = sectors * SECTOR_SIZE;
		break;
	case IOTRACE_UNPLUG:
		step->block.bytes = be64toh(event->payload.number);
		if ((event->header.action & ACTION_MASK) == __BLK_TA_UNPLUG_TIMER)
			step->flags |= IOTRACE_BLOCK_FORCED;
		break;
	}
}

bool blktrace_decode(const struct blktrace_event *event, struct iotrace_record *step)
{
	const struct blk_io_trace *header = &event->header;
	unsigned int categories = header->action >> BLK_TC_SHIFT;

	*step = (struct iotrace_record){
		.type = type_for_action(header->action & ACTION_MASK, categories & OF_REQUEST),
		.block.sector = header->sector,
		.block.bytes = header->bytes,
		.block.disk = header->device,
		.block.dev = header->device,
		.block.error = (int16_t)header->error,
	};
	if (step->block.error > 0)
		step->block.error = -step->block.error;
	if (type_of(step)->class != RECORD_PLUG)
		step->kind = op_of(categories);
	/* Some kernels put the length of a driver's command here, or all ones for "nowhere". */
	if (step->kind >= IOTRACE_OP_DRV_IN || step->block.sector == UINT64_MAX)
		step->block.sector = 0;
#pragma GCC unroll 8
	for (size_t i = 0; i < ARRAY_SIZE(flags); i++)
		step->flags |= !!(categories & flags[i].category) * flags[i].flag;
	decode_payload(event, step);
	return step->type;
}

static uint32_t action_of(const struct iotrace_record *step)
{
	static const uint32_t actions[IOTRACE_TYPES] = {
		[IOTRACE_QUEUE] = BLK_TA_QUEUE,
		[IOTRACE_GET_REQUEST] = BLK_TA_GETRQ,
		[IOTRACE_BACK_MERGE] = BLK_TA_BACKMERGE,
		[IOTRACE_FRONT_MERGE] = BLK_TA_FRONTMERGE,
		[IOTRACE_SPLIT] = BLK_TA_SPLIT,
		[IOTRACE_REMAP] = BLK_TA_REMAP,
		[IOTRACE_BIO_COMPLETE] = BLK_TA_COMPLETE,
		[IOTRACE_INSERT] = BLK_TA_INSERT,
		[IOTRACE_REQUEST_MERGE] = BLK_TA_BACKMERGE,
		[IOTRACE_ISSUE] = BLK_TA_ISSUE,
		[IOTRACE_REQUEUE] = BLK_TA_REQUEUE,
		[IOTRACE_COMPLETE] = BLK_TA_COMPLETE,
		[IOTRACE_REQUEST_REMAP] = BLK_TA_REMAP,
		[IOTRACE_PLUG] = BLK_TA_PLUG,
		[IOTRACE_UNPLUG] = BLK_TA_UNPLUG_IO,
	};

	if (step->type == IOTRACE_UNPLUG && step->flags & IOTRACE_BLOCK_FORCED)
		return BLK_TA_UNPLUG_TIMER;
	return step->type < IOTRACE_TYPES ? actions[step->type] : 0;
}

static uint32_t categories_of(const struct iotrace_record *step)
{
	uint32_t categories;

	switch (step->kind) {
	case IOTRACE_OP_UNKNOWN:
	case IOTRACE_OP_READ:
	case IOTRACE_OP_DRV_IN:
		categories = BLK_TC_READ;
		break;
	case IOTRACE_OP_FLUSH:
		categories = BLK_TC_READ | BLK_TC_FLUSH;
		break;
	case IOTRACE_OP_DISCARD:
	case IOTRACE_OP_SECURE_ERASE:
		categories = BLK_TC_WRITE | BLK_TC_DISCARD;
		break;
	default:
		categories = BLK_TC_WRITE;
	}
	if (type_of(step)->class == RECORD_REQUEST)
		categories |= step->kind >= IOTRACE_OP_DRV_IN ? BLK_TC_PC : BLK_TC_FS;
	for (size_t i = 0; i < ARRAY_SIZE(flags); i++)
		categories |= step->flags & flags[i].flag ? flags[i].category : 0;
	return categories;
}

static void encode_payload(const struct iotrace_record *step, struct blktrace_event *event)
{
	uint64_t number = step->block.sector;

	switch (step->type) {
	case IOTRACE_REMAP:
	case IOTRACE_REQUEST_REMAP:
		event->payload.remap.device_from = htobe32(step->block.from_dev);
		event->payload.remap.device_to = htobe32(step->block.disk);
		event->payload.remap.sector_from = htobe64(step->block.link);
		event->header.pdu_len = sizeof(event->payload.remap);
		return;
	case IOTRACE_SPLIT:
		number += step->block.link ? step->block.bytes / SECTOR_SIZE : 0;
		break;
	case IOTRACE_UNPLUG:
		number = step->block.bytes;
		event->header.bytes = 0;
		break;
	default:
		return;
	}
	event->payload.number = htobe64(number);
	event->header.pdu_len = sizeof(event->payload.number);
}

bool blktrace_encode(const struct iotrace_record *step, struct blktrace_event *event)
{
	uint32_t action = action_of(step);

	event->header = (struct blk_io_trace){
		.magic = BLK_IO_TRACE_MAGIC | BLK_IO_TRACE_VERSION,
		.time = step->time,
		.sector = step->block.sector,
		.bytes = step->block.bytes,
		.action = action | BLK_TC_ACT(categories_of(step)),
		.device = step->block.disk,
		.error = step->block.error,
	};
	encode_payload(step, event);
	return action;
}
