// SPDX-License-Identifier: GPL-2.0
#include "trace/archive/archive.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>

#include "trace/archive/codec.h"
#include "trace/archive/gzip.h"
#include "trace/archive/tar.h"
#include "util/message.h"
#include "util/units.h"

/* A recorder that has events writes every second. */
#define SILENT_SECONDS_MAX 3

struct replay {
	const struct archive_file *file;
	const struct source_options *options;
	bool stopped_following;
	const struct record_sink *sink;
	struct gzip_reader *gzip;
	struct trace_info info;
	char name[TAR_NAME_SIZE + 1];
	struct buffer entry;
	uint64_t entry_position, time;
	uint64_t other_bytes; /* in files that are not segments */
	const char *excess; /* the limit that stopped the replay, if one did */
	unsigned int segment_count;
	int sink_error;
	bool member_each; /* unless someone has compressed the tar again, as one member */
	struct codec codec;
};

/* Damage can make a member longer, and then the entry ends before the checksum that would tell. */
static int verify_entry(struct replay *replay)
{
	int error = gzip_verify(replay->gzip);
	bool verified = gzip_between_members(replay->gzip);

	if (!replay->entry_position)
		replay->member_each = verified;
	return error ?: replay->member_each && !verified ? -EBADMSG : 0;
}

static int exceeds(struct replay *replay, const char *excess)
{
	replay->excess = excess;
	return -EBADMSG;
}

static bool is_segment(const char *name, uint64_t size)
{
	return size && !strncmp(name, "records/", strlen("records/"));
}

/* Returns 0, 1 at the archive's end, or an error that has not been reported. */
static int read_entry(struct replay *replay)
{
	char header[TAR_BLOCK], *data;
	uint64_t size = 0;
	int status;

	replay->entry_position = gzip_position(replay->gzip);
	status = gzip_read(replay->gzip, header, sizeof(header));
	if (!status)
		status = tar_header_parse(header, replay->name, &size);
	if (status)
		return status;
	if (size > ARCHIVE_ENTRY_MAX)
		return exceeds(replay, "a file of more than 64 MiB");
	if (!is_segment(replay->name, size))
		replay->other_bytes += TAR_BLOCK + size;
	if (replay->other_bytes > ARCHIVE_ENTRY_MAX)
		return exceeds(replay, "more than 64 MiB that is not records");
	replay->entry.length = 0;
	data = buffer_room(&replay->entry, size + TAR_BLOCK + CODEC_RECORD_MAX);
	if (!data)
		return -ENOMEM;
	status = gzip_read(replay->gzip, data, size + tar_padding(size));
	memset(data + size, 0, CODEC_RECORD_MAX);
	replay->entry.length = size;
	return status ?: verify_entry(replay);
}

/* Where the decoder is in a segment. Format 1 has one column, with no length before it. */
struct columns {
	const uint8_t *in[CODEC_COLUMNS], *ends[CODEC_COLUMNS];
};

static bool find_columns(const struct replay *replay, struct columns *columns)
{
	const uint8_t *start = (const uint8_t *)replay->entry.data;
	uint64_t position = replay->info.format == 1 ? 0 : sizeof(uint32_t[CODEC_COLUMNS]);
	uint32_t lengths[CODEC_COLUMNS] = { replay->entry.length };

	/* The padding makes that much readable. */
	memcpy(lengths, start, position);
	for (int column = 0; column < CODEC_COLUMNS; column++) {
		if (position + lengths[column] > replay->entry.length)
			return false;
		columns->in[column] = start + position;
		position += lengths[column];
		columns->ends[column] = start + position;
	}
	return position == replay->entry.length;
}

static bool decode(struct replay *replay, struct columns *columns, unsigned int *cpu,
		   struct iotrace_record *record)
{
	const uint8_t **in = columns->in;
	bool good;

	if (replay->info.format == 1) {
		*in = codec_decode(&replay->codec, *in, cpu, record);
		return *in && *in <= *columns->ends;
	}
	good = codec_decode_columns(&replay->codec, in, cpu, record);
#pragma GCC unroll 6
	for (int column = 0; column < CODEC_COLUMNS; column++)
		if (unlikely(in[column] > columns->ends[column]))
			return false;
	return good;
}

static int replay_segment(struct replay *replay)
{
	const struct record_sink *sink = replay->sink;
	char expected[TAR_NAME_SIZE];
	struct columns columns;

	/* One that is missing may hold names that the rest need. */
	snprintf(expected, sizeof(expected), ARCHIVE_SEGMENT_FORMAT, ++replay->segment_count);
	if (strcmp(replay->name, expected) || !find_columns(replay, &columns))
		return -EBADMSG;
	memset(&replay->codec, 0, sizeof(replay->codec));
	while (columns.in[COLUMN_LEADS] < columns.ends[COLUMN_LEADS] && !replay->sink_error) {
		struct iotrace_record record;
		unsigned int cpu;

		if (!decode(replay, &columns, &cpu, &record) || record.time < replay->time)
			return -EBADMSG;
		if (unlikely(type_of(&record)->format > replay->info.format))
			return exceeds(replay, "a type of record that its format lacks");
		if (unlikely(record.type == IOTRACE_TASK && record.task >= IOTRACE_TASK_SLOTS_MAX))
			return exceeds(replay, "a task slot past 4,194,303");
		if (unlikely(record.type == IOTRACE_FILE && record.file.slot >= IOTRACE_FILE_SLOTS))
			return exceeds(replay, "a file slot past 4,095");
		replay->time = record.time;
		replay->sink_error = sink->record(sink->context, cpu, &record);
	}
	return replay->sink_error || !memcmp(columns.in, columns.ends, sizeof(columns.in)) ?
		       0 :
		       -EBADMSG;
}

