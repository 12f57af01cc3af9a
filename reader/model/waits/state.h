/* SPDX-License-Identifier: GPL-2.0 */
/* Why operations take their time. */
#ifndef MODEL_WAITS_STATE_H
#define MODEL_WAITS_STATE_H

#include "model/block/state.h"

/* The last task to freeze a file system. */
struct freezer {
	uint32_t dev;
	struct known_task *task;
};

struct waits {
	struct join *join;
	struct calls *calls;
	bool explains; /* Some observer is shown why calls took their time. */
	struct map stacks; /* struct known_stack, by number */
	struct map syscalls; /* names, by number */
	struct map freezers; /* struct freezer, by device */
	struct served *served; /* a ring: see served.c */
	uint64_t served_count;
	struct blame *blame; /* NULL if no observer wants it */
	struct map paces; /* see contention.c */
};

void waits_init(struct waits *waits, struct blocks *blocks);
void waits_note_freezer(struct waits *waits, uint32_t dev, struct known_task *task);
void waits_free(struct waits *waits);

#endif
