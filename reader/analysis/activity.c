// SPDX-License-Identifier: GPL-2.0
#include "analysis/activity.h"

#include <stdlib.h>
#include <string.h>

#include "util/message.h"

/* Who a row is about. Processes and devices have keys too, so that one kind of table serves. */
struct subject {
	struct file_key key;
	uint32_t id;
	const char *name;
	bool renames; /* its name is better than any that the row has */
};

static const struct subject unknown = { .name = "[unknown]" };
static const struct subject others = { .key.generation = 1, .name = "[others]" };

static struct subject process_subject(const struct task *task)
{
	if (!task || !task->pid)
		return unknown;
	return (struct subject){ { .ino = task->pid },
				 task->pid,
				 task->comm,
				 task->tid == task->pid };
}

static struct subject file_subject(const struct file *file)
{
	return file ? (struct subject){ file->key, 0, file->path, true } : unknown;
}

static struct subject device_subject(uint32_t dev, const char *name)
{
	return dev ? (struct subject){ { .dev = dev }, dev, name } : unknown;
}

static struct activity_row *row_of(struct map *table, const struct subject *subject)
{
	struct activity_row *row = file_table_find(table, &subject->key);
	bool created;

	if (!row && table->count >= ACTIVITY_ROWS_MAX)
		subject = &others;
	row = row ?: file_table_get(table, &subject->key, sizeof(*row), &created);
	if (!row)
		return NULL;
	row->id = subject->id;
	if (!subject->name ||
	    (row->name && (!subject->renames || !strcmp(row->name, subject->name))))
		return row;
	free(row->name);
	row->name = strdup(subject->name);
	if (row->name)
		return row;
	out_of_memory();
	return NULL;
}

static void add_to_row(struct activity_row *row, const struct activity_row *add)
{
	row->calls += add->calls;
	row->read += add->read;
	row->written += add->written;
	row->hit_pages += add->hit_pages;
	row->miss_pages += add->miss_pages;
	row->timed_calls += add->timed_calls;
	row->call_ns += add->call_ns;
	row->disk_read += add->disk_read;
	row->disk_written += add->disk_written;
	/* A request counts once for a row, however many of its parts are that row's. */
	if (!add->requests || row->latest_request == add->latest_request)
		return;
	row->latest_request = add->latest_request;
	row->requests += add->requests;
	row->timed_requests += add->timed_requests;
	row->disk_ns += add->disk_ns;
}

static int count(struct activity *activity, const struct subject subjects[VIEWS],
		 const struct activity_row *add)
{
	for (int view = 0; view < VIEWS; view++) {
		struct activity_row *current = row_of(&activity->current.tables[view],
						      &subjects[view]);
		struct activity_row *total = row_of(&activity->total.tables[view], &subjects[view]);

		if (!current || !total)
			return -ENOMEM;
		add_to_row(current, add);
		add_to_row(total, add);
	}
	return 0;
}

static void free_row(void *row)
{
	free(((struct activity_row *)row)->name);
	free(row);
}

static void free_period(struct activity_period *period)
{
	for (int view = 0; view < VIEWS; view++)
		map_free(&period->tables[view], free_row);
}

/* Only a request names its device, and an interval may have had none. */
static int name_devices(struct activity *activity)
{
	struct activity_row *row;
	size_t cursor = 0;

	while ((row = map_next(&activity->latest.tables[VIEW_DEVICE], &cursor))) {
		struct activity_row *total = file_table_find(&activity->total.tables[VIEW_DEVICE],
							     &row->entry.key);

		if (row->name || !total || !total->name)
			continue;
		row->name = strdup(total->name);
		if (!row->name)
			return out_of_memory();
	}
	return 0;
}

static int close_interval(struct activity *activity, uint64_t to_ns, uint64_t next_ns)
{
	free_period(&activity->latest);
	activity->latest = activity->current;
	activity->latest.to_ns = to_ns;
	activity->total.to_ns = MAX(activity->total.to_ns, to_ns);
	activity->current = (struct activity_period){ .from_ns = next_ns };
	return name_devices(activity) ?: activity->tick(activity->context);
}

static bool is_empty(const struct activity_period *period)
{
	return !period->tables[VIEW_PROCESS].count && !period->lost;
}

int activity_advance(struct activity *activity, uint64_t now_ns)
{
	uint64_t from_ns = activity->current.from_ns, interval_ns = activity->interval_ns;

	if (now_ns <= from_ns || now_ns - from_ns < interval_ns)
		return 0;
	return close_interval(activity, from_ns + interval_ns, now_ns - now_ns % interval_ns);
}

static uint64_t since_start(const struct activity *activity, uint64_t time_ns)
{
	return time_ns - MIN(time_ns, activity->info.start_ns);
}

/* An event skips the idle intervals before it, which may be any number. */
static int reach(struct activity *activity, uint64_t time_ns)
{
	uint64_t now_ns = MAX(activity->clock_ns, since_start(activity, time_ns));

	activity->clock_ns = now_ns;
	if (!is_empty(&activity->current))
		return activity_advance(activity, now_ns);
	if (now_ns > activity->current.from_ns)
		activity->current.from_ns = now_ns - now_ns % activity->interval_ns;
	return 0;
}

static int count_for_file(struct activity *activity, const struct task *task,
			  const struct file *file, const struct activity_row *add)
{
	const struct subject subjects[VIEWS] = { process_subject(task), file_subject(file),
						 device_subject(file ? file->key.dev : 0, NULL) };

	return count(activity, subjects, add);
}

