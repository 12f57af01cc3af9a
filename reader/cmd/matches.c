// SPDX-License-Identifier: GPL-2.0
#include "cmd/matches.h"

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
			   matches->selection->paths.count;

	return (struct observer){
		.context = matches,
		.operation_begin = on_operation,
		.cache = on_cache,
		.step = needs_class ? NULL : on_step,
		.request_end = needs_class ? on_request_end : NULL,
	};
}
