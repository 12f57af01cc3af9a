// SPDX-License-Identifier: GPL-2.0
/* Where a disk's time goes. */
#include "analysis/findings/findings.h"
#include "util/units.h"

/* Fewer bios than this say nothing of a disk. */
#define BIOS_MIN 20
#define SLOW_D2C (20 * NSEC_PER_MSEC)
#define DEEP_QUEUE 4
/* A wait that is shorter on average, or in all, is not worth a warning, whatever its share. */
#define WAIT_MIN NSEC_PER_MSEC
#define WAIT_TOTAL_MIN (250 * NSEC_PER_MSEC)
#define SLOT_SHARE 0.1
#define DOMINANT_SHARE 0.5
#define DEVICE_SHARE 0.9
#define DEVICE_BOUND_D2C (2 * NSEC_PER_MSEC)
#define DEVICE_BOUND_BUSY 0.5
#define LAYER_TIME_MIN (5 * NSEC_PER_MSEC)
#define IDLE_FACTOR 10
#define IDLE_BUSY 0.1
#define UNKNOWN_SHARE 0.5

static void attribute(const struct inquiry *inquiry, struct finding *finding, const char *next_step)
{
	const struct disk *disk = inquiry->disk;

	finding->device = &disk->device;
	finding_blame(finding, summary_heaviest(inquiry->summary, GROUP_PROCESS, &disk->processes));
	finding->file = summary_heaviest(inquiry->summary, GROUP_FILE, &disk->files);
	finding->next_step = next_step;
}

/* The same for a finding that explains the time that calls waited for the disk. */
static void attribute_waits(const struct inquiry *inquiry, struct finding *finding,
			    enum wait_reason reason, const char *next_step)
{
	const struct summary *summary = inquiry->summary;

	attribute(inquiry, finding, next_step);
	finding->ns = waiting_for_disk(&summary->waiting, &inquiry->disk->device, reason);
	/* A disk's figures count everyone's I/O, and the user asked about only some. */
	if (summary_has_waits(summary) && selection_names_processes(summary->selection) &&
	    finding->ns < WAIT_TOTAL_MIN) {
		finding->severity = SEVERITY_NOTE;
		finding_evidence(finding, " The chosen processes waited only %s for it.",
				 format_duration(finding->ns).text);
	}
}

static struct quantity mean_of(const struct disk *disk, enum phase phase)
{
	return format_duration(histogram_mean(&disk->phases.times[phase]));
}

static struct quantity per_bio(const struct await *await, uint64_t total_ns)
{
	return format_duration(total_ns / await->bios);
}

static bool takes_share(const struct await *await, uint64_t part_ns, double share)
{
	return await->bios >= BIOS_MIN && part_ns / await->bios >= WAIT_MIN &&
	       part_ns >= WAIT_TOTAL_MIN &&
	       part_ns >= share * (await->scheduler_ns + await->device_ns);
}

static double percent_of_await(const struct await *await, uint64_t part_ns)
{
	return 100 * share_of(part_ns, await->scheduler_ns + await->device_ns);
}

void find_missing_completions(const struct inquiry *inquiry)
{
	const struct service *service = &inquiry->disk->service;
	struct finding *finding;

	/* Lost events explain them, and have a finding of their own. */
	if (!service->overdue || inquiry->summary->totals.gaps)
		return;
	finding = finding_add(inquiry, "Requests on %s were issued and never seen to complete",
			      inquiry->name);
	finding_evidence(
		finding,
		"%s of %s, with %s. They count as requests and bytes, but not in any latency or the time busy.",
		format_count(service->overdue).text, format_count(service->requests).text,
		format_size(service->overdue_bytes).text);
	finding->device = &inquiry->disk->device;
	finding->next_step =
		inquiry->summary->info.imported ?
			"blktrace probably dropped events, or -a left them out: record again with a larger -b and -n. If it reported no drops, the device was stuck." :
			"The device was stuck, or was removed: read that machine's kernel log.";
}

void find_io_errors(const struct inquiry *inquiry)
{
	const struct service *service = &inquiry->disk->service;
	struct finding *finding;

	if (!service->errors)
		return;
	finding = finding_add(inquiry, "Requests failed on %s", inquiry->name);
	finding_evidence(finding, "%s of %s ended with an error.",
			 format_count(service->errors).text, format_count(service->requests).text);
	attribute(
		inquiry, finding,
		"Read that machine's kernel log. block.csv from 'export --format csv' has each one's sector, file and error.");
}

