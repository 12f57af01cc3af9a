// SPDX-License-Identifier: GPL-2.0
/* btt's tables, and a few more, for each disk and for all. */
#include "output/report/report.h"

#define DEVICE_COLUMN                     \
	{                                 \
		NULL, "DEVICE", UNIT_TEXT \
	}

/* "all" is shown only where it says more than one disk's row does. */
static void start_row(struct table *table, const struct summary *summary, const struct disk *disk,
		      bool shown)
{
	table_row(table, disk,
		  shown && (disk != &summary->disks.all || summary->disks.all_count > 1));
	table_text(table, disk->device.name);
}

static void add_load(struct table *table, const struct summary *summary, const struct disk *disk)
{
	const struct await *await = &disk->phases.await;
	double disks = disk == &summary->disks.all ? summary->disks.all_count : 1;
	double time_ns = disk->service.requests ? summary->duration_ns : 0;
	uint64_t bios = await->bios ?: 1;

	start_row(table, summary, disk, true);
	table_device(table, disk->device.dev);
	table_ratio(table, MIN(disk->service.busy_ns, disks * time_ns), disks * time_ns);
	table_ratio(table, disk->service.total_ns, time_ns);
	table_ratio(table, (double)disk->service.requests * NSEC_PER_SEC, time_ns);
	table_whole_if(table, await->bios,
		       (await->scheduler_ns + await->device_ns + bios / 2) / bios);
	table_whole_if(table, await->bios, (await->scheduler_ns + bios / 2) / bios);
	table_whole_if(table, await->bios, (await->plugged_ns + bios / 2) / bios);
	table_text(table, disk->beneath ? disk->beneath->device.name : NULL);
}

static const struct column load_columns[] = {
	DEVICE_COLUMN,
	{ NULL, "NUMBER", UNIT_TEXT },
	{ "utilisation", "BUSY", UNIT_RATIO },
	{ "queue_depth", "DEPTH", UNIT_DECIMAL },
	{ "iops", "IOPS", UNIT_DECIMAL },
	{ "await_ns", "AWAIT", UNIT_DURATION },
	{ "scheduler_ns", "SCHEDULER", UNIT_DURATION },
	{ "plugged_ns", "OF IT PLUGGED", UNIT_DURATION },
	{ "beneath", "STANDS ON", UNIT_TEXT },
	{ 0 },
};

static void add_origins(struct table *table, const struct summary *summary, const struct disk *disk)
{
	const struct origins *origins = &disk->origins;
	bool known = summary_is_joined(summary), filtered = known && summary->disks.has_unselected;

	start_row(table, summary, disk, known && origins->bytes);
	table_whole_if(table, known, origins->bytes);
	table_whole_if(table, known, origins->shared_bytes);
	table_whole_if(table, known, origins->unknown_bytes);
	table_ratio(table, origins->unknown_bytes, known ? origins->bytes : 0);
	table_whole_if(table, filtered, origins->selected_bytes);
	table_ratio(table, origins->selected_bytes, filtered ? origins->bytes : 0);
}

static const struct column origin_columns[] = {
	DEVICE_COLUMN,
	{ "bytes", "BYTES", UNIT_BYTES },
	{ "shared_bytes", "SHARED", UNIT_BYTES },
	{ "unknown_bytes", "UNKNOWN", UNIT_BYTES },
	{ "unknown_ratio", "SHARE", UNIT_RATIO },
	{ "selected_bytes", "FILTERS KEEP", UNIT_BYTES },
	{ "selected_ratio", "SHARE", UNIT_RATIO },
	{ 0 },
};

static void add_requests(struct table *table, const struct summary *summary,
			 const struct disk *disk)
{
	for (int kind = 0; kind < SERVICE_KINDS; kind++) {
		const struct histogram *latency = &disk->service.kinds[kind].latency;
		uint64_t unfinished = disk->service.kinds[kind].unfinished;

		start_row(table, summary, disk, latency->count + unfinished);
		table_text(table, service_kind_name(kind));
		table_whole(table, latency->count + unfinished);
		table_whole(table, disk->service.kinds[kind].errors);
		table_whole(table, disk->service.kinds[kind].bytes);
		table_latencies(table, latency);
		table_whole(table, unfinished);
	}
}

