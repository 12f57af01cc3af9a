// SPDX-License-Identifier: GPL-2.0
/* Whatever makes the report itself less than the whole truth. */
#include "analysis/findings/findings.h"
#include "trace/facts.h"
#include "util/units.h"

void find_lost_events(const struct inquiry *inquiry)
{
	const struct summary *summary = inquiry->summary;
	const struct model_totals *totals = &summary->totals;
	uint64_t lost = count_events(totals->lost), all = lost + count_events(totals->events);
	uint64_t others = totals->lost[IOTRACE_COUNT_RESULTS] + totals->lost[IOTRACE_COUNT_LINKS];
	struct finding *finding;

	if (!lost && !others && !totals->gaps)
		return;
	finding = finding_add(inquiry, "The trace lost events, so the counts below are too low");
	if (lost || others)
		finding_evidence(finding, "%s of %s events (%.1f%%) were lost, in %s gap%s",
				 format_count(lost).text, format_count(all).text,
				 100 * share_of(lost, all), format_count(totals->gaps).text,
				 totals->gaps == 1 ? "" : "s");
	else
		finding_evidence(
			finding,
			"How many is not known: a run is missing, or the trace was cut inside a gap");
	if (others)
		finding_evidence(finding, ", with %s results and links", format_count(others).text);
	if (summary->gap_count)
		finding_evidence(finding, ". The first gap is on CPU %u, from %.3f s to %.3f s",
				 summary->gaps[0].cpu,
				 summary_seconds(summary, summary->gaps[0].first_ns),
				 summary_seconds(summary, summary->gaps[0].last_ns));
	finding_evidence(finding, ".");
	if (!lost && !others)
		finding->next_step =
			"Put any missing run beside the others, or keep clear of the gap with --from and --to.";
	else if (totals->loss_causes & ~IOTRACE_LOST_RING_FULL)
		finding->next_step = loss_remedy(totals->loss_causes);
	else
		finding->next_step =
			"Record again with a larger buffer (-b) or fewer events (-d, -p, -l), or keep clear of the gaps with --from and --to.";
}

void find_missing_results(const struct inquiry *inquiry)
{
	uint64_t missing = inquiry->summary->totals.missing_results;
	struct finding *finding;

	if (!missing)
		return;
	finding = finding_add(inquiry,
			      "Some calls ended unseen, so the bytes and times below are too low");
	finding_evidence(finding,
			 "%s of the calls had no result, though no record was lost while they ran.",
			 format_count(missing).text);
	finding->next_step =
		"Run 'iotrace-reader check' on that machine: its kernel may end calls where no hook is.";
}

void find_incomplete_trace(const struct inquiry *inquiry)
{
	const struct summary *summary = inquiry->summary;
	struct finding *finding;

	if (summary->totals.stopped_cleanly)
		return;
	finding = finding_add(inquiry, "The trace is not whole, and this is what could be read");
	if (summary->info.imported) {
		finding_evidence(finding, "A blktrace file is cut, corrupt or missing.");
		finding->next_step =
			"The warnings on standard error name the file and the place: copy it again.";
		return;
	}
	finding_evidence(finding, "It breaks off after %.3f s, with no record of a clean stop.",
			 summary_seconds(summary, summary->totals.end_ns));
	finding->next_step =
		"If it is still being recorded, report again when it ends. Otherwise see stop_reason in manifest.json.";
}

void find_failed_hooks(const struct inquiry *inquiry)
{
	const struct summary *summary = inquiry->summary;
	struct finding *finding;

	if (!summary->info.failed_hooks)
		return;
	finding = finding_add(inquiry, "Some kinds of I/O could not be recorded");
	finding_evidence(finding, "%s of the hooks failed to attach, or were bypassed.",
			 format_count(summary->info.failed_hooks).text);
	finding->next_step =
		"manifest.json names them. Run 'iotrace-reader check' on that machine.";
}

void find_forgotten(const struct inquiry *inquiry)
{
	const struct summary *summary = inquiry->summary;
	uint64_t bios = summary->totals.endless_bios, steps = summary->disks.steps_left_out;
	struct finding *finding;

	if (!summary->totals.forgotten && !bios && !steps)
		return;
	finding = finding_add(inquiry,
			      "The analysis reached a memory limit, and left something out");
	if (summary->totals.forgotten)
		finding_evidence(finding,
				 "%s ranges or bios were forgotten, so their origin is unknown. ",
				 format_count(summary->totals.forgotten).text);
	if (bios)
		finding_evidence(finding, "%s bios that never seemed to end are not in Q2C. ",
				 format_count(bios).text);
	if (steps)
		finding_evidence(finding, "%s steps on disks past the first %d are in no table. ",
				 format_count(steps).text, DISKS_MAX);
	finding_evidence(finding, "The other figures hold.");
	finding->next_step = "Record one device at a time with -d.";
}

void find_join_shortfall(const struct inquiry *inquiry)
{
	const struct join_balance *balance = &inquiry->summary->totals.balance;
	struct finding *finding;

	if (is_balanced(balance))
		return;
	finding = finding_add(inquiry,
			      "Some I/O is missing from the tables of processes and files");
	if (balance_shortfall(balance))
		finding_evidence(
			finding,
			"%s could not be followed from its cause to a request, against %s of requests in all. ",
			format_size(balance_shortfall(balance)).text,
			format_size(balance->request_bytes).text);
	if (balance->nameless_calls)
		finding_evidence(finding, "%s calls came from a task or a file with no name. ",
				 format_count(balance->nameless_calls).text);
	finding_evidence(finding, "No loss explains it. The figures of the disks hold.");
	finding->next_step =
		"This is a fault in iotrace, or a kernel that it does not understand. Run 'iotrace-reader check', and report it with the trace, which 'anonymize' makes safe to share.";
}

void find_unfollowed_bios(const struct inquiry *inquiry)
{
	const struct summary *summary = inquiry->summary;
	struct finding *finding;

	if (!summary->totals.unfollowed)
		return;
	finding = finding_add(inquiry, "The process filter may have left out requests");
	finding_evidence(
		finding,
		"A stacked device completed %s bios with no sign of where it sent them, as snapshots, bcache and dm-integrity do.",
		format_count(summary->totals.unfollowed).text);
	finding->next_step =
		"To see every request, use no -p or --comm, and record a command with -a.";
}
