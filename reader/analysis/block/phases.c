// SPDX-License-Identifier: GPL-2.0
#include "analysis/block/phases.h"

const char *phase_name(enum phase phase)
{
	static const char *const names[PHASES] = { "Q2Q", "Q2G", "G2I", "Q2M",
						   "I2D", "M2D", "D2C", "Q2C" };

	return names[phase];
}

/* Like btt, count a zero interval as 1 ns. */
static uint64_t between(uint64_t from_ns, uint64_t to_ns)
{
	return to_ns > from_ns ? to_ns - from_ns : 1;
}

static inline void count(struct phases *phases, enum phase phase, uint64_t from_ns, uint64_t to_ns)
{
	if (from_ns)
		histogram_add(&phases->times[phase], between(from_ns, to_ns));
}

void phases_queued(struct phases *phases, uint64_t time_ns)
{
	count(phases, PHASE_Q2Q, phases->last_queued_ns, time_ns);
	phases->last_queued_ns = time_ns;
}

static void add_await(struct await *await, const struct bio_times *bio, uint64_t completed_ns)
{
	uint64_t joined_ns = bio->got_ns ?: bio->merged_ns;

	await->bios++;
	await->scheduler_ns += between(bio->queued_ns, bio->issued_ns);
	await->device_ns += between(bio->issued_ns, completed_ns);
	if (bio->got_ns)
		await->slot_ns += between(bio->queued_ns, bio->got_ns);
	if (joined_ns && bio->unplugged_ns > joined_ns)
		await->plugged_ns += bio->unplugged_ns - joined_ns;
}

static inline void advance(struct phases *phases, unsigned int type, uint64_t now,
			   const struct bio_times *bio)
{
	switch (type) {
	case IOTRACE_GET_REQUEST:
		count(phases, PHASE_Q2G, bio->queued_ns, now);
		break;
	case IOTRACE_BACK_MERGE:
	case IOTRACE_FRONT_MERGE:
	case IOTRACE_REQUEST_MERGE:
		count(phases, PHASE_Q2M, bio->queued_ns, now);
		break;
	case IOTRACE_INSERT:
		count(phases, PHASE_G2I, bio->got_ns, now);
		break;
	case IOTRACE_ISSUE:
		if (bio->inserted_ns)
			count(phases, PHASE_I2D, bio->inserted_ns, now);
		else
			count(phases, PHASE_M2D, bio->merged_ns, now);
		break;
	case IOTRACE_COMPLETE:
	case IOTRACE_BIO_COMPLETE:
		count(phases, PHASE_Q2C, bio->queued_ns, now);
		count(phases, PHASE_D2C, bio->issued_ns, now);
		if (bio->issued_ns)
			add_await(&phases->await, bio, now);
		break;
	}
}

void phases_step(struct phases *phases, const struct iotrace_record *step,
		 const struct bio_view *bios)
{
	if (step->type == IOTRACE_QUEUE) {
		phases_queued(phases, step->time);
		return;
	}
	for (const struct bio_view *bio = bios; bio; bio = bio->next)
		if (bio->times.queued_ns)
			advance(phases, step->type, step->time, &bio->times);
}

void phases_merge(struct phases *sum, const struct phases *part)
{
	for (int phase = PHASE_Q2Q + 1; phase < PHASES; phase++)
		histogram_merge(&sum->times[phase], &part->times[phase]);
	sum->await.bios += part->await.bios;
	sum->await.scheduler_ns += part->await.scheduler_ns;
	sum->await.slot_ns += part->await.slot_ns;
	sum->await.plugged_ns += part->await.plugged_ns;
	sum->await.device_ns += part->await.device_ns;
}
