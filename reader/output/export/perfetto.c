// SPDX-License-Identifier: GPL-2.0
/*
 * Chrome trace JSON. Slices on one thread must nest, and flows bind only to slices on threads. So
 * whatever overlaps, asynchronous calls and requests, is spread over made-up threads: lanes.
 */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "output/export/export.h"
#include "util/buffer.h"
#include "util/escape.h"
#include "util/map.h"
#include "util/message.h"
#include "util/outfile.h"

/* Above every real pid. */
#define FIRST_MADE_UP_ID (1U << 23)
/* Past this, a process or disk has slices that overlap on its last lane. */
#define LANES_MAX 4096
#define BUSY UINT64_MAX

struct track {
	uint32_t pid, tid;
};

struct lane {
	struct track track;
	uint64_t free_ns; /* the end of its last slice */
};

/* A process or a disk. */
struct group {
	uint32_t pid;
	struct lane **lanes;
	size_t count, capacity;
};

struct perfetto {
	const char *path;
	struct outfile out;
	struct buffer escaped;
	struct map processes, disks; /* groups by pid and by device */
	struct map threads; /* by tid, a hash of the names that it was last given */
	struct map running; /* lanes by the id of an asynchronous operation */
	uint32_t next_id;
	uint64_t flows;
	uint64_t placed_request; /* the latest to be given a lane, and that lane */
	struct lane *placed_lane;
};

static void put_string(struct perfetto *perfetto, const char *key, const char *raw)
{
	FILE *stream = perfetto->out.stream;
	char *text = buffer_room(&perfetto->escaped, ESCAPED_SIZE(strlen(raw)));

	if (!text)
		return;
	/* That leaves no quote or control character, and only its own backslashes to double. */
	escape_text(text, raw);
	fprintf(stream, "\"%s\":\"", key);
	for (; *text; text++) {
		if (*text == '\\')
			putc_unlocked('\\', stream);
		putc_unlocked(*text, stream);
	}
	putc_unlocked('"', stream);
}

static void add_string(struct perfetto *perfetto, const char *key, const char *raw)
{
	if (!raw)
		return;
	putc_unlocked(',', perfetto->out.stream);
	put_string(perfetto, key, raw);
}

static void add_number(struct perfetto *perfetto, const char *key, uint64_t value)
{
	fprintf(perfetto->out.stream, ",\"%s\":%" PRIu64, key, value);
}

static void add_time(struct perfetto *perfetto, const char *key, uint64_t ns)
{
	fprintf(perfetto->out.stream, ",\"%s\":%llu.%03llu", key, ns / NSEC_PER_USEC,
		ns % NSEC_PER_USEC);
}

static void begin_event(struct perfetto *perfetto, char phase, const char *category,
			const char *name, struct track track)
{
	fprintf(perfetto->out.stream,
		",\n{\"ph\":\"%c\",\"cat\":\"%s\",\"name\":\"%s\",\"pid\":%u,\"tid\":%u", phase,
		category, name, track.pid, track.tid);
}

static int end_event(struct perfetto *perfetto, const char *closing)
{
	fputs(closing, perfetto->out.stream);
	return perfetto->escaped.failed ? out_of_memory() : outfile_check(&perfetto->out);
}

static int name_track(struct perfetto *perfetto, const char *kind, struct track track,
		      const char *name)
{
	begin_event(perfetto, 'M', "__metadata", kind, track);
	fputs(",\"args\":{", perfetto->out.stream);
	put_string(perfetto, "name", name);
	return end_event(perfetto, "}}");
}

static void free_group(void *pointer)
{
	struct group *group = pointer;

	for (size_t i = 0; i < group->count; i++)
		free(group->lanes[i]);
	free(group->lanes);
	free(group);
}

/* A new group has no pid yet. */
static struct group *group_of(struct map *groups, uint64_t key)
{
	struct group *group = map_get(groups, key);

	if (group)
		return group;
	group = calloc(1, sizeof(*group));
	if (group && !map_put(groups, key, group))
		return group;
	free(group);
	out_of_memory();
	return NULL;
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
	lane = calloc(1, sizeof(*lane));
	if (!lane) {
		out_of_memory();
		return NULL;
	}
	lane->track = (struct track){ group->pid, perfetto->next_id++ };
	group->lanes[group->count++] = lane;
	snprintf(name, sizeof(name), "%s %zu", label, group->count);
	return name_track(perfetto, "thread_name", lane->track, name) ? NULL : lane;
}

