// SPDX-License-Identifier: GPL-2.0
/* Swapping, against the kernel's own count of the pages. */
#include <sys/mman.h>

#include "lib/suite.h"

#define BYTES MIB

static long swapped(const char *counter)
{
	return atol(strstr(read_file("/proc/vmstat"), counter) + strlen(counter));
}

static void swap_out_and_in(long flags)
{
	char *memory = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, flags | MAP_ANONYMOUS, -1, 0);

	must(memory != MAP_FAILED);
	pin_to(0);
	for (long i = 0; i < BYTES; i += PAGE)
		memory[i] = 'x';
	must(!madvise(memory, BYTES, MADV_PAGEOUT));
	/* Once written, the pages can be dropped. Reclaim may find less than it is asked for. */
	status_of("sync /dev/vdb; echo 2M 2>/dev/null >/sys/fs/cgroup/swapper/memory.reclaim");
	for (long i = 0; i < BYTES; i += PAGE)
		must(memory[i] == 'x');
}

static void swap_both_kinds(long unused)
{
	write_file("/sys/fs/cgroup/swapper/cgroup.procs", "0");
	swap_out_and_in(MAP_PRIVATE);
	swap_out_and_in(MAP_SHARED);
}

GUEST_TEST_PAIR(swapping_has_its_own_class, partition, file)
{
	const char *area = "/dev/vdb";
	long in, out;

	if (!strcmp(variant, "file")) {
		make_file_system("ext4", area, "/mnt/a");
		area = "/mnt/a/swap";
		run("fallocate -l 16M %s && chmod 600 %s", area, area);
	}
	run("mkswap -q %s 16384 && sync && swapon %s", area, area);
	write_file("/sys/fs/cgroup/cgroup.subtree_control", "+memory");
	mkdir("/sys/fs/cgroup/swapper", 0777);
	recording_start("-l block -d /dev/vdb");
	in = swapped("pswpin");
	out = swapped("pswpout");
	join(spawn("worker", swap_both_kinds, 0));
	run("swapoff %s", area);
	in = swapped("pswpin") - in;
	out = swapped("pswpout") - out;
	ASSERT_EQ(0, recording_stop());

	EXPECT_LT(0, in);
	EXPECT_LT(0, out);
	EXPECT_SQL(in * PAGE,
		   "SELECT sum(bytes) FROM block WHERE class = 'swap' AND op LIKE '%%READ'");
	EXPECT_SQL(out * PAGE,
		   "SELECT sum(bytes) FROM block WHERE class = 'swap' AND op LIKE '%%WRITE'");
	EXPECT_SQL(0, "SELECT count(*) FROM block WHERE class = 'swap' AND path IS NOT NULL");
}

TEST_HARNESS_MAIN
