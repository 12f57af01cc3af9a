// SPDX-License-Identifier: GPL-2.0
/*
 * Takes the place of reader/capture/control.c, so that the whole recorder runs on the host with no
 * module. Its channels hold the records of the archive $BENCH_ARCHIVE, $BENCH_REPEATS times over.
 * It stops when they run out, and prints the seconds from the start until the session is closed.
 */
#include <err.h>
#include <fcntl.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "capture/control.h"
#include "capture/host.h"
#include "trace/archive/archive.h"
#include "util/files.h"

struct control {
	FILE *channels[TRACE_CPUS_MAX];
	unsigned int channel_count;
	uint64_t start_ns, shift_ns, end_ns; /* on the records' clock */
	uint64_t began_ns;
	uint64_t ring_bytes;
	bool ended;
};

static int begin_repeat(void *context, const struct trace_info *info)
{
	struct control *control = context;

	control->start_ns = info->start_ns;
	control->shift_ns = control->end_ns ? control->end_ns - info->start_ns : 0;
	return 0;
}

static int store(void *context, unsigned int cpu, const struct iotrace_record *record)
{
	struct iotrace_record shifted = *record;
	struct control *control = context;

	/* A device that is announced again would be taken for a new one. */
	if (record->type == IOTRACE_END || (record->type == IOTRACE_DEVICE && control->shift_ns))
		return 0;
	if (!control->channels[cpu] && cpu >= host_cpu_limit())
		errx(1, "the archive has more CPUs than this machine");
	if (!control->channels[cpu]) {
		control->channels[cpu] = fdopen(memfd_create("channel", 0), "w");
		control->channel_count++;
	}
	shifted.time += control->shift_ns;
	control->end_ns = shifted.time;
	if (!control->channels[cpu] ||
	    !fwrite(&shifted, sizeof(shifted), 1, control->channels[cpu]))
		err(1, "cannot fill a channel");
	return 0;
}

/* All the records are there at once, and fill the backlog. A recorder that keeps up never does. */
static void fault_in_backlog(void)
{
	const size_t size = 320U << 20;
	char *memory;

	mallopt(M_ARENA_MAX, 1);
	mallopt(M_MMAP_MAX, 0);
	mallopt(M_TRIM_THRESHOLD, -1);
	memory = malloc(size);
	if (memory)
		explicit_bzero(memory, size);
	free(memory);
}

int control_open(struct control **result)
{
	static struct control control;
	const struct record_sink sink = { &control, begin_repeat, store };
	struct archive_file file = { .path = getenv("BENCH_ARCHIVE") ?: "" };

	for (long n = strtol(getenv("BENCH_REPEATS") ?: "1", NULL, 10); n > 0; n--) {
		file.fd = open(file.path, O_RDONLY);
		if (file.fd < 0 || archive_replay(&file, &(struct source_options){ true }, &sink))
			errx(1, "cannot read the archive '%s'", file.path);
		close(file.fd);
	}
	fault_in_backlog();
	*result = &control;
	if (fflush(NULL))
		return -errno;
	for (unsigned int cpu = 0; cpu < TRACE_CPUS_MAX; cpu++)
		if (control.channels[cpu])
			rewind(control.channels[cpu]);
	return 0;
}

int control_start(struct control *control, const struct capture_options *options,
		  const struct device_filter *devices, struct hook_states *hooks, uint64_t *time)
{
	hooks->hooks[hooks->count++] = (struct iotrace_hook_state){ "stored", options->layers };
	*time = control->start_ns;
	control->ring_bytes = options->buffer_size;
	control->began_ns = monotonic_ns();
	return 0;
}

void control_close(struct control *control)
{
	if (control)
		printf("%.6f\n", (double)(monotonic_ns() - control->began_ns) / NSEC_PER_SEC);
}

int control_open_channel(struct control *control, unsigned int cpu)
{
	if (!control->channels[cpu])
		return -ENOENT;
	return dup(fileno(control->channels[cpu]));
}

/* The drain takes one ring's worth to be all there is, so the watermark is where that will end. */
int control_sync(struct control *control, struct progress *progress)
{
	struct iotrace_record last;

	progress->channels = control->channel_count;
	progress->time = control->end_ns;
	for (unsigned int cpu = 0; cpu < TRACE_CPUS_MAX; cpu++) {
		int fd = control->channels[cpu] ? fileno(control->channels[cpu]) : -1;

		if (fd >= 0 &&
		    pread(fd, &last, sizeof(last),
			  lseek(fd, 0, SEEK_CUR) + control->ring_bytes - sizeof(last)) > 0)
			progress->time = MIN(progress->time, last.time - 1);
	}
	if (progress->time == control->end_ns && !control->ended)
		control->ended = !kill(getpid(), SIGTERM);
	return 0;
}

int control_stop(struct control *control, struct progress *progress)
{
	return control_sync(control, progress);
}

int control_identify(struct control *control, int fd, struct iotrace_record *record)
{
	*record = (struct iotrace_record){ .type = IOTRACE_OWN_FILE, .extent.ino = fd };
	return 0;
}

/* The channels hold the stacks' names already, ahead of the sleeps that use them. */
int control_stack(struct control *control, uint32_t number, char text[IOTRACE_TEXT_MAX])
{
	*text = '\0';
	return 0;
}

int control_snapshot(struct control *control, struct iotrace_snapshot *snapshot)
{
	errx(1, "stored channels have no stacks to unwind");
}

int control_mapped_file(struct control *control, uint32_t mapping)
{
	return -ENOENT;
}

int control_prototype(struct control *control, uint32_t index, struct iotrace_prototype *prototype)
{
	*prototype->name = '\0';
	return 0;
}

int control_give_verdict(struct control *control, uint32_t index, uint32_t verdict)
{
	return 0;
}

int control_witness(struct control *control, uint32_t watch, uint8_t entered[IOTRACE_HOOKS_MAX])
{
	*entered = 1;
	return 0;
}

int control_report_sleepers(struct control *control)
{
	return 0;
}
