/* SPDX-License-Identifier: GPL-2.0 */
/* 64-bit keys, wide enough not to collide. */
#ifndef UTIL_HASH_H
#define UTIL_HASH_H

#include <endian.h>
#include <stdint.h>
#include <string.h>

/* The finalizer of SplitMix64: every bit of the result depends on every bit of both. */
static inline uint64_t key_with(uint64_t key, uint64_t more)
{
	key += (more + 1) * 0x9e3779b97f4a7c15ULL;
	key = (key ^ key >> 30) * 0xbf58476d1ce4e5b9ULL;
	key = (key ^ key >> 27) * 0x94d049bb133111ebULL;
	return key ^ key >> 31;
}

static inline uint64_t key_with_bytes(uint64_t key, const char *text, size_t length)
{
	uint64_t word;

	for (; length >= sizeof(word); length -= sizeof(word), text += sizeof(word)) {
		memcpy(&word, text, sizeof(word));
		key = key_with(key, be64toh(word));
	}
	if (!length)
		return key;
	for (word = 0; length; length--)
		word = word << 8 | (unsigned char)*text++;
	return key_with(key, word);
}

/* Its zero goes in too, so that two texts in a row cannot pass for two others. */
static inline uint64_t key_with_text(uint64_t key, const char *text)
{
	return key_with_bytes(key, text, strlen(text) + 1);
}

#endif
