// SPDX-License-Identifier: GPL-2.0
#include "capture/user_stacks.h"

#include <stdlib.h>

#include "capture/unwind/unwinder.h"
#include "util/files.h"
#include "util/hash.h"
#include "util/map.h"
#include "util/message.h"
#include "util/threads.h"

#define WAIT_NS (20 * NSEC_PER_MSEC)
/* The most by which waiting for frames may put the stream behind. It outlasts one hung helper. */
#define DELAY_MAX_NS (10 * NSEC_PER_SEC)
#define STOP_WAIT_NS (2 * NSEC_PER_SEC)
/* With this many ahead of the stream the thread pauses, and the module counts what it skips. */
#define AHEAD_MAX 8192

struct unwound {
	enum iotrace_stack_outcome outcome;
	bool cut;
	struct buffer text;
};

struct user_stacks {
	struct control *control;
	struct unwinder *unwinder;
	pthread_t thread;

	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct map ready, given_up; /* by the snapshot's number; the first has struct unwound */
	bool stopping;
	int error;

	/* The stream's. */
	uint64_t delay_ns, last_time;
	uint64_t sent[USER_STACK_SLOTS]; /* the key of the stack that each number stands for */
};

static void unwound_free(void *pointer)
{
	struct unwound *unwound = pointer;

	if (unwound)
		buffer_free(&unwound->text);
	free(unwound);
}

static int open_mapped_file(void *control, unsigned int mapping)
{
	return control_mapped_file(control, mapping);
}

/* It takes over @unwound. */
static int hand_over(struct user_stacks *stacks, uint32_t number, struct unwound *unwound)
{
	bool unwanted;
	int error;

	pthread_mutex_lock(&stacks->lock);
	unwanted = map_remove(&stacks->given_up, number);
	error = unwanted ? 0 : map_put(&stacks->ready, number, unwound);
	pthread_cond_broadcast(&stacks->changed);
	pthread_mutex_unlock(&stacks->lock);
	if (unwanted || error)
		unwound_free(unwound);
	return error;
}

static int unwind_next(struct user_stacks *stacks)
{
	struct iotrace_snapshot *snapshot = unwinder_snapshot(stacks->unwinder);
	int status = control_snapshot(stacks->control, snapshot);
	struct unwound *unwound;
	uint32_t number;

	if (status <= 0)
		return status;
	unwound = calloc(1, sizeof(*unwound));
	if (!unwound)
		return out_of_memory();
	number = snapshot->number;
	unwound->outcome = snapshot->outcome;
	if (unwound->outcome == IOTRACE_STACK_TAKEN &&
	    (!unwinder_run(stacks->unwinder, &unwound->text, &unwound->cut) ||
	     unwound->text.failed))
		unwound->outcome = IOTRACE_STACK_BEHIND;
	return hand_over(stacks, number, unwound);
}

static void *unwind_thread(void *context)
{
	struct user_stacks *stacks = context;

	pthread_mutex_lock(&stacks->lock);
	while (!stacks->stopping && !stacks->error) {
		int error;

		if (stacks->ready.count >= AHEAD_MAX) {
			pthread_cond_wait(&stacks->changed, &stacks->lock);
			continue;
		}
		pthread_mutex_unlock(&stacks->lock);
		error = unwind_next(stacks);
		pthread_mutex_lock(&stacks->lock);
		stacks->error = error;
	}
	pthread_mutex_unlock(&stacks->lock);
	return NULL;
}

/* Leaves NULL in *@unwound if it gives the stack up. */
static int collect(struct user_stacks *stacks, uint32_t number, bool hurried,
		   struct unwound **unwound)
{
	uint64_t deadline = monotonic_ns() + WAIT_NS;
	bool waits = !hurried && stacks->delay_ns < DELAY_MAX_NS;
	int status = 0;

