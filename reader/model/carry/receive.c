// SPDX-License-Identifier: GPL-2.0
/* Rebuilds the join's state from records. */
#include "model/carry/carry.h"

#include "model/block/flushes.h"
#include "model/block/loops.h"
#include "model/block/uppers.h"
#include "model/calls/memory.h"
#include "model/waits/state.h"

void carry_on_task(struct carry *carry, struct cpu_state *cpu, const struct iotrace_record *record)
{
	struct names *names = carry->blocks->names;
	const char *texts = names_take_text(names, cpu);
	struct known_task **task = &carry->tasks[record->kind % IOTRACE_CARRY_ROLES];

	task_put(*task);
	*task = record->flags ? task_new(names, record, texts) : NULL;
	if (*task && record->task < carry->blocks->calls->thread_capacity)
		(*task)->slot = record->task;
}

void carry_on_file(struct carry *carry, struct cpu_state *cpu, const struct iotrace_record *record)
{
	struct names *names = carry->blocks->names;
	const char *texts = names_take_text(names, cpu);

	/* What is carried happened before this trace, so no observer is to hear of it. */
	names->join->from_ns = MAX(names->join->from_ns, names->join->info.start_ns);
	file_put(names, carry->file);
	carry->file = record->kind ? file_new(names, record, texts) : NULL;
}

static void add_piece(struct carry *carry, const struct iotrace_record *record)
{
	struct blocks *blocks = carry->blocks;
	const struct known_device *top = device_of(blocks->names, record->carried.dev);
	struct piece piece = {
		.bytes = record->carried.length,
		.class = record->carried.class < CLASSES ? record->carried.class : CLASS_OTHER,
		.origin = carry->tasks[IOTRACE_CARRY_ORIGIN],
		.submitter = carry->tasks[IOTRACE_CARRY_SUBMITTER],
		.inode = carry->file ? carry->file->inode : NULL,
		.file_offset = MIN(record->carried.start, OFFSET_MAX),
		.queued_ns = MIN(MAX(record->carried.time, blocks->join->info.start_ns),
				 blocks->join->now),
		.top_dev = record->carried.dev,
		.passes = top ? top->passes & PASSES_SELECTION : 0,
		.has_file_offset = record->flags & IOTRACE_CARRY_HAS_OFFSET,
		.incomplete = record->flags & IOTRACE_CARRY_INCOMPLETE,
	};

	if (record->flags & IOTRACE_CARRY_SELECTED)
		piece.passes |= PASSES_RECORDING;
	if (carry->pieces.count < blocks->join->limit)
		pieces_add(blocks, &carry->pieces, &piece);
}

static void add_claim(struct carry *carry, struct cpu_state *cpu, const struct file_key *image,
		      const struct iotrace_record *record)
{
	const struct iotrace_record write = { .kind = IOTRACE_OP_WRITE,
					      .block.bytes = record->carried.length };
	const struct iotrace_record extent = {
		.flags = IOTRACE_EXTENT_BACKING,
		.extent = { record->carried.start, 0, image->ino, image->dev, image->generation },
	};
	struct claim *claim;

	cpu->extents.length = 0;
	join_hold(carry->blocks->join, &cpu->extents, &extent, sizeof(extent));
	claim = claim_begin(carry->blocks, cpu, &write, &carry->pieces);
	if (claim)
		claim_end(carry->blocks, claim);
	cpu->extents.length = 0;
	pieces_free(carry->blocks, &carry->pieces);
}

