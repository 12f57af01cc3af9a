/* SPDX-License-Identifier: GPL-2.0 */
/* A record sink that hands its records to another, with a pseudonym for every name. */
#ifndef TRACE_ANONYMIZE_ANONYMIZE_H
#define TRACE_ANONYMIZE_ANONYMIZE_H

#include "trace/anonymize/pseudonym.h"
#include "trace/record.h"
#include "util/buffer.h"

struct anonymizer;

/* NULL means no memory, and is reported. */
struct anonymizer *anonymizer_create(const struct pseudonym_key *key,
				     const struct record_sink *next);
struct record_sink anonymizer_sink(struct anonymizer *anonymizer);
void anonymizer_destroy(struct anonymizer *anonymizer);

/* What the sink's .begin does. */
void anonymize_info(const struct pseudonym_key *key, struct trace_info *info);
/*
 * Appends manifest @text to @out. With @records_done, it was made from anonymized records, and the
 * names that came from those stay. Returns 0, or a negative errno that it has reported.
 */
int anonymize_manifest(const struct pseudonym_key *key, const char *text, bool records_done,
		       struct buffer *out);

#endif
