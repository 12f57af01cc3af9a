// SPDX-License-Identifier: GPL-2.0
#include "analysis/findings/findings.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util/buffer.h"

const char *severity_name(enum severity severity)
{
	return severity == SEVERITY_WARNING ? "warning" : "note";
}

struct finding *finding_add(struct findings *findings, const char *id, enum severity severity,
			    const char *title, ...)
{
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
	*finding = (struct finding){ .id = id, .severity = severity };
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

int findings_collect(struct findings *findings, const struct summary *summary)
{
	find_in_trace(findings, summary);
	find_in_programs(findings, summary);
	find_in_disks(findings, summary);
	return findings->failed ? -ENOMEM : 0;
}

void findings_free(struct findings *findings)
{
	free(findings->list);
}
