/* SPDX-License-Identifier: GPL-2.0 */
/* The pieces of a split recording, read as the one stream that the recorder was given. */
#ifndef RUN_PIECES_H
#define RUN_PIECES_H

#include "run/catalog.h"
#include "trace/source.h"

/*
 * Reads the runs of @catalog from @first on, and returns as a source's .read does. A follower goes
 * on to the runs that appear in @directory meanwhile, unless that is NULL.
 */
int pieces_replay(struct catalog *catalog, size_t first, const char *directory,
		  const struct source_options *options, const struct record_sink *sink);

#endif
