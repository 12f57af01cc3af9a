/* SPDX-License-Identifier: GPL-2.0 */
#ifndef UTIL_THREADS_H
#define UTIL_THREADS_H

#include <pthread.h>
#include <stdint.h>
#include <time.h>

#include "util/macros.h"

static inline struct timespec timespec_of(uint64_t ns)
{
	return (struct timespec){ ns / NSEC_PER_SEC, ns % NSEC_PER_SEC };
}

/* Starts a thread that leaves every signal to the others. Errors are reported. */
int thread_start(pthread_t *thread, void *(*function)(void *context), void *context);
/* As pthread_cond_wait(), but fails with ETIMEDOUT once monotonic_ns() is past @deadline_ns. */
int wait_until(pthread_cond_t *condition, pthread_mutex_t *lock, uint64_t deadline_ns);

#endif
