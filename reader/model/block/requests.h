/* SPDX-License-Identifier: GPL-2.0 */
/* Requests, from their issue to their end, and each disk's audit. */
#ifndef MODEL_BLOCK_REQUESTS_H
#define MODEL_BLOCK_REQUESTS_H

#include "model/block/pieces.h"

extern const size_t open_request_size;

struct bio;

/* Returns whether the filters keep the request. */
bool follow_request(struct blocks *blocks, struct cpu_state *cpu,
		    const struct iotrace_record *record);
/* Shows observers, as a request, a bio that ended without ever being in a request. */
void requests_end_bio(struct blocks *blocks, struct bio *bio, int error);
void requests_finish(struct blocks *blocks);

/* Whether the filters keep a step that belongs to no known bio or request. */
bool step_is_kept(struct blocks *blocks, const struct iotrace_record *record);

#endif
