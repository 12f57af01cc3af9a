// SPDX-License-Identifier: GPL-2.0
#include "tasks.h"

#include <linux/cgroup.h>
#include <linux/hash.h>
#include <linux/mm.h>
#include <linux/moduleparam.h>
#include <linux/sched/signal.h>
#include <linux/vmalloc.h>
#include <trace/events/sched.h>
#include <trace/events/task.h>

#include "filter.h"
#include "hook.h"
#include "names.h"

/* A thread's slot lies within this many of its hash. */
#define PROBES 32

#define ANCESTORS_MAX 32
#define ANCESTORS_SIZE (ANCESTORS_MAX * sizeof("4194304 "))

static unsigned int task_slots = 32768;
module_param(task_slots, uint, 0644);
MODULE_PARM_DESC(task_slots, "Size of the thread table, raised to four times the threads alive");

/* The owners are apart from the slots, so that a search reads no line that events write. */
static struct task_struct **owners __read_mostly;
static struct iotrace_task *slots __read_mostly;
static unsigned int hash_bits __read_mostly;

static DEFINE_PER_CPU(struct iotrace_task, strangers);

DEFINE_STATIC_KEY_FALSE(iotrace_filters_comms);
DEFINE_STATIC_KEY_FALSE(iotrace_filters_cgroups);
DEFINE_STATIC_KEY_FALSE(iotrace_filters_only_comms);

/* Slot 0 means none. */
static unsigned int first_slot_for(const struct task_struct *thread)
{
	return 1 + hash_ptr(thread, hash_bits);
}

static struct iotrace_task *find(const struct task_struct *thread)
{
	unsigned int first = first_slot_for(thread);

	for (unsigned int i = first; i < first + PROBES; i++)
		if (READ_ONCE(owners[i]) == thread)
			return &slots[i];
	return NULL;
}

struct iotrace_task *iotrace_task_find(const struct task_struct *thread)
{
	return find(thread);
}

static struct iotrace_task *find_or_claim(struct task_struct *thread)
{
	unsigned int first = first_slot_for(thread);
	struct iotrace_task *task = find(thread);

	for (unsigned int i = first; !task && i < first + PROBES; i++) {
		/* iotrace_tasks_follow() may be claiming for the same new thread. */
		struct task_struct *owner = READ_ONCE(owners[i]) ?:
								   cmpxchg(&owners[i], NULL, thread);

		if (owner && owner != thread)
			continue;
		task = &slots[i];
		task->slot = i;
		task->tid = -1;
		WRITE_ONCE(task->owner, thread);
	}
	return task;
}

struct iotrace_task *iotrace_task_find_current(struct iotrace_cpu *cpu)
{
	struct iotrace_task *task = find_or_claim(current);

	if (task)
		cpu->task = task;
	return task;
}

/* io_uring's threads work for their process, and go by its name. */
static void read_comm(char comm[IOTRACE_COMM_SIZE], const struct task_struct *thread)
{
	if ((thread->flags & PF_IO_WORKER) && pid_alive(thread))
		thread = thread->group_leader;
	memset(comm, 0, IOTRACE_COMM_SIZE);
	memcpy(comm, thread->comm, strnlen(thread->comm, IOTRACE_COMM_SIZE - 1));
}

/* The helper that unwinds stacks is a child of one of the recorder's threads. */
static bool current_is_recorders(void)
{
	pid_t unwinding_thread = READ_ONCE(iotrace_filter.unwinding_thread);

	return current->tgid == iotrace_filter.recorder ||
	       (unwinding_thread && iotrace_parent()->pid == unwinding_thread);
}

/* For a thread with no slot. Those that the pid filter follows are given theirs at birth. */
static bool filters_reject_current(void)
{
	char comm[IOTRACE_COMM_SIZE];
	bool wanted;

	if (!iotrace_filters_processes() || current_is_recorders())
		return false;
	if (iotrace_filter.pids.count)
		return true;
	read_comm(comm, current);
	rcu_read_lock();
	wanted = iotrace_wants_current(comm);
	rcu_read_unlock();
	return !wanted;
}

