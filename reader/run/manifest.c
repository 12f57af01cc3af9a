// SPDX-License-Identifier: GPL-2.0
#include "run/manifest.h"

#include <stdio.h>
#include <string.h>

#include "run/logs.h"
#include "util/json.h"
#include "util/message.h"

static const char *attach_name(unsigned int attach)
{
	static const char *const names[] = { "auto", "ftrace", "kprobe", "tracepoint" };

	return attach < ARRAY_SIZE(names) ? names[attach] : NULL;
}

static void put_layers(struct json_writer *json, unsigned int layers)
{
	json_open(json, "layers", '[');
	for (unsigned int layer = 0; layer < IOTRACE_LAYER_COUNT; layer++)
		if (layers & (1U << layer))
			json_string(json, NULL, layer_name(layer));
	json_close(json, ']');
}

static void put_words(struct json_writer *json, const char *key, const struct word_list *list)
{
	json_open(json, key, '[');
	for (unsigned int i = 0; i < list->count; i++)
		json_string(json, NULL, list->words[i]);
	json_close(json, ']');
}

static void put_clocks(struct json_writer *json, const struct manifest *manifest)
{
	const struct trace_info *info = manifest->info;

	json_open(json, "clocks", '{');
	json_string(json, "clock", "CLOCK_MONOTONIC");
	json_unsigned(json, "start_ns", info->start_ns);
	json_unsigned_if(json, "end_ns", manifest->stop_reason,
			 model_totals(manifest->model)->end_ns);
	json_unsigned(json, "wall_start_ns", info->wall_start_ns);
	json_string(json, "wall_start", format_date(info->wall_start_ns, "%FT%TZ").text);
	json_close(json, '}');
}

static void put_options(struct json_writer *json, const struct manifest *manifest)
{
	const struct capture_options *capture = manifest->capture;
	const struct output_options *output = manifest->output;
	bool classic = capture->options & IOTRACE_OPTION_CLASSIC;

	json_open(json, "options", '{');
	json_string(json, "probes", classic ? "classic" : "full");
	json_string(json, "attach", attach_name(capture->attach));
	put_layers(json, capture->layers);
	json_bool(json, "results", !classic && !(capture->options & IOTRACE_OPTION_NO_RESULTS));
	json_bool(json, "all_files", capture->options & IOTRACE_OPTION_ALL_FILES);
	json_unsigned(json, "buffer_bytes", capture->buffer_size);
	json_open(json, "pids", '[');
	for (unsigned int i = 0; i < capture->only.pid_count; i++)
		json_unsigned(json, NULL, capture->only.pids[i]);
	json_close(json, ']');
	put_words(json, "comms", &capture->only.comms);
	put_words(json, "cgroups", &capture->only.cgroups);
	put_words(json, "devices", &capture->only.devices);
	json_open(json, "command", '[');
	for (char *const *word = output->command; word && *word; word++)
		json_string(json, NULL, *word);
	json_close(json, ']');
	json_bool(json, "logs", !output->no_logs);
	json_unsigned(json, "duration_ns", output->duration_ns);
	json_unsigned(json, "split_ns", output->split_ns);
	json_unsigned(json, "split_bytes", output->split_bytes);
	json_unsigned(json, "keep_bytes", output->keep_bytes);
	json_unsigned(json, "max_bytes", output->max_bytes);
	json_unsigned(json, "sync_ns", output->sync_ns);
	json_unsigned(json, "join_limit", output->join_limit ?: JOIN_LIMIT_DEFAULT);
	json_unsigned(json, "stacks_ns", capture->stack_ns);
	json_unsigned(json, "stack_every", capture->stack_every);
	json_close(json, '}');
}

enum hook_list {
	HOOKS_ATTACHED,
	HOOKS_HELPING,
	HOOKS_FAILED
};

