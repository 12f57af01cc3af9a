// SPDX-License-Identifier: GPL-2.0
#include "trace/record.h"

#include <stdio.h>
#include <string.h>

#include "util/macros.h"

_Static_assert(sizeof(struct iotrace_record) == 64, "a record is one cache line");

int sink_text(const struct record_sink *sink, unsigned int cpu, uint64_t time, const char *text,
	      size_t length)
{
	int error = 0;

	for (size_t sent = 0; !error && sent < length; sent += IOTRACE_TEXT_SIZE) {
		struct iotrace_record record = {
			.time = time,
			.type = IOTRACE_TEXT,
			.kind = MIN(length - sent, IOTRACE_TEXT_SIZE),
		};

		memcpy(record.text, text + sent, record.kind);
		error = sink->record(sink->context, cpu, &record);
	}
	return error;
}

struct quantity format_device(uint32_t dev)
{
	struct quantity number;

	snprintf(number.text, sizeof(number.text), "%u:%u", DEV_MAJOR(dev), DEV_MINOR(dev));
	return number;
}

const char *block_op_name(unsigned int op)
{
	static const char *const names[IOTRACE_OPS] = {
		[IOTRACE_OP_UNKNOWN] = "REQ_OP_UNKNOWN",
		[IOTRACE_OP_READ] = "REQ_OP_READ",
		[IOTRACE_OP_WRITE] = "REQ_OP_WRITE",
		[IOTRACE_OP_FLUSH] = "REQ_OP_FLUSH",
		[IOTRACE_OP_DISCARD] = "REQ_OP_DISCARD",
		[IOTRACE_OP_SECURE_ERASE] = "REQ_OP_SECURE_ERASE",
		[IOTRACE_OP_WRITE_ZEROES] = "REQ_OP_WRITE_ZEROES",
		[IOTRACE_OP_ZONE_OPEN] = "REQ_OP_ZONE_OPEN",
		[IOTRACE_OP_ZONE_CLOSE] = "REQ_OP_ZONE_CLOSE",
		[IOTRACE_OP_ZONE_FINISH] = "REQ_OP_ZONE_FINISH",
		[IOTRACE_OP_ZONE_APPEND] = "REQ_OP_ZONE_APPEND",
		[IOTRACE_OP_ZONE_RESET] = "REQ_OP_ZONE_RESET",
		[IOTRACE_OP_ZONE_RESET_ALL] = "REQ_OP_ZONE_RESET_ALL",
		[IOTRACE_OP_DRV_IN] = "REQ_OP_DRV_IN",
		[IOTRACE_OP_DRV_OUT] = "REQ_OP_DRV_OUT",
	};

	return names[op < IOTRACE_OPS ? op : IOTRACE_OP_UNKNOWN];
}

const char *via_name(unsigned int via)
{
	static const char *const names[IOTRACE_VIAS] = {
		[IOTRACE_VIA_KERNEL] = "kernel",
		[IOTRACE_VIA_PLAIN] = "syscall",
		[IOTRACE_VIA_VECTOR] = "vectored",
		[IOTRACE_VIA_AIO] = "aio",
		[IOTRACE_VIA_IO_URING] = "io_uring",
		[IOTRACE_VIA_SPLICE] = "splice",
		[IOTRACE_VIA_SENDFILE] = "sendfile",
		[IOTRACE_VIA_COPY_FILE_RANGE] = "copy_file_range",
		[IOTRACE_VIA_FDATASYNC] = "fdatasync",
		[IOTRACE_VIA_MSYNC] = "msync",
		[IOTRACE_VIA_EXEC] = "exec",
		[IOTRACE_VIA_MMAP] = "mmap",
		[IOTRACE_VIA_CLASSIC] = "",
/* clang-format off */
#define META_CALL(name, type) \
	[IOTRACE_VIA_##name] = #name,
/* clang-format on */
#include <meta_calls.h>
#undef META_CALL
	};

	return via < IOTRACE_VIAS && names[via] ? names[via] : "";
}

unsigned int open_flags_text(char text[OPEN_FLAGS_TEXT_MAX], uint32_t flags)
{
	static const char *const modes[] = { "O_RDONLY", "O_WRONLY", "O_RDWR", "O_ACCMODE" };
	/* O_SYNC contains O_DSYNC, and O_TMPFILE O_DIRECTORY: the larger comes first. */
	static const struct {
		uint32_t bits;
		const char *name;
	} known[] = {
		{ 0100, "O_CREAT" },	    { 0200, "O_EXCL" },
		{ 0400, "O_NOCTTY" },	    { 01000, "O_TRUNC" },
		{ 02000, "O_APPEND" },	    { 04000, "O_NONBLOCK" },
		{ 04010000, "O_SYNC" },	    { OPEN_FLAG_DSYNC, "O_DSYNC" },
		{ 020000, "O_ASYNC" },	    { OPEN_FLAG_DIRECT, "O_DIRECT" },
		{ 020200000, "O_TMPFILE" }, { 0200000, "O_DIRECTORY" },
		{ 0400000, "O_NOFOLLOW" },  { 01000000, "O_NOATIME" },
		{ 02000000, "O_CLOEXEC" },  { 010000000, "O_PATH" },
	};
	char *end = stpcpy(text, modes[flags & 3]);

	/*
	 * Bits that are not listed are the kernel's own doing, and not the caller's: it adds
	 * O_LARGEFILE to every open on a 64-bit machine, and marks the opens of exec.
	 */
	for (size_t i = 0; i < ARRAY_SIZE(known); i++) {
		if ((flags & known[i].bits) != known[i].bits)
			continue;
		flags &= ~known[i].bits;
		*end++ = '|';
		end = stpcpy(end, known[i].name);
	}
	return end - text;
}
