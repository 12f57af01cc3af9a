/* SPDX-License-Identifier: GPL-2.0 */
/* Charges stretches of time to operations, so that none counts twice and all add up. */
#ifndef MODEL_WAITS_STALLS_H
#define MODEL_WAITS_STALLS_H

#include "model/waits/served.h"

/* What follows the end of a request is prompt if it is at most one part in this of the wait. */
#define PROMPT_SHARE 8

/* The operations that a thread's time counts for, innermost first. There may be none. */
struct charged {
	struct open_operation *operations[3];
	unsigned int count;
};

/* Charges @times, for @reason. @stall has the rest, and may be used again. */
void stalls_charge(struct waits *waits, const struct charged *charged, struct stall *stall,
		   enum wait_reason reason, struct span times);
/* Charges @times by where @request was meanwhile. */
void stalls_charge_request(struct waits *waits, const struct charged *charged, struct stall *stall,
			   const struct served *request, struct span times);

/* Explains the time before io_uring tried @operation again. */
void stalls_on_retry(struct waits *waits, struct open_operation *operation);
/* Makes the reasons of an operation that is ending add up to its latency. */
void stalls_settle(struct waits *waits, struct open_operation *operation);

#endif
