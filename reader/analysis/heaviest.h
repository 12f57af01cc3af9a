/* SPDX-License-Identifier: GPL-2.0 */
/* The key with the most weight, in fixed memory. It finds any that has over a sixteenth of all. */
#ifndef ANALYSIS_HEAVIEST_H
#define ANALYSIS_HEAVIEST_H

#include <stdint.h>

#define HEAVIEST_CANDIDATES 16

/* Starts zeroed. */
struct heaviest {
	struct {
		uint64_t key, weight;
		uint64_t inherited; /* the part of the weight that a key before it may own */
	} candidates[HEAVIEST_CANDIDATES];
};

void heaviest_add(struct heaviest *heaviest, uint64_t key, uint64_t weight);
/* 0 if there was none. */
uint64_t heaviest_key(const struct heaviest *heaviest);

#endif