struct iotrace_task *iotrace_task_find_wanted(struct iotrace_cpu *cpu)
{
	struct iotrace_task *task, *stranger;

	if (iotrace_is_current_stranger(cpu->task) && iotrace_task_is_unchanged(cpu->task))
		return NULL;
	task = find(current);
	if (task) {
		cpu->task = task;
		return task;
	}
	/* Taken before the filters look, so that a change in between makes a mismatch. */
	stranger = this_cpu_ptr(&strangers);
	memcpy(&stranger->comm, current->comm, sizeof(stranger->comm));
	stranger->cgroups = rcu_access_pointer(current->cgroups);
	stranger->tid = current->pid;
	stranger->start_time = current->start_time;
	stranger->switches = current->nvcsw + current->nivcsw;
	cpu->task = stranger;
	if (filters_reject_current())
		return NULL;
	cpu->task = &slots[0];
	return iotrace_task_find_current(cpu);
}

void iotrace_task_lose_wanted(struct iotrace_cpu *cpu, enum iotrace_counter counter)
{
	if (cpu->task != this_cpu_ptr(&strangers))
		iotrace_lose_for(cpu, counter, IOTRACE_LOST_NO_SLOT);
}

void iotrace_task_refresh(struct iotrace_task *task)
{
	char comm[IOTRACE_COMM_SIZE];

	memcpy(&task->comm, current->comm, sizeof(task->comm));
	task->cgroups = rcu_access_pointer(current->cgroups);
	task->tid = current->pid;
	task->start_time = current->start_time;
	task->has_syscalls = !(current->flags & (PF_KTHREAD | PF_IO_WORKER));
	task->announced = false;
	task->role = (current->flags & PF_KTHREAD ? IOTRACE_TASK_KTHREAD : 0) |
		     (current->flags & PF_WQ_WORKER ? IOTRACE_TASK_WORKER : 0);

	read_comm(comm, current);
	rcu_read_lock();
	if (current_is_recorders())
		task->role |= IOTRACE_TASK_RECORDER;
	else if ((task->followed || !iotrace_filter.pids.count) && iotrace_wants_current(comm))
		task->role |= IOTRACE_TASK_SELECTED;
	rcu_read_unlock();
}

/* Leaves the path in @cpu's scratch buffer, with room for other texts after it. Returns its length. */
static int find_cgroup_path(struct iotrace_cpu *cpu, struct cgroup *cgroup)
{
	const int room = IOTRACE_TEXT_MAX - IOTRACE_COMM_SIZE - ANCESTORS_SIZE;
	int length = cgroup_path(cgroup, cpu->names->scratch, room);

	/* A cut path would name some other cgroup. */
	return length < 0 || length >= room ? 0 : length;
}

/* Those above the parent, which may do no I/O and so never be named. Returns the length. */
static int list_ancestors(char *text)
{
	const struct task_struct *ancestor = iotrace_parent();
	int length = 0;

	for (int i = 0; i < ANCESTORS_MAX && pid_alive(ancestor); i++) {
		ancestor = rcu_dereference_sched(ancestor->real_parent);
		if (!ancestor->tgid)
			break;
		length += scnprintf(text + length, ANCESTORS_SIZE - length, "%d ", ancestor->tgid);
	}
	return length;
}

static bool send_texts(struct iotrace_cpu *cpu, enum iotrace_counter counter)
{
	char *path = cpu->names->scratch, own[IOTRACE_COMM_SIZE], *leader;
	int length;

	rcu_read_lock();
	length = find_cgroup_path(cpu, task_dfl_cgroup(current));
	rcu_read_unlock();
	path[length] = '\0';
	leader = path + length + 1;
	read_comm(own, current);
	read_comm(leader, pid_alive(current) ? current->group_leader : current);
	if (!strcmp(leader, own))
		*leader = '\0';
	length += 1 + strlen(leader) + 1;
	length += list_ancestors(path + length);
	return iotrace_send_text(cpu, counter, path, length);
}

