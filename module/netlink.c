// SPDX-License-Identifier: GPL-2.0
/* The commands of uapi/iotrace.h. */
#include "netlink.h"
#include "waits.h"

#include <linux/file.h>
#include <linux/module.h>
#include <net/genetlink.h>

#include "filter.h"
#include "hook.h"
#include "names.h"
#include "session.h"
#include "snapshots.h"
#include "stacks.h"
#include "waits.h"

#define SMALL_REPLY_SIZE 512

static const struct nla_policy policy[IOTRACE_A_COUNT] = {
	[IOTRACE_A_PROTOCOL] = { .type = NLA_U32 },
	[IOTRACE_A_LAYERS] = NLA_POLICY_RANGE(NLA_U32, 1, IOTRACE_LAYERS_ALL),
	[IOTRACE_A_OPTIONS] = NLA_POLICY_MASK(NLA_U32, IOTRACE_OPTIONS_ALL),
	[IOTRACE_A_ATTACH] = NLA_POLICY_MAX(NLA_U32, IOTRACE_ATTACH_KPROBE),
	[IOTRACE_A_BUFFER_SIZE] = { .type = NLA_U32 },
	[IOTRACE_A_PIDS] = { .type = NLA_BINARY },
	[IOTRACE_A_COMMS] = { .type = NLA_BINARY },
	[IOTRACE_A_CGROUPS] = { .type = NLA_BINARY },
	[IOTRACE_A_FILE_DEVICES] = { .type = NLA_BINARY },
	[IOTRACE_A_DISKS] = { .type = NLA_BINARY },
	[IOTRACE_A_FD] = { .type = NLA_U32 },
	[IOTRACE_A_STACK_NUMBER] = { .type = NLA_U32 },
	[IOTRACE_A_INDEX] = { .type = NLA_U32 },
	[IOTRACE_A_VERDICT] = NLA_POLICY_MAX(NLA_U32, IOTRACE_VERDICTS - 1),
	[IOTRACE_A_WATCH] = { .type = NLA_U32 },
	[IOTRACE_A_STACK_NS] = { .type = NLA_U64 },
	[IOTRACE_A_STACK_EVERY] = { .type = NLA_U32 },
};

static struct genl_family family;

static int put_u64(struct sk_buff *reply, int attribute, u64 value)
{
	return nla_put_u64_64bit(reply, attribute, value, IOTRACE_A_PAD);
}

static int status(struct genl_info *info, struct sk_buff *reply)
{
	const char *comm;
	struct pid *owner = iotrace_session_owner(&comm);

	if (owner && (nla_put_u32(reply, IOTRACE_A_OWNER_PID, pid_vnr(owner)) ||
		      nla_put_string(reply, IOTRACE_A_OWNER_COMM, comm)))
		return -EMSGSIZE;
	return nla_put_u32(reply, IOTRACE_A_PROTOCOL, IOTRACE_PROTOCOL) ?:
		       nla_put_string(reply, IOTRACE_A_VERSION, IOTRACE_VERSION);
}

static int require_state(struct genl_info *info, enum iotrace_session_state state)
{
	const char *comm;

	if (iotrace_session_owner(&comm) != task_tgid(current)) {
		GENL_SET_ERR_MSG(info, "this process has not opened iotrace/session in debugfs");
		return -EBADF;
	}
	if (iotrace_session_state() != state) {
		GENL_SET_ERR_MSG(info, "a session starts once, then stops once");
		return -EINVAL;
	}
	return 0;
}

static int read_array(struct genl_info *info, int type, void *values, size_t size,
		      unsigned int *count)
{
	const struct nlattr *attribute = info->attrs[type];

	if (!attribute)
		return 0;
	if (nla_len(attribute) % size || nla_len(attribute) / size > IOTRACE_FILTER_MAX) {
		NL_SET_ERR_MSG_ATTR(info->extack, attribute, "a filter has a bad length");
		return -EINVAL;
	}
	memcpy(values, nla_data(attribute), nla_len(attribute));
	*count = nla_len(attribute) / size;
	return 0;
}