void carry_on_range(struct carry *carry, struct cpu_state *cpu, const struct iotrace_record *record)
{
	struct calls *calls = carry->blocks->calls;
	const struct cause cause = { carry->tasks[IOTRACE_CARRY_ORIGIN], 0, record->carried.time };
	struct inode *inode = carry->file ? carry->file->inode : NULL;
	const uint64_t page_max = OFFSET_MAX >> calls->join->page_shift;
	struct span pages = { MIN(record->carried.start, page_max), 0 };

	pages.end = pages.first + MIN(record->carried.length, page_max - pages.first);
	if (record->kind == IOTRACE_CARRIED_PIECE)
		add_piece(carry, record);
	else if (record->kind == IOTRACE_CARRIED_FREEZE)
		waits_note_freezer(carry->waits, record->carried.dev, cause.task);
	else if (inode && record->kind == IOTRACE_CARRIED_CLAIM)
		add_claim(carry, cpu, &inode->file.key, record);
	else if (inode && cause.task)
		remember_pages(calls, inode,
			       record->kind == IOTRACE_CARRIED_DIRTY ? &inode->dirty :
								       &inode->fetched,
			       pages, &cause);
}

void carry_on_bio(struct carry *carry, struct cpu_state *cpu, const struct iotrace_record *record)
{
	struct blocks *blocks = carry->blocks;
	const struct known_device *device = device_of(blocks->names, record->block.dev);
	struct known_device *disk = device_of(blocks->names, record->block.disk);
	struct bio *bio = record->block.id ? bio_new(blocks, record->block.id, record) : NULL;

	pieces_for_each(piece, &carry->pieces) {
		piece->passes |= device ? device->passes & PASSES_SELECTION : 0;
		if (!record->block.id && disk)
			flush_add_waiter(blocks, disk, record->block.queue, piece);
	}
	if (bio) {
		pieces_add_slice(blocks, &bio->pieces, &carry->pieces, 0, bio->bytes);
		bio->view.from_dev = record->block.from_dev;
		bio->queued = record->block.queue & IOTRACE_CARRY_QUEUED;
		/* A driver may have had it already. */
		bio->was_taken = true;
		bio->passed_bytes = (uint32_t)record->block.error;
		if (record->block.queue & IOTRACE_CARRY_STACKED)
			upper_add(blocks, bio, record);
	}
	pieces_free(blocks, &carry->pieces);
}

/* @call's file is in slot 0. */
static void begin_again(struct calls *calls, struct cpu_state *cpu,
			const struct iotrace_record *call, bool demanded)
{
	struct span span = pages_of(calls->join, call->call.offset, call->call.size);
	const struct iotrace_record pages = { .task = call->task,
					      .pages = { span.first, span.end - span.first } };

	if (call->type == IOTRACE_FAULT)
		faults_on_fault(calls, cpu, &pages);
	else if (call->type == IOTRACE_META)
		meta_on_call(calls, cpu, call);
	else if (type_of(call)->class == RECORD_CALL)
		calls_on_call(calls, cpu, call);
	if (demanded)
		cache_on_pages(calls, cpu, &pages);
}

/* The call is begun as its own record began it, at its own time, and is not counted again. */
void carry_on_call(struct carry *carry, struct cpu_state *cpu, const struct iotrace_record *record)
{
	struct join *join = carry->blocks->join;
	const struct model_totals totals = join->totals;
	const struct cpu_tally tally = cpu->tally;
	struct known_file *in_slot = cpu->files[0];
	struct iotrace_record call = *record;

	call.type = record->call.file;
	call.flags &= IOTRACE_CALL_AWAITS | IOTRACE_CALL_APPEND | IOTRACE_CALL_NO_OFFSET |
		      IOTRACE_CALL_PAIRED;
	call.call.file = 0;
	cpu->files[0] = carry->file;
	join->from_ns = MAX(join->from_ns, join->info.start_ns);
	join->now -= MIN(MAX(record->call.latency, 1), join->now);
	begin_again(carry->blocks->calls, cpu, &call, record->flags & IOTRACE_CALL_CACHED);
	join->now = record->time;
	cpu->files[0] = in_slot;
	cpu->tally = tally;
	join->totals = totals;
}

void carry_free(struct carry *carry)
{
	for (int role = 0; role < IOTRACE_CARRY_ROLES; role++)
		task_put(carry->tasks[role]);
	file_put(carry->blocks->names, carry->file);
	pieces_free(carry->blocks, &carry->pieces);
}
