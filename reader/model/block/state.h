/* SPDX-License-Identifier: GPL-2.0 */
/* Bios and requests, and what each of them is for. */
#ifndef MODEL_BLOCK_STATE_H
#define MODEL_BLOCK_STATE_H

#include "model/calls/state.h"

struct blocks {
	struct join *join;
	struct names *names;
	struct calls *calls;
	bool finds_causes; /* If no observer needs them, bios and requests have no pieces. */
	uint64_t last_request_id;
	struct map bios, requests;
	struct list bios_by_age, requests_by_age;
	struct request_part *parts; /* of the request that observers are being shown */
	size_t part_capacity;
	struct pool bio_pool, request_pool;
};

void blocks_init(struct blocks *blocks, struct calls *calls);
/* Ends what is still in flight. */
void blocks_finish(struct blocks *blocks);
void blocks_free(struct blocks *blocks);

#endif
