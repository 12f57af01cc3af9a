// SPDX-License-Identifier: GPL-2.0
/*
 * Chrome trace JSON. Slices on one thread must nest, and flows bind only to slices on threads. So
 * whatever overlaps, asynchronous calls and requests, is spread over made-up threads: lanes.
 */
#include <stdlib.h>
#include <string.h>

#include "output/export/export.h"
#include "util/buffer.h"
#include "util/json.h"
#include "util/map.h"
#include "util/message.h"
#include "util/outfile.h"

/* Above every real pid. */
#define FIRST_MADE_UP_ID (1U << 23)
/* Past this, a process or disk has slices that overlap on its last lane. */
#define LANES_MAX 4096
#define BUSY UINT64_MAX
/* The root object, its array, and an event. */
#define EVENT_DEPTH 3

struct track {
	uint32_t pid, tid;
};

struct lane {
	struct track track;
	uint64_t free_ns; /* the end of its last slice */
};

/* A process or a disk. */
struct group {
	uint32_t pid; /* 0 until it is named */
	struct lane **lanes;
	size_t count, capacity;
};

struct perfetto {
	struct export_job job;
	struct outfile out;
	struct buffer text;
	struct json_writer json;
	struct map processes, disks; /* groups by pid and by device */
	struct map threads; /* by tid, a hash of the names that it was last given */
	struct map running; /* lanes by the id of an asynchronous operation */
	uint32_t next_id;
	uint64_t flows, flows_before_request;
	struct map flows_by_call; /* buffers of the flows that begin in a running operation */
	uint64_t placed_request; /* the latest to be given a lane, and that lane */
	struct lane *placed_lane;
};

static void add_if_known(struct json_writer *json, const char *key, const char *text)
{
	if (text)
		json_string(json, key, text);
}

static void add_if_set(struct json_writer *json, const char *key, bool flag)
{
	if (flag)
		json_bool(json, key, true);
}

static struct json_writer *begin_event(struct perfetto *perfetto, const char *phase,
				       const char *category, const char *name, struct track track)
{
	struct json_writer *json = &perfetto->json;

	json_open(json, NULL, '{');
	json_string(json, "ph", phase);
	json_string(json, "cat", category);
	json_string(json, "name", name);
	json_unsigned(json, "pid", track.pid);
	json_unsigned(json, "tid", track.tid);
	return json;
}

/* Also closes its arguments, if it has any. */
static int end_event(struct perfetto *perfetto)
{
	while (perfetto->json.depth >= EVENT_DEPTH)
		json_close(&perfetto->json, '}');
	return json_flush(&perfetto->json, perfetto->out.stream) ?: outfile_check(&perfetto->out);
}

static int name_track(struct perfetto *perfetto, const char *kind, struct track track,
		      const char *name)
{
	struct json_writer *json = begin_event(perfetto, "M", "__metadata", kind, track);

	json_open(json, "args", '{');
	json_string(json, "name", name);
	return end_event(perfetto);
}

static void free_group(void *pointer)
{
	struct group *group = pointer;

	for (size_t i = 0; i < group->count; i++)
		free(group->lanes[i]);
	free(group->lanes);
	free(group);
}

static struct lane *take_lane(struct perfetto *perfetto, struct group *group, uint64_t start_ns,
			      const char *label)
{
	struct lane *lane = NULL;
	char name[32];

	for (size_t i = 0; i < group->count; i++) {
		lane = group->lanes[i];
		if (lane->free_ns < start_ns)
			return lane;
	}
	if (group->count == LANES_MAX)
		return lane;
	if (array_reserve(&group->lanes, &group->capacity, group->count + 1, sizeof(void *)))
		return NULL;
	lane = allocate(1, sizeof(*lane));
	if (!lane)
		return NULL;
	lane->track = (struct track){ group->pid, perfetto->next_id++ };
	group->lanes[group->count++] = lane;
	snprintf(name, sizeof(name), "%s %zu", label, group->count);
	return name_track(perfetto, "thread_name", lane->track, name) ? NULL : lane;
}

