// SPDX-License-Identifier: GPL-2.0
/* A file, a path or a process is the right one at the time, whatever has moved or been reused. */
#include <pthread.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>

#include "lib/suite.h"

#define RENAMES 2000

/* Each write has a size of its own, by which the checks find it. */
static void put(int fd, long size)
{
	must(write(fd, io_buffer(), size) == size);
}

static void put_in(const char *path, long size)
{
	int fd = open_file(path, O_WRONLY | O_CREAT | O_APPEND);

	put(fd, size);
	close(fd);
}

static void bind_mount(const char *from, const char *to)
{
	mkdir(to, 0700);
	must(!mount(from, to, NULL, MS_BIND, NULL));
}

static void rename_and_mount(long unused)
{
	int fd = open_file("/mnt/a/old/deep/db", O_WRONLY | O_CREAT);

	pin_to(0);
	put(fd, 1);
	must(!rename("/mnt/a/old", "/mnt/a/new"));
	put(fd, 2);
	for (int place = 3; place <= 6; place++) {
		bind_mount("/mnt/a/new/deep", text("/mnt/place%d", place));
		put_in(text("/mnt/place%d/db", place), place);
		must(!umount(text("/mnt/place%d", place)));
		/* Lets the mount be freed, so that the next can have its address. */
		usleep(50000);
	}
	bind_mount("/mnt/a/one", "/mnt/from");
	bind_mount("/mnt/a/new/deep", "/mnt/from/inner");
	fd = open_file("/mnt/from/inner/db", O_WRONLY);
	put(fd, 7);
	must(!mkdir("/mnt/to", 0700) && !mount("/mnt/from", "/mnt/to", NULL, MS_MOVE, NULL));
	put(fd, 8);
	must(!umount2("/mnt/to", MNT_DETACH));
	put(fd, 9);
	must(!chroot("/mnt/a/new"));
	put_in("/deep/jailed", 10);
}

static void write_in_namespace(long size)
{
	must(!unshare(CLONE_NEWNS));
	bind_mount(size == 11 ? "/mnt/a/one" : "/mnt/a/two", "/mnt/data");
	put_in("/mnt/data/db", size);
}

static void write_same_path_in_namespace(long size)
{
	must(!unshare(CLONE_NEWNS));
	put_in("/mnt/a/plain", size);
}

static void *write_as_worker(void *unused)
{
	prctl(PR_SET_NAME, "worker");
	put_in("/mnt/a/threaded", MIB);
	return NULL;
}

static void lead_a_worker(long unused)
{
	pthread_t worker;

	must(!pthread_create(&worker, NULL, write_as_worker, NULL) && !pthread_join(worker, NULL));
}

static void rename_to_and_fro(long unused)
{
	pin_to(1);
	for (int i = 0; i < RENAMES; i++)
		must(!rename("/mnt/a/to", "/mnt/a/fro-with-a-name-too-long-to-be-inline") &&
		     !rename("/mnt/a/fro-with-a-name-too-long-to-be-inline", "/mnt/a/to"));
}

static void write_under_renames(long unused)
{
	int fd = open_file("/mnt/a/to/db", O_WRONLY | O_CREAT);
	pid_t renamer = spawn("renamer", rename_to_and_fro, 0);

	pin_to(0);
	for (int i = 0; i < RENAMES; i++)
		put(fd, 14);
	join(renamer);
}

static int start_pipe[2];

/* Of the three processes in each line of descent, only the last does any I/O. */
static void write_as_grandchild(long size)
{
	pid_t parent = getpid(), child = fork();

	if (child) {
		if (size == 15)
			join(child);
		return;
	}
	must(read(start_pipe[0], io_buffer(), 1) == 1);
	while (size == 16 && getppid() == parent)
		usleep(1000);
	put_in("/mnt/a/descendant", size);
}

/* The first line is older than the recording. In the second, the writer is an orphan. */
static void beget(long unused)
{
	pid_t older = spawn("caller", write_as_grandchild, 15);

	join(older);
	join(spawn("caller", write_as_grandchild, 16));
}

#define WRITE_OF "FROM vfs WHERE op = 'WRITE' AND size = "

