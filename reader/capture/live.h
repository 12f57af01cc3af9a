/* SPDX-License-Identifier: GPL-2.0 */
/* The running kernel as a source. It ends at a signal, or when the idle callback says so. */
#ifndef CAPTURE_LIVE_H
#define CAPTURE_LIVE_H

#include "trace/facts.h"
#include "trace/source.h"

struct live_source {
	struct source source;
	struct capture_options capture;
};

struct live_source live_source(const struct capture_options *capture);

#endif
