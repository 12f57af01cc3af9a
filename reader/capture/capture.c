// SPDX-License-Identifier: GPL-2.0
#include "capture/capture.h"

#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "capture/drain.h"
#include "capture/host.h"
#include "capture/mounts.h"
#include "capture/prototypes.h"
#include "capture/rehearsal.h"
#include "capture/sysfs.h"
#include "capture/user_stacks.h"
#include "trace/unfold.h"
#include "util/files.h"
#include "util/message.h"

/* What may wait between the kernel's buffers and the sink, while the output is slow. */
#define BACKLOG_BYTES (256U << 20)
/* Each round of the drain ends the wait, so this is only for when that has failed. */
#define PUMP_WAIT_NS (2 * DRAIN_IDLE_NS)
#define PUMP_RECORDS 32768
#define RECORDER_NICE (-15)
#define UNCHECKED_REMEDY \
	". To risk a crash and hook it anyway, write 1 to /sys/module/iotrace/parameters/unchecked_hooks"
#define OTHER_DESCRIPTORS 256

/* A build without libdw leaves these out, and refuses the options that need them. */
#ifndef HAVE_LIBDW
#pragma weak user_stacks_start
#pragma weak user_stacks_pass
#pragma weak user_stacks_stop
#endif

static void allow_descriptors(void)
{
	rlim_t needed = host_cpu_limit() + OTHER_DESCRIPTORS;
	struct rlimit files;

	if (getrlimit(RLIMIT_NOFILE, &files))
		return;
	/* Going past the hard limit takes CAP_SYS_RESOURCE, which a container may lack. */
	if (files.rlim_max < needed &&
	    !setrlimit(RLIMIT_NOFILE, &(struct rlimit){ needed, needed }))
		return;
	files.rlim_cur = files.rlim_max;
	setrlimit(RLIMIT_NOFILE, &files);
}

int capture_open(struct capture *capture, const struct capture_options *options)
{
	const char *disabled = host_hooks_disabled(options->attach == IOTRACE_ATTACH_KPROBE);
	int error;

	*capture = (struct capture){ .options = *options };
	if (!options->buffer_size)
		capture->options.buffer_size = host_default_buffer_size();
	error = device_filter_build(&capture->devices, &options->only.devices);
	for (unsigned int i = 0; !error && i < options->only.cgroups.count; i++)
		error = host_cgroup_id(options->only.cgroups.words[i], &(uint64_t){ 0 });
	error = error ?: control_open(&capture->control);
	if (error)
		return error;
	if (disabled)
		return fail(EPERM, "no hook would fire: %s", disabled);
	allow_descriptors();
	return prototypes_judge(capture->control);
}

static int report_failed_hooks(struct capture *capture)
{
	unsigned int working = 0;

	for (unsigned int i = 0; i < capture->hooks.count; i++) {
		const struct iotrace_hook_state *hook = &capture->hooks.hooks[i];

		working += !hook->error && hook->layers;
		if (!hook->error)
			continue;
		capture->info.failed_hooks++;
		/* Sleeps that went unseen would pass for time on the CPU. */
		if (hook->layers & IOTRACE_LAYER_WAIT)
			capture->info.layers &= ~IOTRACE_LAYER_WAIT;
		/* The rehearsal has named the calls. */
		if (hook->error == -HOOK_BYPASSED)
			continue;
		warning("cannot hook %s: %s; the trace will lack what it sees%s", hook->name,
			hook->error == -ENOENT ? "this kernel does not have it, or has inlined it" :
						 hook_failure(hook),
			hook->error == -ENODATA ? UNCHECKED_REMEDY : "");
	}
	if (working)
		return 0;
	return fail(EOPNOTSUPP, "no hook could be attached; try another --attach");
}

static void describe_filters(struct trace_info *info, const struct capture_options *options)
{
	struct selection given = options->only;

	info->process_filter = selection_names_processes(&given);
	info->device_filter = !!given.devices.count;
	if (options->command) {
		filters_add(info, FILTER_RECORDING, FILTER_COMMAND, options->command);
		given.pid_count--;
	}
	filters_add_selection(info, FILTER_RECORDING, &given);
}

