/* SPDX-License-Identifier: GPL-2.0 */
/* The commands that build and load what was injected. */
#ifndef CPS_STEPS_H
#define CPS_STEPS_H

#include "file.h"

/* Begins zeroed. */
struct steps {
	struct path kernel_tree;
	struct root *roots; /* each takes a make of its own */
	size_t count;
};

/* @directory has instrumented sources. Returns 0 or -ENOMEM. */
int steps_add(struct steps *steps, const char *directory);
void steps_print(struct steps *steps);
void steps_free(struct steps *steps);

#endif /* CPS_STEPS_H */
