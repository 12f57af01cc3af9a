/* SPDX-License-Identifier: GPL-2.0 */
/* Puts the trace macros into the text of one source file, and takes them out. */
#ifndef CPS_REWRITE_H
#define CPS_REWRITE_H

#include "outline.h"
#include "util.h"

#define HEADER_NAME "cps-tracer.h"
#define MARK "added by cps_tracer"
#define INCLUDE_TEXT "#include \"" HEADER_NAME "\" /* " MARK " */"

struct rewrite {
	struct text result;
	size_t functions; /* instrumented, or restored */
	struct source_error error;
	/* After remove_macros(): the first line that still needs the header, or 0. */
	unsigned int header_needed_at;
	/* After insert_macros(). */
	struct text plain;
	struct outline outline;
};

/*
 * Both return as tokenize() does, and the rewrite must be freed in any case. Insertion begins by
 * removing, so it repeats without change, and follows parameters that were edited since.
 */
int insert_macros(const struct text *source, struct rewrite *rewrite);
int remove_macros(const struct text *source, struct rewrite *rewrite);
void rewrite_free(struct rewrite *rewrite);

#endif /* CPS_REWRITE_H */