static int read_set(struct genl_info *info, int type, struct iotrace_set *set)
{
	return read_array(info, type, set->values, sizeof(set->values[0]), &set->count);
}

/* From the caller's namespace to the initial one, and from a thread to its process. */
static int translate_pids(struct iotrace_set *pids)
{
	int error = 0;

	rcu_read_lock();
	for (unsigned int i = 0; i < pids->count && !error; i++) {
		struct task_struct *thread = pid_task(find_vpid(pids->values[i]), PIDTYPE_PID);

		if (thread)
			pids->values[i] = thread->tgid;
		else
			error = -ESRCH;
	}
	rcu_read_unlock();
	return error;
}

static u32 optional_u32(struct genl_info *info, int type)
{
	return info->attrs[type] ? nla_get_u32(info->attrs[type]) : 0;
}

static int read_stack_options(struct genl_info *info, struct iotrace_filter *filter)
{
	const struct nlattr *threshold = info->attrs[IOTRACE_A_STACK_NS];

	filter->stack_ns = (threshold ? nla_get_u64(threshold) : 0) ?: S64_MAX;
	filter->stack_every = optional_u32(info, IOTRACE_A_STACK_EVERY);
	if (filter->stack_ns > 0 && filter->stack_every <= IOTRACE_STACK_EVERY_MAX)
		return 0;
	GENL_SET_ERR_MSG(info, "the time or the interval for user stacks is too large");
	return -EINVAL;
}

static int read_filter(struct genl_info *info, struct iotrace_filter *filter)
{
	memset(filter, 0, sizeof(*filter));
	filter->layers = optional_u32(info, IOTRACE_A_LAYERS);
	filter->options = optional_u32(info, IOTRACE_A_OPTIONS);
	filter->results = !(filter->options & (IOTRACE_OPTION_CLASSIC | IOTRACE_OPTION_NO_RESULTS));
	filter->by_device = info->attrs[IOTRACE_A_FILE_DEVICES] || info->attrs[IOTRACE_A_DISKS];
	if (read_set(info, IOTRACE_A_PIDS, &filter->pids) ||
	    read_set(info, IOTRACE_A_FILE_DEVICES, &filter->file_devices) ||
	    read_set(info, IOTRACE_A_DISKS, &filter->disks) ||
	    read_array(info, IOTRACE_A_COMMS, filter->comms, sizeof(filter->comms[0]),
		       &filter->comm_count) ||
	    read_array(info, IOTRACE_A_CGROUPS, filter->cgroups, sizeof(filter->cgroups[0]),
		       &filter->cgroup_count))
		return -EINVAL;
	return read_stack_options(info, filter) ?: translate_pids(&filter->pids);
}

static int start(struct genl_info *info, struct sk_buff *reply)
{
	u32 size = optional_u32(info, IOTRACE_A_BUFFER_SIZE);
	struct iotrace_hook_state hook;
	u64 time;
	int error;

	if (optional_u32(info, IOTRACE_A_PROTOCOL) != IOTRACE_PROTOCOL)
		return -EPROTONOSUPPORT;
	if (!info->attrs[IOTRACE_A_LAYERS] || size < IOTRACE_BUFFER_MIN ||
	    size > IOTRACE_BUFFER_MAX) {
		GENL_SET_ERR_MSG(info, "a run needs layers, and a buffer of 4 KiB to 1 GiB");
		return -EINVAL;
	}
	error = require_state(info, SESSION_OPEN) ?: read_filter(info, &iotrace_filter);
	if (error)
		return error;
	error = iotrace_session_start(size, optional_u32(info, IOTRACE_A_ATTACH), &time,
				      info->extack);
	for (unsigned int i = 0; !error && iotrace_hook_state(i, &hook); i++)
		error = nla_put(reply, IOTRACE_A_HOOK, sizeof(hook), &hook);
	return error ?: put_u64(reply, IOTRACE_A_TIME, time);
}

