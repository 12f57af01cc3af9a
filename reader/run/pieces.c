// SPDX-License-Identifier: GPL-2.0
/*
 * Each piece ends with an END, and the next begins with the names that were then in use. Those are
 * left out where the two meet, so that the join carries on as if there had been no split.
 */
#include "run/pieces.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "trace/archive/archive.h"
#include "trace/glossary.h"
#include "util/files.h"
#include "util/json_read.h"
#include "util/message.h"
#include "util/outfile.h"
#include "util/units.h"

/* How long a follower waits for the run that a split promised. */
#define NEXT_RUN_NS (10 * NSEC_PER_SEC)

struct splice {
	const struct record_sink *sink;
	struct source_options options;
	struct trace_info info; /* of the first piece, which stands for the whole */
	struct buffer manifest; /* of the piece being read */
	char path[PATH_MAX];
	struct glossary glossary;
	bool begun, ended, followed_enough;
	uint64_t time, piece_start_ns;
	size_t repeats; /* names at the piece's start that have yet to be left out */
	const struct source_options *callers;
};

static int pass_on(struct splice *splice, unsigned int cpu, const struct iotrace_record *record)
{
	splice->time = record->time;
	return glossary_note(&splice->glossary, cpu, record) ?:
		       splice->sink->record(splice->sink->context, cpu, record);
}

static int count_name(void *context, unsigned int cpu, const struct iotrace_record *record)
{
	((struct splice *)context)->repeats++;
	return 0;
}

/* Whatever a thread was doing has ended unseen. The next piece names again those that live on. */
static int end_before_gap(void *context, unsigned int cpu, const struct iotrace_record *record)
{
	const struct record_sink *sink = ((struct splice *)context)->sink;
	struct iotrace_record end = { .time = record->time,
				      .type = IOTRACE_EXIT,
				      .task = record->task };

	if (record->type == IOTRACE_GAP)
		end = (struct iotrace_record){ .time = end.time, .type = IOTRACE_LOST };
	else if (record->type != IOTRACE_TASK)
		return 0;
	return sink->record(sink->context, cpu, &end);
}

/* How many events it held is not known. */
static int add_gap(struct splice *splice, uint64_t until_ns)
{
	const struct record_sink *sink = splice->sink;
	const struct iotrace_record gap = { .time = splice->time, .type = IOTRACE_GAP };
	const struct iotrace_record lost = { .time = until_ns,
					     .type = IOTRACE_LOST,
					     .lost.last_time = until_ns };
	int error = glossary_replay(&splice->glossary, splice->time,
				    &(struct record_sink){ splice, NULL, end_before_gap });

	if (!splice->callers->quiet)
		warning("%s of the recording is missing before %s; put that run beside the others",
			format_duration(until_ns - splice->time).text, splice->path);
	glossary_free(&splice->glossary);
	error = error ?: sink->record(sink->context, 0, &gap);
	return error ?: sink->record(sink->context, 0, &lost);
}

static int begin_piece(void *context, const struct trace_info *info)
{
	struct splice *splice = context;
	bool is_first = !splice->begun, meets = splice->ended && splice->time == info->start_ns;

	splice->begun = true;
	splice->ended = false;
	splice->repeats = 0;
	splice->piece_start_ns = info->start_ns;
	if (info->start_ns < splice->time)
		return fail(EINVAL,
			    "%s begins before the run before it ends; read them one at a time",
			    splice->path);
	if (is_first)
		return splice->sink->begin(splice->sink->context, &splice->info);
	if (!meets)
		return add_gap(splice, info->start_ns);
	return glossary_replay(&splice->glossary, 0,
			       &(struct record_sink){ splice, NULL, count_name });
}

static int take_record(void *context, unsigned int cpu, const struct iotrace_record *record)
{
	struct splice *splice = context;

	if (unlikely(record->time < splice->time))
		return fail(EBADMSG, "%s goes back in time; read the runs one at a time",
			    splice->path);
	if (unlikely(record->type == IOTRACE_END)) {
		splice->ended = true;
		splice->time = record->time;
		return 0;
	}
	if (likely(!splice->repeats) || record->type == IOTRACE_OWN_FILE)
		return pass_on(splice, cpu, record);
	if (record->time != splice->piece_start_ns ||
	    (type_of(record)->class != RECORD_NAME && record->type != IOTRACE_GAP)) {
		splice->repeats = 0;
		return pass_on(splice, cpu, record);
	}
	splice->repeats--;
	return 0;
}

