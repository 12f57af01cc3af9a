// SPDX-License-Identifier: GPL-2.0
/*
 * --errors. A trace has values, not their flow, so a call is taken to have passed on the error of
 * its latest callee that returned the same one. Where none did, the error began in that call.
 */

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util.h"
#include "views.h"

/* A call that failed. */
struct failure {
	struct failure *cause; /* the callee whose error it passed on */
	struct failure *next; /* an earlier callee of the same caller, with another error */
	int error;
	uint64_t time_ns;
	unsigned long position; /* how many callees its caller had finished, with this one */
	unsigned long later_calls; /* of its caller, once that has failed too */
	bool is_indirect; /* a caller that shows no value stands between */
	struct text call, place; /* its line in the path, and where it is in the source */
	struct text earlier; /* without a cause: the place of the last failure beneath it */
};

/* The note on a frame. */
struct callees {
	struct failure *failures; /* the latest first */
	unsigned long count;
};

struct tally {
	unsigned long printed;
	unsigned long inner; /* failed calls that have a caller */
};

static void free_failure(struct failure *failure)
{
	while (failure) {
		struct failure *cause = failure->cause;

		text_free(&failure->call);
		text_free(&failure->place);
		text_free(&failure->earlier);
		free(failure);
		failure = cause;
	}
}

static void free_callees(void *note)
{
	struct callees *callees = note;

	for (struct failure *failure = callees->failures, *next; failure; failure = next) {
		next = failure->next;
		free_failure(failure);
	}
	free(callees);
}

/* Takes the callee that returned @error off the list, or returns NULL. */
static struct failure *take_failure(struct callees *callees, int error, bool is_indirect)
{
	for (struct failure **link = &callees->failures; *link; link = &(*link)->next) {
		struct failure *failure = *link;

		if (failure->error == error && failure->is_indirect == is_indirect) {
			*link = failure->next;
			return failure;
		}
	}
	return NULL;
}

static const struct failure *origin_of(const struct failure *failure)
{
	while (failure->cause)
		failure = failure->cause;
	return failure;
}

static struct failure *describe_failure(const struct call *call)
{
	const struct frame *frame = &call->stack[call->depth];
	const struct line *exit = call->exit;
	const char *arrow = strstr(exit->function, "->");
	struct failure *failure = calloc(1, sizeof(*failure));
	struct callees *callees = frame->note;

	if (!failure)
		return NULL;
	failure->error = exit->error;
	failure->time_ns = exit->time_ns;
	text_printf(&failure->call, "%s(%s) = %s at line %u", exit->function,
		    frame->arguments ?: "...", exit->result, exit->return_line);
	text_printf(&failure->place, "%s from %.*s:%u in %s", exit->result,
		    (int)(arrow - exit->function), exit->function, exit->return_line, arrow + 2);
	failure->cause = callees ? take_failure(callees, exit->error, false) : NULL;
	if (failure->cause)
		failure->cause->later_calls = callees->count - failure->cause->position;
	else if (callees && callees->failures)
		text_add_string(&failure->earlier, origin_of(callees->failures)->place.data);

	if (!failure->call.failed && !failure->place.failed && !failure->earlier.failed)
		return failure;
	free_failure(failure);
	return NULL;
}

static void print_path(const struct failure *failure, const struct line *thread)
{
	const struct failure *origin = origin_of(failure);
	int indent = 2;

	printf("%" PRIu64 ".%09" PRIu64 " %s-%u %s: %s\n", failure->time_ns / 1000000000,
	       failure->time_ns % 1000000000, thread->task, thread->pid, thread->context,
	       origin->place.data);
	for (; failure; failure = failure->cause, indent += 2) {
		printf("%*s%s", indent, "", failure->call.data);
		if (failure->later_calls)
			printf(", and its caller made %lu more call%s", failure->later_calls,
			       failure->later_calls == 1 ? "" : "s");
		printf("\n");
	}
	if (origin->earlier.size)
		printf("%*safter %s\n", indent, "", origin->earlier.data);
	printf("\n");
}

/* Their caller has no exit in the trace, as a thread's main loop has none. */
static void print_orphans(const struct callees *callees, const struct line *thread,
			  unsigned long *printed)
{
	for (const struct failure *failure = callees->failures; failure; failure = failure->next) {
		if (failure->is_indirect)
			continue;
		print_path(failure, thread);
		++*printed;
	}
}

/* A call that shows no value may have passed an error on unseen, so the latest is a lead. */
static struct failure *take_lead(struct callees *callees)
{
	struct failure *failure = callees ? callees->failures : NULL;

	if (failure) {
		callees->failures = failure->next;
		failure->is_indirect = true;
	}
	return failure;
}

static int add_callee(struct frame *caller, struct failure *failure)
{
	struct callees *callees = caller->note ?: calloc(1, sizeof(*callees));

	if (!callees) {
		free_failure(failure);
		return -ENOMEM;
	}
	caller->note = callees;
	callees->count++;
	if (failure) {
		free_failure(take_failure(callees, failure->error, failure->is_indirect));
		failure->position = callees->count;
		failure->next = callees->failures;
		callees->failures = failure;
	}
	return 0;
}

static int follow_call(const struct call *call, void *data)
{
	struct frame *frame = &call->stack[call->depth];
	struct failure *failure = NULL;
	struct tally *tally = data;

	if (!call->exit) {
		if (frame->note)
			print_orphans(frame->note, call->thread, &tally->printed);
		return 0;
	}
	if (call->exit->error) {
		failure = describe_failure(call);
		if (!failure)
			return -ENOMEM;
		tally->inner += call->depth > 0;
	} else if (!call->exit->result && call->depth) {
		failure = take_lead(frame->note);
	}
	if (call->depth)
		return add_callee(frame - 1, failure);
	if (failure) {
		print_path(failure, call->thread);
		tally->printed++;
	}
	free_failure(failure);
	return 0;
}

int print_errors(const char *path, struct trace_summary *summary)
{
	static const struct call_visitor visitor = { .call = follow_call,
						     .free_note = free_callees };
	struct tally tally = {};
	int ret = read_calls(path, &visitor, &tally, summary);

	if (ret)
		return ret;
	if (summary->finished_calls && !summary->results)
		return complain(
			-ENODATA,
			"%s has no return values: write 'returns' to /sys/kernel/debug/cps/options and trace again; if that was done, inject the sources again",
			path);
	printf("%lu outermost call%s failed.\n", tally.printed, tally.printed == 1 ? "" : "s");
	if (!tally.printed && tally.inner)
		printf("%lu inside them did: --profile names those, and the option below= makes one outermost.\n",
		       tally.inner);
	return 0;
}
