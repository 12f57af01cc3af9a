/* SPDX-License-Identifier: GPL-2.0 */
/* Bios and requests, and what each of them is for. */
#ifndef MODEL_BLOCK_STATE_H
#define MODEL_BLOCK_STATE_H

#include "model/calls/state.h"
#include "trace/unfold.h"

struct blocks {
	struct join *join;
	struct names *names;
	struct calls *calls;
	struct cpu_state *cpu; /* of the step that is being followed */
	bool finds_causes; /* If no observer needs them, bios and requests have no pieces. */
	bool shows_steps, shows_all; /* Some observer has .step, or .sees_all. */
	bool shows_issues,
		shows_ends; /* Some has .request_issue, or is told of requests that end. */
	bool needs_order; /* Something depends on how the steps of different CPUs interleave. */
	struct unfolder unfolder;
	uint64_t last_request_id;
	struct map bios, requests;
	struct list bios_by_age, requests_by_age;
	struct bio_view *ended; /* The current step ends these. */
	struct request_part *parts; /* of the request that observers are being shown */
	size_t part_capacity;
	struct pool bio_pool, request_pool, piece_pool;

	/* For uppers.c. */
	struct map buckets;
	struct list unindexed;
	uint32_t bucket_levels; /* a bit for each that has been used */
	uint64_t last_upper;
	struct pool upper_pool, bucket_pool;

	/* For loops.c. */
	struct map images;
	struct list claims_in_flight, claims_cached, claims_written;
	size_t claim_count, written_count; /* on the first two, and on the third */
};

/* Who is shown a piece, or a step. */
enum audience {
	SHOWN_TO_NONE, /* It is the recorder's own. */
	SHOWN_UNSELECTED, /* Only observers with .sees_all get it. */
	SHOWN_SELECTED,
};

/* What following a step has found out about it. */
struct followed {
	enum audience audience;
	struct bio_view *bios;
	uint64_t issued_ns;
};

static inline uint64_t lost_steps(const struct blocks *blocks)
{
	return blocks->join->totals.lost[IOTRACE_COUNT_BLOCK] + blocks->join->uncounted_gaps;
}

void blocks_init(struct blocks *blocks, struct calls *calls);
/* Follows the folded steps that belong before a record of @next_cpu at @next_time. */
void blocks_catch_up(struct blocks *blocks, uint64_t next_time, unsigned int next_cpu);
/* Ends what is still in flight. */
void blocks_finish(struct blocks *blocks);
void blocks_free(struct blocks *blocks);

#endif
