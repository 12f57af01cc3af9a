// SPDX-License-Identifier: GPL-2.0
/* The Space-Saving algorithm: a new key takes over from the lightest, weight and all. */
#include "analysis/heaviest.h"

void heaviest_add(struct heaviest *heaviest, uint64_t key, uint64_t weight)
{
	typeof(*heaviest->candidates) *candidates = heaviest->candidates, *lightest = candidates;

	for (int i = 0; i < HEAVIEST_CANDIDATES; i++) {
		if (candidates[i].key == key) {
			candidates[i].weight += weight;
			return;
		}
		if (candidates[i].weight < lightest->weight)
			lightest = &candidates[i];
	}
	lightest->key = key;
	lightest->inherited = lightest->weight;
	lightest->weight += weight;
}

uint64_t heaviest_key(const struct heaviest *heaviest)
{
	uint64_t key = 0, most = 0;

	for (int i = 0; i < HEAVIEST_CANDIDATES; i++) {
		uint64_t own = heaviest->candidates[i].weight - heaviest->candidates[i].inherited;

		if (own > most) {
			most = own;
			key = heaviest->candidates[i].key;
		}
	}
	return key;
}
