// SPDX-License-Identifier: GPL-2.0
/* Ways of using files that cost more than they need to. */
#include <string.h>

#include "analysis/findings/findings.h"
#include "util/units.h"

#define FSYNC_CALLS_MIN 10
#define FSYNC_TIME_MIN (100 * NSEC_PER_MSEC)
#define FSYNC_SHARE 0.5
#define READAHEAD_BYTES_MIN (2 << 20)
#define READAHEAD_SHARE 0.5
#define AMPLIFIED_BYTES_MIN (1 << 20)
#define AMPLIFICATION 3
#define SMALL_FILES_MIN 10

/* The row with the highest score above 0, or NULL. */
static const struct usage *worst(const struct summary *summary, unsigned int grouping,
				 uint64_t (*score)(const struct usage *row))
{
	const struct usage *row, *found = NULL;

	map_for_each(row, &summary->usage.tables[grouping].rows)
		if (score(row) > (found ? score(found) : 0))
			found = row;
	return found;
}

static uint64_t fsync_time(const struct usage *row)
{
	return row->counters[USAGE_FSYNC_NS];
}

static uint64_t time_bound_by_fsync(const struct usage *row)
{
	if (row->counters[USAGE_FSYNCS] < FSYNC_CALLS_MIN || fsync_time(row) < FSYNC_TIME_MIN ||
	    fsync_time(row) < FSYNC_SHARE * (row->last_ns - row->first_ns))
		return 0;
	return fsync_time(row);
}

void find_fsync_bound(const struct inquiry *inquiry)
{
	const struct summary *summary = inquiry->summary;
	const struct usage *process = worst(summary, GROUP_PROCESS, time_bound_by_fsync);
	struct finding *finding;
	uint64_t calls;

	if (!process)
		return;
	calls = process->counters[USAGE_FSYNCS];
	finding = finding_add(inquiry, "%s spends most of its time waiting for fsync",
			      process->group.name);
	finding_evidence(
		finding,
		"%s fsyncs took %s of the %s from its first call to its last: %s each, for %s written.",
		format_count(calls).text, format_duration(fsync_time(process)).text,
		format_duration(process->last_ns - process->first_ns).text,
		format_duration(fsync_time(process) / calls).text,
		format_size(process->counters[USAGE_WRITE_BYTES] / calls).text);
	finding_blame(finding, process);
	finding->victim = finding->cause;
	finding->ns = fsync_time(process);
	finding->file = map_get(&summary->usage.tables[GROUP_FILE].rows, process->synced_file);
	finding->next_step =
		"Sync less often by putting more in each commit, or use fdatasync on a preallocated file. 'slow --op FSYNC' shows what each one waited for.";
}

static uint64_t unused_pages(const struct usage *row)
{
	return row->counters[USAGE_UNUSED_PAGES];
}

/* Every cold start reads around its faults in these, and uses only part. */
static bool holds_code(const struct usage *file)
{
	return is_code(file->group.name ?: "");
}

static uint64_t unused_data_pages(const struct usage *file)
{
	return holds_code(file) ? 0 : unused_pages(file);
}

void find_wasted_readahead(const struct inquiry *inquiry)
{
	const struct summary *summary = inquiry->summary;
	const uint64_t *pages = summary->cache_pages;
	uint64_t unused = pages[CACHE_READAHEAD_UNUSED];
	uint64_t used = pages[CACHE_MISS] + pages[CACHE_READAHEAD_USED];
	const struct usage *file;
	struct finding *finding;

	/* The reads may be among what was lost. */
	if (summary->gap_count)
		return;
	map_for_each(file, &summary->usage.tables[GROUP_FILE].rows) {
		if (holds_code(file)) {
			unused -= unused_pages(file);
			used -= file->counters[USAGE_MISS_PAGES];
		}
	}
	unused *= summary->info.page_size;
	used *= summary->info.page_size;
	if (unused < READAHEAD_BYTES_MIN || share_of(unused, unused + used) < READAHEAD_SHARE)
		return;
	finding = finding_add(inquiry, "Most of what was read ahead was never used");
	finding_evidence(finding, "%s of the %s brought into the cache (%.0f%%) went unread.",
			 format_size(unused).text, format_size(unused + used).text,
			 100 * share_of(unused, unused + used));
	finding_blame(finding, worst(summary, GROUP_PROCESS, unused_pages));
	finding->file = worst(summary, GROUP_FILE, unused_data_pages);
	finding->next_step =
		"Have the program give POSIX_FADV_RANDOM or MADV_RANDOM, or lower the disk's queue/read_ahead_kb.";
}