GUEST_TEST(paths_at_the_time)
{
	static const char *const paths[] = {
		[1] = "/mnt/a/old/deep/db",
		[2] = "/mnt/a/new/deep/db",
		[3] = "/mnt/place3/db",
		[4] = "/mnt/place4/db",
		[5] = "/mnt/place5/db",
		[6] = "/mnt/place6/db",
		[7] = "/mnt/from/inner/db",
		[8] = "/mnt/to/inner/db",
		[9] = "/mnt/a/new/deep/db",
		[10] = "/mnt/a/new/deep/jailed",
		[11] = "/mnt/a/one/db /mnt/data/db",
		[12] = "/mnt/a/two/db /mnt/data/db",
		[13] = "/mnt/a/plain",
	};
	pid_t ancestor;

	make_file_system("ext4", "/dev/vda", "/mnt/a");
	run("cd /mnt/a && mkdir -p old/deep one two to");
	must(!pipe(start_pipe));
	ancestor = spawn("caller", beget, 0);
	recording_start("-l vfs --comm caller --comm worker");
	must(write(start_pipe[1], "go", 2) == 2);
	join(ancestor);
	join(spawn("caller", rename_and_mount, 0));
	join(spawn("caller", write_in_namespace, 11));
	join(spawn("caller", write_in_namespace, 12));
	join(spawn("caller", write_same_path_in_namespace, 13));
	join(spawn("caller", write_under_renames, 0));
	join(spawn("idle leader", lead_a_worker, 0));
	run("until [ $(stat -c %%s /mnt/a/descendant) = 31 ]; do sleep 0.1; done");
	ASSERT_EQ(0, recording_stop());

	for (size_t size = 1; size < ARRAY_SIZE(paths); size++) {
		EXPECT_TEXT(paths[size],
			    "SELECT path || ifnull(' ' || namespace_path, '') " WRITE_OF "%zu",
			    size);
	}
	EXPECT_SQL(RENAMES, "SELECT count(*) " WRITE_OF "14 AND path IN ('/mnt/a/to/db', "
			    "'/mnt/a/fro-with-a-name-too-long-to-be-inline/db')");
	run(READER " report --json %s >/mnt/scratch/report", run_directory());
	EXPECT_LT(0, count_lines("/mnt/scratch/report", "\"comm\": \"idle leader\""));
	EXPECT_EQ(0, count_lines("/mnt/scratch/report", "\"comm\": \"worker\""));

	run("cd /mnt/scratch && " READER " anonymize %s -o hidden && " READER
	    " export hidden/* -p %d -f csv -o descendants && " READER
	    " export hidden/* -f csv -o hidden.csv && " READER
	    " report --json hidden/* >hidden.json",
	    run_directory(), ancestor);
	EXPECT_EQ(2, count_lines("/mnt/scratch/descendants/vfs.csv", ",WRITE,"));
	EXPECT_EQ(1, status_of("cd /mnt/scratch && grep -rqE '/mnt|/data/|/deep|idle leader' "
			       "hidden.csv hidden.json"));
}

static void write_pages(long pages)
{
	static const char *const paths
		[] = { [4] = "/mnt/a/s1/one", [8] = "/mnt/a/s2/two", [2] = "/mnt/a/snapshot/one" };

	put_in(paths[pages], pages * PAGE);
}

static void write_directly(long pages)
{
	put(open_file("/mnt/a/s2/two", O_WRONLY | O_DIRECT), pages * PAGE);
}

/* ext4 gives the number of a deleted file to the next new one. */
static void reuse_numbers(long unused)
{
	put_in("/mnt/fuse/first", 1);
	must(!unlink("/mnt/fuse/first"));
	put_in("/mnt/fuse/second", 2);
	put_in("/mnt/merged/lower", 3);
	put_in("/mnt/merged/third", 4);
	must(!unlink("/mnt/merged/third"));
	put_in("/mnt/merged/fourth", 5);
}

GUEST_TEST(files_that_share_a_number)
{
	static const char *const reused[] = { "fuse/first", "fuse/second", "merged/lower",
					      "merged/third", "merged/fourth" };
	pid_t first, second, third, fourth;

	make_file_system("btrfs", "/dev/vda", "/mnt/a");
	make_file_system("ext4", "/dev/vdb", "/mnt/b");
	run("cd /mnt/a && btrfs -q subvolume create s1 && btrfs -q subvolume create s2 && "
	    ": >s1/one && : >s2/two && btrfs -q subvolume snapshot s1 snapshot");
	run("cd /mnt/b && mkdir behind lower upper work /mnt/fuse /mnt/merged && : >lower/lower && "
	    "modprobe fuse && bindfs behind /mnt/fuse && "
	    "mount -t overlay none /mnt/merged -o lowerdir=lower,upperdir=upper,workdir=work");
	ASSERT_EQ(inode_of("/mnt/a/s1/one"), inode_of("/mnt/a/s2/two"));
	recording_start("--comm caller");
	join(first = spawn("caller", write_pages, 4));
	join(second = spawn("caller", write_pages, 8));
	join(third = spawn("caller", write_pages, 2));
	sync();
	join(fourth = spawn("caller", write_directly, 3));
	join(spawn("caller", reuse_numbers, 0));
	run("umount /mnt/fuse");
	ASSERT_EQ(0, recording_stop());

	EXPECT_TEXT(text("/mnt/a/snapshot/one 2 %d,/mnt/a/s2/two 3 %d,/mnt/a/s1/one 4 %d,"
			 "/mnt/a/s2/two 8 %d",
			 third, fourth, first, second),
		    "SELECT group_concat(path || ' ' || pages || ' ' || origin_pid) FROM "
		    "(SELECT path, sum(bytes) / 4096 AS pages, origin_pid FROM block "
		    "WHERE path LIKE '/mnt/a/%%' GROUP BY 1, 3 ORDER BY 2)");
	EXPECT_SQL(1, "SELECT count(DISTINCT inode) FROM vfs WHERE path LIKE '/mnt/fuse/%%'");
	EXPECT_SQL(1, "SELECT count(DISTINCT inode) FROM vfs "
		      "WHERE path IN ('/mnt/merged/third', '/mnt/merged/fourth')");
	run(READER " report --json %s >/mnt/scratch/report", run_directory());
	for (size_t i = 0; i < ARRAY_SIZE(reused); i++) {
		EXPECT_LT(0, count_lines("/mnt/scratch/report", text("\"/mnt/%s\"", reused[i])))
		TH_LOG("%s has no row", reused[i]);
	}
}

TEST_HARNESS_MAIN
