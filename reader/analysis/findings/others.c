// SPDX-License-Identifier: GPL-2.0
/* Waits that are another program's doing, or a setting's. */
#include "analysis/findings/stalls.h"

#define DISK_REASONS                                                                         \
	(REASON_BIT(REASON_QUEUE) | REASON_BIT(REASON_DEVICE) | REASON_BIT(REASON_JOURNAL) | \
	 REASON_BIT(REASON_WRITEBACK))
/* A program that moved less than this for each change loaded the journal, and not the disk. */
#define BYTES_PER_CHANGE 4096
#define BULK_FACTOR 4
#define CPU_STARVED_MIN (250 * NSEC_PER_MSEC)
#define CPU_STARVED_SHARE 0.6
#define SERVER_MIN (250 * NSEC_PER_MSEC)

static bool fills_journal(const struct program *program)
{
	return program->disk_bytes < program->changes * BYTES_PER_CHANGE;
}

/*
 * Two programs that contend both wait. One that keeps a deep queue loses much time to the other, and
 * is still the cause. So the victim is the one that moves far less, or else loses the larger share.
 */
static bool is_the_loser(const struct program *victim, const struct debt *debt,
			 unsigned int reasons)
{
	const struct program *other = debt->culprit;
	uint64_t others_ns = debt_to(other, victim, reasons).ns;

	if (other->disk_bytes > BULK_FACTOR * victim->disk_bytes)
		return true;
	if (victim->disk_bytes > BULK_FACTOR * other->disk_bytes &&
	    others_ns * BULK_FACTOR >= debt->ns)
		return false;
	return share_of(debt->ns, victim->call_ns) >= share_of(others_ns, other->call_ns);
}

static struct debt debt_to_neighbour(const struct inquiry *inquiry)
{
	const struct program *victim = inquiry->program;
	struct debt debt = largest_debt(victim, DISK_REASONS, true);
	/* When one of its processes is held up, the others queue behind it, which would hide the cause. */
	uint64_t own_ns = MIN(debt_to(victim, victim, DISK_REASONS).ns, victim->call_ns);

	if (!debt.culprit ||
	    !is_significant(victim, debt.ns, victim->call_ns - own_ns, debt.largest->longest_ns) ||
	    !is_the_loser(inquiry->program, &debt, DISK_REASONS) ||
	    (fills_journal(debt.culprit) && debt.reason_ns[REASON_JOURNAL] > debt.ns / 2))
		return (struct debt){ 0 };
	return debt;
}

void find_neighbour(const struct inquiry *inquiry)
{
	static const char *const places[REASONS] = {
		[REASON_QUEUE] = "for its requests to reach the disk",
		[REASON_DEVICE] = "on a disk that had slowed",
		[REASON_JOURNAL] = "for journal commits",
		[REASON_WRITEBACK] = "for writeback",
	};
	const struct debt debt = debt_to_neighbour(inquiry);
	const char *separator = "It waited";
	struct finding *finding;

	if (!debt.culprit)
		return;
	finding = finding_add_wait(inquiry, debt.ns, &debt, "behind %s%s%s",
				   label_of(debt.culprit).text,
				   debt.largest->disk.dev ? " on " : "", debt.largest->disk.name);
	for (int reason = 0; reason < REASONS; reason++) {
		if (debt.reason_ns[reason] < debt.ns / 50 || !places[reason])
			continue;
		finding_evidence(finding, "%s %s %s", separator,
				 format_duration(debt.reason_ns[reason]).text, places[reason]);
		separator = ",";
	}
	finding_evidence(finding, ". Meanwhile %s moved %s", debt.culprit->name,
			 format_size(debt.culprit->disk_bytes).text);
	if (debt.processes > 1)
		finding_evidence(finding, ", in %u processes", debt.processes);
	finding_evidence(finding, ".");
	finding->next_step =
		"Hold the cause back with its cgroup's io.max, or protect the victim with io.latency. Or run it at another time, or on another disk.";
}

/* A finding for all of the program's time with one @reason, or NULL if that is not much. */
static struct finding *add_for_reason(const struct inquiry *inquiry, enum wait_reason reason,
				      const struct debt *debt, const char *what, const char *name)
{
	const struct program *victim = inquiry->program;
	const struct longest_wait *longest = &victim->longest[reason];
	struct finding *finding;

	if (!is_significant(victim, victim->reason_ns[reason], victim->call_ns, longest->ns))
		return NULL;
	finding = finding_add_wait(inquiry, victim->reason_ns[reason], debt, "%s%s", what, name);
	finding_describe_longest(finding, longest);
	return finding;
}

/* The one that is behind most of the program's time with @reason, if any is. */
static struct debt main_debt(const struct inquiry *inquiry, enum wait_reason reason, bool others)
{
	struct debt debt = largest_debt(inquiry->program, REASON_BIT(reason), others);

	return debt.ns >= inquiry->program->reason_ns[reason] / 2 ? debt : (struct debt){ 0 };
}

static struct program_label label_if_any(const struct debt *debt)
{
	return debt->culprit ? label_of(debt->culprit) : (struct program_label){ "" };
}

void find_io_limit(const struct inquiry *inquiry)
{
	const char *cgroup = inquiry->program->longest[REASON_IO_LIMIT].detail;
	struct finding *finding = add_for_reason(inquiry, REASON_IO_LIMIT, NULL,
						 "for the I/O limit of cgroup ",
						 cgroup ?: "[unknown]");

	if (!finding)
		return;
	finding->cause = finding->victim;
	finding->next_step =
		"The disk is not the cause. Raise io.max in that cgroup or one above it, or look at io.latency and io.cost in the cgroups beside it.";
}