static void put_hook_list(struct json_writer *json, const char *key,
			  const struct hook_states *states, enum hook_list list)
{
	json_open(json, key, '[');
	for (unsigned int i = 0; i < states->count; i++) {
		const struct iotrace_hook_state *hook = &states->hooks[i];

		if (list != (hook->error  ? HOOKS_FAILED :
			     hook->layers ? HOOKS_ATTACHED :
					    HOOKS_HELPING))
			continue;
		json_open(json, NULL, '{');
		json_string(json, "name", hook->name);
		json_string(json, "attach", attach_name(hook->attach));
		if (hook->layers)
			put_layers(json, hook->layers);
		if (hook->error)
			json_string(json, "error", hook_failure(hook));
		json_close(json, '}');
	}
	json_close(json, ']');
}

/* Returns the total. */
static uint64_t put_layer_counts(struct json_writer *json, const uint64_t counts[IOTRACE_COUNTERS])
{
	for (unsigned int layer = 0; layer < LOG_COUNT; layer++)
		json_unsigned(json, layer_name(layer), counts[layer]);
	return count_events(counts);
}

static void put_counts(struct json_writer *json, const char *key,
		       const uint64_t counts[IOTRACE_COUNTERS])
{
	json_open(json, key, '{');
	json_unsigned(json, "total", put_layer_counts(json, counts));
	json_close(json, '}');
}

static void put_losses(struct json_writer *json, const struct manifest *manifest)
{
	const struct model_totals *totals = model_totals(manifest->model);

	json_unsigned(json, "meta_calls", totals->meta_calls);
	put_counts(json, "lost", totals->lost);
	json_unsigned(json, "lost_results", totals->lost[IOTRACE_COUNT_RESULTS]);
	json_unsigned(json, "lost_links", totals->lost[IOTRACE_COUNT_LINKS]);
	json_open(json, "lost_because", '{');
	json_bool(json, "buffer_full", totals->loss_causes & IOTRACE_LOST_RING_FULL);
	json_bool(json, "thread_table_full", totals->loss_causes & IOTRACE_LOST_NO_SLOT);
	json_bool(json, "kprobe_nested", totals->loss_causes & IOTRACE_LOST_NESTED);
	json_close(json, '}');
	json_unsigned(json, "missing_results", totals->missing_results);
	json_unsigned(json, "forgotten", totals->forgotten);
	json_unsigned(json, "gap_count", totals->gaps);
	json_open(json, "gaps", '[');
	for (size_t i = 0; i < manifest->gap_count; i++) {
		const struct gap *gap = &manifest->gaps[i];

		json_open(json, NULL, '{');
		json_unsigned(json, "cpu", gap->cpu);
		json_unsigned(json, "first_ns", gap->first_ns);
		json_unsigned(json, "last_ns", gap->last_ns);
		json_unsigned(json, "count", put_layer_counts(json, gap->lost));
		json_unsigned(json, "results", gap->lost[IOTRACE_COUNT_RESULTS]);
		json_unsigned(json, "links", gap->lost[IOTRACE_COUNT_LINKS]);
		json_close(json, '}');
	}
	json_close(json, ']');
}

static void put_stacks(struct json_writer *json, const struct model_totals *totals)
{
	json_open(json, "stacks", '{');
	json_unsigned(json, "taken", totals->stacks[IOTRACE_STACK_TAKEN]);
	json_unsigned(json, "cut", totals->cut_stacks);
	json_open(json, "skipped", '{');
	for (int outcome = IOTRACE_STACK_TAKEN + 1; outcome < IOTRACE_STACK_OUTCOMES; outcome++)
		json_unsigned(json, stack_outcome_name(outcome), totals->stacks[outcome]);
	json_close(json, '}');
	json_close(json, '}');
}

