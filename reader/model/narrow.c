// SPDX-License-Identifier: GPL-2.0
#include "model/narrow.h"

#include "model/block/requests.h"
#include "model/calls/operations.h"

struct trace_info narrow_info(const struct model *model)
{
	const struct selection *selection = model->selection;
	struct trace_info info = model->info;

	/* With classic probes the flag also says that bios were recorded. */
	info.process_filter |= !model->classic && (selection->pid_count || selection->comm_count);
	info.device_filter |= !!selection->device_count;
	info.start_ns = MAX(info.start_ns, model->from_ns);
	if (info.wall_start_ns)
		info.wall_start_ns += info.start_ns - model->info.start_ns;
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
	const struct thread *thread = thread_of(model, record);
	const struct known_device *disk;
	const struct known_file *file;

	switch (record->type) {
	case IOTRACE_OPEN ... IOTRACE_FSYNC:
		file = file_in_slot(model->cpus[cpu], record->call.file);
		break;
	case IOTRACE_DEMAND ... IOTRACE_MAP:
		file = file_in_slot(model->cpus[cpu], record->pages.file);
		break;
	case IOTRACE_CLASSIC_HIT ... IOTRACE_CLASSIC_MISS:
		return thread && thread->task->selected && !model->selection->device_count;
	case IOTRACE_ISSUE:
		return !model->classic || model->info.process_filter || step_is_kept(model, record);
	case IOTRACE_PLUG ... IOTRACE_UNPLUG:
		disk = device_of(model, record->block.disk);
		return disk && disk->holds_selected;
	default:
		return true;
	}
	return thread && thread->task->selected && file && file->inode->selected;
}

bool narrow_record(struct model *model, unsigned int cpu, struct iotrace_record *record)
{
	const struct thread *thread = thread_of(model, record);
	const struct known_device *device;

	record->time = MAX(MIN(record->time, model->to_ns), model->from_ns);
	switch (record->type) {
	case IOTRACE_TASK:
		set_flag(record, IOTRACE_TASK_SELECTED, thread && thread->task->selected);
		return model->now <= model->to_ns;
	case IOTRACE_DEVICE:
		device = device_of(model, record->device.dev);
		set_flag(record, IOTRACE_DEVICE_SELECTED, device && device->passes == PASSES_BOTH);
		return model->now <= model->to_ns;
	case IOTRACE_TEXT:
	case IOTRACE_EXIT:
	case IOTRACE_FILE:
	case IOTRACE_OWN_FILE:
		return model->now <= model->to_ns;
	case IOTRACE_GAP:
	case IOTRACE_LOST:
	case IOTRACE_END:
		return true;
	default:
		return in_time_range(model, model->now) && passes_filters(model, cpu, record);
	}
}
