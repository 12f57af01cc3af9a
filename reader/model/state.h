/* SPDX-License-Identifier: GPL-2.0 */
/* The parts of the model. Each may use those before it, and knows nothing of those after it. */
#ifndef MODEL_STATE_H
#define MODEL_STATE_H

#include "model/carry/carry.h"
#include "model/model.h"
#include "model/waits/state.h"

struct model {
	struct join join;
	struct names names;
	struct calls calls;
	struct blocks blocks;
	struct waits waits;
	struct carry carry;

	/* For narrow.c, which keeps or leaves out each step by itself. */
	struct unfolder narrowing;
	bool carried; /* It has sent the state at the start of its selection. */
};

#endif