static void put_join(struct json_writer *json, const struct model *model)
{
	const struct model_totals *totals = model_totals(model);
	const struct join_balance *balance = &totals->balance;
	const struct disk_audit *audit;
	size_t cursor = 0;

	json_open(json, "join", '{');
	json_bool(json, "balanced", is_balanced(balance));
	json_unsigned(json, "request_bytes", balance->request_bytes);
	json_unsigned(json, "listed_bytes", balance->listed_bytes);
	json_unsigned(json, "filtered_bytes", balance->filtered_bytes);
	json_unsigned(json, "own_bytes", balance->own_bytes);
	json_unsigned(json, "passed_down_bytes", balance->passed_down_bytes);
	json_unsigned(json, "stranded_bytes", balance->stranded_bytes);
	json_unsigned(json, "nameless_calls", balance->nameless_calls);
	json_unsigned(json, "unfollowed_bios", totals->unfollowed);
	json_open(json, "devices", '[');
	while ((audit = model_next_audit(model, &cursor))) {
		if (!audit->joined_bytes)
			continue;
		json_open(json, NULL, '{');
		json_string(json, "name", audit->disk->name);
		json_unsigned(json, "bytes", audit->joined_bytes);
		json_unsigned(json, "unknown_origin_bytes", audit->unknown_origin_bytes);
		json_close(json, '}');
	}
	json_close(json, ']');
	json_close(json, '}');
}

static void put_cpus(struct json_writer *json, const struct model *model)
{
	json_open(json, "cpus", '[');
	for (unsigned int cpu = 0; cpu < TRACE_CPUS_MAX; cpu++) {
		const struct cpu_tally *tally = model_cpu_tally(model, cpu);

		if (!tally)
			continue;
		json_open(json, NULL, '{');
		json_unsigned(json, "cpu", cpu);
		json_unsigned(json, "events", tally->events);
		json_unsigned(json, "bytes", tally->records * sizeof(struct iotrace_record));
		json_unsigned(json, "lost", tally->lost);
		json_close(json, '}');
	}
	json_close(json, ']');
}

static const struct disk_counters *find_counters(const struct disk_snapshot *snapshot, uint32_t dev)
{
	for (size_t i = 0; snapshot && i < snapshot->count; i++)
		if (snapshot->disks[i].dev == dev)
			return &snapshot->disks[i];
	return NULL;
}

/* False if the kernel's counters do not cover the run. A disk that came during it began at 0. */
static bool counters_change(const struct manifest *manifest, uint32_t dev,
			    struct disk_counters *change)
{
	static const struct disk_counters zero;
	const struct disk_counters *before = find_counters(manifest->before, dev) ?: &zero;
	const struct disk_counters *after = find_counters(manifest->after, dev);

	if (!manifest->before || !after || !after->enabled || after->requests < before->requests)
		return false;
	*change = (struct disk_counters){
		.requests = after->requests - before->requests,
		.sectors = after->sectors - before->sectors,
		.flushes = after->flushes - before->flushes,
		.in_flight = before->in_flight + after->in_flight,
	};
	return true;
}

static bool balances(const struct disk_audit *audit, const struct disk_counters *kernel)
{
	/* dm and md count each piece that they cut a bio into. */
	if (audit->takes_bios)
		return audit->sectors == kernel->sectors;
	return audit->requests - audit->requeues + audit->empty_flushes + audit->failed_unissued ==
		       kernel->requests &&
	       audit->sectors - audit->requeued_sectors + audit->failed_unissued_sectors ==
		       kernel->sectors &&
	       audit->flushes - audit->requeued_flushes == kernel->flushes;
}

static void put_traced(struct json_writer *json, const struct disk_audit *audit)
{
	json_open(json, "traced", '{');
	json_unsigned(json, "requests", audit->requests);
	json_unsigned(json, "sectors", audit->sectors);
	json_unsigned(json, "flushes", audit->flushes);
	json_unsigned(json, "passthrough", audit->passthrough);
	json_unsigned(json, "requeues", audit->requeues);
	json_unsigned(json, "requeued_sectors", audit->requeued_sectors);
	json_unsigned(json, "requeued_flushes", audit->requeued_flushes);
	json_unsigned(json, "empty_flushes", audit->empty_flushes);
	json_unsigned(json, "failed_unissued", audit->failed_unissued);
	json_unsigned(json, "failed_unissued_sectors", audit->failed_unissued_sectors);
	json_unsigned(json, "own_requests", audit->own_requests);
	json_unsigned(json, "own_sectors", audit->own_sectors);
	json_unsigned(json, "unfinished", audit->unfinished);
	json_close(json, '}');
}

