// SPDX-License-Identifier: GPL-2.0
#include "capture/signals.h"

#include <signal.h>
#include <stddef.h>
#include <time.h>

static sigset_t held, requests;

void signals_hold(void)
{
	struct sigaction hangup;

	sigemptyset(&held);
	sigaddset(&held, SIGINT);
	sigaddset(&held, SIGTERM);
	/* Under nohup it is ignored, and a blocked signal would be delivered all the same. */
	if (sigaction(SIGHUP, NULL, &hangup) || hangup.sa_handler != SIG_IGN)
		sigaddset(&held, SIGHUP);
	sigprocmask(SIG_BLOCK, &held, NULL);
	sigemptyset(&requests);
	sigaddset(&requests, SIGUSR1);
	sigprocmask(SIG_BLOCK, &requests, NULL);
	signal(SIGPIPE, SIG_IGN);
}

const char *signals_take(void)
{
	switch (sigtimedwait(&held, NULL, &(struct timespec){ 0 })) {
	case SIGINT:
		return "SIGINT";
	case SIGTERM:
		return "SIGTERM";
	case SIGHUP:
		return "SIGHUP";
	default:
		return NULL;
	}
}

bool signals_take_request(void)
{
	return sigtimedwait(&requests, NULL, &(struct timespec){ 0 }) == SIGUSR1;
}
