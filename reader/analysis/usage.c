// SPDX-License-Identifier: GPL-2.0
#include "analysis/usage.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/calls.h"
#include "util/buffer.h"
#include "util/message.h"

#define for_each_wanted(index, set)                    \
	for (unsigned int left = (set)->wanted, index; \
	     left && (index = __builtin_ctz(left), true); left &= left - 1)

static uint64_t measure(const struct usage *row, enum usage_order order)
{
	const uint64_t *counters = row->counters;

	switch (order) {
	case BY_WAIT:
		return counters[USAGE_WAIT_NS];
	case BY_DISK:
		return counters[USAGE_DISK_READ_BYTES] + counters[USAGE_DISK_WRITE_BYTES];
	case BY_BYTES:
		return counters[USAGE_READ_BYTES] + counters[USAGE_WRITE_BYTES] +
		       counters[USAGE_UNCONFIRMED_READ_BYTES] +
		       counters[USAGE_UNCONFIRMED_WRITE_BYTES];
	case BY_CALLS:
		return counters[USAGE_CALLS];
	default:
		return counters[USAGE_MISS_PAGES];
	}
}

/* The other measures break ties, and then the key, so that a report comes out the same twice. */
static int by_measure(const void *a, const void *b, void *context)
{
	const struct usage *left = *(struct usage *const *)a, *right = *(struct usage *const *)b;
	enum usage_order first = *(enum usage_order *)context;

	for (int i = 0; i < USAGE_ORDERS; i++) {
		enum usage_order order = (first + i) % USAGE_ORDERS;

		if (measure(left, order) != measure(right, order))
			return measure(left, order) < measure(right, order) ? 1 : -1;
	}
	return COMPARE(left->group.key, right->group.key);
}

static void sort_by(struct usage **rows, size_t count, enum usage_order order)
{
	qsort_r(rows, count, sizeof(struct usage *), by_measure, &order);
}

static int by_rank(const void *a, const void *b)
{
	const struct usage *left = *(struct usage *const *)a, *right = *(struct usage *const *)b;

	return COMPARE(left->rank, right->rank);
}

/* A row ranks by its best place among the measures in which it has anything. */
static void sort_by_best_place(struct usage **rows, size_t count)
{
	for (enum usage_order order = 0; order < USAGE_ORDERS; order++) {
		sort_by(rows, count, order);
		for (size_t i = 0; i < count; i++) {
			size_t rank = (measure(rows[i], order) ? i : count + i) * USAGE_ORDERS +
				      order;

			rows[i]->rank = order ? MIN(rows[i]->rank, rank) : rank;
		}
	}
	qsort(rows, count, sizeof(struct usage *), by_rank);
}

/* Leaves room for the two special rows. */
static struct usage **list_rows(const struct usage_table *table, size_t *count)
{
	struct usage **rows = allocate(table->rows.count + 2, sizeof(struct usage *));
	size_t cursor = 0;

	if (!rows)
		return NULL;
	for (*count = 0; *count < table->rows.count; ++*count)
		rows[*count] = map_next(&table->rows, &cursor);
	return rows;
}

static void free_row(void *value)
{
	struct usage *row = value;

	free((char *)row->group.name);
	for (int i = 0; i < USAGE_EARLIER_NAMES; i++)
		free(row->earlier_names[i]);
	free(row);
}

static int fold_lighter_half(struct usage_table *table)
{
	size_t count;
	struct usage **rows = list_rows(table, &count);

	if (!rows)
		return -ENOMEM;
	sort_by_best_place(rows, count);
	for (size_t i = count / 2; i < count; i++) {
		for (int counter = 0; counter < USAGE_COUNTERS; counter++)
			table->others.counters[counter] += rows[i]->counters[counter];
		free_row(map_remove(&table->rows, rows[i]->group.key));
		table->folded++;
	}
	free(rows);
	return 0;
}

static struct usage *add_row(struct usage_table *table, const struct group *group, uint64_t serial)
{
	struct usage *row;

	if (table->rows.count >= USAGE_ROWS_MAX && fold_lighter_half(table))
		return NULL;
	row = map_find_or_add(&table->rows, group->key, sizeof(*row));
	if (!row)
		return NULL;
	row->group = *group;
	row->group.name = NULL;
	row->serial = serial;
	return row;
}