void find_slow_device(const struct inquiry *inquiry)
{
	const struct disk *disk = inquiry->disk;
	const struct histogram *d2c = &disk->phases.times[PHASE_D2C];
	double depth = share_of(disk->service.total_ns, disk->service.busy_ns);
	struct finding *finding;

	if (d2c->count < BIOS_MIN || histogram_mean(d2c) < SLOW_D2C)
		return;
	finding = finding_add(inquiry,
			      depth >= DEEP_QUEUE ? "%s is overloaded" :
						    "%s is slow, or this workload suits it badly",
			      inquiry->name);
	finding_evidence(
		finding,
		"A request takes %s there on average, with a 99th percentile of %s. While busy it held %.1f requests at a time, and %.0f%% of them needed a seek.",
		mean_of(disk, PHASE_D2C).text, format_duration(histogram_percentile(d2c, 990)).text,
		depth,
		100 - 100 * share_of(disk->issue_seeks.adjacent,
				     disk->issue_seeks.distances.count));
	attribute_waits(
		inquiry, finding, REASON_DEVICE,
		depth >= DEEP_QUEUE ?
			"Give it fewer requests at once, or spread them over more disks. The cgroup's io.max can hold back one program." :
			"Make the requests larger and more sequential. If they are already, check the device's health and any limit on its rate.");
}

void find_request_wait(const struct inquiry *inquiry)
{
	const struct await *await = &inquiry->disk->phases.await;
	struct finding *finding;

	if (!takes_share(await, await->slot_ns, SLOT_SHARE))
		return;
	finding = finding_add(inquiry, "%s cannot keep up: requests wait for a free slot",
			      inquiry->name);
	finding_evidence(finding, "That takes %s on average, which is %.0f%% of a request's time.",
			 mean_of(inquiry->disk, PHASE_Q2G).text,
			 percent_of_await(await, await->slot_ns));
	attribute_waits(
		inquiry, finding, REASON_QUEUE,
		"Lower the load, or use a faster device. A larger queue/nr_requests helps only with bursts; queue/wbt_lat_usec also holds writes here.");
}

void find_scheduler_wait(const struct inquiry *inquiry)
{
	const struct await *await = &inquiry->disk->phases.await;
	uint64_t elsewhere_ns = MIN(await->slot_ns + await->plugged_ns, await->scheduler_ns);
	uint64_t queued_ns = await->scheduler_ns - elsewhere_ns;
	struct finding *finding;

	if (!takes_share(await, queued_ns, DOMINANT_SHARE))
		return;
	finding = finding_add(inquiry,
			      "Requests for %s spend longer in the scheduler than on the device",
			      inquiry->name);
	finding_evidence(finding,
			 "A request waits %s in the queue, %.0f%% of its time, and then takes %s.",
			 per_bio(await, queued_ns).text, percent_of_await(await, queued_ns),
			 per_bio(await, await->device_ns).text);
	attribute_waits(
		inquiry, finding, REASON_QUEUE,
		inquiry->busy >= DEVICE_BOUND_BUSY ?
			"The device takes fewer requests than it is offered: raise its queue depth if it allows, or submit fewer at once." :
			"The device is often idle meanwhile: try another queue/scheduler, and look for I/O priorities or cgroup weights.");
}

void find_plugging(const struct inquiry *inquiry)
{
	const struct await *await = &inquiry->disk->phases.await;
	struct finding *finding;

	if (!takes_share(await, await->plugged_ns, DOMINANT_SHARE))
		return;
	finding = finding_add(inquiry,
			      "Plugging, not the scheduler, holds back the requests for %s",
			      inquiry->name);
	finding_evidence(
		finding,
		"Of the %s before it reaches the driver, a request spends %s in its own task's batch: %.0f%% of all its time.",
		per_bio(await, await->scheduler_ns).text, per_bio(await, await->plugged_ns).text,
		percent_of_await(await, await->plugged_ns));
	attribute_waits(
		inquiry, finding, REASON_QUEUE,
		"The kernel gathers a batch before it sends any. If latency matters more than merging, submit smaller batches, with no slow work among them.");
}

