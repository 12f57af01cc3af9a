// SPDX-License-Identifier: GPL-2.0
#include "capture/live.h"

#include "capture/capture.h"
#include "capture/signals.h"

static int read_live(const struct source *source, const struct source_options *options,
		     const struct record_sink *sink)
{
	struct capture capture;
	bool stopped = false;
	int error;

	signals_hold();
	error = capture_open(&capture, &container_of(source, struct live_source, source)->capture);
	error = error ?: capture_start(&capture);
	error = error ?: sink->begin(sink->context, &capture.info);
	while (!error && !capture.finished) {
		if (!stopped &&
		    (signals_take() || (options->idle && options->idle(options->context)))) {
			stopped = true;
			error = capture_stop(&capture);
		}
		error = error ?: capture_pump(&capture, sink);
	}
	capture_close(&capture);
	return error;
}

struct live_source live_source(const struct capture_options *capture)
{
	return (struct live_source){ { read_live }, *capture };
}
