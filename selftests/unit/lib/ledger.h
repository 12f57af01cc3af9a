/* SPDX-License-Identifier: GPL-2.0 */
/* An observer that holds the model to the promises of observer.h, whatever records it is given. */
#ifndef SELFTESTS_LEDGER_H
#define SELFTESTS_LEDGER_H

#include "model/model.h"
#include "util/map.h"

/* Starts zeroed. */
struct ledger {
	const char *broken; /* the first promise that was, or NULL */
	uint64_t operations, requests, runs, waits;
	bool classic;
	uint64_t last_start_ns;
	size_t name_bytes;
	struct map open_operations, ended_requests;
};

struct observer ledger_observer(struct ledger *ledger);
void ledger_free(struct ledger *ledger);

#endif
