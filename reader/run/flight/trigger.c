// SPDX-License-Identifier: GPL-2.0
#include "run/flight/trigger.h"

#include <stdio.h>

#include "trace/selection.h"
#include "util/escape.h"
#include "util/message.h"
#include "util/units.h"

/* From here on they are the kernel's own, and only restart a call. */
#define ERRNO_END 512

static bool parse_errno(const char *text, int *error)
{
	uint64_t number;

	if (!parse_count(text, &number)) {
		*error = number;
		return number && number < ERRNO_END;
	}
	for (*error = 1; *error < ERRNO_END; ++*error)
		if (strerrorname_np(*error) && !strcasecmp(text, strerrorname_np(*error)))
			return true;
	return false;
}

/* Returns what follows @prefix in @text, or NULL. */
static const char *after(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) ? NULL : text + strlen(prefix);
}

static int parse_condition(struct trigger_rule *rule, const char *part)
{
	const char *value = after(part, "latency=");

	if (value && (parse_duration(value, &rule->latency_ns) || !rule->latency_ns))
		return fail(EINVAL, "--trigger %s: '%s' is not a time; give such as 200ms",
			    rule->text, value);
	if (value || !strcmp(part, "error"))
		return 0;
	value = after(part, "error=");
	if (!value)
		return fail(EINVAL, "--trigger %s: begin with latency=TIME, error or error=ERRNO",
			    rule->text);
	if (!parse_errno(value, &rule->error))
		return fail(EINVAL, "--trigger %s: '%s' is not an error; give such as EIO or 28",
			    rule->text, value);
	return 0;
}

static int parse_type(struct trigger_rule *rule, const char *part)
{
	const char *name = after(part, "op=");
	int type = name ? operation_type_by_name(name, strlen(name)) : -1;

	if (type < 0)
		return fail(EINVAL,
			    "--trigger %s: '%s' is neither op=OP, such as op=FSYNC, nor path=GLOB",
			    rule->text, part);
	rule->types |= 1U << type;
	return 0;
}

int option_trigger(void *target, const char *text)
{
	struct trigger_rules *rules = target;
	struct trigger_rule rule = { text };
	const char *next = text;
	int error = 0;

	if (rules->count == TRIGGER_RULES_MAX)
		return fail(E2BIG, "--trigger can be given %d times; give fewer",
			    TRIGGER_RULES_MAX);
	do {
		size_t length = strcspn(next, ",");
		char part[64];

		/* A glob may hold commas, so it takes the rest. */
		rule.glob = next != text ? after(next, "path=") : NULL;
		if (rule.glob && (!*rule.glob || strstr(rule.glob, ",op=")))
			return fail(EINVAL, "--trigger %s: end with path= and a glob", text);
		if (rule.glob)
			break;
		snprintf(part, sizeof(part), "%.*s", (int)MIN(length, sizeof(part)), next);
		error = next == text ? parse_condition(&rule, part) : parse_type(&rule, part);
		next += length;
	} while (!error && *next++);
	if (!error)
		rules->list[rules->count++] = rule;
	return error;
}

/* Programs look for files and attributes that may not be there, and try again when told to. */
static bool is_routine(int error)
{
	static const int routine[] = { ENOENT, EEXIST,	ENOTDIR, EISDIR,     ENOTEMPTY, EAGAIN,
				       EINTR,  ENODATA, EINVAL,	 EOPNOTSUPP, ENOTTY,	ESPIPE,
				       EXDEV,  ENXIO,	ERANGE,	 EACCES,     EPERM,	EBADF };

	for (size_t i = 0; i < ARRAY_SIZE(routine); i++)
		if (error == routine[i])
			return true;
	return error >= ERRNO_END;
}

static bool fits_error(const struct trigger_rule *rule, int64_t result)
{
	if (rule->latency_ns || result >= 0 || result <= -4096)
		return false;
	return rule->error ? rule->error == -result : !is_routine(-result);
}

static bool fits_file(const struct trigger_rule *rule, const struct file *file)
{
	return !rule->glob || (file && file->path && path_matches(rule->glob, file->path));
}