static int replay_entries(struct replay *replay)
{
	const struct source_options *options = replay->options;
	struct stat file;
	uint64_t size = fstat(replay->file->fd, &file) ? 0 : file.st_size;
	bool has_manifest = false;
	int status = 0;

	while (!status && !replay->sink_error && !(status = read_entry(replay))) {
		if (!strcmp(replay->name, ARCHIVE_MANIFEST_NAME)) {
			has_manifest = true;
			if (options->manifest)
				buffer_add(options->manifest, replay->entry.data,
					   replay->entry.length);
		} else if (is_segment(replay->name, replay->entry.length)) {
			status = replay_segment(replay);
		}
		source_progress(options, gzip_position(replay->gzip), size);
	}
	/* The manifest comes last. */
	return status > 0 ? (has_manifest ? 0 : -ENODATA) : status;
}

static int begin(struct replay *replay)
{
	const char *path = replay->file->path;
	int status = read_entry(replay);

	if (status == -ENODATA)
		return fail(ENODATA, "%s is cut before its first record; there is nothing to read",
			    path);
	if (status < 0 && status != -EBADMSG)
		return fail(-status, "cannot read %s: %m", path);
	if (status || strcmp(replay->name, ARCHIVE_INFO_NAME))
		return fail(
			EBADMSG,
			"%s is not an iotrace archive; name a run directory, its raw_trace_*.tar.gz, or blktrace data",
			path);
	status = trace_info_parse(&replay->info, replay->entry.data, replay->entry.length, path);
	if (status || !replay->sink->begin)
		return status;
	return replay->sink->begin(replay->sink->context, &replay->info);
}

static int explain_stop(const struct replay *replay, int error)
{
	uint64_t covered = since_start(&replay->info, replay->time);

	if (error != -ENODATA && error != -EBADMSG)
		return fail(-error, "cannot read %s: %m", replay->file->path);
	/* A run that is still growing is not cut. */
	if (replay->stopped_following)
		return 0;
	if (replay->options->quiet)
		return 1;
	if (replay->excess)
		warning("%s is damaged at byte %" PRIu64
			", where it has %s: it holds the first %s of the trace",
			replay->file->path, replay->entry_position, replay->excess,
			format_duration(covered).text);
	else
		warning("%s is %s at byte %" PRIu64 ": it holds the first %s of the trace%s",
			replay->file->path, error == -ENODATA ? "cut" : "damaged",
			replay->entry_position, format_duration(covered).text,
			error == -ENODATA ?
				" (the recording was interrupted, or is still running)" :
				"");
	return 1;
}

/* Its recorder holds a lock. A copy on its way, or a recorder on another machine, holds none. */
static bool is_growing(int fd)
{
	struct stat status;

	if (fstat(fd, &status) || !S_ISREG(status.st_mode))
		return false;
	if (flock(fd, LOCK_SH | LOCK_NB) && errno == EWOULDBLOCK)
		return true;
	flock(fd, LOCK_UN);
	return !fstat(fd, &status) && (status.st_size > lseek(fd, 0, SEEK_CUR) ||
				       labs(time(NULL) - status.st_mtime) <= SILENT_SECONDS_MAX);
}

static bool wait_for_more(void *context)
{
	struct replay *replay = context;

	if (!replay->options->idle || !is_growing(replay->file->fd))
		return false;
	replay->stopped_following = replay->options->idle(replay->options->context);
	return !replay->stopped_following;
}

bool archive_is_foreign(const void *head, size_t length)
{
	char name[sizeof(ARCHIVE_INFO_NAME)];
	struct gzip_reader *gzip;
	bool foreign;

	if (length < 2 || memcmp(head, GZIP_MAGIC, 2))
		return length >= 2;
	gzip = gzip_open(-1, NULL, NULL);
	if (!gzip)
		return false;
	gzip_preload(gzip, head, length);
	foreign = !gzip_read(gzip, name, sizeof(name)) &&
		  memcmp(name, ARCHIVE_INFO_NAME, sizeof(name));
	gzip_close(gzip);
	return foreign;
}

int archive_replay(const struct archive_file *file, const struct source_options *options,
		   const struct record_sink *sink)
{
	struct replay *replay = calloc(1, sizeof(*replay));
	int status;

	if (!replay)
		return out_of_memory();
	replay->file = file;
	replay->options = options;
	replay->sink = sink;
	replay->gzip = gzip_open(file->fd, wait_for_more, replay);
	if (replay->gzip && file->head_length)
		gzip_preload(replay->gzip, file->head, file->head_length);
	status = replay->gzip ? begin(replay) : out_of_memory();
	if (!status) {
		status = replay_entries(replay);
		if (replay->sink_error)
			status = replay->sink_error;
		else if (status)
			status = explain_stop(replay, status);
	}
	gzip_close(replay->gzip);
	buffer_free(&replay->entry);
	free(replay);
	return status;
}