	pthread_mutex_lock(&stacks->lock);
	while (!(*unwound = map_remove(&stacks->ready, number)) && waits && !status)
		status = wait_until(&stacks->changed, &stacks->lock, deadline);
	if (*unwound)
		status = pthread_cond_broadcast(&stacks->changed);
	else
		status = stacks->error ?:
				 waits ? USER_STACKS_NOT_READY :
					 map_put(&stacks->given_up, number, stacks);
	pthread_mutex_unlock(&stacks->lock);
	if (status == USER_STACKS_NOT_READY)
		stacks->delay_ns += WAIT_NS;
	return status;
}

/* Sends the stack unless a number stands for it already, and puts that number in @call. */
static int name_stack(struct user_stacks *stacks, const struct unwound *unwound, unsigned int cpu,
		      struct iotrace_record *call, const struct record_sink *sink)
{
	const struct buffer *text = &unwound->text;
	uint64_t key = key_with_bytes(key_with(0, unwound->cut), text->data, text->length);
	const struct iotrace_record name = { .time = call->time,
					     .type = IOTRACE_USER_STACK,
					     .flags = unwound->cut ? IOTRACE_USER_STACK_CUT : 0,
					     .symbol.number = key % USER_STACK_SLOTS };

	call->symbol.number = name.symbol.number;
	if (stacks->sent[name.symbol.number] == key)
		return 0;
	stacks->sent[name.symbol.number] = key;
	return sink_text(sink, cpu, call->time, text->data, text->length) ?:
		       sink->record(sink->context, cpu, &name);
}

int user_stacks_pass(struct user_stacks *stacks, unsigned int cpu,
		     const struct iotrace_record *record, bool hurried,
		     const struct record_sink *sink)
{
	struct iotrace_record call = *record;
	struct unwound *unwound;
	int status;

	if (record->kind != IOTRACE_STACK_TAKEN)
		return sink->record(sink->context, cpu, record);
	stacks->delay_ns -= MIN(stacks->delay_ns, record->time - stacks->last_time);
	stacks->last_time = record->time;
	status = collect(stacks, record->symbol.number, hurried, &unwound);
	if (status)
		return status;
	call.kind = unwound ? unwound->outcome : IOTRACE_STACK_BEHIND;
	call.symbol.number = 0;
	if (unwound && unwound->outcome == IOTRACE_STACK_TAKEN)
		status = name_stack(stacks, unwound, cpu, &call, sink);
	unwound_free(unwound);
	return status ?: sink->record(sink->context, cpu, &call);
}

static void release(struct user_stacks *stacks)
{
	unwinder_free(stacks->unwinder);
	map_free(&stacks->ready, unwound_free);
	map_free(&stacks->given_up, NULL);
	free(stacks);
}

int user_stacks_start(struct user_stacks **result, struct control *control)
{
	struct user_stacks *stacks = calloc(1, sizeof(*stacks));
	int error;

	if (!stacks)
		return out_of_memory();
	stacks->control = control;
	pthread_mutex_init(&stacks->lock, NULL);
	pthread_cond_init(&stacks->changed, NULL);
	/* The helper inherits the blocked signals, and so outlives a Ctrl-C until its last stack. */
	error = unwinder_new(&stacks->unwinder, open_mapped_file, control) ?:
			thread_start(&stacks->thread, unwind_thread, stacks);
	if (error)
		release(stacks);
	else
		*result = stacks;
	return error;
}

bool user_stacks_stop(struct user_stacks *stacks)
{
	const struct timespec deadline = timespec_of(monotonic_ns() + STOP_WAIT_NS);

	pthread_mutex_lock(&stacks->lock);
	stacks->stopping = true;
	pthread_cond_broadcast(&stacks->changed);
	pthread_mutex_unlock(&stacks->lock);
	/* It may be opening a file whose server does not answer. Our exit will end it. */
	if (pthread_clockjoin_np(stacks->thread, NULL, CLOCK_MONOTONIC, &deadline))
		return false;
	release(stacks);
	return true;
}