static const struct column request_columns[] = {
	DEVICE_COLUMN,
	{ NULL, "OP", UNIT_TEXT },
	{ "n", "N", UNIT_COUNT },
	{ "errors", "ERRORS", UNIT_COUNT },
	{ "bytes", "BYTES", UNIT_BYTES },
	{ .group = latency_columns },
	{ "unfinished", "NO END", UNIT_COUNT },
	{ 0 },
};

static void add_phases(struct table *table, const struct summary *summary, const struct disk *disk)
{
	for (int phase = 0; phase < PHASES; phase++) {
		const struct histogram *times = &disk->phases.times[phase];

		start_row(table, summary, disk, times->count);
		table_text(table, phase_name(phase));
		table_whole(table, times->count);
		table_whole_if(table, times->count, times->min);
		table_latencies(table, times);
	}
}

static const struct column phase_columns[] = {
	DEVICE_COLUMN,
	{ NULL, "PHASE", UNIT_TEXT },
	{ "n", "N", UNIT_COUNT },
	{ "min_ns", "MIN", UNIT_MICROSECONDS },
	{ .group = latency_columns, .unit = UNIT_MICROSECONDS },
	{ 0 },
};

static void add_overhead(struct table *table, const struct summary *summary,
			 const struct disk *disk)
{
	const struct histogram *times = disk->phases.times;

	start_row(table, summary, disk, times[PHASE_D2C].count);
	for (int phase = PHASE_Q2G; phase <= PHASE_D2C; phase++)
		table_ratio(table, times[phase].sum,
			    times[PHASE_D2C].count ? times[PHASE_Q2C].sum : 0);
}

static const struct column overhead_columns[] = {
	DEVICE_COLUMN,
	{ "Q2G", "Q2G", UNIT_FINE_RATIO },
	{ "G2I", "G2I", UNIT_FINE_RATIO },
	{ "Q2M", "Q2M", UNIT_FINE_RATIO },
	{ "I2D", "I2D", UNIT_FINE_RATIO },
	{ "M2D", "M2D", UNIT_FINE_RATIO },
	{ "D2C", "D2C", UNIT_FINE_RATIO },
	{ 0 },
};

static void add_merges(struct table *table, const struct summary *summary, const struct disk *disk)
{
	const struct merges *merges = &disk->merges;

	start_row(table, summary, disk, merges->issued);
	table_whole(table, merges->queued);
	table_whole(table, merges->issued);
	table_ratio(table, merges->queued, merges->queued ? merges->issued : 0);
	table_whole_if(table, merges->completions, merges->min_sectors);
	table_whole_if(table, merges->completions && merges->issued,
		       merges->total_sectors / (merges->issued ?: 1));
	table_whole_if(table, merges->completions, merges->max_sectors);
	table_whole_if(table, merges->completions, merges->total_sectors);
	table_whole(table, merges->splits);
	table_whole(table, merges->requeues);
	table_ratio(table, merges->waiting_at_queue, merges->issued ? merges->queued : 0);
}

static const struct column merge_columns[] = {
	DEVICE_COLUMN,
	{ "queued", "#Q", UNIT_COUNT },
	{ "issued", "#D", UNIT_COUNT },
	{ "ratio", "RATIO", UNIT_DECIMAL },
	{ "min_sectors", "MIN", UNIT_COUNT },
	{ "avg_sectors", "AVG", UNIT_COUNT },
	{ "max_sectors", "MAX", UNIT_COUNT },
	{ "total_sectors", "TOTAL", UNIT_COUNT },
	{ "splits", "SPLITS", UNIT_COUNT },
	{ "requeues", "REQUEUES", UNIT_COUNT },
	{ "active_at_q", "ACTIVE AT Q", UNIT_DECIMAL },
	{ 0 },
};