static void put_disk(struct json_writer *json, const struct manifest *manifest,
		     const struct disk_audit *audit)
{
	uint32_t dev = audit->disk->dev;
	struct disk_counters kernel;

	json_open(json, NULL, '{');
	json_string(json, "dev", format_device(dev).text);
	json_string(json, "name", audit->disk->name);
	json_bool(json, "bio_based", audit->takes_bios);
	put_traced(json, audit);
	if (!audit->replaced && counters_change(manifest, dev, &kernel)) {
		json_open(json, "kernel", '{');
		json_unsigned(json, "requests", kernel.requests);
		json_unsigned(json, "sectors", kernel.sectors);
		json_unsigned(json, "flushes", kernel.flushes);
		json_unsigned(json, "in_flight", kernel.in_flight);
		json_close(json, '}');
		json_bool(json, "balanced", balances(audit, &kernel));
	} else {
		json_string(json, "kernel", NULL);
		json_string(json, "balanced", NULL);
	}
	json_close(json, '}');
}

/* A disk that was busy and gave no record at all is what an audit is for. */
static bool was_silent(const struct manifest *manifest, const struct disk_audit *audit)
{
	const struct trace_info *info = manifest->info;
	struct disk_counters kernel;

	return (info->layers & IOTRACE_LAYER_BLOCK) && !info->device_filter &&
	       !(info->options & IOTRACE_OPTION_CLASSIC) &&
	       counters_change(manifest, audit->disk->dev, &kernel) && kernel.requests;
}

static void put_audit(struct json_writer *json, const struct manifest *manifest)
{
	const struct disk_audit *audit;
	size_t cursor = 0;

	json_open(json, "audit", '{');
	json_unsigned(json, "own_calls", manifest->own_calls);
	json_open(json, "devices", '[');
	while ((audit = model_next_audit(manifest->model, &cursor)))
		if (audit->requests || audit->flushes || audit->passthrough ||
		    audit->empty_flushes || audit->failed_unissued || was_silent(manifest, audit))
			put_disk(json, manifest, audit);
	json_close(json, ']');
	json_close(json, '}');
}

int manifest_format(const struct manifest *manifest, struct buffer *text)
{
	const struct trace_info *info = manifest->info;
	struct json_writer writer = { .out = text }, *json = &writer;

	json_open(json, NULL, '{');
	json_unsigned(json, "format_version", TRACE_FORMAT_VERSION);
	json_string(json, "iotrace_version", IOTRACE_VERSION);
	json_string(json, "run_id", info->run_id);
	json_string(json, "previous_run_id", manifest->previous_run_id);
	json_bool(json, "complete", manifest->complete);
	json_string(json, "stop_reason", manifest->stop_reason);
	trigger_put_json(json, "trigger", manifest->trigger);
	json_string(json, "host", info->host);
	json_string(json, "boot_id", manifest->boot_id);
	json_string(json, "kernel", info->kernel);
	json_unsigned(json, "page_size", info->page_size);
	put_clocks(json, manifest);
	put_options(json, manifest);
	json_open(json, "hooks", '{');
	put_hook_list(json, "attached", manifest->hooks, HOOKS_ATTACHED);
	put_hook_list(json, "helpers", manifest->hooks, HOOKS_HELPING);
	put_hook_list(json, "failed", manifest->hooks, HOOKS_FAILED);
	json_close(json, '}');
	put_counts(json, "events", model_totals(manifest->model)->events);
	put_losses(json, manifest);
	put_stacks(json, model_totals(manifest->model));
	put_cpus(json, manifest->model);
	put_join(json, manifest->model);
	put_audit(json, manifest);
	json_close(json, '}');
	return text->failed ? out_of_memory() : 0;
}
