/* SPDX-License-Identifier: GPL-2.0 */
/* The requests that have lately ended. A sleep is recorded only after the one that ended it. */
#ifndef MODEL_WAITS_SERVED_H
#define MODEL_WAITS_SERVED_H

#include "model/block/pieces.h"
#include "model/waits/history.h"
#include "model/waits/state.h"

/* One submitter's share of a request. */
struct served {
	struct awaited_request view; /* Its tasks hold references. */
	uint64_t held_until_ns; /* when a cgroup's limit let it go; 0 if it passed none */
	uint64_t earlier_on_cpu; /* the number of the one that ended before it there */
	bool on_selected_device;
};

void served_note(struct waits *waits, struct cpu_state *cpu, const struct request *request,
		 const struct pieces *pieces);

/* Each gives the last that ended within @times, or NULL. */
const struct served *served_for_thread(const struct waits *waits, const struct thread *thread,
				       struct span times);
const struct served *served_for_operation(const struct waits *waits,
					  const struct open_operation *operation,
					  struct span times);
const struct served *served_on_cpu(const struct waits *waits, uint32_t cpu, struct span times);

/* Those that ended at @time_ns or later. */
struct sample served_since(const struct waits *waits, uint64_t time_ns);
/* NULL if it is no longer kept. */
const struct served *served_by_number(const struct waits *waits, uint64_t number);

void served_free(struct waits *waits);

#endif
