/* SPDX-License-Identifier: GPL-2.0 */
/* Names a command's filters for its output, and notices when nothing passes them. */
#ifndef CMD_MATCHES_H
#define CMD_MATCHES_H

#include "model/observer.h"
#include "trace/selection.h"

/* Starts zeroed, but for the first field. */
struct matches {
	const struct selection *selection;
	bool any;
};

void selection_describe(const struct selection *selection, struct trace_info *info);
struct observer matches_observer(struct matches *matches);

#endif