static bool is_named(const char *name, const struct group *group)
{
	return !strncmp(name, group->name, group->name_length) && !name[group->name_length];
}

/* A file can be renamed, or have several links, and its pages can reach the disk unnamed. */
static int name_row(struct usage *row, const struct group *group)
{
	char **earlier = row->earlier_names, *name;
	int last = 0;

	if (!group->name || likely(row->group.name && is_named(row->group.name, group)))
		return 0;
	name = strndup(group->name, group->name_length);
	if (!name)
		return out_of_memory();
	while (last < USAGE_EARLIER_NAMES - 1 && earlier[last] && !is_named(earlier[last], group))
		last++;
	free(earlier[last]);
	memmove(earlier + 1, earlier, last * sizeof(*earlier));
	earlier[0] = (char *)row->group.name;
	row->group.name = name;
	row->group.name_length = group->name_length;
	return 0;
}

int usage_find_rows(struct usage_set *set, const struct subject *subject)
{
	set->charged_task = 0;
	for_each_wanted(index, set) {
		const struct group group = groupings[index].identify(subject);
		struct usage_table *table = &set->tables[index];
		struct usage *row = group.key ? map_get(&table->rows, group.key) : &table->unknown;

		row = row ?: add_row(table, &group, ++set->serial);
		if (!row || name_row(row, &group))
			return -ENOMEM;
		table->charged = row;
	}
	return 0;
}

int usage_find_task_rows(struct usage_set *set, const struct task *task)
{
	if (task && set->charged_task && task->serial == set->charged_task)
		return 0;
	if (usage_find_rows(set, &(struct subject){ task }))
		return -ENOMEM;
	set->charged_task = task ? task->serial : 0;
	return 0;
}

void usage_charge(struct usage_set *set, enum usage_counter counter, uint64_t amount)
{
	for_each_wanted(index, set)
		set->tables[index].charged->counters[counter] += amount;
}

/* Gives the row of @file, if it has one, the path of @name. */
static int follow_rename(struct usage_set *set, const struct file *file, const struct file *name)
{
	struct usage *row;
	struct file renamed;
	struct group group;

	if (!file || !name || !file->ino)
		return 0;
	renamed = *file;
	renamed.path = name->path;
	group = groupings[GROUP_FILE].identify(&(struct subject){ .file = &renamed });
	row = map_get(&set->tables[GROUP_FILE].rows, group.key);
	return row ? name_row(row, &group) : 0;
}

int usage_add_call(struct usage_set *set, const struct operation *call)
{
	uint64_t latency_ns = call->has_latency ? call->latency_ns : 0;
	bool meta = operation_is_meta(call);
	bool timed = call->has_latency && !call->unfinished && !meta;

	if (usage_find_rows(set, &(struct subject){ call->task, call->file }))
		return -ENOMEM;
	for_each_wanted(index, set) {
		struct usage *row = set->tables[index].charged;

		row->first_ns = MIN(row->first_ns ?: UINT64_MAX, call->start_ns);
		row->last_ns = MAX(row->last_ns, call->start_ns + latency_ns);
		row->counters[USAGE_CALLS] += call->type != OP_FAULT && !meta;
		row->counters[USAGE_META_CALLS] += meta;
		row->counters[USAGE_WAIT_NS] += latency_ns;
		row->counters[USAGE_TIMED_CALLS] += timed;
		row->counters[USAGE_TIMED_CALL_NS] += timed ? latency_ns : 0;
	}
	/* Most calls only run, and that reason comes first. */
	for (uint64_t reason = 0, left = latency_ns; left && reason < REASONS; reason++) {
		if (!call->reason_ns[reason])
			continue;
		usage_charge(set, USAGE_REASON_NS + reason, call->reason_ns[reason]);
		left -= call->reason_ns[reason];
	}
	if (call->type == OP_FSYNC) {
		usage_charge(set, USAGE_FSYNCS, 1);
		usage_charge(set, USAGE_FSYNC_NS, latency_ns);
	} else if (call->type == OP_WRITE) {
		usage_charge(set, USAGE_WRITE_BYTES, call_bytes(call));
		usage_charge(set, USAGE_UNCONFIRMED_WRITE_BYTES, call_unconfirmed_bytes(call));
	} else if (call->type == OP_READ) {
		usage_charge(set, USAGE_READ_BYTES, call_bytes(call));
		usage_charge(set, USAGE_UNCONFIRMED_READ_BYTES, call_unconfirmed_bytes(call));
	} else if (call->type == OP_RENAME && call->has_result && !call->result) {
		return follow_rename(set, call->file, call->new_file) ?:
			       follow_rename(set, call->new_file, call->file);
	}
	return 0;
}

