// SPDX-License-Identifier: GPL-2.0
#include "capture/control.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "capture/host.h"
#include "capture/netlink.h"
#include "util/message.h"
#include "util/units.h"

struct control {
	struct netlink *netlink;
	int directory, session;
};

/* Everything that any reply can hold. */
struct reply {
	uint32_t protocol, owner_pid, fd;
	char version[32], owner_comm[IOTRACE_COMM_SIZE + 1];
	struct progress progress;
	struct iotrace_record record;
	char *stack;
	struct iotrace_prototype prototype;
	uint8_t witnessed[IOTRACE_HOOKS_MAX];
	struct hook_states *hooks;
};

static void receive(void *context, const struct netlink_attribute *attribute)
{
	struct reply *reply = context;
	struct hook_states *hooks = reply->hooks;
	const struct {
		void *place;
		size_t size;
	} fields[IOTRACE_A_COUNT] = {
		[IOTRACE_A_PROTOCOL] = { &reply->protocol, sizeof(uint32_t) },
		[IOTRACE_A_VERSION] = { reply->version, sizeof(reply->version) - 1 },
		[IOTRACE_A_OWNER_PID] = { &reply->owner_pid, sizeof(uint32_t) },
		[IOTRACE_A_OWNER_COMM] = { reply->owner_comm, IOTRACE_COMM_SIZE },
		[IOTRACE_A_TIME] = { &reply->progress.time, sizeof(uint64_t) },
		[IOTRACE_A_CHANNELS] = { &reply->progress.channels, sizeof(uint32_t) },
		[IOTRACE_A_LOSS_CAUSES] = { &reply->progress.loss_causes, sizeof(uint32_t) },
		[IOTRACE_A_LOST] = { &reply->progress.lost, sizeof(uint64_t) },
		[IOTRACE_A_OWN_CALLS] = { &reply->progress.own_calls, sizeof(uint64_t) },
		[IOTRACE_A_FD] = { &reply->fd, sizeof(uint32_t) },
		[IOTRACE_A_RECORD] = { &reply->record, sizeof(reply->record) },
		[IOTRACE_A_STACK] = { reply->stack, IOTRACE_TEXT_MAX - 1 },
		[IOTRACE_A_PROTOTYPE] = { &reply->prototype, sizeof(reply->prototype) },
		[IOTRACE_A_WITNESSED] = { reply->witnessed, sizeof(reply->witnessed) },
	};

	if (attribute->type == IOTRACE_A_HOOK && hooks && hooks->count < IOTRACE_HOOKS_MAX)
		memcpy(&hooks->hooks[hooks->count++], attribute->data,
		       MIN(attribute->length, sizeof(hooks->hooks[0])));
	else if (attribute->type < IOTRACE_A_COUNT && fields[attribute->type].place)
		memcpy(fields[attribute->type].place, attribute->data,
		       MIN(attribute->length, fields[attribute->type].size));
}

static int no_permission(void)
{
	return fail(EPERM, "recording needs root (CAP_SYS_ADMIN); run this with sudo");
}

static int report(int error, const struct netlink_call *call)
{
	if (error == -EPERM)
		return no_permission();
	if (!error)
		return 0;
	return fail(-error, "the iotrace module refused a request: %s; see dmesg",
		    call->complaint[0] ? call->complaint : strerror(-error));
}

/* A request with one attribute of @type, or with none if that is 0. */
static int ask(struct control *control, unsigned int command, unsigned int type, uint32_t value,
	       struct reply *reply)
{
	const struct netlink_attribute attribute = { type, &value, sizeof(value) };
	struct netlink_call call = { command, &attribute, !!type, receive, reply };

	return report(netlink_call(control->netlink, &call), &call);
}

static int find_module(struct control *control)
{
	int error = netlink_open(&control->netlink, IOTRACE_FAMILY);
	struct reply reply = { 0 };

	if (error == -ENOENT) {
		error = host_modprobe(IOTRACE_FAMILY);
		if (error == -EPERM)
			return fail(
				EPERM,
				"the iotrace module is installed, but the kernel refused it; 'modprobe iotrace' and dmesg say why");
		error = error ?: netlink_open(&control->netlink, IOTRACE_FAMILY);
	}
	if (error == -ENOENT)
		return fail(
			ENOENT,
			"the iotrace module is not loaded; run 'sudo insmod iotrace.ko', or install it%s",
			geteuid() ? ", and run this with sudo too" : "");
	if (error)
		return fail(-error,
			    "cannot reach the kernel by netlink: %m; is a sandbox in the way?");
	error = ask(control, IOTRACE_CMD_STATUS, 0, 0, &reply);
	if (error ||
	    (reply.protocol == IOTRACE_PROTOCOL && !strcmp(reply.version, IOTRACE_VERSION)))
		return error;
	return fail(
		EPROTO,
		"the loaded module is version %s (protocol %u) and this reader version %s (protocol %u); run 'rmmod iotrace' and load the module built with this reader",
		reply.version, reply.protocol, IOTRACE_VERSION, IOTRACE_PROTOCOL);
}

