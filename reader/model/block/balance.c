// SPDX-License-Identifier: GPL-2.0
#include "model/block/balance.h"

void balance_request(struct blocks *blocks, struct known_device *disk, const struct pieces *pieces,
		     bool passed_down)
{
	struct join_balance *balance = &blocks->join->totals.balance;

	pieces_for_each(piece, pieces) {
		enum audience audience = piece_audience(blocks, piece);

		if (unlikely(passed_down)) {
			balance->passed_down_bytes += piece->bytes;
			continue;
		}
		if (likely(audience == SHOWN_SELECTED))
			balance->listed_bytes += piece->bytes;
		else if (audience == SHOWN_UNSELECTED)
			balance->filtered_bytes += piece->bytes;
		else
			balance->own_bytes += piece->bytes;
		disk->audit.joined_bytes += piece->bytes;
		if (!piece->origin && audience != SHOWN_TO_NONE && !class_is_shared(piece->class))
			disk->audit.unknown_origin_bytes += piece->bytes;
	}
}

void balance_replaced_bio(struct blocks *blocks, const struct bio *bio)
{
	/* A stacked device may keep one for itself. */
	if (bio->queued && bio->pieces.count && !bio->upper && !bio->was_taken &&
	    !lost_since(blocks->join, bio->born_ns))
		blocks->join->totals.balance.stranded_bytes += bio->bytes;
}
