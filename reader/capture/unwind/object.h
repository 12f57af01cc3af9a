/* SPDX-License-Identifier: GPL-2.0 */
/* A program or library, read into memory: its functions and its call frame information. */
#ifndef CAPTURE_UNWIND_OBJECT_H
#define CAPTURE_UNWIND_OBJECT_H

#include <elfutils/libdw.h>
#include <stdint.h>

#define OBJECT_PATH_SIZE 256
#define BUILD_ID_SIZE 65
#define FUNCTION_SIZE 256
#define DEBUG_DIRECTORY "/usr/lib/debug"

struct object;

/*
 * Nothing refers to @fd afterwards. If that is negative, or the file is damaged, the object knows
 * less, or only its path. NULL if memory ran out.
 */
struct object *object_load(int fd, const char *path, const char *debug_directory);
void object_free(void *object);

const char *object_path(const struct object *object);
/* In hexadecimal, or "". */
const char *object_build_id(const struct object *object);
/* The address that the object's own tables use for that byte of its file; or else @offset. */
uint64_t object_address(const struct object *object, uint64_t offset);
/* Leaves "" if no symbol covers @address. */
void object_function(const struct object *object, uint64_t address, char name[FUNCTION_SIZE]);
/* How to find the caller from @address, or NULL. Free the result. */
Dwarf_Frame *object_frame(const struct object *object, uint64_t address);

#endif
