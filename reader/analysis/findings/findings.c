// SPDX-License-Identifier: GPL-2.0
#include "analysis/findings/findings.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util/buffer.h"

struct finding_rule {
	const char *id;
	enum severity severity;
	enum {
		FOR_TRACE,
		FOR_EACH_DISK
	} scope;
	void (*find)(const struct inquiry *inquiry);
};

#define RULE_ROW(id, severity, scope) { #id, severity, scope, find_##id },
static const struct finding_rule rules[] = { FINDING_RULES(RULE_ROW) };

const char *severity_name(enum severity severity)
{
	return severity == SEVERITY_WARNING ? "warning" : "note";
}

struct finding *finding_add(const struct inquiry *inquiry, const char *title, ...)
{
	enum severity severity = inquiry->rule->severity;
	struct findings *findings = inquiry->findings;
	struct finding *finding = &findings->overflow;
	size_t place = findings->count;
	va_list arguments;

	if (findings->failed || ARRAY_RESERVE(findings->list, findings->capacity, place + 1)) {
		findings->failed = true;
	} else {
		for (; place && findings->list[place - 1].severity > severity; place--)
			findings->list[place] = findings->list[place - 1];
		finding = &findings->list[place];
		findings->count++;
	}
	*finding = (struct finding){ .id = inquiry->rule->id, .severity = severity };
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

static void apply_rules(struct inquiry *inquiry)
{
	for (inquiry->rule = rules; inquiry->rule < rules + ARRAY_SIZE(rules); inquiry->rule++)
		if (inquiry->rule->scope == (inquiry->disk ? FOR_EACH_DISK : FOR_TRACE))
			inquiry->rule->find(inquiry);
}

int findings_collect(struct findings *findings, const struct summary *summary)
{
	struct inquiry inquiry = { .findings = findings, .summary = summary };

	apply_rules(&inquiry);
	for (size_t i = 0; i < summary->disks.count; i++) {
		const struct disk *disk = summary->disks.list[i];

		inquiry.disk = disk;
		inquiry.name = disk->device.name;
		inquiry.busy = MIN(share_of(disk->service.busy_ns, disk->last_ns - disk->first_ns),
				   1);
		if (disk->selected)
			apply_rules(&inquiry);
	}
	return findings->failed ? -ENOMEM : 0;
}

void findings_free(struct findings *findings)
{
	free(findings->list);
}
