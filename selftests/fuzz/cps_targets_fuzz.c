// SPDX-License-Identifier: GPL-2.0
/* Links with cps/injector, less main.c. */

#include <stdint.h>

#include "../cps/properties.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	return abort_if_broken(check_targets((const char *)data, size));
}
