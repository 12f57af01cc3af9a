// SPDX-License-Identifier: GPL-2.0
#include "capture/drain.h"

#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "util/files.h"
#include "util/message.h"
#include "util/threads.h"

/* The module never wakes us, which would cost its hooks: we look more often as the buffers fill. */
#define PAUSE_MIN_NS (NSEC_PER_MSEC / 4)
#define PAUSE_BUSY_NS (20 * NSEC_PER_MSEC)
/* A burst from idle at this many records a second on one CPU should fit between two looks. */
#define BURST_RATE 2000000
#define DRAIN_NICE (-20)
/* A sync starts an RCU grace period, which is most of what we would cost an idle machine. */
#define IDLE_ROUNDS_PER_SYNC 4

struct round {
	size_t fullest; /* the most records that a CPU gave */
	bool behind; /* Some were left in a ring for lack of room. */
};

struct drain {
	struct control *control;
	struct merge *merge;
	size_t ring_records;
	pthread_t thread;

	pthread_mutex_t lock; /* also keeps a sync from following the stop */
	pthread_cond_t ending; /* cuts a pause short */
	struct progress progress;
	bool stopped, abandoned, hurried;
	int error;

	unsigned int cpu_limit, open_count;
	int channels[]; /* by CPU; negative if it has none yet */
};

static int open_new_channels(struct drain *drain, unsigned int count)
{
	for (unsigned int cpu = 0; cpu < drain->cpu_limit && drain->open_count < count; cpu++) {
		if (drain->channels[cpu] >= 0)
			continue;
		drain->channels[cpu] = control_open_channel(drain->control, cpu);
		if (drain->channels[cpu] >= 0)
			drain->open_count++;
		else if (drain->channels[cpu] != -ENOENT)
			return fail(
				-drain->channels[cpu],
				"cannot open the channel of CPU %u: %m; is 'ulimit -n' too low?",
				cpu);
	}
	return 0;
}

/* Returns how many records it took. One ring's worth includes all that were there at the sync. */
static ssize_t drain_channel(struct drain *drain, unsigned int cpu, bool *behind)
{
	size_t total = 0, wanted = 0, count = 0;

	while (count == wanted && total < drain->ring_records) {
		struct iotrace_record *room = merge_room(drain->merge, cpu, &wanted);
		ssize_t length;

		if (!room) {
			merge_behind(drain->merge, cpu);
			*behind = true;
			break;
		}
		length = read(drain->channels[cpu], room, wanted * sizeof(*room));
		if (length < 0)
			return fail(errno, "cannot read the channel of CPU %u: %m; see dmesg", cpu);
		count = length / sizeof(*room);
		merge_filled(drain->merge, cpu, count);
		total += count;
	}
	return total;
}

/* Returns 0 to go on, 1 when all is done, or an error. */
static int drain_round(struct drain *drain, bool needs_sync, struct round *round)
{
	struct progress progress;
	bool stopped;
	int status;

	pthread_mutex_lock(&drain->lock);
	stopped = drain->stopped;
	status = drain->abandoned;
	if (!status && !stopped && (needs_sync || drain->hurried))
		status = control_sync(drain->control, &drain->progress);
	drain->hurried = false;
	progress = drain->progress;
	pthread_mutex_unlock(&drain->lock);

	status = status ?: open_new_channels(drain, progress.channels);
	for (unsigned int cpu = 0; !status && cpu < drain->cpu_limit; cpu++) {
		ssize_t count = drain->channels[cpu] < 0 ?
					0 :
					drain_channel(drain, cpu, &round->behind);

		if (count < 0)
			return count;
		round->fullest = MAX(round->fullest, (size_t)count);
	}
	if (status)
		return status;
	merge_publish(drain->merge, stopped ? DRAIN_FINISHED : progress.time);
	return stopped && !round->behind;
}