static int name_task(struct perfetto *perfetto, const struct task *task)
{
	struct track track = { task->pid, task->tid };
	struct group *process = map_find_or_add(&perfetto->processes, task->pid, sizeof(*process));
	uintptr_t hash = task->pid;
	int error = 0;

	if (!process)
		return -ENOMEM;
	for (const char *c = task->comm; *c; c++)
		hash = hash * 1099511628211ULL + *c;
	hash = hash << 1 | 1;
	if ((uintptr_t)map_get(&perfetto->threads, task->tid) == hash)
		return 0;
	if (!process->pid || task->tid == task->pid)
		error = name_track(perfetto, "process_name", track, task->comm);
	process->pid = task->pid;
	error = error ?: name_track(perfetto, "thread_name", track, task->comm);
	return error ?: map_put(&perfetto->threads, task->tid, (void *)hash);
}

static int on_operation_begin(void *context, const struct operation *operation)
{
	struct perfetto *perfetto = context;
	int error = name_task(perfetto, operation->task);
	struct lane *lane;

	if (error || (operation->via != IOTRACE_VIA_AIO && operation->via != IOTRACE_VIA_IO_URING))
		return error;
	lane = take_lane(perfetto, map_get(&perfetto->processes, operation->task->pid),
			 operation->start_ns, "async");
	if (!lane)
		return -ENOMEM;
	lane->free_ns = BUSY;
	return map_put(&perfetto->running, operation->id, lane);
}

static struct track track_of(const struct lane *lane, const struct operation *operation)
{
	return lane ? lane->track : (struct track){ operation->task->pid, operation->task->tid };
}

/*
 * Perfetto pairs the ends of a flow by category and id, and binds each to the slice around it.
 * Chrome DevTools binds one only to a slice with the same time and category, but joins all those
 * with one id. So each slice is followed by a start of its own for it, which Perfetto leaves unpaired.
 */
static int add_anchor(struct perfetto *perfetto, const char *category, struct track track,
		      uint64_t start_ns, uint64_t flow)
{
	struct json_writer *json = begin_event(perfetto, "s", category, "anchor", track);

	json_unsigned(json, "id", flow);
	json_thousandths(json, "ts", start_ns);
	return end_event(perfetto);
}

static void free_flows(void *flows)
{
	if (flows)
		buffer_free(flows);
	free(flows);
}

static int remember_flow(struct perfetto *perfetto, const struct operation *operation)
{
	struct buffer *flows = map_find_or_add(&perfetto->flows_by_call, operation->id,
					       sizeof(*flows));

	if (!flows)
		return -ENOMEM;
	buffer_add(flows, &perfetto->flows, sizeof(perfetto->flows));
	return flows->failed ? out_of_memory() : 0;
}

static int anchor_call(struct perfetto *perfetto, const struct operation *operation,
		       struct track track)
{
	struct buffer *flows = map_remove(&perfetto->flows_by_call, operation->id);
	int error = 0;

	for (size_t i = 0; flows && !error && i < flows->length / sizeof(uint64_t); i++)
		error = add_anchor(perfetto, "vfs", track, operation->start_ns,
				   ((const uint64_t *)flows->data)[i]);
	free_flows(flows);
	return error;
}

static int on_operation_end(void *context, const struct operation *operation)
{
	struct perfetto *perfetto = context;
	struct lane *lane = map_remove(&perfetto->running, operation->id);
	bool timed = operation->has_latency || operation->unfinished;
	uint64_t latency_ns = timed ? operation->latency_ns : 0;
	struct json_writer *json;

	if (lane)
		lane->free_ns = operation->start_ns + latency_ns;
	json = begin_event(perfetto, "X", "vfs", operation_type_name(operation->type),
			   track_of(lane, operation));
	json_thousandths(json, "ts", operation->start_ns);
	json_thousandths(json, "dur", latency_ns);
	json_open(json, "args", '{');
	json_unsigned(json, "op_id", operation->id);
	add_if_known(json, "via", operation_via_name(operation));
	add_if_known(json, "path", operation->file ? operation->file->path : NULL);
	if (operation->has_offset)
		json_unsigned(json, "offset", operation->offset);
	json_unsigned(json, "size", operation->size);
	if (operation->has_result)
		json_signed(json, "result", operation->result);
	if (operation->hit_pages || operation->miss_pages) {
		json_unsigned(json, "hit_pages", operation->hit_pages);
		json_unsigned(json, "miss_pages", operation->miss_pages);
	}
	add_if_set(json, "untimed", !timed);
	add_if_set(json, "unfinished", operation->unfinished);
	add_if_set(json, "incomplete", operation->incomplete);
	return end_event(perfetto) ?: anchor_call(perfetto, operation, track_of(lane, operation));
}

