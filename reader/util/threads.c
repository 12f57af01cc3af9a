// SPDX-License-Identifier: GPL-2.0
#include "util/threads.h"

#include <signal.h>

#include "util/message.h"

int thread_start(pthread_t *thread, void *(*function)(void *context), void *context)
{
	sigset_t all, before;
	int error;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	error = pthread_create(thread, NULL, function, context);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return error ? fail(error, "cannot start a thread: %m; is a limit on tasks too low?") : 0;
}

int wait_until(pthread_cond_t *condition, pthread_mutex_t *lock, uint64_t deadline_ns)
{
	const struct timespec until = timespec_of(deadline_ns);

	return pthread_cond_clockwait(condition, lock, CLOCK_MONOTONIC, &until);
}
