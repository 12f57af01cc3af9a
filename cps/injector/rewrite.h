/* SPDX-License-Identifier: GPL-2.0 */
/* Puts the trace macros into the text of one source file, and takes them out. */
#ifndef CPS_REWRITE_H
#define CPS_REWRITE_H

#include "outline.h"
#include "util.h"

#define HEADER_NAME "cps-tracer.h"
#define MARK "added by cps_tracer"
#define INCLUDE_TEXT "#include \"" HEADER_NAME "\" /* " MARK " */"
#define OLDER_MACRO "CPS_FUNCTION"

enum rewrite_style {
	REWRITE_FULL,
	REWRITE_CALLS_ONLY, /* CPS_TRACED() alone, which every version of the header has */
};

struct rewrite {
	struct text result;
	size_t functions; /* instrumented, or restored */
	struct source_error error;
	/* After remove_macros(): the first line that still needs the header, or 0. */
	unsigned int header_needed_at;
	/* After either: the first line with the macro of an older CPS, or 0. */
	unsigned int older_macro_at;
	/* After insert_macros(). */
	struct text plain;
	struct outline outline;
};

/*
 * Both return as tokenize() does, and the rewrite must be freed in any case. Insertion begins by
 * removing, so it repeats without change, and follows parameters that were edited since.
 */
int insert_macros(const struct text *source, enum rewrite_style style, struct rewrite *rewrite);
int remove_macros(const struct text *source, struct rewrite *rewrite);
void rewrite_free(struct rewrite *rewrite);

/* Whether an #include that cps_tracer did not add names the header, and with a directory or not. */
bool includes_header_itself(const struct text *source, bool *has_directory);

#endif /* CPS_REWRITE_H */
