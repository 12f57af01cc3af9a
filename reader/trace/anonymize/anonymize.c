// SPDX-License-Identifier: GPL-2.0
#include "trace/anonymize/anonymize.h"

#include <stdlib.h>
#include <string.h>

#include "trace/user_stack.h"
#include "util/buffer.h"
#include "util/message.h"

/* The model knows a journal's thread by this. The rest of its name is a device's. */
#define JOURNAL_PREFIX "jbd2/"
/* Pseudonyms may be longer than names, and a path of them must still fit a record's text. */
#define COMPONENTS_MAX ((IOTRACE_TEXT_MAX - 1) / (PSEUDONYM_LENGTH + 1) - 1)

struct anonymizer {
	struct pseudonym_key key;
	struct record_sink next;
	struct trace_info info;
	struct buffer *texts; /* for each CPU, the text that awaits its record */
	size_t text_capacity;
};

/* @field has @size bytes, and need not end in a zero. Whatever lay after its end goes too. */
static void replace_field(const struct pseudonym_key *key, char *field, size_t size)
{
	char name[PSEUDONYM_LENGTH + 1];

	pseudonym(key, field, strnlen(field, size), name);
	memset(field, 0, size);
	memcpy(field, name, strlen(name));
}

static bool is_task(const struct iotrace_record *record)
{
	return record->type == IOTRACE_TASK || record->type == IOTRACE_CARRY_TASK;
}

static void replace_names(const struct anonymizer *anonymizer, struct iotrace_record *record)
{
	const size_t prefix = strlen(JOURNAL_PREFIX), kept = IOTRACE_COMM_SIZE - 1 - prefix;
	const struct record_type *type = type_of(record);
	char *comm = record->name.comm;
	/* blktrace does not say which tasks are the kernel's. */
	bool journal = is_task(record) &&
		       ((record->flags & IOTRACE_TASK_KTHREAD) || anonymizer->info.imported) &&
		       !strncmp(comm, JOURNAL_PREFIX, prefix);

	for (size_t i = 0; i < ARRAY_SIZE(type->names) && type->names[i].size; i++)
		replace_field(&anonymizer->key, (char *)record + type->names[i].offset,
			      type->names[i].size);
	if (journal) {
		memmove(comm + prefix, comm, kept);
		memcpy(comm, JOURNAL_PREFIX, prefix);
	}
}

/* Returns the length. The first directories of a very deep path become one. */
static size_t replace_path(const struct anonymizer *anonymizer, const char *path, char *out)
{
	size_t slashes = 0;
	char *end = out;

	for (const char *c = path; *c; c++)
		slashes += *c == '/';
	for (;; path++) {
		const char *stop = strchrnul(path, '/');

		for (; stop > path && slashes > COMPONENTS_MAX; slashes--)
			stop = strchrnul(stop + 1, '/');
		pseudonym(&anonymizer->key, path, stop - path, end);
		end += strlen(end);
		path = stop;
		if (!*path)
			return end - out;
		*end++ = '/';
		slashes--;
	}
}

/* Returns the length. After its first text a file has a path, and a task a name and pids. */
static size_t replace_text(const struct anonymizer *anonymizer, const struct buffer *text,
			   const struct iotrace_record *owner, char *out)
{
	size_t first = strnlen(text->data, text->length), length, pids;
	const char *second = text->data + first + 1, *third;

	length = MIN(replace_path(anonymizer, text->data, out), IOTRACE_TEXT_MAX - 1);
	if (first == text->length)
		return length;
	out[length++] = '\0';
	if (!is_task(owner))
		return length +
		       MIN(replace_path(anonymizer, second, out + length), IOTRACE_TEXT_MAX - 1);
	pseudonym(&anonymizer->key, second, strlen(second), out + length);
	length += strlen(out + length);
	third = strchr(second, '\0') + 1;
	if (third >= text->data + text->length)
		return length;
	out[length++] = '\0';
	pids = strspn(third, "0123456789 ");
	memcpy(out + length, third, pids);
	return length + pids;
}

/* Returns the length. The recorder leaves a module's name only on functions from outside Linux. */
static size_t replace_functions(const struct anonymizer *anonymizer, const char *lines, char *out)
{
	char *end = out;

	while (*lines && end - out < IOTRACE_TEXT_MAX) {
		size_t length = strcspn(lines, "\n");

		if (memchr(lines, '[', length)) {
			pseudonym(&anonymizer->key, lines, length, end);
			end += strlen(end);
		} else {
			end = mempcpy(end, lines, length);
		}
		*end++ = '\n';
		lines += length + !!lines[length];
	}
	return end - out;
}