/* A slice inside its call's, named after the reason. */
static int on_stall(void *context, const struct stall *stall)
{
	const struct operation *operation = stall->operation;
	struct perfetto *perfetto = context;
	struct json_writer *json;

	if (!operation || stall->repeated)
		return 0;
	json = begin_event(perfetto, "X", "stall", wait_reason_name(stall->reason),
			   track_of(map_get(&perfetto->running, operation->id), operation));
	json_thousandths(json, "ts", stall->start_ns);
	json_thousandths(json, "dur", stall->duration_ns);
	json_open(json, "args", '{');
	json_unsigned(json, "op_id", operation->id);
	add_if_known(json, "detail", *stall->detail ? stall->detail : NULL);
	if (stall->request)
		json_unsigned(json, "request_id", stall->request->id);
	add_if_set(json, "unfinished", stall->unfinished);
	if (!stall->by_count)
		return end_event(perfetto);
	json_open(json, "by", '[');
	for (const struct culprit *by = stall->by; by < stall->by + stall->by_count; by++) {
		json_open(json, NULL, '{');
		json_unsigned(json, "pid", by->task->pid);
		json_string(json, "comm", by->task->comm);
		json_string(json, "cgroup", by->task->cgroup);
		json_unsigned(json, "ns", by->ns);
		json_close(json, '}');
	}
	json_close(json, ']');
	return end_event(perfetto);
}

/* One that failed before it was issued is an instant. */
static uint64_t request_start(const struct request *request)
{
	return request->issued_ns ?: request->completed_ns ?: request->parts->queued_ns;
}

static uint64_t request_end(const struct request *request)
{
	return MAX(request_start(request), request->completed_ns);
}

/* Its waits come first, and need the lane too. */
static struct lane *place_request(struct perfetto *perfetto, const struct request *request)
{
	struct group *disk;
	struct lane *lane;

	if (perfetto->placed_request == request->id)
		return perfetto->placed_lane;
	disk = map_find_or_add(&perfetto->disks, device_key(request->disk), sizeof(*disk));
	if (!disk)
		return NULL;
	if (!disk->pid) {
		char name[sizeof("disk ") + sizeof(request->disk->name)];

		disk->pid = perfetto->next_id++;
		snprintf(name, sizeof(name), "disk %s", request->disk->name);
		if (name_track(perfetto, "process_name", (struct track){ disk->pid, disk->pid },
			       name))
			return NULL;
	}
	lane = take_lane(perfetto, disk, request_start(request), "requests");
	if (!lane)
		return NULL;
	lane->free_ns = request_end(request);
	perfetto->placed_request = request->id;
	perfetto->placed_lane = lane;
	return lane;
}

static int on_wait(void *context, const struct operation *operation, const struct request *request,
		   enum wait_link link)
{
	struct perfetto *perfetto = context;
	const char *name = link == WAIT_CAUSED ? "caused" : "overlapped";
	struct lane *lane = place_request(perfetto, request);
	/* An end binds to the slice around it, so each lies just inside its own, and in order. */
	uint64_t from_ns = MAX(operation->start_ns + 1, request_start(request));
	uint64_t to_ns = from_ns + 1;
	struct json_writer *json;

	if (!lane)
		return -ENOMEM;
	if (to_ns >= request_end(request))
		return 0;
	json = begin_event(perfetto, "s", "wait", name,
			   track_of(map_get(&perfetto->running, operation->id), operation));
	json_unsigned(json, "id", ++perfetto->flows);
	json_thousandths(json, "ts", from_ns);
	json_close(json, '}');
	begin_event(perfetto, "f", "wait", name, lane->track);
	json_unsigned(json, "id", perfetto->flows);
	json_thousandths(json, "ts", to_ns);
	json_string(json, "bp", "e");
	return end_event(perfetto) ?: remember_flow(perfetto, operation);
}

