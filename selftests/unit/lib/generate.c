// SPDX-License-Identifier: GPL-2.0
#include "generate.h"

#include <string.h>
#include <sys/stat.h>

const struct trace_info generated_info = {
	.run_id = "generated",
	.stamp = "20260101_000000",
	.host = "host",
	.kernel = "6.12",
	.start_ns = 1,
	.page_size = 4096,
	.layers = IOTRACE_LAYERS_ALL,
};

/* Steele, Lea and Flood's SplitMix64, which takes any seed. */
uint64_t random_next(uint64_t *seed)
{
	uint64_t value = *seed += 0x9e3779b97f4a7c15ULL;

	value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9ULL;
	value = (value ^ value >> 27) * 0x94d049bb133111ebULL;
	return value ^ value >> 31;
}

struct iotrace_record noise_record(uint64_t *seed, uint64_t time)
{
	struct iotrace_record record = {
		.time = time,
		.kind = random_next(seed),
		.flags = random_next(seed),
		.task = random_next(seed),
	};

	while (type_of(&record)->class == RECORD_UNKNOWN)
		record.type = random_below(seed, IOTRACE_TYPES);
	for (int i = 0; i < IOTRACE_BIOS_PER_RECORD; i++)
		record.bios[i] = random_next(seed);
	return record;
}

/* Mostly a few @units, and now and then nonsense. */
static uint64_t amount(uint64_t *seed, uint64_t unit)
{
	return random_below(seed, 50) ? random_below(seed, 24) * unit : random_next(seed);
}

static void tangle_call(uint64_t *seed, struct iotrace_record *record)
{
	record->kind = random_below(seed, IOTRACE_VIAS + 1);
	record->flags |= random_below(seed, 2) * IOTRACE_CALL_AWAITS;
	record->call.offset = amount(seed, 4096);
	record->call.size = amount(seed, 4096);
	record->call.token = random_below(seed, 3) ? 0 : random_below(seed, 40);
	record->call.result = amount(seed, 4096);
	record->call.file = random_below(seed, 4);
	record->call.open_flags &= random_next(seed);
	record->call.latency = amount(seed, 1);
}

/* Loop and md devices have rules of their own. */
static uint32_t tangled_device(uint64_t *seed)
{
	static const uint32_t devices[] = { GENERATED_DISK, DEV_MAKE(7, 0), DEV_MAKE(9, 0) };

	return devices[random_below(seed, 3)];
}

static void tangle_step(uint64_t *seed, struct iotrace_record *record)
{
	record->kind = random_below(seed, random_below(seed, 4) ? 4 : IOTRACE_OPS + 1);
	record->block.id = random_below(seed, 24);
	record->block.link = random_below(seed, 24);
	record->block.sector = amount(seed, 8);
	record->block.bytes = amount(seed, 4096);
	record->block.disk = tangled_device(seed);
	record->block.dev = tangled_device(seed);
	record->block.from_dev = tangled_device(seed);
	record->block.queue = random_below(seed, 2);
	for (int place = 0; record->type == IOTRACE_STEPS && place < IOTRACE_FOLDED_STEPS; place++)
		record->steps.after[place] = random_below(seed, 4) ? amount(seed, 1) : 0;
}

struct iotrace_record tangled_record(uint64_t *seed, uint64_t time)
{
	struct iotrace_record record = noise_record(seed, time);

	record.task = random_below(seed, 5);
	record.flags &= random_next(seed);
	switch (record.type) {
	case IOTRACE_FILE:
		record.file.ino = random_below(seed, 3);
		record.file.dev = GENERATED_DISK;
		record.file.rdev = GENERATED_DISK;
		record.file.generation = 0;
		record.file.mode = random_below(seed, 5) ? S_IFREG : S_IFBLK;
		record.file.slot = random_below(seed, 4);
		record.flags = random_next(seed);
		break;
	case IOTRACE_OPEN ... IOTRACE_RESULT:
		tangle_call(seed, &record);
		break;
	case IOTRACE_DEMAND ... IOTRACE_MAP:
		record.pages.first = amount(seed, 1);
		record.pages.count = amount(seed, 1);
		record.pages.file = random_below(seed, 4);
		break;
	case IOTRACE_DIRTY ... IOTRACE_FORGET:
		record.extent.offset = amount(seed, 4096);
		record.extent.bytes = amount(seed, 4096);
		record.extent.ino = random_below(seed, 3);
		record.extent.dev = GENERATED_DISK;
		record.extent.generation = 0;
		break;
	case IOTRACE_BIOS:
		for (int i = 0; i < IOTRACE_BIOS_PER_RECORD; i++)
			record.bios[i] %= 24;
		break;
	case IOTRACE_HOLD ... IOTRACE_UNPLUG:
		tangle_step(seed, &record);
		break;
	case IOTRACE_DEVICE:
		record.device.dev = tangled_device(seed);
		record.device.disk = tangled_device(seed);
		break;
	}
	return record;
}

struct iotrace_record direct_read_record(uint64_t index)
{
	static const uint8_t types[DIRECT_READ_RECORDS] = {
		IOTRACE_READ,  IOTRACE_QUEUE,	 IOTRACE_GET_REQUEST, IOTRACE_INSERT,
		IOTRACE_ISSUE, IOTRACE_COMPLETE, IOTRACE_RESULT,
	};
	uint64_t read = index / DIRECT_READ_RECORDS, seed = read % 8;
	uint64_t bio = random_next(&seed), request = random_next(&seed);
	struct iotrace_record record;

	memset(&record, 0, sizeof(record));
	record.time = 1000 + index * 900;
	record.type = types[index % DIRECT_READ_RECORDS];
	record.task = 1;
	if (record.type == IOTRACE_READ) {
		record.kind = IOTRACE_VIA_PLAIN;
		record.flags = IOTRACE_CALL_AWAITS;
		record.call.offset = read * 4096;
		record.call.size = 4096;
		record.call.open_flags = OPEN_FLAG_DIRECT;
	} else if (record.type == IOTRACE_RESULT) {
		record.call.result = 4096;
	} else {
		record.kind = IOTRACE_OP_READ;
		record.block.id = record.type < IOTRACE_INSERT ? bio : request;
		record.block.link = record.type < IOTRACE_INSERT ? 0 : bio;
		record.block.sector = 2048 + read * 8;
		record.block.bytes = 4096;
		record.block.disk = GENERATED_DISK;
		record.block.dev = GENERATED_DISK;
	}
	return record;
}