static void add_seeks(struct table *table, const struct summary *summary, const struct disk *disk)
{
	const struct seeks *both[] = { &disk->queue_seeks, &disk->issue_seeks };

	for (size_t i = 0; i < ARRAY_SIZE(both); i++) {
		const struct seeks *seeks = both[i];
		uint64_t count = seeks->distances.count;

		start_row(table, summary, disk, count);
		table_text(table, i ? "D2D" : "Q2Q");
		table_whole(table, count);
		table_ratio(table, seeks->distances.sum, count);
		table_whole_if(table, count, seeks->median);
		table_whole_if(table, seeks->mode_count, seeks->mode);
		table_whole_if(table, seeks->mode_count, seeks->mode_count);
		table_ratio(table, seeks->adjacent, count);
		table_text(table, seeks->approximate ? "median and mode" : NULL);
	}
}

static const struct column seek_columns[] = {
	DEVICE_COLUMN,
	{ NULL, "SEEK", UNIT_TEXT },
	{ "n", "N", UNIT_COUNT },
	{ "mean", "MEAN", UNIT_DECIMAL },
	{ "median", "MEDIAN", UNIT_COUNT },
	{ "mode", "MODE", UNIT_COUNT },
	{ "mode_n", "TIMES", UNIT_COUNT },
	{ "sequential_ratio", "SEQ", UNIT_RATIO },
	{ "approximate", "APPROXIMATE", UNIT_TEXT },
	{ 0 },
};

static void add_plugs(struct table *table, const struct summary *summary, const struct disk *disk)
{
	const struct plugs *plugs = &disk->plugs;

	start_row(table, summary, disk, plugs->unplugs || plugs->forced);
	table_whole(table, plugs->unplugs);
	table_whole(table, plugs->forced);
	table_ratio(table, plugs->plugged_ns,
		    disk == &summary->disks.all ? summary->disks.all_span_ns :
						  disk->last_ns - disk->first_ns);
	table_ratio(table, plugs->requests, plugs->unplugs);
	table_ratio(table, plugs->forced_requests, plugs->forced);
}

static const struct column plug_columns[] = {
	DEVICE_COLUMN,
	{ "unplugs", "UNPLUGS", UNIT_COUNT },
	{ "timer_unplugs", "TIMER UNPLUGS", UNIT_COUNT },
	{ "plugged_ratio", "PLUGGED", UNIT_FINE_RATIO },
	{ "requests_per_unplug", "PER UNPLUG", UNIT_DECIMAL },
	{ "requests_per_timer_unplug", "PER TIMER UNPLUG", UNIT_DECIMAL },
	{ 0 },
};

static const struct {
	struct table_spec spec;
	void (*add)(struct table *table, const struct summary *summary, const struct disk *disk);
} tables[] = {
	{ { "load", "Devices", "Await is Q2I + I2D + D2C, and scheduler time Q2I + I2D, for a bio.",
	    TABLE_DEVICE_ROW, load_columns },
	  add_load },
	{ { "origins", "Origins",
	    "Shared: journal and metadata. Unknown: all else that is charged to no process.",
	    TABLE_DEVICE_ROW, origin_columns },
	  add_origins },
	{ { "requests", "Requests", "From issue to completion.", TABLE_DEVICE_MAP,
	    request_columns },
	  add_requests },
	{ { "phases", "Phases",
	    "Microseconds for a bio: Queued, Got a request, Inserted, Merged, Dispatched, Completed.",
	    TABLE_DEVICE_MAP, phase_columns },
	  add_phases },
	{ { "overhead", "Device overhead", "Each phase's share of Q2C.", TABLE_DEVICE_ROW,
	    overhead_columns },
	  add_overhead },
	{ { "merges", "Merges", "Sizes are in sectors of 512 bytes.", TABLE_DEVICE_ROW,
	    merge_columns },
	  add_merges },
	{ { "seeks", "Seeks", "In sectors, as queued and as issued.", TABLE_DEVICE_MAP,
	    seek_columns },
	  add_seeks },
	{ { "plugs", "Plugs", NULL, TABLE_DEVICE_ROW, plug_columns }, add_plugs },
};

void report_add_disk_tables(struct report *report)
{
	const struct summary *summary = report->summary;

	for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
		struct table *table = report_table(report, &tables[i].spec);

		for (size_t disk = 0; disk < summary->disks.count; disk++)
			tables[i].add(table, summary, summary->disks.list[disk]);
		tables[i].add(table, summary, &summary->disks.all);
	}
}