bool iotrace_task_announce(struct iotrace_cpu *cpu, struct iotrace_task *task,
			   enum iotrace_counter counter)
{
	const struct task_struct *parent = iotrace_parent();
	u16 flags = task->role | IOTRACE_TASK_LEADER_KNOWN |
		    (task->ever_announced ? 0 : IOTRACE_TASK_NEW);
	struct iotrace_record *record;

	if (!send_texts(cpu, counter))
		return false;
	record = iotrace_reserve(cpu, counter, IOTRACE_TASK, 0, flags, task->slot);
	if (!record)
		return false;
	task->ppid = parent->tgid;
	memcpy(&task->parent_comm, parent->comm, sizeof(task->parent_comm));

	iotrace_clear_payload(record);
	record->name.pid = current->tgid;
	record->name.tid = current->pid;
	record->name.ppid = task->ppid;
	read_comm(record->name.comm, current);
	read_comm(record->name.parent_comm, parent);
	iotrace_commit(cpu, record);
	task->announced = true;
	task->ever_announced = true;
	return true;
}

u32 iotrace_cgroup_slot(struct iotrace_cpu *cpu, struct cgroup *cgroup)
{
	/* Each CPU has one, past the end of the threads' table. */
	u32 slot = 1 + BIT(hash_bits) + PROBES + smp_processor_id();
	u16 flags = IOTRACE_TASK_NEW | IOTRACE_TASK_CGROUP;
	struct iotrace_record *record;

	if (cpu->named_cgroup == cgroup_id(cgroup))
		return slot;
	if (iotrace_wants_all_of(cgroup))
		flags |= IOTRACE_TASK_SELECTED;
	if (!iotrace_send_text(cpu, IOTRACE_COUNT_LINKS, cpu->names->scratch,
			       find_cgroup_path(cpu, cgroup)))
		return 0;
	record = iotrace_reserve(cpu, IOTRACE_COUNT_LINKS, IOTRACE_TASK, 0, flags, slot);
	if (!record)
		return 0;
	iotrace_clear_payload(record);
	iotrace_commit(cpu, record);
	cpu->named_cgroup = cgroup_id(cgroup);
	return slot;
}

static bool follow(struct task_struct *thread)
{
	struct iotrace_task *task = find_or_claim(thread);

	if (task)
		WRITE_ONCE(task->followed, true);
	return task;
}

/* Its parent may be gone by the time that the child does any I/O. */
static void record_fork(struct iotrace_cpu *cpu, const struct task_struct *child)
{
	struct iotrace_task *parent = iotrace_task_selected(cpu, IOTRACE_COUNT_LINKS);
	struct iotrace_record *record = NULL;

	if (parent)
		record = iotrace_reserve_for(cpu, parent, IOTRACE_COUNT_LINKS, IOTRACE_FORK, 0, 0);
	if (!record)
		return;
	record->name.pid = child->tgid;
	iotrace_commit(cpu, record);
}

/* Runs in the parent, before the child does. */
static void on_new_task(void *unused, struct task_struct *child, CLONE_FLAGS_TYPE clone_flags)
{
	unsigned long interrupts;
	struct iotrace_cpu *cpu = iotrace_enter(&interrupts);
	struct iotrace_task *parent = find(current);

	if (parent && READ_ONCE(parent->followed) && !follow(child))
		iotrace_lose_for(cpu, IOTRACE_COUNT_LINKS, IOTRACE_LOST_NO_SLOT);
	if (!(clone_flags & CLONE_THREAD))
		record_fork(cpu, child);
	iotrace_leave(interrupts);
}