static void rest(struct drain *drain, uint64_t ns)
{
	pthread_mutex_lock(&drain->lock);
	wait_until(&drain->ending, &drain->lock, monotonic_ns() + ns);
	pthread_mutex_unlock(&drain->lock);
}

static void *drain_thread(void *context)
{
	struct drain *drain = context;
	uint64_t burst = MAX(drain->ring_records * (NSEC_PER_SEC / BURST_RATE), NSEC_PER_MSEC);
	uint64_t busy = MIN(burst, PAUSE_BUSY_NS), idle = MAX(busy, MIN(burst / 2, DRAIN_IDLE_NS));
	uint64_t pause = busy, idle_rounds = 0;
	int status = 0;

	/* Without CAP_SYS_NICE it just runs as it is. */
	setpriority(PRIO_PROCESS, gettid(), DRAIN_NICE);
	while (!status) {
		/* The last records need two syncs to come under the watermark. */
		bool needs_sync = idle_rounds < IDLE_ROUNDS_PER_SYNC ||
				  !(idle_rounds % IDLE_ROUNDS_PER_SYNC);
		struct round round = { 0 };

		status = drain_round(drain, needs_sync, &round);
		idle_rounds = round.fullest ? 0 : idle_rounds + 1;
		/* A round that ran out of room took little, though the rings are not empty. */
		if (round.fullest > (round.behind ? 0 : drain->ring_records / 8))
			pause = MAX(pause / 4, PAUSE_MIN_NS);
		else if (round.fullest < drain->ring_records / 32)
			pause *= 2;
		pause = MIN(pause, round.fullest || round.behind ? busy : idle);
		if (!status && round.fullest < drain->ring_records / 2)
			rest(drain, pause);
	}
	pthread_mutex_lock(&drain->lock);
	drain->error = MIN(status, 0);
	pthread_mutex_unlock(&drain->lock);
	return NULL;
}

int drain_start(struct drain **result, struct control *control, struct merge *merge,
		unsigned int cpu_limit, uint64_t buffer_size)
{
	struct drain *drain = calloc(1, sizeof(*drain) + cpu_limit * sizeof(drain->channels[0]));
	int error;

	if (!drain)
		return out_of_memory();
	drain->control = control;
	drain->merge = merge;
	drain->ring_records = buffer_size / sizeof(struct iotrace_record);
	drain->cpu_limit = cpu_limit;
	for (unsigned int cpu = 0; cpu < cpu_limit; cpu++)
		drain->channels[cpu] = -ENOENT;
	pthread_mutex_init(&drain->lock, NULL);
	pthread_cond_init(&drain->ending, NULL);

	error = thread_start(&drain->thread, drain_thread, drain);
	if (error) {
		free(drain);
		return error;
	}
	*result = drain;
	return 0;
}

int drain_stop(struct drain *drain)
{
	int error = 0;

	pthread_mutex_lock(&drain->lock);
	if (!drain->stopped)
		error = control_stop(drain->control, &drain->progress);
	drain->stopped = true;
	pthread_cond_signal(&drain->ending);
	pthread_mutex_unlock(&drain->lock);
	return error;
}

void drain_hurry(struct drain *drain)
{
	pthread_mutex_lock(&drain->lock);
	drain->hurried = true;
	pthread_mutex_unlock(&drain->lock);
}

int drain_progress(struct drain *drain, struct progress *progress)
{
	int error;

	pthread_mutex_lock(&drain->lock);
	*progress = drain->progress;
	error = drain->error;
	pthread_mutex_unlock(&drain->lock);
	return error;
}

void drain_free(struct drain *drain)
{
	if (!drain)
		return;
	pthread_mutex_lock(&drain->lock);
	drain->abandoned = true;
	pthread_cond_signal(&drain->ending);
	pthread_mutex_unlock(&drain->lock);
	pthread_join(drain->thread, NULL);
	for (unsigned int cpu = 0; cpu < drain->cpu_limit; cpu++)
		if (drain->channels[cpu] >= 0)
			close(drain->channels[cpu]);
	free(drain);
}
