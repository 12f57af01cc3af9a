/* SPDX-License-Identifier: GPL-2.0 */
/* The files that the command line names. */
#ifndef CPS_SOURCES_H
#define CPS_SOURCES_H

#include <stddef.h>

struct source {
	char *path; /* as it was given */
	char *directory; /* absolute, and free of symlinks */
};

struct sources {
	struct source *list;
	size_t count;
};

/* Adds the C files that @pattern names. It is an error if it names nothing at all. */
int sources_add(struct sources *sources, const char *pattern);

/* By directory, and without repeats. */
void sources_sort(struct sources *sources);
void sources_free(struct sources *sources);

#endif /* CPS_SOURCES_H */
