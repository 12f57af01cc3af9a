/* SPDX-License-Identifier: GPL-2.0 */
/* Quantities as people type and read them. Parsers are silent, and return 0 or -EINVAL. */
#ifndef UTIL_UNITS_H
#define UTIL_UNITS_H

#include <stdint.h>

/* Decimal digits alone. */
int parse_count(const char *text, uint64_t *count);
/* Bytes: 4096, 64K, 1.5G, 16MiB. Units are powers of 1024, in either case. */
int parse_size(const char *text, uint64_t *bytes);
/* Seconds, or with a unit: 0.5, 200ms, 30s, 10min, 10m, 2h, 1d. */
int parse_duration(const char *text, uint64_t *ns);

/* Returned by value, so that one printf can hold several: format_size(n).text */
struct quantity {
	char text[32];
};

struct quantity format_size(uint64_t bytes); /* "1.5 MiB" */
struct quantity format_duration(uint64_t ns); /* "41.2 ms" */
struct quantity format_count(uint64_t count); /* "16,384" */
/* A time since 1970, in UTC, by strftime(). */
struct quantity format_date(uint64_t wall_ns, const char *format);

#endif
