// SPDX-License-Identifier: GPL-2.0
#include "cmd/matches.h"

static void describe_bound(struct trace_info *info, enum filter_kind kind,
			   const struct time_bound *bound)
{
	if (bound->kind)
		filters_add(info, FILTER_READING, kind, bound->text);
}

void selection_describe(const struct selection *selection, struct trace_info *info)
{
	const enum filter_stage stage = FILTER_READING;

	filters_add_pids(info, stage, selection->pids, selection->pid_count);
	filters_add_words(info, stage, FILTER_COMM, selection->comms, selection->comm_count);
	filters_add_words(info, stage, FILTER_CGROUP, selection->cgroups, selection->cgroup_count);
	filters_add_words(info, stage, FILTER_DEVICE, selection->devices, selection->device_count);
	filters_add_words(info, stage, FILTER_PATH, selection->paths, selection->path_count);
	describe_bound(info, FILTER_FROM, &selection->from);
	describe_bound(info, FILTER_TO, &selection->to);
}

static int on_operation(void *context, const struct operation *operation)
{
	((struct matches *)context)->any = true;
	return 0;
}

static int on_cache(void *context, const struct cache_run *run)
{
	((struct matches *)context)->any = true;
	return 0;
}

/* Journal commits and flushes pass every filter of processes and files, so they prove nothing. */
static int on_request_end(void *context, const struct request *request)
{
	struct matches *matches = context;

	for (unsigned int i = 0; i < request->part_count; i++)
		matches->any |= request->parts[i].class != CLASS_JOURNAL &&
				request->parts[i].class != CLASS_FLUSH;
	return 0;
}

static int on_step(void *context, const struct block_step *step)
{
	((struct matches *)context)->any = true;
	return 0;
}

struct observer matches_observer(struct matches *matches)
{
	bool needs_class = selection_names_processes(matches->selection) ||
			   matches->selection->path_count;

	return (struct observer){
		.context = matches,
		.operation_begin = on_operation,
		.cache = on_cache,
		.step = needs_class ? NULL : on_step,
		.request_end = needs_class ? on_request_end : NULL,
	};
}
