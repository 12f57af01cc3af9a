/* SPDX-License-Identifier: GPL-2.0 */
/* Keyed hashes that stand in for names. */
#ifndef TRACE_ANONYMIZE_PSEUDONYM_H
#define TRACE_ANONYMIZE_PSEUDONYM_H

#include <stddef.h>

/* Letters and digits: 60 bits, and short enough for a comm. */
#define PSEUDONYM_LENGTH 12

struct pseudonym_key {
	unsigned char bytes[32];
};

/*
 * From the contents of @path, or at random if that is NULL. Returns 0, or a negative errno that it
 * has reported: always so in a build without libsodium.
 */
int pseudonym_key_load(struct pseudonym_key *key, const char *path);

/* Writes PSEUDONYM_LENGTH characters and a zero; or for an empty name, only the zero. */
void pseudonym(const struct pseudonym_key *key, const char *name, size_t length, char *out);

#endif
