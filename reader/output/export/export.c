// SPDX-License-Identifier: GPL-2.0
#include "output/export/export.h"

#include <stdlib.h>

#include "util/message.h"

int export_start(const struct export_job *job, struct observer *observer)
{
	struct export_job *context = calloc(1, job->exporter->context_size);

	if (!context)
		return out_of_memory();
	*context = *job;
	*observer = *job->exporter->observer;
	observer->context = context;
	return 0;
}

void export_stop(const struct observer *observer)
{
	struct export_job *job = observer->context;

	job->exporter->release(job);
	free(job);
}
