/* SPDX-License-Identifier: GPL-2.0 */
/* Notices when nothing passes a command's filters. */
#ifndef CMD_MATCHES_H
#define CMD_MATCHES_H

#include "model/observer.h"
#include "trace/selection.h"

/* Starts zeroed, but for the first field. */
struct matches {
	const struct selection *selection;
	bool any;
};

struct observer matches_observer(struct matches *matches);

#endif
