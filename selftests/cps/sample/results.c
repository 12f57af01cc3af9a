// SPDX-License-Identifier: GPL-2.0
/* Scenarios for the options: errors, strings, slow calls, and a thread that never rests. */

#include <linux/delay.h>
#include <linux/err.h>
#include <linux/io.h>
#include <linux/kthread.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "sample.h"

static int check_size(int size)
{
	if (size > 100)
		return -EINVAL; /* too large */
	if (size & 1)
		return -EINVAL; /* odd */
	return size;
}

static void *find_buffer(int size)
{
	int ret = check_size(size);

	return ret < 0 ? ERR_PTR(ret) : NULL;
}

int run_request(int size)
{
	void *buffer = find_buffer(size);

	leaf(size);
	return PTR_ERR_OR_ZERO(buffer);
}

static void takes_text(const char *text)
{
}

static void takes_callbacks(int (*own)(int value), void (*kernels)(const void *memory),
			    void *inside, void *heap)
{
}

/* Nothing is read across the end of a mapping, or from a device. */
int run_strings(int count)
{
	char on_stack[] = "a \"b\"\\\n\x1b\xc3\xa9) {", *heap = kstrdup("heap", GFP_KERNEL);
	char *page = vmalloc(PAGE_SIZE);
	void __iomem *device = IS_ENABLED(CONFIG_X86) ? ioremap(0xfffff000, PAGE_SIZE) : NULL;
	void *address = &count;

	takes_text("literal");
	takes_text(on_stack);
	takes_text(heap);
	takes_text("");
	takes_text("0123456789012345678901234567890123456789012345678");
	takes_text(NULL);
	takes_text(ERR_PTR(-EIO));
	takes_text((char *)0x1000);
	takes_text((char *)&address);
	if (page) {
		/* The first byte of a page's address is always zero. */
		takes_text((char *)&page);
		memset(page, 'v', PAGE_SIZE);
		takes_text(page + PAGE_SIZE - 3);
		page[PAGE_SIZE - 1] = '\0';
		takes_text(page + PAGE_SIZE - 3);
	}
	takes_text(device ? (const char __force *)device + 0xff5 : (char *)0x1000);
	takes_callbacks(leaf, kfree, (void *)leaf + 1, heap);
	if (device)
		iounmap(device);
	vfree(page);
	kfree(heap);
	return 0;
}

static void pause_for(int ms)
{
	leaf(ms);
	/* msleep() counts ticks, which lag on a busy host, and so can end early by the clock. */
	if (ms)
		usleep_range(ms * USEC_PER_MSEC, (ms + 10) * USEC_PER_MSEC);
}

static void prepare(int ms)
{
	pause_for(0);
	pause_for(ms);
	pause_for(0);
}

int run_pauses(int ms)
{
	leaf(0);
	prepare(ms);
	prepare(0);
	return 0;
}

static struct task_struct *poller;
static atomic_t polls;

static int poll_forever(void *unused)
{
	while (!kthread_should_stop()) {
		leaf(0);
		atomic_inc(&polls);
		cond_resched();
	}
	return 0;
}

/* Starts the thread, or with 0 stops it. */
notrace int run_poller(int start)
{
	if (poller)
		kthread_stop(poller);
	poller = start ? kthread_run(poll_forever, NULL, "poller") : NULL;
	if (IS_ERR(poller))
		poller = NULL;
	return start && !poller ? -ENOMEM : 0;
}

static notrace void wait_for_polls(int count)
{
	int start = atomic_read(&polls);

	while (atomic_read(&polls) - start < count)
		usleep_range(1000, 2000);
}

/* The poller makes @count calls in the middle of it. */
int run_write(int count)
{
	check_size(2);
	wait_for_polls(count);
	return run_request(4);
}
