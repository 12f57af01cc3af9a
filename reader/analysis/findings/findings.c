// SPDX-License-Identifier: GPL-2.0
#include "analysis/findings/findings.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util/buffer.h"

/* Many programs can suffer from one cause, and the worst few say it. */
#define FINDINGS_PER_RULE 3
/* A specific cause takes the place of a general one that explains at most this many times as much. */
#define GENERAL_FACTOR 4

struct finding_rule {
	const char *id;
	void (*find)(const struct inquiry *inquiry);
	enum severity severity;
	enum rule_scope {
		FOR_TRACE,
		FOR_EACH_PROGRAM,
		FOR_EACH_DISK
	} scope;
	enum {
		OF_THE_TRACE, /* It comes first, since it bears on all the rest. */
		SPECIFIC, /* It says why one program waited. */
		GENERAL, /* It becomes a note when a specific one explains its time. */
		LAST_RESORT, /* It is dropped when there is any specific one. */
		INDEPENDENT,
	} standing;
};

#define RULE(id, ...) { #id, find_##id, __VA_ARGS__ },
static const struct finding_rule rules[] = {
#include "analysis/findings/rules.def"
};
#undef RULE

const char *severity_name(enum severity severity)
{
	return severity == SEVERITY_WARNING ? "warning" : "note";
}

struct finding *finding_add(const struct inquiry *inquiry, const char *title, ...)
{
	const struct finding_rule *rule = inquiry->rule;
	struct findings *findings = inquiry->findings;
	struct finding *finding = &findings->overflow;
	va_list arguments;

	if (findings->failed ||
	    ARRAY_RESERVE(findings->list, findings->capacity, findings->count + 1))
		findings->failed = true;
	else
		finding = &findings->list[findings->count++];
	*finding = (struct finding){ .id = rule->id, .rule = rule, .severity = rule->severity };
	va_start(arguments, title);
	vsnprintf(finding->title, sizeof(finding->title), title, arguments);
	va_end(arguments);
	return finding;
}

void finding_evidence(struct finding *finding, const char *format, ...)
{
	size_t length = strlen(finding->evidence);
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(finding->evidence + length, sizeof(finding->evidence) - length, format,
		  arguments);
	va_end(arguments);
}

void finding_blame(struct finding *finding, const struct usage *process)
{
	if (process)
		finding->cause = (struct party){ process->group.pid, process->group.name };
}

static void apply_rules(struct inquiry *inquiry, enum rule_scope scope)
{
	for (inquiry->rule = rules; inquiry->rule < rules + ARRAY_SIZE(rules); inquiry->rule++)
		if (inquiry->rule->scope == scope)
			inquiry->rule->find(inquiry);
}

static bool is_same(const struct party *a, const struct party *b)
{
	if (a->program && b->program)
		return a->program == b->program;
	return a->name && b->name && !strcmp(a->name, b->name);
}

static bool blames_another(const struct finding *finding)
{
	return finding->cause.name && !is_same(&finding->cause, &finding->victim);
}

/* A general finding about a disk has no victim, and is about everyone's time. */
static void weigh_general(struct finding *general, const struct finding *specific)
{
	bool is_own_journal = specific->rule->find == find_journal_wait &&
			      !blames_another(specific);

	if (general->victim.name && !is_same(&general->victim, &specific->victim))
		return;
	/* The disk's time includes what the culprit waited, and it may move the fewer bytes. */
	if (general->device && specific->device && general->device->dev == specific->device->dev &&
	    !is_same(&general->cause, &specific->cause) && !general->gave_way) {
		general->cause = specific->cause;
		general->file = NULL;
	}
	if (!is_own_journal &&
	    (specific->ns * GENERAL_FACTOR >= general->ns ||
	     (blames_another(specific) && is_same(&general->cause, &specific->cause)))) {
		general->severity = SEVERITY_NOTE;
		general->gave_way = true;
	}
	if (general->victim.name)
		general->ns -= MIN(general->ns, specific->ns);
}

static void weigh_against(struct finding *finding, const struct finding *specific)
{
	if (finding->rule->standing == LAST_RESORT)
		finding->id = NULL;
	if (finding->rule->standing == GENERAL)
		weigh_general(finding, specific);
	/* A program that overloads a disk waits too, and that is the lesser news. */
	if (blames_another(specific) && is_same(&finding->victim, &specific->cause) &&
	    !blames_another(finding) && finding->rule->find != find_io_limit)
		finding->severity = SEVERITY_NOTE;
}

static int by_importance(const void *left, const void *right)
{
	const struct finding *a = left, *b = right;
	bool a_leads = a->rule->standing == OF_THE_TRACE,
	     b_leads = b->rule->standing == OF_THE_TRACE;
	uint32_t a_dev = a->device ? a->device->dev : 0, b_dev = b->device ? b->device->dev : 0;

	return COMPARE(a->severity, b->severity) ?:
		       COMPARE(b_leads, a_leads) ?:
		       COMPARE(b->ns, a->ns)	 ?:
		       COMPARE(a_dev, b_dev)	 ?:
		       COMPARE(a->rule, b->rule) ?:
						   strcmp(a->title, b->title);
}

/* Sorts them, and drops those with no id and those past a rule's share. */
static void rank(struct findings *findings)
{
	unsigned int counts[ARRAY_SIZE(rules)] = { 0 };
	size_t kept = 0;

	if (findings->count)
		qsort(findings->list, findings->count, sizeof(*findings->list), by_importance);
	for (size_t i = 0; i < findings->count; i++) {
		const struct finding *finding = &findings->list[i];

		if (finding->id && (finding->rule->scope != FOR_EACH_PROGRAM ||
				    counts[finding->rule - rules]++ < FINDINGS_PER_RULE))
			findings->list[kept++] = *finding;
	}
	findings->count = kept;
}

static void weigh_all(struct findings *findings)
{
	for (size_t i = 0; i < findings->count; i++) {
		const struct finding *specific = &findings->list[i];

		for (size_t j = 0; specific->rule->standing == SPECIFIC && j < findings->count; j++)
			if (j != i)
				weigh_against(&findings->list[j], specific);
	}
}

int findings_collect(struct findings *findings, const struct summary *summary)
{
	struct inquiry inquiry = { .findings = findings, .summary = summary };

	apply_rules(&inquiry, FOR_TRACE);
	map_for_each(inquiry.program, &summary->waiting.programs)
		apply_rules(&inquiry, FOR_EACH_PROGRAM);
	for (size_t i = 0; i < summary->disks.count; i++) {
		const struct disk *disk = summary->disks.list[i];

		inquiry.disk = disk;
		inquiry.name = disk->device.name;
		inquiry.busy = MIN(share_of(disk->service.busy_ns, disk->last_ns - disk->first_ns),
				   1);
		if (disk->selected || disk->origins.unclaimed_bytes >= UNKNOWN_BYTES_MIN)
			apply_rules(&inquiry, FOR_EACH_DISK);
	}
	rank(findings);
	weigh_all(findings);
	rank(findings);
	return findings->failed ? -ENOMEM : 0;
}

void findings_free(struct findings *findings)
{
	free(findings->list);
}
