/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The latest records, encoded, in memory. They are kept in epochs, and each epoch also has the names
 * and the join's state as it began, so that a trace can start with any of them.
 */
#ifndef RUN_FLIGHT_WINDOW_H
#define RUN_FLIGHT_WINDOW_H

#include "trace/archive/codec.h"
#include "util/buffer.h"

struct epoch {
	uint64_t start_ns;
	struct buffer state, records;
	struct epoch *next;
	unsigned int references; /* Only the recording's thread changes it. */
};

/* Starts zeroed. */
struct window {
	struct epoch *oldest, *newest;
	struct buffer *filling; /* of the newest */
	uint64_t closed_bytes; /* in all but the newest */
	struct codec codec;
};

/* Epochs that are complete, and that stay as they are whatever becomes of the window. */
struct excerpt {
	struct epoch *first;
	unsigned int count;
};

/* These return 0, or an error that they have reported. */
/* Begins an epoch. What is added is its state, until window_end_state(). */
int window_begin_epoch(struct window *window, uint64_t time_ns);
void window_end_state(struct window *window);
int window_add(void *window, unsigned int cpu, const struct iotrace_record *record);
uint64_t window_bytes(const struct window *window);
/* There must be a newer one. */
void window_drop_oldest(struct window *window);
void window_free(struct window *window);

/* Every epoch but the newest. */
struct excerpt excerpt_take(struct window *window);
/* Any thread may call this. */
int excerpt_replay(const struct excerpt *excerpt, const struct record_sink *sink);
void excerpt_release(struct excerpt *excerpt);

#endif
