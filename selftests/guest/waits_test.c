// SPDX-License-Identifier: GPL-2.0
/*
 * The wait layer's kernel side, on every kernel and architecture and with several CPUs.
 * analysis/stalls_test.sh has a stall for every reason.
 */
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/wait.h>

#include "lib/suite.h"

#define SHARED "/mnt/a/shared"

/* Until @pid sleeps, and then long enough for that to be worth a stack. */
static void await_sleep(pid_t pid, const char *function)
{
	while (!strstr(read_file(text("/proc/%d/stack", pid)), function))
		tick();
	tick();
}

static void write_page(long fd)
{
	must(pwrite(fd, io_buffer(), PAGE, 0) == PAGE);
}

static void control(long request)
{
	must(!ioctl(open_file("/mnt/a", O_RDONLY), request));
}

/* The lock's first holder waits for the disk, and passes the lock to another before the victim. */
static void queue_for_a_lock(int direct, int buffered)
{
	pid_t holder, between, victim;

	run("dmsetup suspend --noudevsync --nolockfs held");
	holder = spawn("holder", write_page, direct);
	await_sleep(holder, "iomap_dio_rw");
	between = spawn("between", write_page, buffered);
	await_sleep(between, "ext4_buffered_write_iter");
	victim = spawn("victim", write_page, buffered);
	await_sleep(victim, "ext4_buffered_write_iter");
	run("dmsetup resume --noudevsync held");
	join(holder);
	join(between);
	join(victim);
}

static char *longest_stall(const char *reason)
{
	return sql_text("SELECT detail || ' by ' || ifnull(by_comm, 'nobody') FROM stalls "
			"WHERE reason = '%s' ORDER BY duration_ns DESC",
			reason);
}

GUEST_TEST(a_filtered_recording_names_who_locked_and_who_froze)
{
	int direct, buffered;
	pid_t stuck;

	run("dmsetup create --noudevsync held --table '0 131072 linear /dev/vda 0'");
	make_file_system("ext4", "/dev/dm-0", "/mnt/a");
	/* This brings in the metadata that a write needs, and leaves the file with nothing. */
	make_cold_file("/mnt/a/other", PAGE);
	buffered = open_file(SHARED, O_WRONLY | O_CREAT);
	direct = open_file(SHARED, O_WRONLY | O_DIRECT);
	write_page(direct);
	must(!ftruncate(direct, 0));

	recording_start("--comm victim");
	queue_for_a_lock(direct, buffered);
	join(spawn("freezer", control, FIFREEZE));
	stuck = spawn("victim", write_page, buffered);
	await_sleep(stuck, "percpu_rwsem_wait");
	EXPECT_EQ(0, recording_stop());
	control(FITHAW);
	join(stuck);

	EXPECT_STREQ("ext4_buffered_write_iter by holder", longest_stall("lock"));
	EXPECT_STREQ("vfs_write by freezer", longest_stall("frozen"));
	EXPECT_SQL(1, "SELECT count(*) FROM vfs JOIN stalls USING (op_id) "
		      "WHERE result IS NULL AND reason = 'frozen'");
}

TEST_HARNESS_MAIN
