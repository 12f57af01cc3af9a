// SPDX-License-Identifier: GPL-2.0
#include "trace/source.h"

#include "util/files.h"
#include "util/message.h"

#define PROGRESS_NS (NSEC_PER_SEC / 4)

/* Shows no progress for the first 250 ms. */
void source_progress(const struct source_options *options, uint64_t done, uint64_t total)
{
	static uint64_t last_ns;

	last_ns = last_ns ?: monotonic_ns();
	if (options->quiet || options->idle || monotonic_ns() < last_ns + PROGRESS_NS ||
	    done >= total)
		return;
	last_ns = monotonic_ns();
	status_line("Reading: %u%%", (unsigned int)(100.0 * done / total));
}