static int report_progress(struct genl_info *info, struct sk_buff *reply,
			   void (*advance)(struct iotrace_progress *progress))
{
	struct iotrace_progress progress = {};
	int error = require_state(info, SESSION_RUNNING);

	if (error)
		return error;
	advance(&progress);
	if (put_u64(reply, IOTRACE_A_TIME, progress.time) ||
	    put_u64(reply, IOTRACE_A_LOST, progress.lost) ||
	    put_u64(reply, IOTRACE_A_OWN_CALLS, progress.own_calls) ||
	    nla_put_u32(reply, IOTRACE_A_LOSS_CAUSES, progress.loss_causes))
		return -EMSGSIZE;
	return nla_put_u32(reply, IOTRACE_A_CHANNELS, progress.channels);
}

/* stat() cannot say: it has no generation, and btrfs and overlayfs make up device numbers. */
static int identify(struct genl_info *info, struct sk_buff *reply)
{
	struct iotrace_record record;
	struct file *file;

	if (GENL_REQ_ATTR_CHECK(info, IOTRACE_A_FD))
		return -EINVAL;
	file = fget(nla_get_u32(info->attrs[IOTRACE_A_FD]));
	if (!file)
		return -EBADF;
	memset(&record, 0, sizeof(record));
	record.type = IOTRACE_OWN_FILE;
	iotrace_extent_identify(&record, d_real_inode(file->f_path.dentry));
	fput(file);
	return nla_put(reply, IOTRACE_A_RECORD, sizeof(record), &record);
}

static int prototype(struct genl_info *info, struct sk_buff *reply)
{
	struct iotrace_prototype *found =
		iotrace_session_prototype(optional_u32(info, IOTRACE_A_INDEX));
	int error = require_state(info, SESSION_OPEN);

	if (error || !found)
		return error;
	if (info->attrs[IOTRACE_A_VERDICT])
		found->verdict = nla_get_u32(info->attrs[IOTRACE_A_VERDICT]);
	return nla_put(reply, IOTRACE_A_PROTOTYPE, sizeof(*found), found);
}

static int witness(struct genl_info *info, struct sk_buff *reply)
{
	int error = require_state(info, SESSION_RUNNING);
	u8 entered[IOTRACE_HOOKS_MAX] = {};

	if (error)
		return error;
	iotrace_hooks_witness(optional_u32(info, IOTRACE_A_WATCH) ? current : NULL, entered);
	return nla_put(reply, IOTRACE_A_WITNESSED, sizeof(entered), entered);
}

static int require_started(struct genl_info *info)
{
	bool stopped = iotrace_session_state() == SESSION_STOPPED;

	return require_state(info, stopped ? SESSION_STOPPED : SESSION_RUNNING);
}

static int open_mapped_file(struct genl_info *info, struct sk_buff *reply)
{
	int fd = require_started(info) ?: get_unused_fd_flags(O_CLOEXEC);
	struct file *file = ERR_PTR(-EMSGSIZE);

	if (fd < 0)
		return fd;
	if (!nla_put_u32(reply, IOTRACE_A_FD, fd))
		file = iotrace_snapshot_open(optional_u32(info, IOTRACE_A_INDEX));
	if (IS_ERR(file))
		put_unused_fd(fd);
	else
		fd_install(fd, file);
	return PTR_ERR_OR_ZERO(file);
}

static int describe_stack(struct genl_info *info, struct sk_buff *reply)
{
	int error = require_started(info);
	char *text;

	if (error)
		return error;
	text = kzalloc(IOTRACE_TEXT_MAX, GFP_KERNEL);
	if (!text)
		return -ENOMEM;
	error = iotrace_stack_describe(optional_u32(info, IOTRACE_A_STACK_NUMBER), text);
	error = error ?: nla_put_string(reply, IOTRACE_A_STACK, text);
	kfree(text);
	return error;
}

