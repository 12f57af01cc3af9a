/* SPDX-License-Identifier: GPL-2.0 */
/* Usage, interval by interval of the trace's own time. */
#ifndef ANALYSIS_ACTIVITY_H
#define ANALYSIS_ACTIVITY_H

#include "analysis/usage.h"

/* A stretch of time, counted from the start of the trace. Calls and requests count as they end. */
struct activity_period {
	uint64_t from_ns, to_ns;
	uint64_t lost; /* events */
	bool busy; /* it has usage or losses */
	struct usage_set usage;
};

/* Starts zeroed, but for the first three. */
struct activity {
	uint64_t interval_ns;
	/* Called as each interval becomes .latest. Its result is that of the observer's callback. */
	int (*tick)(void *context);
	void *context;

	struct trace_info info;
	uint64_t clock_ns; /* of the newest event, from the start of the trace */
	struct activity_period total, latest, current;
};

/* @wanted has a bit for each of groupings[] to keep. */
struct observer activity_observer(struct activity *activity, unsigned int wanted);
/* Lets time pass with no events. */
int activity_advance(struct activity *activity, uint64_t now_ns);
void activity_free(struct activity *activity);

#endif