static int report_busy(struct control *control)
{
	struct reply reply = { 0 };
	int error = ask(control, IOTRACE_CMD_STATUS, 0, 0, &reply);

	/* That request waits for a dead reader's hooks to go, and then there is no owner. */
	if (error || !reply.owner_comm[0])
		return error ?: -EAGAIN;
	if (!reply.owner_pid)
		return fail(EBUSY,
			    "%s, in another PID namespace, is already recording; stop it first",
			    reply.owner_comm);
	return fail(EBUSY, "%s (pid %u) is already recording; stop it first", reply.owner_comm,
		    reply.owner_pid);
}

static int open_session(struct control *control)
{
	char mount[PATH_MAX], path[PATH_MAX + sizeof(IOTRACE_FAMILY)];
	int error;

	if (!host_find_mount("debugfs", mount))
		return fail(
			ENOENT,
			"debugfs is not mounted; run 'mount -t debugfs none /sys/kernel/debug'");
	snprintf(path, sizeof(path), "%s/" IOTRACE_FAMILY, mount);
	control->directory = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (control->directory < 0)
		return fail(errno,
			    "cannot open %s: %m; run this as root, with debugfs mounted there",
			    path);
	do {
		control->session = openat(control->directory, "session", O_RDONLY | O_CLOEXEC);
		if (control->session >= 0)
			return 0;
		if (errno == EKEYREJECTED)
			return fail(
				EPERM,
				"the kernel is in confidentiality lockdown, which forbids tracing; boot with lockdown=integrity");
		if (errno != EBUSY)
			return fail(errno, "cannot open %s/session: %m; run this as root", path);
		error = report_busy(control);
	} while (error == -EAGAIN);
	return error;
}

int control_open(struct control **result)
{
	struct control *control = calloc(1, sizeof(*control));
	int error;

	if (!control)
		return out_of_memory();
	control->directory = -1;
	control->session = -1;
	error = find_module(control) ?: open_session(control);
	if (error)
		control_close(control);
	else
		*result = control;
	return error;
}

void control_close(struct control *control)
{
	if (!control)
		return;
	if (control->session >= 0)
		close(control->session);
	if (control->directory >= 0)
		close(control->directory);
	netlink_close(control->netlink);
	free(control);
}

static int report_start(int error, const struct netlink_call *call,
			const struct capture_options *options)
{
	if (error == -ENOMEM && call->complaint[0])
		return fail(ENOMEM, "%s", call->complaint);
	if (error == -ENOMEM)
		return fail(
			ENOMEM,
			"the kernel cannot spare %s of buffer for each CPU; ask for less with -b",
			format_size(options->buffer_size).text);
	if (error != -ESRCH)
		return report(error, call);
	for (unsigned int i = 0; i < options->only.pid_count; i++)
		if (getpgid(options->only.pids[i]) < 0)
			return fail(ESRCH, "there is no process %u; give -p a running one",
				    options->only.pids[i]);
	return fail(ESRCH, "a process given with -p has exited; give a running one");
}

int control_start(struct control *control, const struct capture_options *options,
		  const struct device_filter *devices, struct hook_states *hooks, uint64_t *time)
{
	const uint32_t protocol = IOTRACE_PROTOCOL, attach = options->attach;
	const uint32_t buffer_size = options->buffer_size, stack_every = options->stack_every;
	char comms[IOTRACE_FILTER_MAX][IOTRACE_COMM_SIZE] = { 0 };
	uint64_t cgroups[IOTRACE_FILTER_MAX];
	const struct netlink_attribute attributes[] = {
		{ IOTRACE_A_PROTOCOL, &protocol, sizeof(protocol) },
		{ IOTRACE_A_LAYERS, &options->layers, sizeof(options->layers) },
		{ IOTRACE_A_OPTIONS, &options->options, sizeof(options->options) },
		{ IOTRACE_A_ATTACH, &attach, sizeof(attach) },
		{ IOTRACE_A_BUFFER_SIZE, &buffer_size, sizeof(buffer_size) },
		{ IOTRACE_A_STACK_NS, &options->stack_ns, sizeof(options->stack_ns) },
		{ IOTRACE_A_STACK_EVERY, &stack_every, sizeof(stack_every) },
		{ IOTRACE_A_PIDS, options->only.pids, options->only.pid_count * sizeof(uint32_t) },
		{ IOTRACE_A_COMMS, comms, options->only.comms.count * sizeof(comms[0]) },
		{ IOTRACE_A_CGROUPS, cgroups, options->only.cgroups.count * sizeof(cgroups[0]) },
		{ IOTRACE_A_FILE_DEVICES, devices->files.devs,
		  devices->files.count * sizeof(uint32_t) },
		{ IOTRACE_A_DISKS, devices->disks.devs, devices->disks.count * sizeof(uint32_t) },
	};
	struct reply reply = { .hooks = hooks };
	struct netlink_call call = { IOTRACE_CMD_START, attributes, ARRAY_SIZE(attributes), receive,
				     &reply };
	int error = 0;

	/* The kernel keeps only the beginning of a long name. */
	for (unsigned int i = 0; i < options->only.comms.count; i++)
		memcpy(comms[i], options->only.comms.words[i],
		       strnlen(options->only.comms.words[i], IOTRACE_COMM_SIZE - 1));
	for (unsigned int i = 0; !error && i < options->only.cgroups.count; i++)
		error = host_cgroup_id(options->only.cgroups.words[i], &cgroups[i]);
	if (!error)
		error = report_start(netlink_call(control->netlink, &call), &call, options);
	*time = reply.progress.time;
	return error;
}

