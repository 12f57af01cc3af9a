// SPDX-License-Identifier: GPL-2.0
#include "model/narrow.h"

#include "model/block/requests.h"
#include "model/state.h"

struct trace_info narrow_info(const struct model *model)
{
	const struct selection *selection = model->join.selection;
	struct trace_info info = model->join.info;

	/* With classic probes the flag also says that bios were recorded. */
	info.process_filter |= !model->join.classic && selection_names_processes(selection);
	info.device_filter |= !!selection->devices.count;
	info.path_filter |= !!selection->paths.count;
	info.start_ns = MAX(info.start_ns, model->join.from_ns);
	if (info.wall_start_ns)
		info.wall_start_ns += info.start_ns - model->join.info.start_ns;
	return info;
}

static void set_flag(struct iotrace_record *record, uint16_t flag, bool set)
{
	record->flags = (record->flags & ~flag) | (set ? flag : 0);
}

/* Requests stay, as in a filtered recording: only the join can tell whose they are. */
static bool passes_filters(struct model *model, unsigned int cpu,
			   const struct iotrace_record *record)
{
	const struct thread *thread = thread_of(&model->calls, record);
	const struct record_type *type = type_of(record);
	const struct join *join = &model->join;
	const struct known_device *disk;
	const struct known_file *file;

	if (type->class == RECORD_PLUG) {
		disk = device_of(&model->names, record->block.disk);
		return disk && disk->holds_selected;
	}
	if (record->type == IOTRACE_ISSUE && join->classic && !join->info.process_filter)
		return step_audience(&model->blocks, record, NULL) == SHOWN_SELECTED;
	if (type->class != RECORD_CALL && type->class != RECORD_PAGES)
		return true;
	if (!thread || !thread->task->selected)
		return false;
	/* Only its end shows whether the filters keep it. */
	if (record->type == IOTRACE_META)
		return !thread->meta_rejected;
	if (!type->file.size)
		return !selection_names_files(join->selection);
	file = file_in_slot(join->cpus[cpu], record_number(record, type->file));
	return file && file->selected;
}

/* A metadata call's beginning has been passed on by the time that the filters reject it. */
static void withdraw(struct iotrace_record *record)
{
	*record = (struct iotrace_record){
		.time = record->time,
		.type = IOTRACE_RESULT,
		.flags = IOTRACE_CALL_NO_VALUE | IOTRACE_CALL_WITHDRAWN,
		.task = record->task,
	};
}

/* Returns false if @record, which the model has had, is to be left out. */
static bool rewrite(struct model *model, unsigned int cpu, struct iotrace_record *record)
{
	const struct thread *thread = thread_of(&model->calls, record);
	const struct known_device *device;
	const struct known_file *file;

	record->time = MAX(MIN(record->time, model->join.to_ns), model->join.from_ns);
	if (record->type == IOTRACE_TASK)
		set_flag(record, IOTRACE_TASK_SELECTED, thread && thread->task->selected);
	if (record->type == IOTRACE_FILE && filters_paths(&model->join)) {
		file = file_in_slot(model->join.cpus[cpu], record->file.slot);
		set_flag(record, IOTRACE_FILE_LEFT_OUT, !file || !file->selected);
	}
	if (record->type == IOTRACE_DEVICE) {
		device = device_of(&model->names, record->device.dev);
		set_flag(record, IOTRACE_DEVICE_SELECTED, device && device->passes == PASSES_BOTH);
	}
	if (type_of(record)->class == RECORD_STATUS)
		return true;
	if (type_of(record)->class == RECORD_NAME)
		return model->join.now <= model->join.to_ns;
	if (!in_time_range(&model->join, model->join.now))
		return false;
	if (record->type == IOTRACE_RESULT && thread && thread->meta_rejected)
		record->flags |= IOTRACE_CALL_WITHDRAWN;
	if (passes_filters(model, cpu, record))
		return true;
	if (record->type != IOTRACE_OPEN || !(record->flags & IOTRACE_CALL_LOOKED_UP))
		return false;
	withdraw(record);
	return true;
}

struct narrowing {
	struct model *model;
	const struct record_sink *sink;
};

static int narrow_unfolded(void *context, unsigned int cpu, const struct iotrace_record *record)
{
	const struct record_sink *sink = ((struct narrowing *)context)->sink;
	struct model *model = ((struct narrowing *)context)->model;
	struct iotrace_record copy = *record;
	int error = 0;

	if (!model->carried && record->time >= model->join.from_ns) {
		model->carried = true;
		error = model_carry(model, MAX(model->join.from_ns, model->join.info.start_ns),
				    sink);
	}
	error = error ?: model_record(model, cpu, record);
	if (error || !rewrite(model, cpu, &copy))
		return error;
	return sink->record(sink->context, cpu, &copy);
}

int narrow_record(struct model *model, unsigned int cpu, const struct iotrace_record *record,
		  const struct record_sink *sink)
{
	const struct record_sink unfolded = { &(struct narrowing){ model, sink }, NULL,
					      narrow_unfolded };

	return unfolder_pass(&model->narrowing, cpu, record, &unfolded);
}

int narrow_finish(struct model *model, const struct record_sink *sink)
{
	const struct record_sink unfolded = { &(struct narrowing){ model, sink }, NULL,
					      narrow_unfolded };

	return unfolder_flush(&model->narrowing, UINT64_MAX, NO_CPU, &unfolded);
}
