// SPDX-License-Identifier: GPL-2.0
#include "cmd/live.h"

#include <stdlib.h>
#include <string.h>

#include "capture/capture.h"
#include "capture/signals.h"
#include "model/model.h"

static int feed_model(void *model, unsigned int cpu, const struct iotrace_record *record)
{
	return model_record(model, cpu, record);
}

static int watch(struct capture *capture, struct model *model, const struct input *input)
{
	const struct record_sink sink = { .context = model, .record = feed_model };
	bool stopped = false;
	int error = 0;

	while (!error && !capture->finished) {
		if (!stopped &&
		    (signals_take() || (input->idle && input->idle(input->idle_context)))) {
			stopped = true;
			error = capture_stop(capture);
		}
		error = error ?: capture_pump(capture, &sink);
	}
	return error ?: model_finish(model);
}

int live_observe(const struct input *input, const struct observer *observers,
		 unsigned int observer_count)
{
	const struct selection *wanted = &input->selection;
	/* The module does the rest of the filtering. */
	struct selection rest = *wanted;
	struct capture_options options = {
		.layers = IOTRACE_LAYERS_ALL,
		.pid_count = wanted->pid_count,
		.comms.count = wanted->comm_count,
		.cgroups.count = wanted->cgroup_count,
		.devices.count = wanted->device_count,
	};
	struct model *model = NULL;
	int status = STATUS_ERROR;
	struct capture capture;

	memcpy(options.pids, wanted->pids, sizeof(options.pids));
	memcpy(options.comms.words, wanted->comms, sizeof(options.comms.words));
	memcpy(options.devices.words, wanted->devices, sizeof(options.devices.words));
	memcpy(options.cgroups.words, wanted->cgroups, sizeof(options.cgroups.words));
	rest.pid_count = 0;
	rest.comm_count = 0;
	rest.cgroup_count = 0;
	rest.device_count = 0;
	signals_hold();
	if (!capture_open(&capture, &options) && !capture_start(&capture) &&
	    !model_new(&model, &capture.info, &rest, observers, observer_count) &&
	    !watch(&capture, model, input))
		status = warn_unless_whole(model_totals(model), &capture.info, input->quiet) ?
				 STATUS_OK :
				 STATUS_NOT_WHOLE;
	model_free(model);
	capture_close(&capture);
	return status;
}