/* The journal is charged to no process, so reckon a block of it to each fsync. */
static uint64_t excess_written(const struct usage *row)
{
	uint64_t cost = row->counters[USAGE_DISK_WRITE_BYTES] + 4096 * row->counters[USAGE_FSYNCS];

	if (!row->counters[USAGE_WRITE_BYTES])
		return 0;
	return cost - MIN(cost, row->counters[USAGE_WRITE_BYTES]);
}

/* Returns whether the padding of files that fit in a page is most of the excess data. */
static bool blame_small_files(const struct summary *summary, struct finding *finding)
{
	uint64_t count = 0, asked = 0, written = 0, excess = 0;
	const struct usage *file;

	map_for_each(file, &summary->usage.tables[GROUP_FILE].rows) {
		uint64_t own = file->counters[USAGE_WRITE_BYTES];
		uint64_t data = file->counters[USAGE_DATA_WRITE_BYTES];

		if (!own || data <= own)
			continue;
		excess += data - own;
		if (data > summary->info.page_size)
			continue;
		count++;
		asked += own;
		written += data;
	}
	/* With a sync for each file, the commits cost more than the padding. */
	if (count < SMALL_FILES_MIN || summary->calls.syncs > count / 2 ||
	    written - asked < excess / 2)
		return false;
	finding_evidence(finding,
			 " Rounding up to whole blocks made %s of the %s in %s small files.",
			 format_size(written).text, format_size(asked).text,
			 format_count(count).text);
	return true;
}

/* The journal's writes are kept whatever the filters, and may then be mostly for others. */
static uint64_t bytes_left_out(const struct summary *summary)
{
	uint64_t bytes = 0;

	for (size_t i = 0; i < summary->disks.count; i++)
		bytes += summary->disks.list[i]->origins.bytes -
			 summary->disks.list[i]->origins.selected_bytes;
	return bytes;
}

void find_write_amplification(const struct inquiry *inquiry)
{
	const struct summary *summary = inquiry->summary;
	const struct amplification *amplification = &summary->amplification;
	uint64_t asked = amplification->program_bytes[DIRECTION_WRITE];
	uint64_t written = amplification->disk_bytes[DIRECTION_WRITE];
	uint64_t journal = amplification->classes[CLASS_JOURNAL].bytes[DIRECTION_WRITE];
	uint64_t metadata = amplification->classes[CLASS_METADATA].bytes[DIRECTION_WRITE];
	bool data_only = bytes_left_out(summary) > written;
	struct finding *finding;

	if (data_only)
		written -= MIN(written, journal + metadata);
	if (!summary_is_joined(summary) || (summary->info.options & IOTRACE_OPTION_NO_RESULTS) ||
	    !asked || written < AMPLIFIED_BYTES_MIN || written < AMPLIFICATION * asked)
		return;
	finding = finding_add(inquiry, "The disks wrote %.1f times what programs did",
			      share_of(written, asked));
	finding_evidence(finding, "Writes of %s became %s, ", format_size(asked).text,
			 format_size(written).text);
	if (data_only)
		finding_evidence(finding, "besides journal and metadata, which others share.");
	else
		finding_evidence(finding, "of which %s was journal and %s metadata.",
				 format_size(journal).text, format_size(metadata).text);
	finding_blame(finding, worst(summary, GROUP_PROCESS, excess_written));
	if (blame_small_files(summary, finding)) {
		finding->next_step =
			"Each file takes whole blocks, an inode and a directory entry. Keep small records together in fewer files, or use a file system that stores them inline.";
		return;
	}
	finding->file = worst(summary, GROUP_FILE, excess_written);
	finding->next_step =
		summary->calls.syncs >= FSYNC_CALLS_MIN ?
			"Write whole pages, and sync less often: each sync rewrites every page that was touched, and commits the journal." :
			"Write whole pages: each page that is touched is written in full. The journal and metadata grow with the files that are made, renamed and removed.";
}