static int report_sleepers(struct genl_info *info)
{
	int error = require_state(info, SESSION_RUNNING);

	if (!error)
		iotrace_waits_report_sleepers(true);
	return error;
}

static int run_command(struct genl_info *info, struct sk_buff *reply)
{
	switch (info->genlhdr->cmd) {
	case IOTRACE_CMD_START:
		return start(info, reply);
	case IOTRACE_CMD_SYNC:
		return report_progress(info, reply, iotrace_channel_sync);
	case IOTRACE_CMD_STOP:
		return report_progress(info, reply, iotrace_session_stop);
	case IOTRACE_CMD_IDENTIFY:
		return identify(info, reply);
	case IOTRACE_CMD_STACK:
		return describe_stack(info, reply);
	case IOTRACE_CMD_PROTOTYPE:
		return prototype(info, reply);
	case IOTRACE_CMD_SLEEPERS:
		return report_sleepers(info);
	case IOTRACE_CMD_WITNESS:
		return witness(info, reply);
	case IOTRACE_CMD_MAPPED_FILE:
		return open_mapped_file(info, reply);
	default:
		return status(info, reply);
	}
}

static size_t reply_size(u8 command)
{
	if (command == IOTRACE_CMD_STACK)
		return SMALL_REPLY_SIZE + IOTRACE_TEXT_MAX;
	if (command != IOTRACE_CMD_START)
		return SMALL_REPLY_SIZE;
	return SMALL_REPLY_SIZE +
	       IOTRACE_HOOKS_MAX * nla_total_size(sizeof(struct iotrace_hook_state));
}

static int on_request(struct sk_buff *request, struct genl_info *info)
{
	struct sk_buff *reply;
	void *header;
	int error;

	/* GENL_ADMIN_PERM would ask for CAP_NET_ADMIN. */
	if (!netlink_capable(request, CAP_SYS_ADMIN))
		return -EPERM;
	reply = genlmsg_new(reply_size(info->genlhdr->cmd), GFP_KERNEL);
	if (!reply)
		return -ENOMEM;
	header = genlmsg_put_reply(reply, info, &family, 0, info->genlhdr->cmd);
	iotrace_session_lock();
	error = header ? run_command(info, reply) : -EMSGSIZE;
	iotrace_session_unlock();
	if (error) {
		nlmsg_free(reply);
		return error;
	}
	genlmsg_end(reply, header);
	return genlmsg_reply(reply, info);
}

static const struct genl_small_ops operations[] = {
	{ .cmd = IOTRACE_CMD_STATUS, .doit = on_request },
	{ .cmd = IOTRACE_CMD_START, .doit = on_request },
	{ .cmd = IOTRACE_CMD_SYNC, .doit = on_request },
	{ .cmd = IOTRACE_CMD_STOP, .doit = on_request },
	{ .cmd = IOTRACE_CMD_IDENTIFY, .doit = on_request },
	{ .cmd = IOTRACE_CMD_STACK, .doit = on_request },
	{ .cmd = IOTRACE_CMD_PROTOTYPE, .doit = on_request },
	{ .cmd = IOTRACE_CMD_WITNESS, .doit = on_request },
	{ .cmd = IOTRACE_CMD_SLEEPERS, .doit = on_request },
	{ .cmd = IOTRACE_CMD_MAPPED_FILE, .doit = on_request },
};

static struct genl_family family __ro_after_init = {
	.name = IOTRACE_FAMILY,
	.version = IOTRACE_PROTOCOL,
	.maxattr = IOTRACE_A_COUNT - 1,
	.policy = policy,
	.netnsok = true,
	/* A start takes a while, and must not hold up other families behind their shared lock. */
	.parallel_ops = true,
	.module = THIS_MODULE,
	.small_ops = operations,
	.n_small_ops = ARRAY_SIZE(operations),
};

int __init iotrace_netlink_init(void)
{
	return genl_register_family(&family);
}

void iotrace_netlink_exit(void)
{
	genl_unregister_family(&family);
}