static int on_idle(void *context)
{
	struct splice *splice = context;

	splice->followed_enough = splice->callers->idle(splice->callers->context);
	return splice->followed_enough;
}

static int read_piece(struct splice *splice, const struct listed_run *run)
{
	struct archive_file file = { .path = splice->path };
	int result = catalog_archive(run, splice->path);

	if (result)
		return result;
	file.fd = open(splice->path, O_RDONLY | O_CLOEXEC);
	if (file.fd < 0)
		return fail(errno, "cannot read %s: %m; name the other runs without it",
			    splice->path);
	splice->manifest.length = 0;
	result = outfile_protect(splice->path) ?:
						 archive_replay(&file, &splice->options,
								&(struct record_sink){ splice, begin_piece, take_record });
	close(file.fd);
	return result;
}

static bool ended_in_split(const struct splice *splice)
{
	json_object *manifest = splice->manifest.length ?
					json_tokener_parse(splice->manifest.data) :
					NULL;
	bool split = !strcmp(json_text_of(manifest, "stop_reason"), "split");

	json_object_put(manifest);
	return split;
}

/* Lists @directory again until the run after the one just read is there, and sets *@index to it. */
static int await_next(struct splice *splice, struct catalog *catalog, const char *directory,
		      size_t *index)
{
	const struct listed_run last = catalog->runs[catalog->count - 1];
	uint64_t deadline = monotonic_ns() + NEXT_RUN_NS;
	int error;

	do {
		catalog_free(catalog);
		error = catalog_list(catalog, directory);
		for (*index = 0; !error && *index < catalog->count; ++*index)
			if (catalog->runs[*index].start_ns >= splice->time &&
			    !strcmp(catalog->runs[*index].boot_id, last.boot_id))
				return 0;
	} while (!error && monotonic_ns() < deadline && !on_idle(splice));
	return error;
}

/*
 * Narrows the runs to those that hold the period asked for, and one on each side: calls and dirty
 * pages reach into it from the one before, and its calls end in the one after.
 */
static void seek(const struct splice *splice, const struct catalog *catalog, size_t *first,
		 size_t *end)
{
	uint64_t from_ns = resolve_bound(&splice->info, &splice->callers->from, 0);
	uint64_t to_ns = resolve_bound(&splice->info, &splice->callers->to, UINT64_MAX);

	while (*first + 2 < *end && catalog->runs[*first + 2].start_ns < from_ns)
		++*first;
	while (*first + 2 < *end && catalog->runs[*end - 2].start_ns > to_ns)
		--*end;
}

/* An output is opened as the first piece begins, so all must be known as inputs by then. */
static int prepare(struct splice *splice, const struct catalog *catalog, size_t first)
{
	int error = 0;

	for (size_t i = catalog->count; !error && i-- > first;)
		error = catalog_archive(&catalog->runs[i], splice->path) ?:
				outfile_protect(splice->path);
	return error ?: archive_peek(splice->path, &splice->info);
}

static int read_pieces(struct splice *splice, struct catalog *catalog, size_t index,
		       const char *directory)
{
	size_t end = catalog->count;
	int result = prepare(splice, catalog, index), cut = 0;

	seek(splice, catalog, &index, &end);
	while (result >= 0 && index < end && !splice->followed_enough) {
		result = read_piece(splice, &catalog->runs[index++]);
		cut |= result > 0;
		if (result >= 0 && index == catalog->count && directory && splice->options.idle &&
		    ended_in_split(splice)) {
			result = await_next(splice, catalog, directory, &index);
			end = catalog->count;
		}
	}
	if (result >= 0 && splice->ended)
		result = pass_on(splice, 0,
				 &(struct iotrace_record){ .time = splice->time,
							   .type = IOTRACE_END });
	return result < 0 ? result : cut;
}

int pieces_replay(struct catalog *catalog, size_t first, const char *directory,
		  const struct source_options *options, const struct record_sink *sink)
{
	struct splice splice = {
		.sink = sink,
		.callers = options,
		.options = { options->quiet, options->idle ? on_idle : NULL, &splice,
			     &splice.manifest },
	};
	int result = read_pieces(&splice, catalog, first, directory);

	glossary_free(&splice.glossary);
	buffer_free(&splice.manifest);
	return result;
}
