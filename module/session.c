// SPDX-License-Identifier: GPL-2.0
#include "session.h"

#include <linux/debugfs.h>
#include <linux/module.h>
#include <linux/random.h>
#include <linux/security.h>

#include "filter.h"
#include "hook.h"
#include "id.h"
#include "meta.h"
#include "names.h"
#include "snapshots.h"
#include "tasks.h"

u64 iotrace_id_keys[3] __read_mostly;

static DEFINE_MUTEX(session_lock);
static enum iotrace_session_state state;
static struct pid *owner;
static char owner_comm[TASK_COMM_LEN];
static struct dentry *directory;

void iotrace_session_lock(void)
{
	mutex_lock(&session_lock);
}

void iotrace_session_unlock(void)
{
	mutex_unlock(&session_lock);
}

enum iotrace_session_state iotrace_session_state(void)
{
	return state;
}

struct pid *iotrace_session_owner(const char **comm)
{
	*comm = owner_comm;
	return owner;
}

static const struct iotrace_hook *const tasks[] = { iotrace_task_hooks, NULL };
static const struct iotrace_hook *const returns[] = { iotrace_call_hooks, NULL };
static const struct iotrace_hook *const events[] = {
	iotrace_classic_hooks,
	iotrace_pagecache_hooks,
	iotrace_vfs_hooks,
	iotrace_async_hooks,
	iotrace_extent_hooks,
	iotrace_block_hooks,
	iotrace_fsync_hooks,
	iotrace_name_hooks,
	iotrace_meta_hooks,
	iotrace_device_hooks,
	iotrace_wait_hooks,
	iotrace_reclaim_hooks,
	NULL,
};

struct iotrace_prototype *iotrace_session_prototype(unsigned int index)
{
	static const struct iotrace_hook *const *const stages[] = { tasks, returns, events };

	for (int stage = 0; stage < ARRAY_SIZE(stages); stage++)
		for (const struct iotrace_hook *const *table = stages[stage]; *table; table++)
			for (const struct iotrace_hook *hook = *table; hook->name; hook++)
				if (hook->prototype && !index--)
					return hook->prototype;
	return NULL;
}

static int attach_hooks(enum iotrace_attach how, struct netlink_ext_ack *extack)
{
	/* Without these, a new thread could be taken for a dead one. */
	if (iotrace_hooks_attach(tasks, how)) {
		NL_SET_ERR_MSG(extack,
			       "the sched_process_free or task_newtask tracepoint is missing");
		return -EOPNOTSUPP;
	}
	if (iotrace_tasks_follow()) {
		NL_SET_ERR_MSG(extack, "too many threads to follow: raise the module's task_slots");
		return -ENOSPC;
	}
	if (iotrace_hooks_attach(returns, how))
		iotrace_filter.results = false;
	/* The reader is told of each failure, and the rest still record. */
	iotrace_hooks_attach(events, how);
	return 0;
}

static void tear_down(void)
{
	iotrace_hooks_detach();
	iotrace_channel_destroy();
	iotrace_tasks_destroy();
	iotrace_waits_destroy();
	iotrace_snapshots_destroy();
}

int iotrace_session_start(u32 buffer_size, enum iotrace_attach how, u64 *time,
			  struct netlink_ext_ack *extack)
{
	int error;

	if (iotrace_hooks_are_stuck()) {
		NL_SET_ERR_MSG(extack, "the kernel would not detach the last run's hooks: reboot");
		return -ENOTRECOVERABLE;
	}
	get_random_bytes(iotrace_id_keys, sizeof(iotrace_id_keys));
	for (int i = 0; i < ARRAY_SIZE(iotrace_id_keys); i++)
		iotrace_id_keys[i] |= 1;
	iotrace_filter.recorder = current->tgid;

	error = iotrace_channel_create(directory, buffer_size);
	if (error)
		return error;
	error = iotrace_tasks_create();
	if (error)
		NL_SET_ERR_MSG(extack, "no memory for the threads: lower the module's task_slots");
	else
		error = iotrace_waits_create()		   ?:
				iotrace_snapshots_create() ?:
							     attach_hooks(how, extack);
	if (error) {
		tear_down();
		return error;
	}
	iotrace_names_prepare();
	iotrace_meta_prepare();
	*time = iotrace_channel_start();
	state = SESSION_RUNNING;
	return 0;
}

void iotrace_session_stop(struct iotrace_progress *progress)
{
	u64 missed[IOTRACE_COUNTERS] = {};

	iotrace_waits_report_sleepers(false);
	iotrace_hooks_missed(missed);
	iotrace_channel_stop(missed, progress);
	state = SESSION_STOPPED;
}

static int session_open(struct inode *inode, struct file *file)
{
	int error = -EBUSY;

	if (!capable(CAP_SYS_ADMIN))
		return -EPERM;
	/* Lockdown does not stop a loaded module from hooking, so it must stop itself. */
	if (security_locked_down(LOCKDOWN_TRACEFS))
		return -EKEYREJECTED;
	if (mutex_lock_killable(&session_lock))
		return -EINTR;
	if (state == SESSION_CLOSED) {
		state = SESSION_OPEN;
		owner = get_pid(task_tgid(current));
		get_task_comm(owner_comm, current);
		error = 0;
	}
	mutex_unlock(&session_lock);
	return error;
}

/* A session that has started keeps its snapshots until this file is released. */
static ssize_t session_read(struct file *file, char __user *buffer, size_t size, loff_t *position)
{
	bool started;

	if (mutex_lock_interruptible(&session_lock))
		return -ERESTARTSYS;
	started = state == SESSION_RUNNING || state == SESSION_STOPPED;
	mutex_unlock(&session_lock);
	return started ? iotrace_snapshot_read(buffer, size) : -EINVAL;
}

static int session_release(struct inode *inode, struct file *file)
{
	struct iotrace_progress progress = {};

	mutex_lock(&session_lock);
	if (state == SESSION_RUNNING)
		iotrace_session_stop(&progress);
	if (state == SESSION_STOPPED)
		tear_down();
	put_pid(owner);
	owner = NULL;
	state = SESSION_CLOSED;
	mutex_unlock(&session_lock);
	return 0;
}

/* While it is open, .owner keeps the module loaded. */
static const struct file_operations session_operations = {
	.owner = THIS_MODULE,
	.open = session_open,
	.read = session_read,
	.release = session_release,
};

int iotrace_session_init(void)
{
	struct dentry *file;

	directory = debugfs_create_dir(IOTRACE_FAMILY, NULL);
	if (IS_ERR(directory))
		return PTR_ERR(directory);
	file = debugfs_create_file("session", 0400, directory, NULL, &session_operations);
	if (IS_ERR(file))
		debugfs_remove(directory);
	return PTR_ERR_OR_ZERO(file);
}

void iotrace_session_exit(void)
{
	debugfs_remove(directory);
}
