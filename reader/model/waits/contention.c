// SPDX-License-Identifier: GPL-2.0
/*
 * A disk that holds several requests may serve them side by side, at no cost to any. So company on
 * the device is blamed only when a request took far longer than others like it.
 */
#include "model/waits/contention.h"

#include "model/waits/served.h"
#include "util/hash.h"

/* A request was slowed if it took this many times the usual, or the best if that is all we have. */
#define SLOWED_FROM_USUAL 2
#define SLOWED_FROM_BEST 6
#define PACES_MAX 65536

/* How long one disk takes over requests of one kind and size. */
struct pace {
	uint64_t best_ns;
	uint64_t usual_ns; /* a running mean of those that had no other process for company; or 0 */
};

static uint64_t pace_key(const struct awaited_request *request)
{
	return key_with(key_with(device_key(request->disk), request->op),
			__builtin_clz(request->bytes | 1));
}

void contention_note(struct waits *waits, const struct awaited_request *request)
{
	uint64_t took_ns = request->completed_ns - request->issued_ns;
	struct pace *pace = map_get(&waits->paces, pace_key(request));

	if (!pace && waits->paces.count < PACES_MAX)
		pace = join_find_or_add(waits->join, &waits->paces, pace_key(request),
					sizeof(*pace));
	if (pace && took_ns)
		pace->best_ns = MIN(pace->best_ns ?: UINT64_MAX, took_ns);
}

static const struct task *owner_of(const struct awaited_request *request)
{
	const struct task *submitter = request->submitter;

	if (request->origin || request->class == CLASS_JOURNAL)
		return request->origin;
	return submitter && !submitter->kernel_thread ? submitter : NULL;
}

/* Weighs each owner by how long its requests were held within @times. Returns the sum of all. */
static uint64_t weigh_holders(const struct waits *waits, struct culprits *weights,
			      const struct device *disk, struct span times)
{
	struct sample sample = served_since(waits, times.first);
	uint64_t total = 0;

	weights->count = 0;
	for (; sample.next <= sample.last; sample.next += sample.stride) {
		const struct awaited_request *other = &served_by_number(waits, sample.next)->view;
		struct span held =
			span_common(times, (struct span){ other->issued_ns, other->completed_ns });

		if (span_is_empty(held) ||
		    (disk ? other->disk != disk : other->op != IOTRACE_OP_WRITE))
			continue;
		total += (held.end - held.first) * sample.stride;
		culprits_add(weights, owner_of(other), other->disk,
			     (held.end - held.first) * sample.stride);
	}
	return total;
}

void blame_holders(const struct waits *waits, struct culprits *culprits, const struct device *disk,
		   struct span times)
{
	struct culprits weights;
	uint64_t total;

	if (span_is_empty(times))
		return;
	total = weigh_holders(waits, &weights, disk, times);
	culprits_share(culprits, &weights, total, MIN(total, times.end - times.first));
}

static void blame_slowing(struct waits *waits, struct culprits *culprits,
			  const struct awaited_request *request, struct span times)
{
	const struct span held = { request->issued_ns, request->completed_ns };
	struct pace *pace = map_get(&waits->paces, pace_key(request));
	const struct task *owner = owner_of(request);
	uint64_t took_ns = held.end - held.first, total, normal_ns;
	struct culprits weights;

	times = span_common(times, held);
	if (!pace || span_is_empty(times))
		return;
	total = weigh_holders(waits, &weights, request->disk, held);
	if (owner)
		culprits_remove(&weights, owner->pid);
	if (!weights.count) {
		pace->usual_ns = pace->usual_ns ? (7 * pace->usual_ns + took_ns) / 8 : took_ns;
		return;
	}
	normal_ns = pace->usual_ns ?: pace->best_ns;
	if (took_ns <= normal_ns * (pace->usual_ns ? SLOWED_FROM_USUAL : SLOWED_FROM_BEST))
		return;
	/* The request itself is among the holders, and did not slow itself. */
	culprits_share(culprits, &weights,
		       MAX(total - MIN(total, took_ns), culprits_total(&weights)),
		       scaled(times.end - times.first, took_ns - normal_ns, took_ns));
}

void blame_delay(struct waits *waits, struct culprits *culprits,
		 const struct awaited_request *request, struct span times)
{
	blame_holders(waits, culprits, request->disk,
		      (struct span){ times.first, MIN(times.end, request->issued_ns) });
	blame_slowing(waits, culprits, request, times);
}
