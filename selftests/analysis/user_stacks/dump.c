// SPDX-License-Identifier: GPL-2.0
/* Writes the payloads of an archive's records, decoded and end to end, so that grep can see them. */
#include <fcntl.h>
#include <stdio.h>

#include "trace/archive/archive.h"

static int on_begin(void *context, const struct trace_info *info)
{
	return 0;
}

static int on_record(void *context, unsigned int cpu, const struct iotrace_record *record)
{
	return fwrite(record->text, sizeof(record->text), 1, stdout) ? 0 : -1;
}

int main(int argc, char **argv)
{
	const struct record_sink sink = { NULL, on_begin, on_record };
	const struct source_options options = { .quiet = true };

	return argc != 2 ||
	       archive_replay(&(struct archive_file){ open(argv[1], O_RDONLY), argv[1] }, &options,
			      &sink);
}