int usage_add_pages(struct usage_set *set, const struct cache_run *run)
{
	if (run->outcome == CACHE_WRITE)
		return 0;
	if (usage_find_rows(set, &(struct subject){ run->task, run->file }))
		return -ENOMEM;
	if (run->outcome == CACHE_READAHEAD_UNUSED) {
		usage_charge(set, USAGE_UNUSED_PAGES, run->pages);
		return 0;
	}
	usage_charge(set, counter_of_outcome(run->outcome), run->pages);
	usage_charge(set, USAGE_READ_PAGES, run->pages);
	return 0;
}

int usage_add_part(struct usage_set *set, const struct trace_info *info,
		   const struct request *request, const struct request_part *part)
{
	const struct subject subject = subject_of_part(info, request, part);
	bool timed = request->issued_ns && request->completed_ns >= request->issued_ns;
	enum direction direction = direction_of(request->op);

	if (usage_find_rows(set, &subject))
		return -ENOMEM;
	/* A request counts once for a row, however many of its parts are that row's. */
	for_each_wanted(index, set) {
		struct usage *row = set->tables[index].charged;

		if (row->latest_request == request->id)
			continue;
		row->latest_request = request->id;
		row->counters[USAGE_REQUESTS]++;
		row->counters[USAGE_TIMED_REQUESTS] += timed;
		row->counters[USAGE_TIMED_REQUEST_NS] +=
			timed ? request->completed_ns - request->issued_ns : 0;
	}
	if (direction == DIRECTION_READ)
		usage_charge(set, USAGE_DISK_READ_BYTES, part->bytes);
	if (direction != DIRECTION_WRITE)
		return 0;
	usage_charge(set, USAGE_DISK_WRITE_BYTES, part->bytes);
	if (part->class == CLASS_DATA || part->class == CLASS_WRITEBACK)
		usage_charge(set, USAGE_DATA_WRITE_BYTES, part->bytes);
	return 0;
}

enum wait_reason usage_main_wait(const struct usage *row)
{
	const uint64_t *ns = row->counters + USAGE_REASON_NS;
	enum wait_reason longest = REASON_CPU + 1;

	for (enum wait_reason reason = longest; reason < REASONS; reason++)
		if (ns[reason] > ns[longest])
			longest = reason;
	return ns[longest] > row->counters[USAGE_WAIT_NS] / 10 ? longest : REASON_CPU;
}

static bool has_anything(const struct usage *row)
{
	for (int counter = 0; counter < USAGE_COUNTERS; counter++)
		if (row->counters[counter])
			return true;
	return false;
}

struct usage **usage_rows(struct usage_table *table, size_t *count)
{
	struct usage **rows = list_rows(table, count);

	if (rows && has_anything(&table->unknown))
		rows[(*count)++] = &table->unknown;
	if (rows && has_anything(&table->others))
		rows[(*count)++] = &table->others;
	return rows;
}

struct usage **usage_top(struct usage_table *table, enum usage_order order, size_t limit,
			 size_t *count)
{
	struct usage **rows = usage_rows(table, count);

	if (!rows)
		return NULL;
	if (order == USAGE_ORDERS && *count > limit) {
		sort_by_best_place(rows, *count);
		*count = limit;
	}
	sort_by(rows, *count, order == USAGE_ORDERS ? BY_WAIT : order);
	*count = MIN(*count, limit);
	return rows;
}

int usage_copy_names(struct usage_set *set, const struct usage_set *known)
{
	for_each_wanted(index, set) {
		struct usage *row;

		map_for_each(row, &set->tables[index].rows) {
			const struct usage *same = map_get(&known->tables[index].rows,
							   row->group.key);

			if (!row->group.name && same && name_row(row, &same->group))
				return -ENOMEM;
		}
	}
	return 0;
}

void usage_free(struct usage_set *set)
{
	set->charged_task = 0;
	for_each_wanted(index, set) {
		map_free(&set->tables[index].rows, free_row);
		set->tables[index] = (struct usage_table){ 0 };
	}
}