/* Later than exit, which is followed by the closing of the thread's files. */
static void on_task_freed(void *unused, struct task_struct *thread)
{
	unsigned long interrupts;
	struct iotrace_cpu *cpu = iotrace_enter(&interrupts);
	struct iotrace_task *task;

	while ((task = find(thread))) {
		struct iotrace_record *record = NULL;

		if (task->ever_announced)
			record = iotrace_reserve(cpu, IOTRACE_COUNT_LINKS, IOTRACE_EXIT, 0, 0,
						 task->slot);
		if (record) {
			iotrace_clear_payload(record);
			iotrace_commit(cpu, record);
		}
		memset(task, 0, sizeof(*task));
		/* Pairs with the cmpxchg() in find_or_claim(), which expects a zeroed slot. */
		smp_store_release(&owners[task - slots], NULL);
	}
	iotrace_leave(interrupts);
}

static bool descends_from_filter(struct task_struct *thread)
{
	for (; thread->pid; thread = rcu_dereference(thread->real_parent))
		if (iotrace_set_has(&iotrace_filter.pids, thread->tgid))
			return true;
	return false;
}

int iotrace_tasks_follow(void)
{
	struct task_struct *process, *thread;
	int error = 0;

	if (!iotrace_filter.pids.count)
		return 0;
	rcu_read_lock();
	for_each_process_thread(process, thread)
		if (descends_from_filter(thread) && !follow(thread))
			error = -ENOSPC;
	rcu_read_unlock();
	return error;
}

static unsigned int count_threads(void)
{
	struct task_struct *process;
	unsigned int count = 0;

	rcu_read_lock();
	for_each_process(process)
		count += get_nr_threads(process);
	rcu_read_unlock();
	return count;
}

static void set_key(struct static_key_false *key, bool on)
{
	if (on)
		static_branch_enable(key);
	else
		static_branch_disable(key);
}

int iotrace_tasks_create(void)
{
	unsigned int wanted = max(READ_ONCE(task_slots), 4 * count_threads());
	unsigned int count, cpu;

	hash_bits = order_base_2(min_t(unsigned int, wanted, IOTRACE_TASK_SLOTS_MAX / 2));
	count = 1 + BIT(hash_bits) + PROBES;
	/* vmalloc would take the last free page before it gave up. */
	if (count * (sizeof(*owners) + sizeof(*slots)) >> PAGE_SHIFT > si_mem_available() / 2)
		return -ENOMEM;
	owners = __vmalloc(count * sizeof(*owners), GFP_KERNEL | __GFP_ZERO | __GFP_RETRY_MAYFAIL);
	slots = __vmalloc(count * sizeof(*slots), GFP_KERNEL | __GFP_ZERO | __GFP_RETRY_MAYFAIL);
	if (!owners || !slots) {
		iotrace_tasks_destroy();
		return -ENOMEM;
	}
	for_each_possible_cpu(cpu)
		per_cpu(iotrace_cpus, cpu).task = &slots[0];
	set_key(&iotrace_filters_comms, iotrace_filter.comm_count);
	set_key(&iotrace_filters_cgroups, iotrace_filter.cgroup_count);
	set_key(&iotrace_filters_only_comms, iotrace_filter.comm_count &&
						     !iotrace_filter.cgroup_count &&
						     !iotrace_filter.pids.count);
	return 0;
}

void iotrace_tasks_destroy(void)
{
	vfree(owners);
	vfree(slots);
	owners = NULL;
	slots = NULL;
}

const struct iotrace_hook iotrace_task_hooks[] = {
	TRACEPOINT_HOOK(sched_process_free, on_task_freed, IOTRACE_LAYERS_ALL,
			HOOK_CLASSIC | HOOK_FULL | HOOK_BOOKS),
	TRACEPOINT_HOOK(task_newtask, on_new_task, IOTRACE_LAYERS_ALL,
			HOOK_CLASSIC | HOOK_FULL | HOOK_BOOKS),
	{}
};
