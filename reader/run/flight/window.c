// SPDX-License-Identifier: GPL-2.0
#include "run/flight/window.h"

#include <stdlib.h>

#include "util/message.h"

static uint64_t bytes_of(const struct epoch *epoch)
{
	return epoch->state.length + epoch->records.length;
}

static void fill(struct window *window, struct buffer *buffer)
{
	memset(&window->codec, 0, sizeof(window->codec));
	window->filling = buffer;
}

int window_begin_epoch(struct window *window, uint64_t time_ns)
{
	struct epoch *epoch = calloc(1, sizeof(*epoch));

	if (!epoch)
		return out_of_memory();
	epoch->start_ns = time_ns;
	epoch->references = 1;
	if (window->newest)
		window->closed_bytes += bytes_of(window->newest);
	*(window->newest ? &window->newest->next : &window->oldest) = epoch;
	window->newest = epoch;
	fill(window, &epoch->state);
	return 0;
}

void window_end_state(struct window *window)
{
	fill(window, &window->newest->records);
}

int window_add(void *context, unsigned int cpu, const struct iotrace_record *record)
{
	struct window *window = context;
	/* The decoder needs as much again to be readable after the last record. */
	uint8_t *out = (uint8_t *)buffer_room(window->filling, 2 * CODEC_RECORD_MAX), *end;

	if (unlikely(!out))
		return out_of_memory();
	end = codec_encode(&window->codec, out, cpu, record);
	if (unlikely(!end))
		return refuse_record(record);
	window->filling->length += end - out;
	return 0;
}

uint64_t window_bytes(const struct window *window)
{
	return window->closed_bytes + bytes_of(window->newest);
}

/* Returns the next. */
static struct epoch *put(struct epoch *epoch)
{
	struct epoch *next = epoch->next;

	if (--epoch->references)
		return next;
	buffer_free(&epoch->state);
	buffer_free(&epoch->records);
	free(epoch);
	return next;
}

void window_drop_oldest(struct window *window)
{
	window->closed_bytes -= bytes_of(window->oldest);
	window->oldest = put(window->oldest);
}

void window_free(struct window *window)
{
	while (window->oldest)
		window->oldest = put(window->oldest);
}

struct excerpt excerpt_take(struct window *window)
{
	struct excerpt excerpt = { window->oldest };

	for (struct epoch *epoch = window->oldest; epoch != window->newest; epoch = epoch->next) {
		epoch->references++;
		excerpt.count++;
	}
	return excerpt;
}

static int replay(struct codec *codec, const struct buffer *buffer, const struct record_sink *sink)
{
	const uint8_t *in = (const uint8_t *)buffer->data;
	struct iotrace_record record;
	unsigned int cpu;
	int error = 0;

	memset(codec, 0, sizeof(*codec));
	while (!error && in && in < (const uint8_t *)buffer->data + buffer->length) {
		in = codec_decode(codec, in, &cpu, &record);
		error = in ? sink->record(sink->context, cpu, &record) :
			     fail(EBADMSG, "the records in memory are damaged; please report this");
	}
	return error;
}

int excerpt_replay(const struct excerpt *excerpt, const struct record_sink *sink)
{
	struct codec *codec = malloc(sizeof(*codec));
	const struct epoch *epoch = excerpt->first;
	int error = codec ? replay(codec, &epoch->state, sink) : out_of_memory();

	for (unsigned int i = 0; !error && i < excerpt->count; i++, epoch = epoch->next)
		error = replay(codec, &epoch->records, sink);
	free(codec);
	return error;
}

void excerpt_release(struct excerpt *excerpt)
{
	for (; excerpt->count; excerpt->count--)
		excerpt->first = put(excerpt->first);
}
