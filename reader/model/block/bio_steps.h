/* SPDX-License-Identifier: GPL-2.0 */
/* Follows a bio from its submission through splits and stacked devices. */
#ifndef MODEL_BLOCK_BIO_STEPS_H
#define MODEL_BLOCK_BIO_STEPS_H

#include "model/block/state.h"

noinline void follow_bio(struct blocks *blocks, struct cpu_state *cpu,
			 const struct iotrace_record *record, struct followed *found);

#endif
