/* SPDX-License-Identifier: GPL-2.0 */
/* The rules of --trigger, and what one of them has caught. */
#ifndef RUN_FLIGHT_TRIGGER_H
#define RUN_FLIGHT_TRIGGER_H

#include "model/observer.h"
#include "util/json.h"

#define TRIGGER_RULES_MAX 32

struct trigger_rule {
	const char *text;
	uint64_t latency_ns; /* 0 in a rule for errors */
	int error; /* a positive errno; 0 for any that is not routine */
	unsigned int types; /* a mask of 1 << enum operation_type; 0 for all */
	const char *glob; /* NULL for all */
};

struct trigger_rules {
	struct trigger_rule list[TRIGGER_RULES_MAX];
	unsigned int count;
};

/* Why a run was saved. */
struct trigger {
	const char *rule; /* its text, or the signal's name */
	uint64_t time_ns; /* when it fired */
	const char *op; /* NULL if no call or request fired it */
	uint32_t pid;
	char comm[IOTRACE_COMM_SIZE + 1], path[IOTRACE_TEXT_MAX]; /* empty if unknown */
	uint64_t start_ns, latency_ns;
	int error; /* 0 or a negative errno */
	bool unfinished;
	uint64_t more; /* later ones that this run also covers */
	uint64_t skipped; /* earlier ones, since the last run, that got none */
};

/* An option's .set: the target is a struct trigger_rules. @text must outlive it. */
int option_trigger(void *target, const char *text);

/* These give the first rule that fits, or NULL. */
const struct trigger_rule *rule_for_call(const struct trigger_rules *rules,
					 const struct operation *call);
const struct trigger_rule *rule_for_request(const struct trigger_rules *rules,
					    const struct request *request);

void trigger_from_call(struct trigger *trigger, const struct operation *call);
void trigger_from_request(struct trigger *trigger, const struct request *request);
/* One line for people, escaped. */
void trigger_describe(const struct trigger *trigger, struct buffer *text);
/* @trigger may be NULL. */
void trigger_put_json(struct json_writer *json, const char *key, const struct trigger *trigger);

#endif
