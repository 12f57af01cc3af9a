/* SPDX-License-Identifier: GPL-2.0 */
/* Everything that block steps tell, for each disk and for all of them. */
#ifndef ANALYSIS_BLOCK_DISKS_H
#define ANALYSIS_BLOCK_DISKS_H

#include "analysis/block/phases.h"
#include "analysis/block/plugs.h"
#include "analysis/block/seeks.h"
#include "analysis/block/service.h"
#include "analysis/heaviest.h"
#include "model/observer.h"
#include "util/map.h"

/* Each takes 0.5 MiB, and up to 14 MiB more for its seeks. */
#define DISKS_MAX 1024

/* Of the steps that have data. */
struct merges {
	uint64_t queued, issued, splits, requeues;
	uint64_t completions, min_sectors, max_sectors, total_sectors;
	uint64_t waiting,
		waiting_at_queue; /* bios neither merged nor issued; its sum over the Qs */
};

/* Of the bytes that its requests read and wrote. */
struct origins {
	uint64_t bytes;
	uint64_t selected_bytes;
	uint64_t shared_bytes; /* journal and metadata with no origin, as they serve everyone */
	uint64_t unknown_bytes; /* all else with no origin */
	uint64_t unclaimed_bytes; /* of those, what may well be a selected process's */
};

struct disk {
	struct device device;
	const struct disk *above,
		*beneath; /* traced disks that it takes bios from, or passes them to */
	bool began; /* as for btt, with its first Q or remap */
	bool selected; /* the filters keep some of its steps */
	uint64_t first_ns, last_ns;
	struct merges merges;
	struct plugs plugs;
	struct heaviest processes, files; /* the caller's */
	struct origins origins; /* likewise */
	struct phases phases;
	struct seeks queue_seeks, issue_seeks;
	struct service service;
};

/* Starts zeroed, but for the first field. Every step counts, whatever the filters keep. */
struct disks {
	bool only_selected; /* list only the disks that a device filter keeps */
	bool has_unselected; /* a filter leaves out some of their steps */
	/* After disks_finish(), by device number. */
	struct disk **list;
	size_t count, capacity;
	size_t unlisted; /* they follow the others in .list */
	/* Those with none beneath, so that a bio counts once. */
	struct disk all;
	size_t all_count;
	uint64_t all_span_ns; /* the sum of theirs, from first step to last */
	uint64_t steps_left_out; /* of disks past the limit */
	bool passed_down; /* the latest Q was of a bio that came from another of these disks */

	struct map by_dev;
	struct disk *latest;
};

/* These return 0, or -ENOMEM having reported it. */
int disks_step(struct disks *disks, const struct block_step *step);
int disks_finish(struct disks *disks);
/* Forgets how many bios were waiting, since their next steps may have been lost. */
void disks_gap(struct disks *disks);
/* NULL if it has had no step. */
struct disk *disks_find(struct disks *disks, uint32_t dev);
void disks_free(struct disks *disks);

#endif