void find_dirty_throttle(const struct inquiry *inquiry)
{
	const struct debt debt = main_debt(inquiry, REASON_DIRTY_THROTTLE, true);
	struct finding *finding;

	if (debt.culprit && debt.culprit->disk_bytes > inquiry->program->disk_bytes)
		finding = add_for_reason(inquiry, REASON_DIRTY_THROTTLE, &debt,
					 "for room for dirty pages, most of which came from ",
					 label_of(debt.culprit).text);
	else
		finding =
			add_for_reason(inquiry, REASON_DIRTY_THROTTLE, NULL,
				       "for having dirtied pages faster than they could be written",
				       "");
	if (!finding)
		return;
	if (!finding->cause.name)
		finding->cause = finding->victim;
	finding->next_step =
		"If the writes come in bursts, raise vm.dirty_bytes or vm.dirty_ratio, or the cgroup's memory limit. If they are steady, only writing less or a faster disk will help.";
}

void find_journal_wait(const struct inquiry *inquiry)
{
	const struct program *victim = inquiry->program;
	const struct longest_wait *longest = &victim->longest[REASON_JOURNAL];
	uint64_t ns = victim->reason_ns[REASON_JOURNAL];
	struct debt debt = largest_debt(victim, REASON_BIT(REASON_JOURNAL), true);
	struct finding *finding;

	/* What a neighbour leaves of it is the usual price of a commit. */
	if (!is_significant(victim, ns, victim->call_ns, longest->ns) ||
	    debt_to_neighbour(inquiry).culprit)
		return;
	if (debt.ns < ns / 4)
		debt = (struct debt){ 0 };
	finding = finding_add_wait(inquiry, ns, &debt, "for the file system's journal%s%s",
				   debt.culprit ? ", filled by " : "", label_if_any(&debt).text);
	finding_describe_longest(finding, longest);
	if (!debt.culprit)
		finding->cause = finding->victim;
	if (finding->cause.program->changes > 1)
		finding_evidence(finding, " %s made %s changes to names and inodes.",
				 finding->cause.name,
				 format_count(finding->cause.program->changes).text);
	if (debt.culprit)
		finding->next_step =
			"A commit holds everyone's changes. Put the two on different file systems, or the journal on a faster device.";
	else if (victim->sync_journal_ns >= ns / 2)
		finding->next_step =
			"Each sync forces a commit. Sync less often, or use fdatasync on a preallocated file, which needs none.";
	else
		finding->next_step =
			"Its changes come faster than the journal takes them. Make the journal larger, or put it on a faster device.";
}

void find_lock_wait(const struct inquiry *inquiry)
{
	const struct debt debt = main_debt(inquiry, REASON_LOCK, false);
	struct finding *finding;

	if (debt.culprit && !is_the_loser(inquiry->program, &debt, REASON_BIT(REASON_LOCK)))
		return;
	finding = add_for_reason(inquiry, REASON_LOCK, &debt,
				 debt.culprit ? "for a lock held by " : "for locks",
				 label_if_any(&debt).text);
	if (!finding)
		return;
	if (debt.culprit)
		finding->victim.pid = debt.largest->victim_pid;
	finding->next_step =
		inquiry->program->longest[REASON_LOCK].type == OP_LOCK ?
			"The programs asked for this lock themselves. See why the holder keeps it so long: 'slow -p PID' shows its calls." :
			"Writes that grow a file, and changes to a directory, go one at a time. Use separate files or directories, or preallocate. 'slow -p PID' shows what the holder was doing.";
}

void find_frozen(const struct inquiry *inquiry)
{
	const struct debt debt = main_debt(inquiry, REASON_FROZEN, false);
	struct finding *finding = add_for_reason(inquiry, REASON_FROZEN, &debt,
						 debt.culprit ? "on a file system frozen by " :
								"on a frozen file system",
						 label_if_any(&debt).text);

	if (finding)
		finding->next_step =
			"Snapshots and backups freeze a file system. Sync just before, so that the freeze is short, or take them at a quiet time.";
}

void find_slow_server(const struct inquiry *inquiry)
{
	const struct debt debt = main_debt(inquiry, REASON_SERVER, false);
	struct finding *finding;

	if (inquiry->program->reason_ns[REASON_SERVER] < SERVER_MIN)
		return;
	finding = add_for_reason(inquiry, REASON_SERVER, &debt,
				 debt.culprit ? "for the file server " : "for a file server",
				 label_if_any(&debt).text);
	if (finding)
		finding->next_step =
			debt.culprit ?
				"That is a FUSE daemon on this machine: 'slow -p PID' shows what it waited for in turn." :
				"Look at the server and the network: nfsiostat gives NFS's round trips. Larger calls, or more caching on the mount, make fewer of them.";
}

void find_cpu_starved(const struct inquiry *inquiry)
{
	const struct program *victim = inquiry->program;
	uint64_t ns = victim->reason_ns[REASON_RUN_QUEUE];
	struct finding *finding;

	if (ns < CPU_STARVED_MIN || ns < CPU_STARVED_SHARE * victim->call_ns)
		return;
	finding = add_for_reason(inquiry, REASON_RUN_QUEUE, NULL, "for a CPU", "");
	if (finding)
		finding->next_step =
			"Storage is not the cause. See what else is running, and look at the program's nice value and its cgroup's cpu.max.";
}

void find_reclaim(const struct inquiry *inquiry)
{
	struct finding *finding = add_for_reason(inquiry, REASON_RECLAIM, NULL,
						 "for memory to be freed", "");

	if (finding)
		finding->next_step =
			"Memory is short. Raise the cgroup's memory.high or memory.max, or free some on the machine. Direct I/O needs none of the cache.";
}
