// SPDX-License-Identifier: GPL-2.0
#include "analysis/amplification.h"

#include "util/macros.h"

void amplification_add_call(struct amplification *amplification, const struct file *file,
			    enum direction direction, uint64_t bytes)
{
	if (!file)
		return;
	if (DEV_MAJOR(file->key.dev))
		amplification->program_bytes[direction] += bytes;
	else if (file->key.dev < ANONYMOUS_DEVICES_MAX)
		amplification->anonymous[file->key.dev].bytes[direction] += bytes;
}

void amplification_add_part(struct amplification *amplification, const struct request_part *part,
			    enum direction direction)
{
	amplification->classes[part->class].parts++;
	if (direction == DIRECTIONS)
		return;
	amplification->classes[part->class].bytes[direction] += part->bytes;
	if (part->file && part->file->key.dev < ANONYMOUS_DEVICES_MAX)
		amplification->anonymous[part->file->key.dev].on_disk = true;
}

static void sum_direction(struct amplification *amplification, enum direction direction)
{
	static const enum request_class of_files[] = { CLASS_DATA, CLASS_READAHEAD, CLASS_WRITEBACK,
						       CLASS_METADATA, CLASS_JOURNAL };

	for (size_t i = 0; i < ARRAY_SIZE(of_files); i++)
		amplification->disk_bytes[direction] +=
			amplification->classes[of_files[i]].bytes[direction];
	for (int dev = 0; dev < ANONYMOUS_DEVICES_MAX; dev++)
		if (amplification->anonymous[dev].on_disk)
			amplification->program_bytes[direction] +=
				amplification->anonymous[dev].bytes[direction];
}

void amplification_finish(struct amplification *amplification, const struct usage_table *files)
{
	const struct usage *file;

	sum_direction(amplification, DIRECTION_READ);
	sum_direction(amplification, DIRECTION_WRITE);
	amplification->unexplained_bytes = files->unknown.counters[USAGE_DATA_WRITE_BYTES];
	map_for_each(file, &files->rows)
		if (!file->counters[USAGE_WRITE_BYTES])
			amplification->unexplained_bytes += file->counters[USAGE_DATA_WRITE_BYTES];
	amplification->disk_bytes[DIRECTION_WRITE] -= amplification->unexplained_bytes;
}