static int on_operation_end(void *context, const struct operation *operation)
{
	uint64_t bytes = operation->has_result ? MAX(operation->result, 0) : operation->size;
	bool timed = operation->has_latency && !operation->unfinished;
	const struct activity_row add = {
		.calls = 1,
		.read = operation->type == OP_READ && !operation->unfinished ? bytes : 0,
		.written = operation->type == OP_WRITE && !operation->unfinished ? bytes : 0,
		.timed_calls = timed,
		.call_ns = timed ? operation->latency_ns : 0,
	};

	return reach(context, operation->start_ns + add.call_ns) ?:
		       count_for_file(context, operation->task, operation->file, &add);
}

static int on_cache(void *context, const struct cache_run *run)
{
	struct activity_row add = { 0 };

	if (run->outcome == CACHE_HIT)
		add.hit_pages = run->pages;
	else if (run->outcome == CACHE_MISS || run->outcome == CACHE_READAHEAD_USED)
		add.miss_pages = run->pages;
	else
		return 0;
	return reach(context, run->time_ns) ?: count_for_file(context, run->task, run->file, &add);
}

static int on_request_end(void *context, const struct request *request)
{
	bool timed = request->issued_ns && request->completed_ns >= request->issued_ns;
	bool writes = request->op == IOTRACE_OP_WRITE || request->op == IOTRACE_OP_ZONE_APPEND;
	int error = reach(context, MAX(request->issued_ns, request->completed_ns));

	for (unsigned int i = 0; !error && i < request->part_count; i++) {
		const struct request_part *part = &request->parts[i];
		const struct subject subjects[VIEWS] = {
			process_subject(part->origin),
			file_subject(part->file),
			device_subject(request->device->dev, request->device->name),
		};
		const struct activity_row add = {
			.requests = 1,
			.disk_read = request->op == IOTRACE_OP_READ ? part->bytes : 0,
			.disk_written = writes ? part->bytes : 0,
			.timed_requests = timed,
			.disk_ns = timed ? request->completed_ns - request->issued_ns : 0,
			.latest_request = request->id,
		};

		error = count(context, subjects, &add);
	}
	return error;
}

static int on_gap(void *context, const struct gap *gap)
{
	uint64_t lost = gap->lost[IOTRACE_COUNT_VFS] + gap->lost[IOTRACE_COUNT_BLOCK] +
			gap->lost[IOTRACE_COUNT_CACHE];
	struct activity *activity = context;
	int error = reach(activity, gap->last_ns);

	activity->current.lost += lost;
	activity->total.lost += lost;
	return error;
}

static int on_begin(void *context, const struct trace_info *info)
{
	((struct activity *)context)->info = *info;
	return 0;
}

static int on_end(void *context, const struct model_totals *totals)
{
	struct activity *activity = context;
	uint64_t end_ns = MAX(since_start(activity, totals->end_ns), activity->clock_ns);
	uint64_t from_ns = activity->current.from_ns;

	activity->total.to_ns = end_ns;
	if (is_empty(&activity->current))
		return 0;
	end_ns = MIN(MAX(end_ns, from_ns + 1), from_ns + activity->interval_ns);
	return close_interval(activity, end_ns, end_ns);
}

struct observer activity_observer(struct activity *activity)
{
	return (struct observer){
		.context = activity,
		.begin = on_begin,
		.operation_end = on_operation_end,
		.cache = on_cache,
		.request_end = on_request_end,
		.gap = on_gap,
		.end = on_end,
	};
}

void activity_free(struct activity *activity)
{
	free_period(&activity->total);
	free_period(&activity->latest);
	free_period(&activity->current);
}

static bool quotient(uint64_t sum, uint64_t count, uint64_t *value)
{
	*value = count ? sum / count : 0;
	return count;
}

bool activity_value(const struct activity_row *row, enum activity_column column, uint64_t *value)
{
	const uint64_t sums[COLUMNS + 1] = {
		[COLUMN_CALLS] = row->calls,
		[COLUMN_READ] = row->read,
		[COLUMN_WRITTEN] = row->written,
		[COLUMN_REQUESTS] = row->requests,
		[COLUMN_DISK_READ] = row->disk_read,
		[COLUMN_DISK_WRITTEN] = row->disk_written,
		[COLUMN_DISK_BYTES] = row->disk_read + row->disk_written,
	};

	if (column == COLUMN_HIT_RATIO)
		return quotient(100 * row->hit_pages, row->hit_pages + row->miss_pages, value);
	if (column == COLUMN_CALL_LATENCY)
		return quotient(row->call_ns, row->timed_calls, value);
	if (column == COLUMN_DISK_LATENCY)
		return quotient(row->disk_ns, row->timed_requests, value);
	*value = sums[column];
	return true;
}

static int compare_rows(const void *left, const void *right, void *column)
{
	const struct activity_row *a = *(const struct activity_row *const *)left;
	const struct activity_row *b = *(const struct activity_row *const *)right;
	uint64_t of_a, of_b;

	activity_value(a, *(enum activity_column *)column, &of_a);
	activity_value(b, *(enum activity_column *)column, &of_b);
	if (of_a == of_b) {
		of_a = a->read + a->written;
		of_b = b->read + b->written;
	}
	if (of_a == of_b)
		return (a->entry.number > b->entry.number) - (a->entry.number < b->entry.number);
	return of_a > of_b ? -1 : 1;
}

const struct activity_row **activity_sorted(const struct activity_period *period,
					    enum activity_view view, enum activity_column by)
{
	const struct map *table = &period->tables[view];
	const struct activity_row **rows = calloc(table->count + 1, sizeof(void *));
	size_t cursor = 0;

	if (!rows) {
		out_of_memory();
		return NULL;
	}
	for (size_t i = 0; i < table->count; i++)
		rows[i] = map_next(table, &cursor);
	qsort_r(rows, table->count, sizeof(void *), compare_rows, &by);
	return rows;
}
