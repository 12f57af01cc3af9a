/* SPDX-License-Identifier: GPL-2.0 */
/* 64-bit keys for processes, files and pages. They are hashes, wide enough not to collide. */
#ifndef ANALYSIS_IDENTITY_H
#define ANALYSIS_IDENTITY_H

#include "model/observer.h"
#include "util/hash.h"

static inline uint64_t key_of_file(const struct file_key *file)
{
	return key_with(key_with(0, file->ino), (uint64_t)file->dev << 32 | file->generation);
}

#endif
