// SPDX-License-Identifier: GPL-2.0
#include "analysis/usage.h"

#include <stdlib.h>

#include "analysis/identity.h"
#include "util/message.h"

static uint64_t measure(const struct usage *row, enum usage_order order)
{
	const uint64_t *counters = row->counters;

	switch (order) {
	case BY_WAIT:
		return counters[USAGE_WAIT_NS];
	case BY_DISK:
		return counters[USAGE_DISK_READ_BYTES] + counters[USAGE_DISK_WRITE_BYTES];
	case BY_BYTES:
		return counters[USAGE_READ_BYTES] + counters[USAGE_WRITE_BYTES];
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
	return (left->key > right->key) - (left->key < right->key);
}

static void sort_by(struct usage **rows, size_t count, enum usage_order order)
{
	qsort_r(rows, count, sizeof(struct usage *), by_measure, &order);
}

static int by_rank(const void *a, const void *b)
{
	const struct usage *left = *(struct usage *const *)a, *right = *(struct usage *const *)b;

	return (left->rank > right->rank) - (left->rank < right->rank);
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
	struct usage **rows = calloc(table->rows.count + 2, sizeof(struct usage *));
	size_t cursor = 0;

	if (!rows) {
		out_of_memory();
		return NULL;
	}
	for (*count = 0; *count < table->rows.count; ++*count)
		rows[*count] = map_next(&table->rows, &cursor);
	return rows;
}

static void free_row(void *value)
{
	struct usage *row = value;

	free(row->name);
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
		free_row(map_remove(&table->rows, rows[i]->key));
		table->folded++;
	}
	free(rows);
	return 0;
}

static struct usage *row_for(struct usage_table *table, uint64_t key, const char *name)
{
	struct usage *row = map_get(&table->rows, key);

	if (unlikely(!row)) {
		if (table->rows.count >= USAGE_ROWS_MAX && fold_lighter_half(table))
			return NULL;
		row = calloc(1, sizeof(*row));
		if (!row)
			goto no_memory;
		row->key = key;
		if (map_put(&table->rows, key, row)) {
			free(row);
			return NULL;
		}
	}
	/* A file's pages can reach the disk before any call has named it. */
	if (likely(row->name) || !name)
		return row;
	row->name = strdup(name);
	if (row->name)
		return row;
no_memory:
	out_of_memory();
	return NULL;
}

struct usage *usage_of_process(struct usage_table *table, const struct task *task)
{
	struct usage *row = task ? row_for(table, key_of_process(task), task->comm) :
				   &table->unknown;

	if (row && task)
		row->number = task->pid;
	return row;
}

struct usage *usage_of_cgroup(struct usage_table *table, const struct task *task)
{
	if (!task || !*task->cgroup)
		return &table->unknown;
	return row_for(table, key_with_text(0, task->cgroup), task->cgroup);
}

struct usage *usage_of_file(struct usage_table *table, const struct file *file)
{
	struct usage *row;

	if (!file)
		return &table->unknown;
	row = row_for(table, key_of_file(&file->key), file->path);
	if (row) {
		row->number = file->key.ino;
		row->dev = file->key.dev;
	}
	return row;
}

static bool has_anything(const struct usage *row)
{
	for (int counter = 0; counter < USAGE_COUNTERS; counter++)
		if (row->counters[counter])
			return true;
	return false;
}

struct usage **usage_top(struct usage_table *table, enum usage_order order, size_t limit,
			 size_t *count)
{
	struct usage **rows = list_rows(table, count);

	if (!rows)
		return NULL;
	if (has_anything(&table->unknown))
		rows[(*count)++] = &table->unknown;
	if (has_anything(&table->others))
		rows[(*count)++] = &table->others;
	if (order == USAGE_ORDERS && *count > limit) {
		sort_by_best_place(rows, *count);
		*count = limit;
	}
	sort_by(rows, *count, order == USAGE_ORDERS ? BY_WAIT : order);
	*count = MIN(*count, limit);
	return rows;
}

void usage_free(struct usage_table *table)
{
	map_free(&table->rows, free_row);
}