static int name_task(struct perfetto *perfetto, const struct task *task)
{
	struct track track = { task->pid, task->tid };
	struct group *process = group_of(&perfetto->processes, task->pid);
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

static int on_operation_end(void *context, const struct operation *operation)
{
	struct perfetto *perfetto = context;
	struct lane *lane = map_remove(&perfetto->running, operation->id);
	bool timed = operation->has_latency || operation->unfinished;
	uint64_t latency_ns = timed ? operation->latency_ns : 0;
	FILE *stream = perfetto->out.stream;

	if (lane)
		lane->free_ns = operation->start_ns + latency_ns;
	begin_event(perfetto, 'X', "vfs", operation_type_name(operation->type),
		    track_of(lane, operation));
	add_time(perfetto, "ts", operation->start_ns);
	add_time(perfetto, "dur", latency_ns);
	fprintf(stream, ",\"args\":{\"op_id\":%" PRIu64, operation->id);
	add_string(perfetto, "via", via_name(operation->via));
	add_string(perfetto, "path", operation->file ? operation->file->path : NULL);
	if (operation->has_offset)
		add_number(perfetto, "offset", operation->offset);
	add_number(perfetto, "size", operation->size);
	if (operation->has_result)
		fprintf(stream, ",\"result\":%" PRId64, operation->result);
	if (operation->hit_pages || operation->miss_pages) {
		add_number(perfetto, "hit_pages", operation->hit_pages);
		add_number(perfetto, "miss_pages", operation->miss_pages);
	}
	if (!timed)
		fputs(",\"untimed\":true", stream);
	if (operation->unfinished)
		fputs(",\"unfinished\":true", stream);
	return end_event(perfetto, operation->incomplete ? ",\"incomplete\":true}}" : "}}");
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
	disk = group_of(&perfetto->disks, request->disk->dev);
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

	if (!lane)
		return -ENOMEM;
	if (to_ns >= request_end(request))
		return 0;
	begin_event(perfetto, 's', "wait", name,
		    track_of(map_get(&perfetto->running, operation->id), operation));
	add_number(perfetto, "id", ++perfetto->flows);
	add_time(perfetto, "ts", from_ns);
	putc_unlocked('}', perfetto->out.stream);
	begin_event(perfetto, 'f', "wait", name, lane->track);
	add_number(perfetto, "id", perfetto->flows);
	add_time(perfetto, "ts", to_ns);
	return end_event(perfetto, ",\"bp\":\"e\"}");
}

static int on_request_end(void *context, const struct request *request)
{
	const struct request_part *part = request->parts;
	struct perfetto *perfetto = context;
	struct lane *lane = place_request(perfetto, request);
	FILE *stream = perfetto->out.stream;
	char name[48];

	if (!lane)
		return -ENOMEM;
	snprintf(name, sizeof(name), "%s %s", block_op_name(request->op) + strlen("REQ_OP_"),
		 request_class_name(part->class));
	begin_event(perfetto, 'X', "block", name, lane->track);
	add_time(perfetto, "ts", request_start(request));
	add_time(perfetto, "dur", request_end(request) - request_start(request));
	fprintf(stream, ",\"args\":{\"request_id\":%" PRIu64, request->id);
	add_string(perfetto, "device", request->device->name);
	add_number(perfetto, "sector", request->sector);
	add_number(perfetto, "bytes", request->bytes);
	add_number(perfetto, "parts", request->part_count);
	if (part->op_id)
		add_number(perfetto, "op_id", part->op_id);
	if (part->origin)
		add_number(perfetto, "origin_pid", part->origin->pid);
	add_string(perfetto, "origin_comm", part->origin ? part->origin->comm : NULL);
	add_string(perfetto, "path", part->file ? part->file->path : NULL);
	if (part->queued_ns && request->issued_ns >= part->queued_ns)
		add_number(perfetto, "queue_ns", request->issued_ns - part->queued_ns);
	if (request->error)
		fprintf(stream, ",\"error\":%d", request->error);
	if (!request->completed_ns)
		fputs(",\"untimed\":true", stream);
	return end_event(perfetto, request->incomplete ? ",\"incomplete\":true}}" : "}}");
}

static int on_gap(void *context, const struct gap *gap)
{
	struct perfetto *perfetto = context;

	begin_event(perfetto, 'i', "loss", "records lost", (struct track){ 0 });
	add_time(perfetto, "ts", gap->first_ns);
	fprintf(perfetto->out.stream, ",\"s\":\"g\",\"args\":{\"cpu\":%u", gap->cpu);
	add_number(perfetto, "duration_ns", gap->last_ns - gap->first_ns);
	add_number(perfetto, "events",
		   gap->lost[IOTRACE_COUNT_VFS] + gap->lost[IOTRACE_COUNT_BLOCK] +
			   gap->lost[IOTRACE_COUNT_CACHE]);
	return end_event(perfetto, "}}");
}

static int on_begin(void *context, const struct trace_info *info)
{
	struct perfetto *perfetto = context;
	int error = outfile_open(&perfetto->out, perfetto->path);

	if (error)
		return error;
	fputs("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n"
	      "{\"ph\":\"i\",\"s\":\"g\",\"cat\":\"trace\",\"name\":\"start\",\"pid\":0,\"tid\":0",
	      perfetto->out.stream);
	add_time(perfetto, "ts", info->start_ns);
	fputs(",\"args\":{", perfetto->out.stream);
	put_string(perfetto, "host", info->host);
	add_string(perfetto, "run_id", info->run_id);
	return end_event(perfetto, "}}");
}

static int on_end(void *context, const struct model_totals *totals)
{
	struct perfetto *perfetto = context;

	return end_event(perfetto, "\n]}\n") ?: outfile_commit(&perfetto->out);
}

static int create(const struct export_settings *settings, struct observer *observer)
{
	struct perfetto *perfetto = calloc(1, sizeof(*perfetto));

	if (!perfetto)
		return out_of_memory();
	perfetto->path = settings->path;
	perfetto->next_id = FIRST_MADE_UP_ID;
	*observer = (struct observer){
		.context = perfetto,
		.begin = on_begin,
		.operation_begin = on_operation_begin,
		.operation_end = on_operation_end,
		.request_end = on_request_end,
		.wait = on_wait,
		.gap = on_gap,
		.end = on_end,
	};
	return 0;
}

static void destroy(void *context)
{
	struct perfetto *perfetto = context;

	outfile_discard(&perfetto->out);
	buffer_free(&perfetto->escaped);
	map_free(&perfetto->processes, free_group);
	map_free(&perfetto->disks, free_group);
	map_free(&perfetto->threads, NULL);
	map_free(&perfetto->running, NULL);
	free(perfetto);
}

const struct exporter perfetto_exporter = { "perfetto", create, destroy };