static int on_request_end(void *context, const struct request *request)
{
	const struct request_part *part = request->parts;
	struct perfetto *perfetto = context;
	struct lane *lane = place_request(perfetto, request);
	struct json_writer *json;
	char name[48];
	int error;

	if (!lane)
		return -ENOMEM;
	snprintf(name, sizeof(name), "%s %s", block_op_name(request->op) + strlen("REQ_OP_"),
		 request_class_name(part->class));
	json = begin_event(perfetto, "X", "block", name, lane->track);
	json_thousandths(json, "ts", request_start(request));
	json_thousandths(json, "dur", request_end(request) - request_start(request));
	json_open(json, "args", '{');
	json_unsigned(json, "request_id", request->id);
	add_if_known(json, "device", request->device->name);
	json_unsigned(json, "sector", request->sector);
	json_unsigned(json, "bytes", request->bytes);
	json_unsigned(json, "parts", request->part_count);
	if (part->op_id)
		json_unsigned(json, "op_id", part->op_id);
	if (part->origin)
		json_unsigned(json, "origin_pid", part->origin->pid);
	add_if_known(json, "origin_comm", part->origin ? part->origin->comm : NULL);
	add_if_known(json, "path", part->file ? part->file->path : NULL);
	if (part->queued_ns && request->issued_ns >= part->queued_ns)
		json_unsigned(json, "queue_ns", request->issued_ns - part->queued_ns);
	if (request->error)
		json_signed(json, "error", request->error);
	add_if_set(json, "untimed", !request->completed_ns);
	add_if_set(json, "incomplete", request->incomplete);
	error = end_event(perfetto);
	while (!error && perfetto->flows_before_request < perfetto->flows)
		error = add_anchor(perfetto, "block", lane->track, request_start(request),
				   ++perfetto->flows_before_request);
	return error;
}

static int on_gap(void *context, const struct gap *gap)
{
	struct perfetto *perfetto = context;
	struct json_writer *json = begin_event(perfetto, "i", "loss", "records lost",
					       (struct track){ 0 });

	json_thousandths(json, "ts", gap->first_ns);
	json_string(json, "s", "g");
	json_open(json, "args", '{');
	json_unsigned(json, "cpu", gap->cpu);
	json_unsigned(json, "duration_ns", gap->last_ns - gap->first_ns);
	json_unsigned(json, "events", count_events(gap->lost));
	return end_event(perfetto);
}

static int on_begin(void *context, const struct trace_info *info)
{
	struct perfetto *perfetto = context;
	struct json_writer *json = &perfetto->json;
	int error = outfile_open(&perfetto->out, perfetto->job.path);

	if (error)
		return error;
	perfetto->next_id = FIRST_MADE_UP_ID;
	*json = (struct json_writer){ .out = &perfetto->text, .flat_depth = EVENT_DEPTH };
	json_open(json, NULL, '{');
	json_string(json, "displayTimeUnit", "ns");
	json_open(json, "traceEvents", '[');
	begin_event(perfetto, "i", "trace", "start", (struct track){ 0 });
	json_string(json, "s", "g");
	json_thousandths(json, "ts", info->start_ns);
	json_open(json, "args", '{');
	json_string(json, "host", info->host);
	json_string(json, "run_id", info->run_id);
	filters_put_json(json, "filters", info);
	return end_event(perfetto);
}

static int on_end(void *context, const struct model_totals *totals)
{
	struct perfetto *perfetto = context;

	json_close(&perfetto->json, ']');
	json_close(&perfetto->json, '}');
	return json_flush(&perfetto->json, perfetto->out.stream) ?: outfile_commit(&perfetto->out);
}

static void release(void *context)
{
	struct perfetto *perfetto = context;

	outfile_discard(&perfetto->out);
	buffer_free(&perfetto->text);
	map_free(&perfetto->processes, free_group);
	map_free(&perfetto->disks, free_group);
	map_free(&perfetto->threads, NULL);
	map_free(&perfetto->running, NULL);
	map_free(&perfetto->flows_by_call, free_flows);
}

static const struct observer callbacks = {
	.begin = on_begin,
	.operation_begin = on_operation_begin,
	.operation_end = on_operation_end,
	.request_end = on_request_end,
	.wait = on_wait,
	.stall = on_stall,
	.gap = on_gap,
	.end = on_end,
};

const struct exporter perfetto_exporter = {
	.name = "perfetto",
	.summary = "Chrome trace JSON, with flows from calls to requests",
	.context_size = sizeof(struct perfetto),
	.observer = &callbacks,
	.release = release,
};
