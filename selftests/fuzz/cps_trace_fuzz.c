// SPDX-License-Identifier: GPL-2.0
/* Links with cps/injector, less main.c. Any bytes, as a saved trace, to each view of one. */

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../../cps/injector/views.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	int fd = memfd_create("trace", 0);
	struct trace_summary summary;
	char path[32];

	if (fd < 0 || write(fd, data, size) != (ssize_t)size || !freopen("/dev/null", "w", stdout))
		abort();
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	print_profile(path, &summary);
	print_folded(path, &summary);
	print_errors(path, &summary);
	print_chrome(path, &summary);
	close(fd);
	return 0;
}