/* A build id names a program as surely as its path does. */
static int send_frames(struct anonymizer *anonymizer, unsigned int cpu,
		       struct iotrace_record *owner)
{
	struct buffer *text = &anonymizer->texts[cpu], out = { 0 };
	struct user_stack *stack = user_stack_parse(text->length ? text->data : "", false);
	struct {
		char function[PSEUDONYM_LENGTH + 1], build_id[PSEUDONYM_LENGTH + 1];
		char object[TEXTS_MAX + IOTRACE_TEXT_MAX];
	} *names = stack ? malloc((stack->depth + 1) * sizeof(*names)) : NULL;
	int error;

	text->length = 0;
	for (unsigned int i = 0; names && i < stack->depth; i++) {
		struct user_frame *frame = &stack->frames[i];

		pseudonym(&anonymizer->key, frame->function, strlen(frame->function),
			  names[i].function);
		pseudonym(&anonymizer->key, frame->build_id, strlen(frame->build_id),
			  names[i].build_id);
		replace_path(anonymizer, frame->object, names[i].object);
		*frame = (struct user_frame){ names[i].function, names[i].object, names[i].build_id,
					      frame->offset };
	}
	if (names &&
	    (user_stack_format(stack->frames, stack->depth, &out) < stack->depth || stack->cut))
		owner->flags |= IOTRACE_USER_STACK_CUT;
	error = !names || out.failed ?
			out_of_memory() :
			sink_text(&anonymizer->next, cpu, owner->time, out.data, out.length);
	buffer_free(&out);
	free(names);
	user_stack_put(stack);
	return error;
}

static int send_text(struct anonymizer *anonymizer, unsigned int cpu,
		     const struct iotrace_record *owner)
{
	struct buffer *text = &anonymizer->texts[cpu];
	/* Room for the slashes of a forged path too, which is then cut. */
	char out[2 * TEXTS_MAX + PSEUDONYM_LENGTH];
	size_t length = 0;

	if (text->length && type_of(owner)->text == TEXT_FUNCTIONS)
		length = replace_functions(anonymizer, text->data, out);
	else if (text->length)
		length = replace_text(anonymizer, text, owner, out);
	text->length = 0;
	return sink_text(&anonymizer->next, cpu, owner->time, out, length);
}

static int hold_text(struct buffer *text, const struct iotrace_record *record)
{
	size_t length = MIN(record->kind, IOTRACE_TEXT_SIZE);

	buffer_add(text, record->text, MIN(length, TEXTS_MAX - text->length));
	return text->failed ? out_of_memory() : 0;
}

static int on_record(void *context, unsigned int cpu, const struct iotrace_record *record)
{
	struct anonymizer *anonymizer = context;
	struct iotrace_record copy = *record;
	int error = ARRAY_RESERVE(anonymizer->texts, anonymizer->text_capacity, cpu + 1);

	if (error)
		return error;
	/* It could hold a name anywhere. */
	if (type_of(record)->class == RECORD_UNKNOWN)
		return refuse_record(record);
	if (record->type == IOTRACE_TEXT)
		return hold_text(&anonymizer->texts[cpu], record);
	if (record->type == IOTRACE_GAP)
		anonymizer->texts[cpu].length = 0;
	replace_names(anonymizer, &copy);
	if (type_of(record)->text == TEXT_FRAMES)
		error = send_frames(anonymizer, cpu, &copy);
	else if (type_of(record)->text)
		error = send_text(anonymizer, cpu, record);
	return error ?: anonymizer->next.record(anonymizer->next.context, cpu, &copy);
}

void anonymize_info(const struct pseudonym_key *key, struct trace_info *info)
{
	replace_field(key, info->host, sizeof(info->host));
	memset(info->filters, 0, sizeof(info->filters));
}

static int on_begin(void *context, const struct trace_info *info)
{
	struct anonymizer *anonymizer = context;

	anonymizer->info = *info;
	anonymize_info(&anonymizer->key, &anonymizer->info);
	return anonymizer->next.begin(anonymizer->next.context, &anonymizer->info);
}

struct anonymizer *anonymizer_create(const struct pseudonym_key *key,
				     const struct record_sink *next)
{
	struct anonymizer *anonymizer = allocate(1, sizeof(*anonymizer));

	if (!anonymizer)
		return NULL;
	anonymizer->key = *key;
	anonymizer->next = *next;
	return anonymizer;
}

struct record_sink anonymizer_sink(struct anonymizer *anonymizer)
{
	return (struct record_sink){ anonymizer, on_begin, on_record };
}

void anonymizer_destroy(struct anonymizer *anonymizer)
{
	if (!anonymizer)
		return;
	for (size_t cpu = 0; cpu < anonymizer->text_capacity; cpu++)
		buffer_free(&anonymizer->texts[cpu]);
	free(anonymizer->texts);
	explicit_bzero(&anonymizer->key, sizeof(anonymizer->key));
	free(anonymizer);
}
