/* SPDX-License-Identifier: GPL-2.0 */
/* The names that a stream has sent and may still use, so that it can be picked up in the middle. */
#ifndef TRACE_GLOSSARY_H
#define TRACE_GLOSSARY_H

#include "trace/record.h"
#include "util/macros.h"
#include "util/map.h"

/* Starts zeroed. */
struct glossary {
	struct map names; /* finished ones, and each CPU's open gap */
	struct map texts; /* by CPU: the TEXT records of the name on its way */
};

static inline bool glossary_concerns(const struct iotrace_record *record)
{
	const struct record_type *type = type_of(record);

	return type->class == RECORD_NAME || type->class == RECORD_STATUS || type->text;
}

int glossary_update(struct glossary *glossary, unsigned int cpu,
		    const struct iotrace_record *record);

static inline int glossary_note(struct glossary *glossary, unsigned int cpu,
				const struct iotrace_record *record)
{
	return unlikely(glossary_concerns(record)) ? glossary_update(glossary, cpu, record) : 0;
}

/* Sends them all again, dated @time. */
int glossary_replay(const struct glossary *glossary, uint64_t time, const struct record_sink *sink);
void glossary_free(struct glossary *glossary);

#endif
