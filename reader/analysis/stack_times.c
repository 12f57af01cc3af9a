// SPDX-License-Identifier: GPL-2.0
#include "analysis/stack_times.h"

#include <stdlib.h>

#include "util/hash.h"
#include "util/message.h"

static struct stack_time *row_for(struct stack_times *times, const struct operation *call)
{
	uint64_t key = key_with_text(key_with(call->stack->key, call->type),
				     call->task->process_comm);
	struct stack_time *row = map_get(&times->rows, key);
	bool shared = !row && times->rows.count >= STACK_ROWS_MAX;

	if (row)
		return row;
	row = map_find_or_add(&times->rows, shared ? call->type : key, sizeof(*row));
	if (!row)
		return NULL;
	row->type = call->type;
	if (!shared) {
		memcpy(row->program, call->task->process_comm, sizeof(row->program));
		row->stack = user_stack_get(call->stack);
	}
	return row;
}

static void add_times(struct stack_time *row, uint64_t calls, uint64_t ns, uint64_t max_ns,
		      const uint64_t reason_ns[REASONS])
{
	row->calls += calls;
	row->ns += ns;
	row->max_ns = MAX(row->max_ns, max_ns);
	for (int reason = 0; reason < REASONS; reason++)
		row->reason_ns[reason] += reason_ns[reason];
}

int stack_times_add(struct stack_times *times, const struct operation *call)
{
	struct stack_time *row = row_for(times, call);

	if (!row)
		return -ENOMEM;
	add_times(row, 1, call->latency_ns, call->latency_ns, call->reason_ns);
	return 0;
}

static void free_row(void *row)
{
	user_stack_put(((struct stack_time *)row)->stack);
	free(row);
}

void stack_times_free(struct stack_times *times)
{
	map_free(&times->rows, free_row);
}

static bool is_c_library(const char *object)
{
	static const char *const prefixes[] = { "/libc.so", "/libc-2.", "/libpthread", "/ld-musl" };
	const char *name = strrchr(object, '/');

	for (size_t i = 0; name && i < ARRAY_SIZE(prefixes); i++)
		if (!strncmp(name, prefixes[i], strlen(prefixes[i])))
			return true;
	return false;
}

unsigned int site_start(const struct user_stack *stack)
{
	for (unsigned int i = 0; i < stack->depth; i++)
		if (!is_c_library(stack->frames[i].object))
			return i;
	return 0;
}

/* The callers count by their names, so that no two sites look the same. */
static uint64_t site_key(const struct stack_time *row)
{
	uint64_t key = key_with_text(key_with(0, row->type), row->program);
	const struct user_stack *stack = row->stack;
	unsigned int first = stack ? site_start(stack) : 0;

	for (unsigned int i = first; stack && i < MIN(stack->depth, first + SITE_FRAMES); i++) {
		const struct user_frame *frame = &stack->frames[i];

		key = key_with_text(key_with_text(key, frame->object), frame->function);
		if (i == first || !*frame->function)
			key = key_with(key, frame->offset);
	}
	return key;
}

static int longest_first(const void *left, const void *right)
{
	const struct stack_time *a = left, *b = right;
	uint64_t a_key = a->stack ? a->stack->key : 0, b_key = b->stack ? b->stack->key : 0;

	return COMPARE(b->ns, a->ns) ?: COMPARE(a_key, b_key);
}

struct stack_time *stack_times_rank(const struct stack_times *times, bool by_site, size_t *count)
{
	struct stack_time *ranked = calloc(times->rows.count + 1, sizeof(*ranked));
	int error = ranked ? 0 : out_of_memory();
	const struct stack_time *row;
	struct map sites = { 0 };
	size_t cursor = 0;

	*count = 0;
	while (!error && (row = map_next(&times->rows, &cursor))) {
		struct stack_time *site = by_site ? map_get(&sites, site_key(row)) : NULL;

		if (site) {
			add_times(site, row->calls, row->ns, row->max_ns, row->reason_ns);
			continue;
		}
		ranked[*count] = *row;
		error = by_site ? map_put(&sites, site_key(row), &ranked[*count]) : 0;
		++*count;
	}
	map_free(&sites, NULL);
	if (error) {
		free(ranked);
		return NULL;
	}
	qsort(ranked, *count, sizeof(*ranked), longest_first);
	return ranked;
}

static void add_name(struct buffer *names, const char *name)
{
	buffer_add(names, name, strlen(name) + 1);
}

void stack_time_names(const struct stack_time *row, struct buffer *names)
{
	if (!row->stack) {
		add_name(names, "[other stacks]");
		return;
	}
	add_name(names, *row->program ? row->program : "[unnamed]");
	if (row->stack->cut)
		add_name(names, "[unknown callers]");
	for (unsigned int i = row->stack->depth; i--;) {
		user_frame_label(&row->stack->frames[i], names);
		add_name(names, "");
	}
}
