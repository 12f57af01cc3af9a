/* SPDX-License-Identifier: GPL-2.0 */
#ifndef UTIL_MACROS_H
#define UTIL_MACROS_H

#include <stddef.h>
#include <sys/param.h> /* MIN, MAX */

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define DIV_ROUND_UP(n, d) (((n) + (d)-1) / (d))
/* -1, 0 or 1, as qsort() wants. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
#define container_of(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))
#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define __printf(string, first) __attribute__((__format__(__printf__, string, first)))
/* For what runs on every event, where the calls would cost as much as the work. */
#define __flatten __attribute__((__flatten__))
/* For the rare branch of such code, which would otherwise make every event save its registers. */
#define noinline __attribute__((__noinline__))

#define NSEC_PER_USEC 1000ULL
#define NSEC_PER_MSEC 1000000ULL
#define NSEC_PER_SEC 1000000000ULL

#endif
