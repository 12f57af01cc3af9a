/* SPDX-License-Identifier: GPL-2.0 */
/* A reason has one colour, in the page and in plots. */
#ifndef OUTPUT_PALETTE_H
#define OUTPUT_PALETTE_H

#include "model/observer.h"

/* 0xRRGGBB. Reasons that have nothing to do with storage are pale. */
static inline uint32_t reason_color(enum wait_reason reason)
{
	static const uint32_t colors[REASONS] = {
		[REASON_CPU] = 0x9fd39a,       [REASON_RUN_QUEUE] = 0xe6d97a,
		[REASON_DEVICE] = 0x2b7bd0,    [REASON_QUEUE] = 0xe66100,
		[REASON_IO_LIMIT] = 0xd62758,  [REASON_DIRTY_THROTTLE] = 0xa0622d,
		[REASON_WRITEBACK] = 0xf2a65a, [REASON_PAGE_LOCK] = 0x56c4e9,
		[REASON_JOURNAL] = 0x8a5cd0,   [REASON_LOCK] = 0xe07cc0,
		[REASON_FROZEN] = 0x17a6a6,    [REASON_RECLAIM] = 0x8c9a1e,
		[REASON_SERVER] = 0x1f9d55,    [REASON_OTHER] = 0x707b87,
	};

	return colors[reason] ?: 0xb8bec6;
}

#endif
