/* SPDX-License-Identifier: GPL-2.0 */
/* A record sink that hands its records to another, with a pseudonym for every name. */
#ifndef TRACE_ANONYMIZE_H
#define TRACE_ANONYMIZE_H

#include "trace/pseudonym.h"
#include "trace/record.h"

struct anonymizer;

/* NULL means no memory, and is reported. */
struct anonymizer *anonymizer_create(const struct pseudonym_key *key,
				     const struct record_sink *next);
struct record_sink anonymizer_sink(struct anonymizer *anonymizer);
void anonymizer_destroy(struct anonymizer *anonymizer);

#endif
