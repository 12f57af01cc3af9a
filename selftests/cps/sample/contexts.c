// SPDX-License-Identifier: GPL-2.0
/* Scenarios in which a call is interrupted, moved, or never finished. */

#include <linux/delay.h>
#include <linux/interrupt.h>
#include <linux/irq_work.h>
#include <linux/kthread.h>
#include <linux/module.h>
#include <linux/sched/task.h>
#include <linux/version.h>
#ifdef CONFIG_X86
#include <asm/apic.h>
#include <asm/nmi.h>
#endif

#include "sample.h"

#if LINUX_VERSION_CODE < KERNEL_VERSION(5, 17, 0)
#define kthread_complete_and_exit complete_and_exit
#endif

static void move_to(int cpu)
{
	set_cpus_allowed_ptr(current, cpumask_of(cpu));
	usleep_range(20000, 21000);
	leaf(cpu);
}

int run_migrate(int count)
{
	while (count--)
		move_to(count);
	return 0;
}

static atomic_t irq_done;

#ifdef CONFIG_X86
static bool nmi_wanted;

static int in_nmi_handler(unsigned int type, struct pt_regs *registers)
{
	if (!READ_ONCE(nmi_wanted))
		return NMI_DONE;
	leaf(3);
	WRITE_ONCE(nmi_wanted, false);
	return NMI_HANDLED;
}
#endif

static void in_irq_handler(struct irq_work *work)
{
#ifdef CONFIG_X86
	WRITE_ONCE(nmi_wanted, true);
	apic->send_IPI_mask(cpumask_of(smp_processor_id()), NMI_VECTOR);
	while (READ_ONCE(nmi_wanted))
		cpu_relax();
#endif
	leaf(2);
	atomic_inc(&irq_done);
}

static void in_softirq_handler(struct tasklet_struct *tasklet)
{
	int seen = atomic_read(&irq_done);
	static struct irq_work work;

	init_irq_work(&work, in_irq_handler);
	irq_work_queue(&work);
	while (atomic_read(&irq_done) == seen)
		cpu_relax();
	leaf(1);
}

/* Each level interrupts the one below, inside its traced call. */
int run_interrupts(int count)
{
	static DECLARE_TASKLET(tasklet, in_softirq_handler);

#ifdef CONFIG_X86
	register_nmi_handler(NMI_LOCAL, in_nmi_handler, 0, "cps_sample");
#endif
	local_bh_disable();
	tasklet_schedule(&tasklet);
	local_bh_enable();
	tasklet_kill(&tasklet);
#ifdef CONFIG_X86
	unregister_nmi_handler(NMI_LOCAL, "cps_sample");
#endif
	leaf(0);
	return 0;
}

static void __noreturn die(struct completion *done)
{
	kthread_complete_and_exit(done, 0);
}

static int dying_thread(void *done)
{
	die(done);
}

/* The pause lets each task be freed, so that the next may get its address. */
int run_dying_threads(int count)
{
	while (count--) {
		DECLARE_COMPLETION_ONSTACK(done);

		if (IS_ERR(kthread_run(dying_thread, &done, "dying")))
			return -ENOMEM;
		wait_for_completion(&done);
		msleep(20);
		rcu_barrier();
	}
	return 0;
}

static DECLARE_COMPLETION(crowd_may_go);
static atomic_t crowd_inside;

static void wait_in_crowd(void)
{
	atomic_inc(&crowd_inside);
	wait_for_completion(&crowd_may_go);
	leaf(0);
}

static notrace int crowd_thread(void *unused)
{
	wait_in_crowd();
	atomic_dec(&crowd_inside);
	return 0;
}

/* So many tasks inside a call at once that they must share the runtime's buckets. */
int run_crowd(int count)
{
	int started = 0;

	reinit_completion(&crowd_may_go);
	while (started < count && !IS_ERR(kthread_run(crowd_thread, NULL, "crowd")))
		started++;
	while (atomic_read(&crowd_inside) < started)
		msleep(20);
	complete_all(&crowd_may_go);
	while (atomic_read(&crowd_inside))
		msleep(20);
	return started == count ? 0 : -ENOMEM;
}
