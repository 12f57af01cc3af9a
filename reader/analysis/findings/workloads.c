// SPDX-License-Identifier: GPL-2.0
/* Waits for a disk that come from what a program does, or from how little memory it has. */
#include <string.h>

#include "analysis/findings/stalls.h"

#define METADATA_SHARE 0.5
#define REFAULT_BYTES_MIN (4 << 20)
#define REFAULT_SHARE 0.25
/* A cache is large enough if it misses at most this share of the reads more than a boundless one. */
#define MISS_RATIO_SLACK 0.05
#define CHANGES_MIN 100
#define CHANGES_SHARE 0.8

void find_metadata_bound(const struct inquiry *inquiry)
{
	const struct program *program = inquiry->program;
	const char *directory = program->metadata_directory, *separator = "These went to the disk:";
	struct finding *finding;
	uint64_t calls = 0;

	for (int type = 0; type < OP_TYPES; type++)
		calls += program->metadata_calls[type];
	if (!calls || !is_significant(program, program->metadata_ns, program->call_ns, 0) ||
	    program->metadata_ns < METADATA_SHARE * program->call_ns)
		return;
	finding = finding_add_wait(inquiry, program->metadata_ns, NULL,
				   "for directories and inodes%s%s",
				   directory && *directory ? " under " : "", directory ?: "");
	for (int type = 0; type < OP_TYPES; type++) {
		if (!program->metadata_calls[type])
			continue;
		finding_evidence(finding, "%s %s %s", separator,
				 format_count(program->metadata_calls[type]).text,
				 operation_type_name(type));
		separator = ",";
	}
	finding_evidence(finding, ", at %s each.",
			 format_duration(program->metadata_ns / calls).text);
	finding->cause = finding->victim;
	finding->path = directory && *directory ? directory : NULL;
	finding->next_step =
		"Each waits for its own small read, so a cold tree is slow. Walk fewer files, or several directories at once, or keep them cached with a lower vm.vfs_cache_pressure. 'report --by directory' shows where.";
}

static bool is_within(const char *cgroup, const char *above)
{
	size_t length = strlen(above);

	return !strncmp(cgroup, above, length) && (!cgroup[length] || cgroup[length] == '/');
}

/* Another program that brought more into the same memory than the victim needed of it. */
static const struct program *find_evictor(const struct inquiry *inquiry, const char *cgroup)
{
	const struct program *victim = inquiry->program, *other, *evictor = NULL;
	uint64_t pages = victim->missed_pages - MIN(victim->refault_pages, victim->missed_pages);
	uint64_t most = MAX(pages * inquiry->summary->info.page_size, REFAULT_BYTES_MIN);

	map_for_each(other, &inquiry->summary->waiting.programs) {
		if (other == victim || other->cached_bytes <= most ||
		    (cgroup && !is_within(other->cgroup, cgroup)))
			continue;
		most = other->cached_bytes;
		evictor = other;
	}
	return evictor;
}

static uint64_t memory_needed(const struct summary *summary)
{
	struct miss_point points[MISS_CURVE_SIZES];
	unsigned int count = miss_curve_points(&summary->miss_curve, points);

	for (unsigned int i = 0; i < count; i++)
		if (points[i].miss_ratio <= points[count - 1].miss_ratio + MISS_RATIO_SLACK)
			return points[i].pages * summary->info.page_size;
	return 0;
}

void find_cache_thrash(const struct inquiry *inquiry)
{
	const struct program *victim = inquiry->program, *evictor;
	uint64_t page_size = inquiry->summary->info.page_size, needed;
	double share = MIN(share_of(victim->refault_pages, victim->missed_pages), 1);
	const char *cgroup = victim->limited_pages > victim->refault_pages / 2 ?
				     victim->limit_cgroup :
				     NULL;
	uint64_t ns = share * victim->miss_ns;
	struct finding *finding;

	if (victim->refault_pages * page_size < REFAULT_BYTES_MIN || share < REFAULT_SHARE)
		return;
	evictor = find_evictor(inquiry, cgroup);
	if (evictor)
		finding = finding_add_wait(inquiry, ns, NULL,
					   "to read again what %s pushed out of the cache",
					   label_of(evictor).text);
	else
		finding = finding_add_wait(inquiry, ns, NULL,
					   "to read again what did not fit in %s%s",
					   cgroup ? "the memory limit of " : "the cache",
					   cgroup ?: "");
	finding->cause = evictor ? (struct party){ evictor->pid, evictor->name, evictor } :
				   finding->victim;
	finding_evidence(finding, "%s, or %.0f%% of what it missed, had been in the cache before.",
			 format_size(victim->refault_pages * page_size).text, 100 * share);
	if (cgroup)
		finding_evidence(finding, " The limit is %s.",
				 format_size(victim->limit_bytes).text);
	needed = memory_needed(inquiry->summary);
	if (evictor)
		finding_evidence(finding, " %s brought in %s.", evictor->name,
				 format_size(evictor->cached_bytes).text);
	else if (needed > (cgroup ? victim->limit_bytes / 2 : 0))
		finding_evidence(finding, " A cache of %s would hold what is read more than once.",
				 format_size(needed).text);
	finding->next_step =
		evictor ?
			"Give the cause a cgroup with a low memory.high, or have it use direct I/O or POSIX_FADV_DONTNEED. memory.low protects the victim." :
			"Give it that much memory, beside what it uses itself, or have it read less at a time.";
}

/* A commit holds everyone's changes, so the journal's requests have no origin. */
void find_journal_traffic(const struct inquiry *inquiry)
{
	const struct summary *summary = inquiry->summary;
	const struct amplification *amplification = &summary->amplification;
	uint64_t journal = amplification->classes[CLASS_JOURNAL].bytes[DIRECTION_WRITE];
	const struct program *program = inquiry->program;
	struct finding *finding;

	if (program->changes < CHANGES_MIN ||
	    program->changes < CHANGES_SHARE * summary->waiting.changes ||
	    journal <= program->disk_bytes / 2)
		return;
	finding = finding_add(inquiry, "%s is the cause of the journal's writes", program->name);
	finding_evidence(
		finding,
		"It made %s of the %s changes to names and inodes in this trace, and the journal wrote %s.",
		format_count(program->changes).text, format_count(summary->waiting.changes).text,
		format_size(journal).text);
	finding->cause = (struct party){ program->pid, program->name, program };
	finding->next_step =
		"Every create, rename, removal and chmod is logged, even with no data. meta.csv from 'export --format csv' lists them.";
}
