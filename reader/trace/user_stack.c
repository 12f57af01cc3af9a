// SPDX-License-Identifier: GPL-2.0
#include "trace/user_stack.h"

#include <inttypes.h>
#include <stdlib.h>

#include "util/hash.h"
#include "util/units.h"

/* A tab ends a field, and a new line a frame. */
static void add_field(struct buffer *text, const char *name)
{
	buffer_add(text, "\t", 1);
	while (*name) {
		size_t length = strcspn(name, "\t\n");

		buffer_add(text, name, length);
		name += length;
		if (*name) {
			buffer_add(text, "?", 1);
			name++;
		}
	}
}

static void add_frame(struct buffer *text, const struct user_frame *frames, unsigned int index)
{
	const struct user_frame *frame = &frames[index];
	unsigned int like = 0;

	while (strcmp(frames[like].object, frame->object) ||
	       strcmp(frames[like].build_id, frame->build_id))
		like++;
	buffer_printf(text, "%" PRIx64, frame->offset);
	add_field(text, frame->function);
	if (like < index) {
		buffer_printf(text, "\t%u", like);
	} else {
		add_field(text, frame->object);
		add_field(text, frame->build_id);
	}
	buffer_add(text, "\n", 1);
}

unsigned int user_stack_format(const struct user_frame *frames, unsigned int depth,
			       struct buffer *text)
{
	for (unsigned int i = 0; i < depth; i++) {
		size_t length = text->length;

		add_frame(text, frames, i);
		if (text->length > USER_STACK_TEXT_MAX) {
			text->length = length;
			text->data[length] = '\0';
			return i;
		}
	}
	return depth;
}

/* Fills in the frame after the stack's last, and returns whether @line is one. */
static bool parse_frame(struct user_stack *stack, char *line)
{
	struct user_frame *frame = &stack->frames[stack->depth];
	char *offset = strsep(&line, "\t"), *end;
	uint64_t like;

	frame->offset = strtoull(offset, &end, 16);
	frame->function = strsep(&line, "\t");
	frame->object = strsep(&line, "\t");
	frame->build_id = line;
	if (end == offset || *end || !frame->object)
		return false;
	if (frame->build_id)
		return true;
	if (parse_count(frame->object, &like) || like >= stack->depth)
		return false;
	frame->object = stack->frames[like].object;
	frame->build_id = stack->frames[like].build_id;
	return true;
}

struct user_stack *user_stack_parse(const char *text, bool cut)
{
	size_t length = strlen(text), lines = 0;
	struct user_stack *stack;
	char *rest;

	for (const char *c = text; *c && lines < USER_STACK_DEPTH_MAX; c++)
		lines += *c == '\n';
	stack = calloc(1, sizeof(*stack) + lines * sizeof(stack->frames[0]) + length + 1);
	if (!stack)
		return NULL;
	rest = memcpy(stack->frames + lines, text, length + 1);
	while (stack->depth < lines && parse_frame(stack, strsep(&rest, "\n")))
		stack->depth++;
	stack->references = 1;
	stack->cut = cut || stack->depth < lines || (rest && *rest);
	stack->key = key_with_bytes(stack->cut, text, length);
	return stack;
}

struct user_stack *user_stack_get(const struct user_stack *shown)
{
	struct user_stack *stack = (struct user_stack *)shown;

	if (stack)
		stack->references++;
	return stack;
}

void user_stack_put(struct user_stack *stack)
{
	if (stack && !--stack->references)
		free(stack);
}

struct frame_place user_frame_place(const struct user_frame *frame)
{
	struct frame_place place = { "[code in no file]" };

	if (*frame->object)
		snprintf(place.text, sizeof(place.text), "%.*s+0x%" PRIx64, NAME_MAX,
			 basename(frame->object), frame->offset);
	return place;
}

void user_frame_label(const struct user_frame *frame, struct buffer *text)
{
	buffer_printf(text, "%s",
		      *frame->function ? frame->function : user_frame_place(frame).text);
}

static const struct {
	const char *name, *meaning;
} outcomes[IOTRACE_STACK_OUTCOMES] = {
	[IOTRACE_STACK_TAKEN] = { "taken", "it was taken" },
	[IOTRACE_STACK_OVER_RATE] = { "over_rate", "more than 1,000 a second were wanted" },
	[IOTRACE_STACK_BEHIND] = { "unwinder_behind", "the unwinder did not keep up" },
	[IOTRACE_STACK_MAPPINGS_BUSY] = { "mappings_busy",
					  "another thread was changing the memory map" },
	[IOTRACE_STACK_FOREIGN] = { "32_bit", "the program is a 32-bit one" },
};

_Static_assert(IOTRACE_SNAPSHOT_RATE == 1000, "the message gives the rate");

const char *stack_outcome_name(enum iotrace_stack_outcome outcome)
{
	return outcomes[outcome].name;
}

const char *stack_outcome_meaning(enum iotrace_stack_outcome outcome)
{
	return outcomes[outcome].meaning;
}
