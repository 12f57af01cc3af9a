// SPDX-License-Identifier: GPL-2.0
#include "analysis/activity.h"

#include "util/macros.h"

static int close_interval(struct activity *activity, uint64_t to_ns, uint64_t next_ns)
{
	usage_free(&activity->latest.usage);
	activity->latest = activity->current;
	activity->latest.to_ns = to_ns;
	activity->total.to_ns = MAX(activity->total.to_ns, to_ns);
	activity->current =
		(struct activity_period){ .from_ns = next_ns,
					  .usage.wanted = activity->total.usage.wanted };
	return usage_copy_names(&activity->latest.usage, &activity->total.usage) ?:
		       activity->tick(activity->context);
}

int activity_advance(struct activity *activity, uint64_t now_ns)
{
	uint64_t from_ns = activity->current.from_ns, interval_ns = activity->interval_ns;

	if (now_ns <= from_ns || now_ns - from_ns < interval_ns)
		return 0;
	return close_interval(activity, from_ns + interval_ns, now_ns - now_ns % interval_ns);
}

/* An event skips the idle intervals before it, which may be any number. */
static int reach(struct activity *activity, uint64_t time_ns)
{
	uint64_t now_ns = MAX(activity->clock_ns, since_start(&activity->info, time_ns));
	int error = 0;

	activity->clock_ns = now_ns;
	if (activity->current.busy)
		error = activity_advance(activity, now_ns);
	else if (now_ns > activity->current.from_ns)
		activity->current.from_ns = now_ns - now_ns % activity->interval_ns;
	activity->current.busy = true;
	return error;
}

static int on_operation_end(void *context, const struct operation *call)
{
	struct activity *activity = context;
	bool timed = call->has_latency && !call->unfinished;
	int error = reach(activity, call->start_ns + (timed ? call->latency_ns : 0));

	if (error)
		return error;
	return usage_add_call(&activity->current.usage, call) ?:
		       usage_add_call(&activity->total.usage, call);
}

static int on_cache(void *context, const struct cache_run *run)
{
	struct activity *activity = context;
	int error;

	if (!counter_of_outcome(run->outcome))
		return 0;
	error = reach(activity, run->time_ns);
	if (error)
		return error;
	return usage_add_pages(&activity->current.usage, run) ?:
		       usage_add_pages(&activity->total.usage, run);
}

static int on_request_end(void *context, const struct request *request)
{
	struct activity *activity = context;
	int error = reach(activity, MAX(request->issued_ns, request->completed_ns));

	for (unsigned int i = 0; !error && i < request->part_count; i++) {
		const struct request_part *part = &request->parts[i];

		error = usage_add_part(&activity->current.usage, &activity->info, request, part) ?:
				usage_add_part(&activity->total.usage, &activity->info, request,
					       part);
	}
	return error;
}

static int on_gap(void *context, const struct gap *gap)
{
	uint64_t lost = count_events(gap->lost);
	struct activity *activity = context;
	int error = reach(activity, gap->last_ns);

	activity->current.lost += lost;
	activity->total.lost += lost;
	return error;
}

static int on_begin(void *context, const struct trace_info *info)
{
	((struct activity *)context)->info = *info;
	return 0;
}

static int on_end(void *context, const struct model_totals *totals)
{
	struct activity *activity = context;
	uint64_t end_ns = MAX(since_start(&activity->info, totals->end_ns), activity->clock_ns);
	uint64_t from_ns = activity->current.from_ns;

	activity->total.to_ns = end_ns;
	if (!activity->current.busy)
		return 0;
	end_ns = MIN(MAX(end_ns, from_ns + 1), from_ns + activity->interval_ns);
	return close_interval(activity, end_ns, end_ns);
}

struct observer activity_observer(struct activity *activity, unsigned int wanted)
{
	activity->total.usage.wanted = wanted;
	activity->current.usage.wanted = wanted;
	return (struct observer){
		.context = activity,
		.begin = on_begin,
		.operation_end = on_operation_end,
		.cache = on_cache,
		.request_end = on_request_end,
		.gap = on_gap,
		.end = on_end,
	};
}

void activity_free(struct activity *activity)
{
	usage_free(&activity->total.usage);
	usage_free(&activity->latest.usage);
	usage_free(&activity->current.usage);
}
