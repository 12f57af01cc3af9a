// SPDX-License-Identifier: GPL-2.0
/* Writes the join's state as records. */
#include "model/carry/carry.h"

#include "model/block/flushes.h"
#include "model/block/loops.h"
#include "model/block/uppers.h"
#include "model/calls/memory.h"
#include "model/waits/state.h"

struct sender {
	const struct record_sink *sink;
	uint64_t time;
	unsigned int cpu;
	int error;
	/* The receiver has these already. */
	const struct known_task *tasks[IOTRACE_CARRY_ROLES];
	const struct inode *inode;
};

static void send(struct sender *sender, struct iotrace_record record)
{
	record.time = sender->time;
	if (!sender->error)
		sender->error = sender->sink->record(sender->sink->context, sender->cpu, &record);
}

static void send_text(struct sender *sender, const char *text, size_t length)
{
	for (size_t sent = 0; sent < length; sent += IOTRACE_TEXT_SIZE) {
		struct iotrace_record record = { .type = IOTRACE_TEXT,
						 .kind = MIN(length - sent, IOTRACE_TEXT_SIZE) };

		memcpy(record.text, text + sent, record.kind);
		send(sender, record);
	}
}

static void send_task(struct sender *sender, enum iotrace_carry_role role,
		      const struct known_task *known)
{
	struct iotrace_record record = { .type = IOTRACE_CARRY_TASK, .kind = role };

	if (sender->tasks[role] == known)
		return;
	sender->tasks[role] = known;
	if (known) {
		record.flags = (known->flags & ~(IOTRACE_TASK_NEW | IOTRACE_TASK_SELECTED)) |
			       (known->selected ? IOTRACE_TASK_SELECTED : 0) |
			       IOTRACE_TASK_LEADER_KNOWN;
		record.task = known->slot;
		record.name.pid = known->task.pid;
		record.name.tid = known->task.tid;
		record.name.ppid = known->task.ppid;
		memcpy(record.name.comm, known->task.comm, IOTRACE_COMM_SIZE);
		memcpy(record.name.parent_comm, known->task.parent_comm, IOTRACE_COMM_SIZE);
		send_text(sender, known->task.cgroup, strlen(known->task.cgroup) + 1);
		send_text(sender, known->task.process_comm, strlen(known->task.process_comm));
	}
	send(sender, record);
}

static void send_inode(struct sender *sender, const struct inode *inode)
{
	struct iotrace_record record = { .type = IOTRACE_CARRY_FILE };

	if (sender->inode == inode)
		return;
	sender->inode = inode;
	if (inode) {
		const struct file *file = &inode->file;

		record.kind = 1;
		record.flags = (inode->on_disk ? IOTRACE_FILE_ON_DISK : 0) |
			       (inode->cached ? IOTRACE_FILE_CACHED : 0) |
			       (inode->path_selected ? 0 : IOTRACE_FILE_LEFT_OUT);
		record.file.ino = file->ino;
		record.file.dev = file->key.dev;
		record.file.rdev = file->key.dev;
		record.file.generation = file->key.generation;
		record.file.mode = file->mode;
		send_text(sender, file->path, file->path ? strlen(file->path) : 0);
	}
	send(sender, record);
}

static void send_ranges(struct sender *sender, struct range_set *set, enum iotrace_carried kind)
{
	struct span rest = ALL_PAGES;

	for (const struct range *range; (range = ranges_find(set, rest));
	     rest.first = range->span.end) {
		send_task(sender, IOTRACE_CARRY_ORIGIN, range->cause.task);
		send(sender,
		     (struct iotrace_record){
			     .type = IOTRACE_CARRY_RANGE,
			     .kind = kind,
			     .carried = { range->span.first, range->span.end - range->span.first,
					  range->cause.time },
		     });
	}
}

static void send_pieces(struct sender *sender, const struct pieces *pieces)
{
	pieces_for_each(piece, pieces) {
		send_task(sender, IOTRACE_CARRY_ORIGIN, piece->origin);
		send_task(sender, IOTRACE_CARRY_SUBMITTER, piece->submitter);
		send_inode(sender, piece->inode);
		send(sender,
		     (struct iotrace_record){
			     .type = IOTRACE_CARRY_RANGE,
			     .kind = IOTRACE_CARRIED_PIECE,
			     .flags = (piece->has_file_offset ? IOTRACE_CARRY_HAS_OFFSET : 0) |
				      (piece->incomplete ? IOTRACE_CARRY_INCOMPLETE : 0) |
				      (piece->passes == PASSES_BOTH ? IOTRACE_CARRY_SELECTED : 0),
			     .carried = { piece->file_offset, piece->bytes, piece->queued_ns,
					  piece->top_dev, piece->class },
		     });
	}
}

static void send_bio(struct sender *sender, const struct bio *bio)
{
	send_pieces(sender, &bio->pieces);
	send(sender, (struct iotrace_record){
			     .type = IOTRACE_CARRY_BIO,
			     .kind = bio->op,
			     .flags = bio->flags,
			     .task = bio->task_slot,
			     .block = { .id = bio->id,
					.sector = bio->sector,
					.link = upper_data(bio),
					.disk = bio->disk->device.dev,
					.bytes = bio->bytes,
					.dev = bio->dev,
					.from_dev = bio->view.from_dev,
					.error = bio->passed_bytes,
					.queue = (bio->queued ? IOTRACE_CARRY_QUEUED : 0) |
						 (bio->upper ? IOTRACE_CARRY_STACKED : 0) },
		     });
}