int capture_start(struct capture *capture)
{
	const struct capture_options *options = &capture->options;
	struct trace_info *info = &capture->info;
	unsigned int cpu_limit = host_cpu_limit();
	uint64_t start;
	int error;

	capture->merge = merge_new(cpu_limit, BACKLOG_BYTES);
	capture->mounts = mounts_new();
	if (!capture->merge || !capture->mounts)
		return out_of_memory();
	error = control_start(capture->control, options, &capture->devices, &capture->hooks,
			      &start);
	if (error)
		return error;
	/* One reader must keep up with writers on every CPU. */
	setpriority(PRIO_PROCESS, 0, RECORDER_NICE);
	error = drain_start(&capture->drain, capture->control, capture->merge, cpu_limit,
			    options->buffer_size);
	if (!error && takes_stacks(options))
		error = user_stacks_start(&capture->user_stacks, capture->control);
	host_describe(info);
	host_date_run(info, start);
	info->layers = options->layers;
	info->options = options->options;
	describe_filters(info, options);
	capture->reached = start;
	return error ?: rehearse(capture->control, &capture->hooks) ?: report_failed_hooks(capture);
}

/* Tells the sink about @dev, the first time that it comes up. */
static int describe_device(struct capture *capture, uint32_t dev, unsigned int cpu, uint64_t time)
{
	struct iotrace_record record, *announced;

	if (!DEV_MAJOR(dev) || map_get(&capture->described_devices, dev))
		return 0;
	if (map_put(&capture->described_devices, dev, capture))
		return -ENOMEM;
	announced = map_remove(&capture->new_devices, dev);
	if (announced) {
		record = *announced;
		free(announced);
		device_add_flags(&capture->devices, &record);
	} else if (!device_describe(dev, &capture->devices, &record)) {
		return 0;
	}
	record.time = time;
	return capture->sink->record(capture->sink->context, cpu, &record);
}

/* What a new device is built on may be settled only later, so it is described again when used. */
static int pass_new_device(struct capture *capture, unsigned int cpu,
			   const struct iotrace_record *record)
{
	uint32_t dev = record->device.dev;
	struct iotrace_record *copy = map_find_or_add(&capture->new_devices, dev, sizeof(*copy));

	if (!copy)
		return -ENOMEM;
	*copy = *record;
	device_add_flags(&capture->devices, copy);
	map_remove(&capture->described_devices, dev);
	capture->last_devices = 0;
	return capture->sink->record(capture->sink->context, cpu, copy);
}

static int describe_at_start(uint32_t dev, void *context)
{
	struct capture *capture = context;

	return describe_device(capture, dev, 0, capture->info.start_ns);
}

static uint64_t devices_of(const struct iotrace_record *step)
{
	return (uint64_t)step->block.disk << 32 | step->block.dev;
}

/* Passes on a record that may refer to something which the sink has yet to be told of. */
static noinline int describe_and_pass(struct capture *capture, unsigned int cpu,
				      const struct iotrace_record *record)
{
	int error = 0;

	if (record_is_step(record)) {
		error = describe_device(capture, record->block.disk, cpu, record->time) ?:
				describe_device(capture, record->block.dev, cpu, record->time);
		capture->last_devices = devices_of(record);
	} else if (record->type == IOTRACE_SLEEP) {
		error = symbols_describe(&capture->symbols, capture->control, cpu, record,
					 capture->sink);
	} else if (unlikely(record->type == IOTRACE_FILE)) {
		error = describe_device(capture, record->file.dev, cpu, record->time);
	} else if (unlikely(record->type == IOTRACE_DEVICE)) {
		return pass_new_device(capture, cpu, record);
	}
	return error ?: mounts_pass(capture->mounts, cpu, record, capture->sink);
}

