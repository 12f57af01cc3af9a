/* SPDX-License-Identifier: GPL-2.0 */
/* Requests, from their issue to their end, and each disk's audit. */
#ifndef MODEL_BLOCK_REQUESTS_H
#define MODEL_BLOCK_REQUESTS_H

#include "model/block/pieces.h"

extern const size_t open_request_size;

struct bio;

noinline void follow_request(struct blocks *blocks, struct cpu_state *cpu,
			     const struct iotrace_record *record, struct followed *found);
/*
 * Follows all of a STEPS at once, with no bio or request kept and no observer shown any of it.
 * Returns false, having done nothing, if it has to be followed step by step.
 */
bool requests_follow_whole(struct blocks *blocks, struct cpu_state *cpu,
			   const struct iotrace_record *record);
/* Shows observers, as a request, a bio that ended without ever being in a request. */
void requests_end_bio(struct blocks *blocks, struct bio *bio, int error);
void requests_finish(struct blocks *blocks);

/* Who is shown a step of the bio or request with @pieces, which is NULL if that is not known. */
enum audience step_audience(struct blocks *blocks, const struct iotrace_record *record,
			    const struct pieces *pieces);

#endif