void find_device_bound(const struct inquiry *inquiry)
{
	const struct phases *phases = &inquiry->disk->phases;
	struct finding *finding;

	if (!takes_share(&phases->await, phases->await.device_ns, DEVICE_SHARE) ||
	    histogram_percentile(&phases->times[PHASE_D2C], 500) < DEVICE_BOUND_D2C ||
	    inquiry->busy < DEVICE_BOUND_BUSY)
		return;
	finding = finding_add(inquiry,
			      "The time on %s goes to the driver, the transport or the device",
			      inquiry->name);
	finding_evidence(
		finding,
		"A request spends %.0f%% of its time there (%s of %s), and while in use it was %.0f%% busy.",
		percent_of_await(&phases->await, phases->await.device_ns),
		mean_of(inquiry->disk, PHASE_D2C).text, mean_of(inquiry->disk, PHASE_Q2C).text,
		100 * inquiry->busy);
	attribute_waits(
		inquiry, finding, REASON_DEVICE,
		"Tuning the block layer will not help. Look beneath it: smartctl or nvme smart-log, the controller and its link, or the host and network of a virtual disk.");
}

void find_slow_layer(const struct inquiry *inquiry)
{
	const struct histogram *q2c = &inquiry->disk->phases.times[PHASE_Q2C];
	const struct disk *beneath = inquiry->disk->beneath;
	uint64_t own_ns = histogram_mean(q2c), below_ns = 0;
	struct finding *finding;

	if (!beneath || q2c->count < BIOS_MIN || own_ns < LAYER_TIME_MIN)
		return;
	/* It may stand on several disks, and wait for the slowest. */
	for (size_t i = 0; i < inquiry->summary->disks.count; i++) {
		const struct disk *disk = inquiry->summary->disks.list[i];

		if (disk == beneath || disk->above == inquiry->disk)
			below_ns = MAX(below_ns, histogram_mean(&disk->phases.times[PHASE_Q2C]));
	}
	if (!below_ns || below_ns > DOMINANT_SHARE * own_ns)
		return;
	finding = finding_add(inquiry, "%s adds more time than the disks beneath it take",
			      inquiry->name);
	finding_evidence(finding, "Its requests take %s on average, and theirs at most %s.",
			 format_duration(own_ns).text, format_duration(below_ns).text);
	attribute(
		inquiry, finding,
		"See what the layer does ('dmsetup table', /proc/mdstat): encryption, snapshots, parity, or a disk of its own that was not traced.");
}

void find_idle_device(const struct inquiry *inquiry)
{
	const struct disk *disk = inquiry->disk;
	const struct histogram *times = disk->phases.times;
	struct finding *finding;

	if (disk->above || times[PHASE_Q2C].count < BIOS_MIN || inquiry->busy >= IDLE_BUSY ||
	    histogram_mean(&times[PHASE_Q2Q]) < IDLE_FACTOR * histogram_mean(&times[PHASE_Q2C]))
		return;
	finding = finding_add(inquiry, "Nothing keeps %s busy, so storage may not be the problem",
			      inquiry->name);
	finding_evidence(finding,
			 "A request comes every %s and takes %s. While in use it was %.1f%% busy.",
			 mean_of(disk, PHASE_Q2Q).text, mean_of(disk, PHASE_Q2C).text,
			 100 * inquiry->busy);
	attribute(
		inquiry, finding,
		"If the program is slow, see what it does between its I/Os: CPU, locks or the network.");
}

/* A recording of some processes is not meant to know the rest, so only what may be theirs counts. */
void find_unknown_origin(const struct inquiry *inquiry)
{
	const struct origins *origins = &inquiry->disk->origins;
	const struct summary *summary = inquiry->summary;
	bool partial = summary->info.process_filter;
	uint64_t unknown = partial ? origins->unclaimed_bytes : origins->unknown_bytes;
	uint64_t all = partial ? unknown + origins->selected_bytes : origins->bytes;
	struct finding *finding;

	if (!summary_is_joined(summary) || unknown < UNKNOWN_BYTES_MIN ||
	    unknown < UNKNOWN_SHARE * all)
		return;
	finding = finding_add(inquiry, "Much of the I/O on %s has no known origin", inquiry->name);
	finding_evidence(finding,
			 "%s of %s is charged to no process, apart from the journal and metadata.",
			 format_size(unknown).text, format_size(origins->bytes).text);
	if (partial)
		finding_evidence(
			finding,
			" The filter leaves it out, though it may be the recorded processes'.");
	finding->device = &inquiry->disk->device;
	finding->next_step =
		"Pages that were dirtied before the trace have none: run sync first, or start sooner. 'Why the disks were used' and the table of files say what it was.";
}