static int pass_record(void *context, unsigned int cpu, const struct iotrace_record *record)
{
	struct capture *capture = context;
	bool is_plain = record_is_step(record) ? devices_of(record) == capture->last_devices :
						 type_of(record)->class == RECORD_CALL ||
							 record->type == IOTRACE_RESULT;

	if (record->type == IOTRACE_STEPS)
		capture->steps_over_ns = record->time + STEPS_SPAN_NS;
	if (likely(is_plain))
		return mounts_pass(capture->mounts, cpu, record, capture->sink);
	return describe_and_pass(capture, cpu, record);
}

static int pass_awaiting(struct capture *capture)
{
	int status = user_stacks_pass(capture->user_stacks, capture->awaiting_cpu,
				      &capture->awaiting, merge_is_filling(capture->merge),
				      capture->sink);

	if (status != USER_STACKS_NOT_READY)
		capture->awaiting.type = 0;
	return status;
}

static int pass_record_with_stacks(void *context, unsigned int cpu,
				   const struct iotrace_record *record)
{
	struct capture *capture = context;

	if (likely(record->type != IOTRACE_CALL_STACK))
		return pass_record(capture, cpu, record);
	capture->awaiting = *record;
	capture->awaiting_cpu = cpu;
	return pass_awaiting(capture);
}

/* A stack that is not ready pauses the stream. The caller's other work goes on, and the draining. */
static int consume(struct capture *capture, uint64_t *reached)
{
	const struct record_sink passing = {
		.context = capture,
		.record = capture->user_stacks ? pass_record_with_stacks : pass_record,
	};
	int status = capture->awaiting.type ? pass_awaiting(capture) : 0;

	status = status ?:
			  merge_consume(capture->merge, &passing, PUMP_WAIT_NS, PUMP_RECORDS,
					reached);
	return status == USER_STACKS_NOT_READY ? 0 : status;
}

/* The last steps of a STEPS wait for a later record, and on an idle machine none might come. */
static int mark_time(struct capture *capture)
{
	const struct iotrace_record mark = { .time = capture->steps_over_ns, .type = IOTRACE_TIME };

	if (mark.time <= merge_time(capture->merge) || mark.time >= capture->reached)
		return 0;
	merge_skip_to(capture->merge, mark.time);
	return capture->sink->record(capture->sink->context, 0, &mark);
}

/* ftrace keeps its promise to our own callbacks, but kprobes can be switched off under us. */
static int check_kprobes(struct capture *capture)
{
	bool uses_kprobes = false;
	const char *disabled;

	for (unsigned int i = 0; i < capture->hooks.count; i++)
		uses_kprobes |= capture->hooks.hooks[i].attach == IOTRACE_ATTACH_KPROBE;
	if (!uses_kprobes || (!capture->finished && monotonic_ns() < capture->next_hook_check))
		return 0;
	capture->next_hook_check = monotonic_ns() + NSEC_PER_SEC;
	disabled = host_hooks_disabled(true);
	return disabled ? fail(EPERM, "the hooks have stopped firing: %s", disabled) : 0;
}

int capture_pump(struct capture *capture, const struct record_sink *sink)
{
	uint64_t reached = capture->reached;
	bool first = !capture->sink;
	int error;

	capture->sink = sink;
	if (first) {
		merge_skip_to(capture->merge, capture->info.start_ns);
		error = sysfs_each_device(describe_at_start, capture);
		if (error)
			return error;
	}
	if (capture->awaited_ns > reached)
		drain_hurry(capture->drain);
	error = consume(capture, &reached) ?: drain_progress(capture->drain, &capture->progress);
	capture->finished = reached == DRAIN_FINISHED;
	capture->reached = MAX(capture->reached,
			       capture->finished ? capture->progress.time : reached);
	return error ?: mark_time(capture) ?: check_kprobes(capture);
}

int capture_stop(struct capture *capture)
{
	return drain_stop(capture->drain);
}

void capture_close(struct capture *capture)
{
	drain_free(capture->drain);
	merge_free(capture->merge);
	mounts_free(capture->mounts);
	if (!capture->user_stacks || user_stacks_stop(capture->user_stacks))
		control_close(capture->control);
	map_free(&capture->described_devices, NULL);
	map_free(&capture->new_devices, free);
	symbols_free(&capture->symbols);
	*capture = (struct capture){ 0 };
}
