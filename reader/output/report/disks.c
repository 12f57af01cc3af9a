// SPDX-License-Identifier: GPL-2.0
/* btt's tables, and a few more, for each disk and for all. */
#include "output/report/report.h"

/* "all" is shown only where it says more than one disk's row does. */
static void start_row(struct table *table, const struct summary *summary, const struct disk *disk,
		      bool shown)
{
	table_row(table, disk,
		  shown && (disk != &summary->disks.all || summary->disks.all_count > 1));
	table_text(table, NULL, "DEVICE", disk->device.name);
}

static void add_load(struct table *table, const struct summary *summary, const struct disk *disk)
{
	const struct await *await = &disk->phases.await;
	double disks = disk == &summary->disks.all ? summary->disks.all_count : 1;
	double time_ns = disk->service.requests ? summary->duration_ns : 0;
	uint64_t bios = await->bios ?: 1;

	start_row(table, summary, disk, true);
	table_device(table, NULL, "NUMBER", disk->device.dev);
	table_ratio(table, "utilisation", "BUSY", UNIT_RATIO,
		    MIN(disk->service.busy_ns, disks * time_ns), disks * time_ns);
	table_ratio(table, "queue_depth", "DEPTH", UNIT_DECIMAL, disk->service.total_ns, time_ns);
	table_ratio(table, "iops", "IOPS", UNIT_DECIMAL,
		    (double)disk->service.requests * NSEC_PER_SEC, time_ns);
	table_whole_if(table, "await_ns", "AWAIT", UNIT_DURATION, await->bios,
		       (await->scheduler_ns + await->device_ns + bios / 2) / bios);
	table_whole_if(table, "scheduler_ns", "SCHEDULER", UNIT_DURATION, await->bios,
		       (await->scheduler_ns + bios / 2) / bios);
	table_whole_if(table, "plugged_ns", "OF IT PLUGGED", UNIT_DURATION, await->bios,
		       (await->plugged_ns + bios / 2) / bios);
	table_text(table, "beneath", "STANDS ON",
		   disk->beneath ? disk->beneath->device.name : NULL);
}

static void add_origins(struct table *table, const struct summary *summary, const struct disk *disk)
{
	const struct origins *origins = &disk->origins;
	bool known = summary_is_joined(summary), filtered = known && summary->disks.has_unselected;

	start_row(table, summary, disk, known && origins->bytes);
	table_whole_if(table, "bytes", "BYTES", UNIT_BYTES, known, origins->bytes);
	table_whole_if(table, "shared_bytes", "SHARED", UNIT_BYTES, known, origins->shared_bytes);
	table_whole_if(table, "unknown_bytes", "UNKNOWN", UNIT_BYTES, known,
		       origins->unknown_bytes);
	table_ratio(table, "unknown_ratio", "SHARE", UNIT_RATIO, origins->unknown_bytes,
		    known ? origins->bytes : 0);
	table_whole_if(table, "selected_bytes", "FILTERS KEEP", UNIT_BYTES, filtered,
		       origins->selected_bytes);
	table_ratio(table, "selected_ratio", "SHARE", UNIT_RATIO, origins->selected_bytes,
		    filtered ? origins->bytes : 0);
}

static void add_requests(struct table *table, const struct summary *summary,
			 const struct disk *disk)
{
	for (int kind = 0; kind < SERVICE_KINDS; kind++) {
		const struct histogram *latency = &disk->service.kinds[kind].latency;
		uint64_t unfinished = disk->service.kinds[kind].unfinished;

		start_row(table, summary, disk, latency->count + unfinished);
		table_text(table, NULL, "OP", service_kind_name(kind));
		table_whole(table, "n", "N", UNIT_COUNT, latency->count + unfinished);
		table_whole(table, "errors", "ERRORS", UNIT_COUNT,
			    disk->service.kinds[kind].errors);
		table_whole(table, "bytes", "BYTES", UNIT_BYTES, disk->service.kinds[kind].bytes);
		table_latencies(table, UNIT_DURATION, latency);
		table_whole(table, "unfinished", "NO END", UNIT_COUNT, unfinished);
	}
}

static void add_phases(struct table *table, const struct summary *summary, const struct disk *disk)
{
	for (int phase = 0; phase < PHASES; phase++) {
		const struct histogram *times = &disk->phases.times[phase];

		start_row(table, summary, disk, times->count);
		table_text(table, NULL, "PHASE", phase_name(phase));
		table_whole(table, "n", "N", UNIT_COUNT, times->count);
		table_whole_if(table, "min_ns", "MIN", UNIT_MICROSECONDS, times->count, times->min);
		table_latencies(table, UNIT_MICROSECONDS, times);
	}
}

static void add_overhead(struct table *table, const struct summary *summary,
			 const struct disk *disk)
{
	const struct histogram *times = disk->phases.times;

	start_row(table, summary, disk, times[PHASE_D2C].count);
	for (int phase = PHASE_Q2G; phase <= PHASE_D2C; phase++)
		table_ratio(table, phase_name(phase), phase_name(phase), UNIT_FINE_RATIO,
			    times[phase].sum, times[PHASE_D2C].count ? times[PHASE_Q2C].sum : 0);
}

