/* SPDX-License-Identifier: GPL-2.0 */
/* Comparing what hooks expect with a kernel's description of its own functions. Needs libbpf. */
#ifndef CAPTURE_BTF_H
#define CAPTURE_BTF_H

#include <stdbool.h>
#include <stddef.h>

#include <iotrace.h>

/* Sets each verdict from the BTF at @path. Returns false, having set none, if that is unreadable. */
bool btf_judge(const char *path, struct iotrace_prototype *prototypes, size_t count);

#endif