static void send_flush_waiters(const struct known_device *disk, uint32_t queue,
			       const struct pieces *waiters, void *sender)
{
	send_pieces(sender, waiters);
	send(sender,
	     (struct iotrace_record){ .type = IOTRACE_CARRY_BIO,
				      .block = { .disk = disk->device.dev, .queue = queue } });
}

static void send_claim(const struct inode *image, struct span bytes, const struct pieces *pieces,
		       void *sender)
{
	send_pieces(sender, pieces);
	send_inode(sender, image);
	send(sender,
	     (struct iotrace_record){ .type = IOTRACE_CARRY_RANGE,
				      .kind = IOTRACE_CARRIED_CLAIM,
				      .carried = { bytes.first, bytes.end - bytes.first } });
}

/* The type of the record that begins such an operation, or 0. */
static unsigned int beginning_of(const struct operation *view)
{
	if (view->type == OP_FAULT)
		return IOTRACE_FAULT;
	if (view->via > IOTRACE_VIA_META && view->via < IOTRACE_VIAS)
		return IOTRACE_META;
	for (unsigned int type = 0; type < IOTRACE_TYPES; type++)
		if (record_types[type].class == RECORD_CALL &&
		    record_types[type].operation == view->type)
			return type;
	return 0;
}

static void send_operation(struct sender *sender, const struct open_operation *operation,
			   uint32_t slot, uint16_t flags)
{
	const struct operation *view = &operation->view;

	send_inode(sender, view->file ? operation->data : NULL);
	send(sender,
	     (struct iotrace_record){
		     .type = IOTRACE_CARRY_CALL,
		     .kind = view->via,
		     .flags = flags | (operation->awaits ? IOTRACE_CALL_AWAITS : 0) |
			      (operation->appends ? IOTRACE_CALL_APPEND : 0) |
			      (operation->demand.file ? IOTRACE_CALL_CACHED : 0) |
			      (view->has_offset ? 0 : IOTRACE_CALL_NO_OFFSET),
		     .task = slot,
		     .call = { .offset = view->offset,
			       .size = view->size,
			       .token = operation->token,
			       .file = beginning_of(view),
			       .open_flags = view->open_flags,
			       .latency = sender->time - MIN(view->start_ns, sender->time) },
	     });
	if (operation->pair)
		send_operation(sender, operation->pair, slot, IOTRACE_CALL_PAIRED);
}

static void send_operations(struct sender *sender, const struct calls *calls)
{
	list_for_each(struct open_operation, operation, &calls->operations, by_age) {
		const struct thread *thread = operation->thread ?:
						      thread_of_task(calls, operation->task);

		if (thread && (operation->awaits || operation->view.type != OP_FAULT))
			send_operation(sender, operation, thread->task->slot, 0);
	}
}

static void send_freezers(struct sender *sender, const struct waits *waits)
{
	const struct freezer *freezer;

	map_for_each(freezer, &waits->freezers) {
		send_task(sender, IOTRACE_CARRY_ORIGIN, freezer->task);
		send(sender, (struct iotrace_record){ .type = IOTRACE_CARRY_RANGE,
						      .kind = IOTRACE_CARRIED_FREEZE,
						      .carried.dev = freezer->dev });
	}
}

/* These come last, since they belong to the next record of their CPU. */
static void send_what_was_sent_ahead(struct sender *sender, const struct cpu_state *cpu)
{
	const struct iotrace_record *extents = (const void *)cpu->extents.data;
	const uint64_t *bios = (const void *)cpu->bios.data;

	sender->cpu = cpu->number;
	for (size_t i = 0; i < cpu->extents.length / sizeof(*extents); i++)
		send(sender, extents[i]);
	for (size_t i = 0; i < cpu->bios.length / sizeof(*bios); i++)
		send(sender, (struct iotrace_record){ .type = IOTRACE_BIOS,
						      .kind = 1,
						      .bios = { bios[i] } });
}

int carry_send(const struct carry *carry, uint64_t time, const struct record_sink *sink)
{
	struct blocks *blocks = carry->blocks;
	struct sender sender = { .sink = sink, .time = time };
	const struct join *join = blocks->join;

	/* Our texts must not run into a name that a CPU is in the middle of. */
	while (sender.cpu < MIN(join->cpu_capacity, TRACE_CPUS_MAX - 1) && join->cpus[sender.cpu] &&
	       join->cpus[sender.cpu]->text.length)
		sender.cpu++;
	send_operations(&sender, blocks->calls);
	list_for_each(struct inode, inode, &blocks->calls->inodes_with_ranges, with_ranges) {
		send_inode(&sender, inode);
		send_ranges(&sender, &inode->dirty, IOTRACE_CARRIED_DIRTY);
		send_ranges(&sender, &inode->fetched, IOTRACE_CARRIED_FETCHED);
	}
	list_for_each(struct bio, bio, &blocks->bios_by_age, by_age) {
		/* The receiver would wait for an end that came in a record before its time. */
		if (!unfolder_will_end(&blocks->unfolder, bio->id))
			send_bio(&sender, bio);
	}
	claims_visit(blocks, send_claim, &sender);
	flushes_visit(blocks, send_flush_waiters, &sender);
	send_freezers(&sender, carry->waits);
	for (size_t cpu = 0; cpu < join->cpu_capacity; cpu++)
		if (join->cpus[cpu])
			send_what_was_sent_ahead(&sender, join->cpus[cpu]);
	return sender.error;
}
