/* SPDX-License-Identifier: GPL-2.0 */
/* What the recording tests share. */
#ifndef GUEST_SUITE_H
#define GUEST_SUITE_H

#include <kselftest_harness.h>

/* The harness has its own of these. */
#undef ARRAY_SIZE
#undef __printf
#include "recording.h"

/* A test that starts from machine_prepare(). */
#define GUEST_TEST(name)                                            \
	static void name##_body(struct __test_metadata *_metadata); \
	TEST(name)                                                  \
	{                                                           \
		machine_prepare();                                  \
		name##_body(_metadata);                             \
	}                                                           \
	static void name##_body(struct __test_metadata *_metadata)

/* Two tests, name_first and name_second, whose body has that word in `variant`. */
#define GUEST_TEST_PAIR(name, first, second)                                             \
	static void name##_each(struct __test_metadata *_metadata, const char *variant); \
	GUEST_TEST(name##_##first)                                                       \
	{                                                                                \
		name##_each(_metadata, #first);                                          \
	}                                                                                \
	GUEST_TEST(name##_##second)                                                      \
	{                                                                                \
		name##_each(_metadata, #second);                                         \
	}                                                                                \
	static void name##_each(struct __test_metadata *_metadata, const char *variant)

#define EXPECT_SQL(expected, ...) EXPECT_EQ(expected, sql(__VA_ARGS__))
#define EXPECT_TEXT(expected, ...) EXPECT_STREQ(expected, sql_text(__VA_ARGS__))

#endif
