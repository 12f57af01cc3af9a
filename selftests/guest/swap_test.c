// SPDX-License-Identifier: GPL-2.0
/* Swapping, against the kernel's own count of the pages. */
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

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

static void hold_memory(long unused)
{
	write_file("/sys/fs/cgroup/sleeper/cgroup.procs", "0");
	memset(mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 'x',
	       BYTES);
	raise(SIGSTOP);
}

static void expect_swapping(struct __test_metadata *_metadata, const char *area, const char *device)
{
	const char *written =
		"SELECT sum(bytes) FROM block WHERE class = 'swap' AND op LIKE '%WRITE'";
	long in, out, pushed_out;
	pid_t sleeper;

	run("mkswap -q %s 16384 && sync && swapon %s", area, area);
	write_file("/sys/fs/cgroup/cgroup.subtree_control", "+memory");
	mkdir("/sys/fs/cgroup/swapper", 0777);
	mkdir("/sys/fs/cgroup/sleeper", 0777);
	sleeper = spawn("sleeper", hold_memory, 0);
	must(waitpid(sleeper, NULL, WUNTRACED) == sleeper);
	recording_start(text("-l block -d %s", device));
	in = swapped("pswpin");
	out = swapped("pswpout");
	status_of("echo 2M 2>/dev/null >/sys/fs/cgroup/sleeper/memory.reclaim");
	pushed_out = swapped("pswpout") - out;
	join(spawn("worker", swap_both_kinds, 0));
	run("swapoff %s", area);
	in = swapped("pswpin") - in;
	out = swapped("pswpout") - out;
	ASSERT_EQ(0, recording_stop());
	must(!kill(sleeper, SIGCONT));
	join(sleeper);

	EXPECT_LT(0, in);
	EXPECT_LT(0, pushed_out);
	EXPECT_LT(pushed_out, out);
	EXPECT_SQL(in * PAGE,
		   "SELECT sum(bytes) FROM block WHERE class = 'swap' AND op LIKE '%%READ' AND "
		   "origin_pid > 0");
	EXPECT_SQL(out * PAGE, "%s", written);
	EXPECT_SQL(0, "SELECT count(*) FROM block WHERE class = 'swap' AND path IS NOT NULL");
	/* A task answers for making room in its own cgroup, and otherwise only the cgroup is known. */
	EXPECT_SQL(pushed_out * PAGE,
		   "%s AND origin_comm = '[cgroup]' AND origin_cgroup = '/sleeper'", written);
	EXPECT_SQL((out - pushed_out) * PAGE,
		   "%s AND origin_pid > 0 AND origin_cgroup = '/swapper'", written);
}

GUEST_TEST(swapping_to_a_file)
{
	make_file_system("ext4", "/dev/vdb", "/mnt/a");
	run("fallocate -l 16M /mnt/a/swap && chmod 600 /mnt/a/swap");
	expect_swapping(_metadata, "/mnt/a/swap", "/dev/vdb");
}

GUEST_TEST(swapping_to_a_disk)
{
	expect_swapping(_metadata, "/dev/vdb", "/dev/vdb");
}

/* On Linux 6.1 this takes no bio. */
GUEST_TEST(swapping_to_zram)
{
	run("modprobe zram && echo 16M >/sys/block/zram0/disksize");
	expect_swapping(_metadata, "/dev/zram0", "/dev/zram0");
	run("rmmod zram");
}

TEST_HARNESS_MAIN
