/* SPDX-License-Identifier: GPL-2.0 */
/* The calls that exercise the meta layer's hooks. */
#ifndef CAPTURE_META_EXERCISE_H
#define CAPTURE_META_EXERCISE_H

#include <stdbool.h>

/* Whether exercise_meta_syscalls() makes the call that has this enum iotrace_via. */
bool meta_syscall_is_exercised(unsigned int via);
/* Makes each system call with arguments that it must refuse. @fd is an open file, to lock. */
void exercise_meta_syscalls(int fd);
/* Adds, renames and removes names in a new directory under @parent. False if it cannot. */
bool exercise_names(const char *parent);

#endif
