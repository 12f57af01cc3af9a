// SPDX-License-Identifier: GPL-2.0
/* Any registers and stack, unwound by the C library's tables, which have every kind of rule. */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "capture/unwind/walk.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct iotrace_snapshot snapshot = { .mapping_count = 1, .address_mask = UINT64_MAX };

static const struct object *find_library(void *context, unsigned int mapping)
{
	static struct object *library;
	struct stat status;
	Dl_info info;
	int fd;

	if (library)
		return library;
	fd = dladdr(fdatasync, &info) ? open(info.dli_fname, O_RDONLY) : -1;
	if (fd < 0 || fstat(fd, &status))
		abort();
	snapshot.mappings[0] = (struct iotrace_mapping){ .end = status.st_size, .dev = 1 };
	library = object_load(fd, info.dli_fname, "/nowhere");
	close(fd);
	return library;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct walked_stack stack;
	const size_t words = MIN(size / sizeof(uint32_t), ARRAY_SIZE(snapshot.stack));

	if (words <= IOTRACE_SNAPSHOT_REGISTERS)
		return 0;
	find_library(NULL, 0);
	/* Small numbers are likely to be addresses in the library, or on the stack. */
	for (size_t i = 0; i < words; i++) {
		uint32_t word;

		memcpy(&word, data + i * sizeof(word), sizeof(word));
		snapshot.stack[i] = word % (2 * snapshot.mappings[0].end);
	}
	memcpy(snapshot.registers, snapshot.stack, sizeof(snapshot.registers));
	snapshot.ip = snapshot.stack[IOTRACE_SNAPSHOT_REGISTERS];
	snapshot.stack_size = words * sizeof(snapshot.stack[0]);
	walk_stack(&snapshot, find_library, NULL, &stack);
	for (unsigned int i = 0; i < stack.depth; i++)
		if (stack.frames[i].offset > snapshot.mappings[0].end + (1 << 20))
			abort();
	return 0;
}
