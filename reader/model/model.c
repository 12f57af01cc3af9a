// SPDX-License-Identifier: GPL-2.0
#include "model/state.h"

#include "model/calls/memory.h"
#include "util/message.h"

int model_new(struct model **result, const struct trace_info *info,
	      const struct selection *selection, const struct observer *observers,
	      unsigned int observer_count)
{
	static const struct selection everything;
	struct model *model = calloc(1, sizeof(*model));
	int error;

	if (!model)
		return out_of_memory();
	error = join_init(&model->join, info, selection ?: &everything, observers, observer_count);
	if (error) {
		free(model);
		return error;
	}
	model->names.join = &model->join;
	calls_init(&model->calls, &model->names);
	blocks_init(&model->blocks, &model->calls);
	waits_init(&model->waits, &model->blocks);
	model->carry.blocks = &model->blocks;
	model->carry.waits = &model->waits;
	*result = model;
	NOTIFY(&model->join, begin, &model->join.info);
	return model->join.error;
}

static void dispatch(struct model *model, struct cpu_state *cpu,
		     const struct iotrace_record *record)
{
	switch (record->type) {
#define RECORD(type, part, handler, ...)            \
	case IOTRACE_##type:                        \
		handler(&model->part, cpu, record); \
		break;
#include "trace/records.def"
	default:
		model->join.error = refuse_record(record);
	}
}

int model_record(struct model *model, unsigned int cpu_number, const struct iotrace_record *record)
{
	struct join *join = &model->join;
	struct cpu_state *cpu = likely(cpu_number < join->cpu_capacity) ? join->cpus[cpu_number] :
									  NULL;

	if (unlikely(!cpu)) {
		cpu = join_add_cpu(join, cpu_number);
		if (!cpu)
			return join->error;
	}
	if (unlikely(model->blocks.unfolder.first))
		blocks_catch_up(&model->blocks, record->time, cpu_number);
	join->now = record->time;
	cpu->tally.records++;
	dispatch(model, cpu, record);
	if (unlikely(model->calls.range_count > join->limit))
		memory_enforce_limit(&model->calls);
	return join->error;
}

/* Requests go first, while the operations that wait for them are still open. */
static void end_everything(struct model *model)
{
	blocks_finish(&model->blocks);
	calls_finish(&model->calls);
}

int model_finish(struct model *model)
{
	blocks_catch_up(&model->blocks, UINT64_MAX, NO_CPU);
	join_finish(&model->join);
	end_everything(model);
	NOTIFY(&model->join, end, &model->join.totals);
	return model->join.error;
}

void model_free(struct model *model)
{
	if (!model)
		return;
	model->join.observers_end = model->join.observers;
	end_everything(model);
	unfolder_free(&model->narrowing);
	waits_free(&model->waits);
	carry_free(&model->carry);
	blocks_free(&model->blocks);
	calls_free(&model->calls);
	names_free(&model->names);
	join_free(&model->join);
	free(model);
}

int model_carry(struct model *model, uint64_t time, const struct record_sink *sink)
{
	return carry_send(&model->carry, time, sink) ?: model->join.error;
}

int model_visit_running(const struct model *model,
			int (*visit)(void *context, const struct operation *operation),
			void *context)
{
	int error = 0;

	list_for_each(struct open_operation, operation, &model->calls.operations, by_age) {
		/* After a loss it is likelier that the result went missing. */
		if (!error && operation->selected && operation->awaits && model->join.has_results &&
		    !lost_since(&model->join, operation->view.start_ns))
			error = visit(context, &operation->view);
	}
	return error;
}

const struct model_totals *model_totals(const struct model *model)
{
	return &model->join.totals;
}

const struct cpu_tally *model_cpu_tally(const struct model *model, unsigned int cpu)
{
	return cpu < model->join.cpu_capacity && model->join.cpus[cpu] ?
		       &model->join.cpus[cpu]->tally :
		       NULL;
}

const struct disk_audit *model_next_audit(const struct model *model, size_t *cursor)
{
	const struct known_device *disk = map_next(&model->names.devices, cursor);

	return disk ? &disk->audit : NULL;
}

const char *model_unknown_device(const struct model *model)
{
	for (unsigned int i = 0; i < model->join.selection->devices.count; i++)
		if (!model->names.device_matched[i])
			return model->join.selection->devices.words[i];
	return NULL;
}
