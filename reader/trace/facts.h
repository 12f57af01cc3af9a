/* SPDX-License-Identifier: GPL-2.0 */
/* What a recording was asked to do, and what it found out about the machine. */
#ifndef TRACE_FACTS_H
#define TRACE_FACTS_H

#include <errno.h>

#include "trace/selection.h"

struct capture_options {
	uint32_t layers, options; /* IOTRACE_LAYER_* and IOTRACE_OPTION_* */
	enum iotrace_attach attach;
	uint64_t buffer_size; /* for each CPU; 0 to choose */
	uint64_t stack_ns, stack_every; /* which calls get their user stack taken; 0 for none */
	struct selection only;
	const char *command; /* if set, the last of the pids runs it */
};

static inline bool takes_stacks(const struct capture_options *options)
{
	return options->stack_ns || options->stack_every;
}

struct hook_states {
	struct iotrace_hook_state hooks[IOTRACE_HOOKS_MAX];
	unsigned int count;
};

/* The reader's own error for a hook that is attached, and that some calls do not enter. */
#define HOOK_BYPASSED ENOLINK

/* Why @hook, which has an error, sees less than it should. */
const char *hook_failure(const struct iotrace_hook_state *hook);
/* The names of system calls' hooks begin with the architecture. */
bool hook_name_ends_with(const char *name, const char *end);

/* Sentences that say what to do about losses with these IOTRACE_LOST_* @causes, or with none known. */
const char *loss_remedy(unsigned int causes);

/* From a disk's stat file. Requests and sectors add up reads, writes and discards. */
struct disk_counters {
	uint32_t dev;
	bool enabled; /* queue/iostats */
	uint64_t requests, sectors, flushes, in_flight;
};

struct disk_snapshot {
	struct disk_counters *disks;
	size_t count, capacity;
};

#endif