const struct trigger_rule *rule_for_call(const struct trigger_rules *rules,
					 const struct operation *call)
{
	for (const struct trigger_rule *rule = rules->list; rule < rules->list + rules->count;
	     rule++) {
		bool slow = rule->latency_ns && call->has_latency &&
			    call->latency_ns >= rule->latency_ns;

		if ((slow || (call->has_result && fits_error(rule, call->result))) &&
		    (!rule->types || (rule->types & 1U << call->type)) &&
		    fits_file(rule, call->file))
			return rule;
	}
	return NULL;
}

const struct trigger_rule *rule_for_request(const struct trigger_rules *rules,
					    const struct request *request)
{
	/* Commands that probe a device fail as a matter of course. */
	if (request->op == IOTRACE_OP_DRV_IN || request->op == IOTRACE_OP_DRV_OUT)
		return NULL;
	for (const struct trigger_rule *rule = rules->list; rule < rules->list + rules->count;
	     rule++)
		if (fits_error(rule, request->error) && !rule->types &&
		    fits_file(rule, request->parts->file))
			return rule;
	return NULL;
}

static void name_subject(struct trigger *trigger, const struct task *task, const struct file *file)
{
	trigger->pid = task ? task->pid : 0;
	snprintf(trigger->comm, sizeof(trigger->comm), "%s", task ? task->comm : "");
	snprintf(trigger->path, sizeof(trigger->path), "%s", file && file->path ? file->path : "");
}

void trigger_from_call(struct trigger *trigger, const struct operation *call)
{
	name_subject(trigger, call->task, call->file);
	trigger->op = operation_type_name(call->type);
	trigger->start_ns = call->start_ns;
	trigger->latency_ns = call->latency_ns;
	trigger->unfinished = call->unfinished;
	trigger->error = call->has_result && call->result < 0 ? MAX(call->result, -4095) : 0;
}

void trigger_from_request(struct trigger *trigger, const struct request *request)
{
	name_subject(trigger, request->parts->origin, request->parts->file);
	trigger->op = block_op_name(request->op);
	trigger->start_ns = request->issued_ns ?: request->completed_ns;
	trigger->latency_ns = request->completed_ns - MIN(trigger->start_ns, request->completed_ns);
	trigger->error = request->error;
}

static void add_name(struct buffer *text, const char *lead, const char *name)
{
	char escaped[ESCAPED_SIZE(IOTRACE_TEXT_MAX)];

	if (!*name)
		return;
	escape_text(escaped, name);
	buffer_printf(text, "%s%s", lead, escaped);
}

void trigger_describe(const struct trigger *trigger, struct buffer *text)
{
	buffer_printf(text, "%s", trigger->rule);
	if (!trigger->op)
		return;
	buffer_printf(text, ": %s", trigger->op);
	add_name(text, " of ", trigger->path);
	add_name(text, " by ", trigger->comm);
	if (trigger->pid)
		buffer_printf(text, " (pid %u)", trigger->pid);
	if (trigger->error)
		buffer_printf(text, " failed: %s", strerror(-trigger->error));
	else
		buffer_printf(text, " %s %s",
			      trigger->unfinished ? "had not returned after" : "took",
			      format_duration(trigger->latency_ns).text);
}

void trigger_put_json(struct json_writer *json, const char *key, const struct trigger *trigger)
{
	if (!trigger) {
		json_string(json, key, NULL);
		return;
	}
	json_open(json, key, '{');
	json_string(json, "rule", trigger->rule);
	json_unsigned(json, "time_ns", trigger->time_ns);
	json_string(json, "op", trigger->op);
	json_unsigned_if(json, "pid", trigger->pid, trigger->pid);
	json_string(json, "comm", *trigger->comm ? trigger->comm : NULL);
	json_string(json, "path", *trigger->path ? trigger->path : NULL);
	json_unsigned_if(json, "start_ns", trigger->op, trigger->start_ns);
	json_unsigned_if(json, "latency_ns", trigger->op, trigger->latency_ns);
	json_signed_if(json, "error", trigger->op, trigger->error);
	json_bool(json, "unfinished", trigger->unfinished);
	json_unsigned(json, "more", trigger->more);
	json_unsigned(json, "skipped", trigger->skipped);
	json_close(json, '}');
}
