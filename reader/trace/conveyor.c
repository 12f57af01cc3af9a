// SPDX-License-Identifier: GPL-2.0
#include "trace/conveyor.h"

#include <pthread.h>
#include <stdlib.h>

#include "util/macros.h"

/* Enough that neither side waits for the other to wake, and little enough to stay in the cache. */
#define BATCH_RECORDS 2048
#define BATCHES 8

struct batch {
	struct iotrace_record records[BATCH_RECORDS];
	uint16_t cpus[BATCH_RECORDS];
	size_t count;
};

struct conveyor {
	struct batch batches[BATCHES];
	struct batch *filling; /* the source's */
	const struct record_sink *sink;
	pthread_t thread;

	pthread_mutex_t lock;
	pthread_cond_t changed;
	uint64_t sent, delivered; /* batches */
	bool finished;
	int error;
};

static int deliver(const struct record_sink *sink, const struct batch *batch)
{
	int error = 0;

	for (size_t i = 0, count = batch->count; !error && i < count; i++)
		error = sink->record(sink->context, batch->cpus[i], &batch->records[i]);
	return error;
}

static void *deliver_all(void *context)
{
	struct conveyor *conveyor = context;

	pthread_mutex_lock(&conveyor->lock);
	while (!conveyor->error && (conveyor->delivered < conveyor->sent || !conveyor->finished)) {
		const struct batch *batch = &conveyor->batches[conveyor->delivered % BATCHES];
		int error;

		if (conveyor->delivered == conveyor->sent) {
			pthread_cond_wait(&conveyor->changed, &conveyor->lock);
			continue;
		}
		pthread_mutex_unlock(&conveyor->lock);
		error = deliver(conveyor->sink, batch);
		pthread_mutex_lock(&conveyor->lock);
		conveyor->error = error;
		conveyor->delivered++;
		/* A source that had to wait is woken with several batches to fill. */
		if (error || conveyor->sent - conveyor->delivered <= BATCHES / 2)
			pthread_cond_signal(&conveyor->changed);
	}
	pthread_mutex_unlock(&conveyor->lock);
	return NULL;
}

/* After an error the thread is gone, and the batches are of no more use. */
static int send_batch(struct conveyor *conveyor, bool last)
{
	int error;

	pthread_mutex_lock(&conveyor->lock);
	conveyor->sent++;
	conveyor->finished = last;
	pthread_cond_signal(&conveyor->changed);
	while (!conveyor->error && conveyor->sent - conveyor->delivered == BATCHES)
		pthread_cond_wait(&conveyor->changed, &conveyor->lock);
	error = conveyor->error;
	pthread_mutex_unlock(&conveyor->lock);
	conveyor->filling = &conveyor->batches[conveyor->sent % BATCHES];
	conveyor->filling->count = 0;
	return error;
}

static int on_begin(void *context, const struct trace_info *info)
{
	const struct record_sink *sink = ((struct conveyor *)context)->sink;

	return sink->begin(sink->context, info);
}

static int on_record(void *context, unsigned int cpu, const struct iotrace_record *record)
{
	struct conveyor *conveyor = context;
	struct batch *batch = conveyor->filling;

	batch->records[batch->count] = *record;
	batch->cpus[batch->count++] = cpu;
	return likely(batch->count < BATCH_RECORDS) ? 0 : send_batch(conveyor, false);
}

struct conveyor *conveyor_start(const struct record_sink *sink)
{
	struct conveyor *conveyor = calloc(1, sizeof(*conveyor));

	if (!conveyor)
		return NULL;
	conveyor->sink = sink;
	conveyor->filling = conveyor->batches;
	pthread_mutex_init(&conveyor->lock, NULL);
	pthread_cond_init(&conveyor->changed, NULL);
	if (!pthread_create(&conveyor->thread, NULL, deliver_all, conveyor))
		return conveyor;
	free(conveyor);
	return NULL;
}

struct record_sink conveyor_sink(struct conveyor *conveyor)
{
	return (struct record_sink){ conveyor, on_begin, on_record };
}

int conveyor_finish(struct conveyor *conveyor)
{
	int error;

	send_batch(conveyor, true);
	pthread_join(conveyor->thread, NULL);
	error = conveyor->error;
	free(conveyor);
	return error;
}
