/* SPDX-License-Identifier: GPL-2.0 */
/* Requests, from their issue to their end, and each disk's audit. */
#ifndef MODEL_BLOCK_REQUESTS_H
#define MODEL_BLOCK_REQUESTS_H

#include "model/state.h"

extern const size_t open_request_size;

struct bio;

/* INSERT to REQUEST_REMAP. Returns whether the filters keep the request. */
bool requests_on_step(struct model *model, unsigned int cpu_number,
		      const struct iotrace_record *record);
/* Tells of a bio that ended without ever being in a request. */
void requests_tell_bio(struct model *model, struct bio *bio, int error);
void requests_finish(struct model *model);

/* Whether the filters keep a step that belongs to no known bio or request. */
bool step_is_kept(struct model *model, const struct iotrace_record *record);

#endif