static int ask_progress(struct control *control, unsigned int command, struct progress *progress)
{
	struct reply reply = { 0 };
	int error = ask(control, command, 0, 0, &reply);

	*progress = reply.progress;
	return error;
}

int control_sync(struct control *control, struct progress *progress)
{
	return ask_progress(control, IOTRACE_CMD_SYNC, progress);
}

int control_stop(struct control *control, struct progress *progress)
{
	return ask_progress(control, IOTRACE_CMD_STOP, progress);
}

int control_report_sleepers(struct control *control)
{
	struct reply reply = { 0 };

	return ask(control, IOTRACE_CMD_SLEEPERS, 0, 0, &reply);
}

int control_identify(struct control *control, int fd, struct iotrace_record *record)
{
	struct reply reply = { 0 };
	int error = ask(control, IOTRACE_CMD_IDENTIFY, IOTRACE_A_FD, fd, &reply);

	*record = reply.record;
	return error;
}

int control_snapshot(struct control *control, struct iotrace_snapshot *snapshot)
{
	ssize_t length = read(control->session, snapshot, sizeof(*snapshot));

	if (length < 0 && errno != EINTR)
		return fail(errno, "cannot read user stacks from the module: %m; see dmesg");
	return length > 0;
}

int control_mapped_file(struct control *control, uint32_t mapping)
{
	const struct netlink_attribute attribute = { IOTRACE_A_INDEX, &mapping, sizeof(mapping) };
	struct reply reply = { 0 };
	struct netlink_call call = { IOTRACE_CMD_MAPPED_FILE, &attribute, 1, receive, &reply };

	return netlink_call(control->netlink, &call) ?: (int)reply.fd;
}

int control_prototype(struct control *control, uint32_t index, struct iotrace_prototype *prototype)
{
	struct reply reply = { 0 };
	int error = ask(control, IOTRACE_CMD_PROTOTYPE, IOTRACE_A_INDEX, index, &reply);

	*prototype = reply.prototype;
	return error;
}

int control_give_verdict(struct control *control, uint32_t index, uint32_t verdict)
{
	const struct netlink_attribute attributes[] = {
		{ IOTRACE_A_INDEX, &index, sizeof(index) },
		{ IOTRACE_A_VERDICT, &verdict, sizeof(verdict) },
	};
	struct reply reply = { 0 };
	struct netlink_call call = { IOTRACE_CMD_PROTOTYPE, attributes, ARRAY_SIZE(attributes),
				     receive, &reply };

	return report(netlink_call(control->netlink, &call), &call);
}

int control_witness(struct control *control, uint32_t watch, uint8_t entered[IOTRACE_HOOKS_MAX])
{
	struct reply reply = { 0 };
	int error = ask(control, IOTRACE_CMD_WITNESS, IOTRACE_A_WATCH, watch, &reply);

	memcpy(entered, reply.witnessed, sizeof(reply.witnessed));
	return error;
}

int control_stack(struct control *control, uint32_t number, char text[IOTRACE_TEXT_MAX])
{
	struct reply reply = { .stack = memset(text, 0, IOTRACE_TEXT_MAX) };

	return ask(control, IOTRACE_CMD_STACK, IOTRACE_A_STACK_NUMBER, number, &reply);
}

int control_open_channel(struct control *control, unsigned int cpu)
{
	char name[16];
	int fd;

	snprintf(name, sizeof(name), "cpu%u", cpu);
	fd = openat(control->directory, name, O_RDONLY | O_CLOEXEC);
	return fd < 0 ? -errno : fd;
}