static void add_merges(struct table *table, const struct summary *summary, const struct disk *disk)
{
	const struct merges *merges = &disk->merges;

	start_row(table, summary, disk, merges->issued);
	table_whole(table, "queued", "#Q", UNIT_COUNT, merges->queued);
	table_whole(table, "issued", "#D", UNIT_COUNT, merges->issued);
	table_ratio(table, "ratio", "RATIO", UNIT_DECIMAL, merges->queued,
		    merges->queued ? merges->issued : 0);
	table_whole_if(table, "min_sectors", "MIN", UNIT_COUNT, merges->completions,
		       merges->min_sectors);
	table_whole_if(table, "avg_sectors", "AVG", UNIT_COUNT,
		       merges->completions && merges->issued,
		       merges->total_sectors / (merges->issued ?: 1));
	table_whole_if(table, "max_sectors", "MAX", UNIT_COUNT, merges->completions,
		       merges->max_sectors);
	table_whole_if(table, "total_sectors", "TOTAL", UNIT_COUNT, merges->completions,
		       merges->total_sectors);
	table_whole(table, "splits", "SPLITS", UNIT_COUNT, merges->splits);
	table_whole(table, "requeues", "REQUEUES", UNIT_COUNT, merges->requeues);
	table_ratio(table, "active_at_q", "ACTIVE AT Q", UNIT_DECIMAL, merges->waiting_at_queue,
		    merges->issued ? merges->queued : 0);
}

static void add_seeks(struct table *table, const struct summary *summary, const struct disk *disk)
{
	const struct seeks *both[] = { &disk->queue_seeks, &disk->issue_seeks };

	for (size_t i = 0; i < ARRAY_SIZE(both); i++) {
		const struct seeks *seeks = both[i];
		uint64_t count = seeks->distances.count;

		start_row(table, summary, disk, count);
		table_text(table, NULL, "SEEK", i ? "D2D" : "Q2Q");
		table_whole(table, "n", "N", UNIT_COUNT, count);
		table_ratio(table, "mean", "MEAN", UNIT_DECIMAL, seeks->distances.sum, count);
		table_whole_if(table, "median", "MEDIAN", UNIT_COUNT, count, seeks->median);
		table_whole_if(table, "mode", "MODE", UNIT_COUNT, seeks->mode_count, seeks->mode);
		table_whole_if(table, "mode_n", "TIMES", UNIT_COUNT, seeks->mode_count,
			       seeks->mode_count);
		table_ratio(table, "sequential_ratio", "SEQ", UNIT_RATIO, seeks->adjacent, count);
		table_text(table, "approximate", "APPROXIMATE",
			   seeks->approximate ? "median and mode" : NULL);
	}
}

static void add_plugs(struct table *table, const struct summary *summary, const struct disk *disk)
{
	const struct plugs *plugs = &disk->plugs;

	start_row(table, summary, disk, plugs->unplugs || plugs->forced);
	table_whole(table, "unplugs", "UNPLUGS", UNIT_COUNT, plugs->unplugs);
	table_whole(table, "timer_unplugs", "TIMER UNPLUGS", UNIT_COUNT, plugs->forced);
	table_ratio(table, "plugged_ratio", "PLUGGED", UNIT_FINE_RATIO, plugs->plugged_ns,
		    disk == &summary->disks.all ? summary->disks.all_span_ns :
						  disk->last_ns - disk->first_ns);
	table_ratio(table, "requests_per_unplug", "PER UNPLUG", UNIT_DECIMAL, plugs->requests,
		    plugs->unplugs);
	table_ratio(table, "requests_per_timer_unplug", "PER TIMER UNPLUG", UNIT_DECIMAL,
		    plugs->forced_requests, plugs->forced);
}

static const struct {
	struct table_spec spec;
	void (*add)(struct table *table, const struct summary *summary, const struct disk *disk);
} tables[] = {
	{ { "load", "Devices", "Await is Q2I + I2D + D2C, and scheduler time Q2I + I2D, for a bio.",
	    TABLE_DEVICE_ROW },
	  add_load },
	{ { "origins", "Origins",
	    "Shared: journal and metadata. Unknown: all else that is charged to no process.",
	    TABLE_DEVICE_ROW },
	  add_origins },
	{ { "requests", "Requests", "From issue to completion.", TABLE_DEVICE_MAP }, add_requests },
	{ { "phases", "Phases",
	    "Microseconds for a bio: Queued, Got a request, Inserted, Merged, Dispatched, Completed.",
	    TABLE_DEVICE_MAP },
	  add_phases },
	{ { "overhead", "Device overhead", "Each phase's share of Q2C.", TABLE_DEVICE_ROW },
	  add_overhead },
	{ { "merges", "Merges", "Sizes are in sectors of 512 bytes.", TABLE_DEVICE_ROW },
	  add_merges },
	{ { "seeks", "Seeks", "In sectors, as queued and as issued.", TABLE_DEVICE_MAP },
	  add_seeks },
	{ { "plugs", "Plugs", NULL, TABLE_DEVICE_ROW }, add_plugs },
};

void report_add_disk_tables(struct report *report)
{
	const struct summary *summary = report->summary;

	for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
		const struct table_spec *spec = &tables[i].spec;
		struct table *table = report_table(report, spec->key, spec->title, spec->note,
						   spec->shape);

		for (size_t disk = 0; disk < summary->disks.count; disk++)
			tables[i].add(table, summary, summary->disks.list[disk]);
		tables[i].add(table, summary, &summary->disks.all);
	}
}
