// SPDX-License-Identifier: GPL-2.0
#include "model/waits/blame.h"

static const struct task *culprit_of(const struct stall *stall)
{
	switch (stall->reason) {
	case REASON_LOCK:
		return stall->holder ?: stall->waker;
	case REASON_FROZEN:
		return stall->holder;
	case REASON_PAGE_LOCK:
		return stall->request ? stall->request->origin : NULL;
	default:
		return NULL;
	}
}

void blame_stall(struct waits *waits, struct stall *stall)
{
	waits->culprit = (struct culprit){ culprit_of(stall), stall->duration_ns };
	stall->by = &waits->culprit;
	stall->by_count = !!waits->culprit.task;
}
