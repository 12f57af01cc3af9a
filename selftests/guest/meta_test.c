// SPDX-License-Identifier: GPL-2.0
/* The meta layer: known calls, strace's counts, and whose requests a cold lookup makes. */
#include <signal.h>
#include <sys/file.h>
#include <sys/syscall.h>
#include <sys/xattr.h>

#include "lib/suite.h"

#define COLD_PATH "/mnt/a/cold/1/2/3/4/5/6/7/8/9/file"

/* Only the calls that every architecture has, and by number, since the C library may choose others. */
#define call(name, ...) syscall(SYS_##name, ##__VA_ARGS__)

static void known_calls(long unused)
{
	char *buffer = io_buffer();
	int top, fd;

	must(!chdir("/mnt/a"));
	top = open_file(".", O_RDONLY);
	call(mkdirat, top, "secret", 0700);
	call(mkdirat, AT_FDCWD, "./secret//", 0700);
	fd = open_file("secret/x.tmp", O_RDWR | O_CREAT);
	must(write(fd, buffer, PAGE) == PAGE);
	call(openat, top, "secret/missing/deeper", O_WRONLY | O_APPEND);
	call(openat, top, "/proc/missing", O_RDONLY);
	close(open_file("/proc/self/status", O_RDONLY));
	call(newfstatat, top, "/proc/self", buffer, 0);
	call(symlinkat, "secret/x.tmp", top, "link");
	call(readlinkat, top, "link", buffer, PAGE);
	call(newfstatat, top, "link", buffer, 0);
	call(newfstatat, fd, "", buffer, AT_EMPTY_PATH);
	call(faccessat, top, "/mnt/a/absent", R_OK);
	call(fstat, -1, buffer);
	call(fchmodat, top, "link", 0600);
	call(utimensat, fd, NULL, NULL, 0);
	call(fsetxattr, fd, "user.a", "b", 1, 0);
	call(fallocate, fd, 0, PAGE, 2 * PAGE);
	call(ftruncate, fd, 100);
	call(readahead, fd, 0, 50);
	call(flock, fd, LOCK_EX);
	fcntl(fd, F_SETLK, &(struct flock){ .l_type = F_WRLCK });
	fcntl(fd, F_GETFL);
	call(sync_file_range, fd, 0, PAGE, SYNC_FILE_RANGE_WRITE);
	close(fd);
	call(linkat, top, "secret/x.tmp", top, "hard", 0);
	call(unlinkat, top, "hard", 0);
	call(renameat2, top, "secret/x.tmp", top, "x.final", 0);
	call(renameat2, top, "secret/x.tmp", top, "secret/y", 0);
	call(unlinkat, top, "secret", AT_REMOVEDIR);
	call(syncfs, top);
	call(sync);
}

static void wait_for_lock(long unused)
{
	flock(open_file("/mnt/a/locked", O_RDONLY), LOCK_EX);
}

static void open_cold_path(long unused)
{
	close(open_file(COLD_PATH, O_RDONLY));
}

static void check_known_calls(struct __test_metadata *_metadata)
{
	static const char *const rows[] = {
		"MKDIR mkdirat /mnt/a/secret 0",
		"MKDIR mkdirat /mnt/a/secret -17",
		"OPEN openat /mnt/a/secret/missing/deeper O_WRONLY|O_APPEND -2",
		"SYMLINK symlinkat /mnt/a/link 0",
		"READLINK readlinkat /mnt/a/link 12",
		"STAT newfstatat /mnt/a/secret/x.tmp 0",
		"STAT newfstatat /mnt/a/secret/x.tmp 0",
		"STAT faccessat /mnt/a/absent -2",
		"STAT fstat -9",
		"SETATTR fchmodat /mnt/a/secret/x.tmp 0",
		"SETATTR utimensat /mnt/a/secret/x.tmp 0",
		"XATTR fsetxattr /mnt/a/secret/x.tmp 0",
		"FALLOCATE fallocate /mnt/a/secret/x.tmp 4096 8192 0",
		"TRUNCATE ftruncate /mnt/a/secret/x.tmp 100 0",
		"ADVISE readahead /mnt/a/secret/x.tmp 0 50 0",
		"LOCK flock /mnt/a/secret/x.tmp 0",
		"LOCK fcntl /mnt/a/secret/x.tmp 0",
		"SYNC sync_file_range /mnt/a/secret/x.tmp 0 4096 0",
		"LINK linkat /mnt/a/secret/x.tmp /mnt/a/hard 0",
		"UNLINK unlinkat /mnt/a/hard 0",
		"RENAME renameat2 /mnt/a/secret/x.tmp /mnt/a/x.final 0",
		"RENAME renameat2 /mnt/a/secret/x.tmp /mnt/a/secret/y -2",
		"RMDIR unlinkat /mnt/a/secret 0",
		"SYNC syncfs /mnt/a 0",
		"SYNC sync 0",
		"NULL",
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		EXPECT_TEXT(
			rows[i],
			"SELECT op || ' ' || via || ifnull(' ' || path, '') || "
			"ifnull(' ' || new_path, '') || ifnull(' ' || flags, '') || "
			"ifnull(' ' || offset, '') || iif(size, ' ' || size, '') || ' ' || result "
			"FROM meta WHERE comm = 'caller' AND op != 'OTHER' AND latency_ns > 0 "
			"ORDER BY op_id LIMIT 1 OFFSET %zu",
			i);
	}
	EXPECT_TEXT("OPEN a,OPEN x.tmp,WRITE x.tmp,CLOSE x.tmp,CLOSE a",
		    "SELECT group_concat(op_name || ' ' || filename) FROM vfs_log "
		    "WHERE comm = 'caller'");
	EXPECT_SQL(0, "SELECT count(*) FROM meta JOIN vfs USING (op_id)");
	EXPECT_TEXT("SYNC",
		    "SELECT group_concat(DISTINCT meta.op) FROM meta JOIN waits USING (op_id) "
		    "WHERE via = 'syncfs'");
}

/* The log has the open when its file is found, and the table has all of it. */
static void check_cold_open(struct __test_metadata *_metadata)
{
	long requests = sql("SELECT count(*) FROM block WHERE origin_comm = 'opener'");

	EXPECT_LE(10, requests);
	EXPECT_SQL(requests,
		   "SELECT count(*) FROM block JOIN vfs USING (op_id), vfs_log "
		   "WHERE vfs.op = 'OPEN' AND vfs.path = '" COLD_PATH "' AND class = 'metadata' "
		   "AND vfs_log.comm = 'opener' AND op_name = 'OPEN' "
		   "AND block.time_ns BETWEEN vfs.time_ns AND timestamp "
		   "AND timestamp < vfs.time_ns + latency_ns");
}

/* No name is left, and of the calls that waited for nothing, only those on the path are. */
static void check_anonymized(struct __test_metadata *_metadata)
{
	const char *table = "/mnt/scratch/hidden.csv/meta.csv";

	run("cd /mnt/scratch && " READER " anonymize %s --path /mnt/a/secret -o hidden && " READER
	    " export hidden/* -f csv -o hidden.csv",
	    run_directory());
	EXPECT_EQ(2, count_lines(table, ",STAT,"));
	EXPECT_EQ(2, count_lines(table, ",RENAME,"));
	EXPECT_EQ(0, count_lines(table, ",READLINK,"));
	EXPECT_EQ(1, status_of("grep -rqE 'secret|deeper|final|caller' /mnt/scratch/hidden*"));
}

GUEST_TEST(each_call_with_its_paths)
{
	pid_t waiter;

	make_file_system("ext4", "/dev/vda", "/mnt/a");
	run("mkdir -p $(dirname " COLD_PATH ") && : >" COLD_PATH " && : >/mnt/a/locked && "
	    "umount /mnt/a && mount -o noatime /dev/vda /mnt/a");
	must(!flock(open_file("/mnt/a/locked", O_RDONLY), LOCK_EX));
	recording_start("--comm caller --comm opener --comm waiter");
	waiter = spawn("waiter", wait_for_lock, 0);
	join(spawn("opener", open_cold_path, 0));
	join(spawn("caller", known_calls, 0));
	while (!count_lines("/proc/locks", "->"))
		usleep(10000);
	ASSERT_EQ(0, recording_stop());
	kill(waiter, SIGKILL);

	check_known_calls(_metadata);
	check_cold_open(_metadata);
	check_anonymized(_metadata);
	EXPECT_TEXT("LOCK /mnt/a/locked", "SELECT op || ' ' || path FROM meta WHERE unfinished");
	run(READER " report --json %s >/mnt/scratch/report", run_directory());
	EXPECT_LT(0, count_lines("/mnt/scratch/report", "\"path\": \"/mnt/a/x.final\""));
}

/* strace counts the calls on every kind of file, and all opens and uses of fcntl(). */
GUEST_TEST(counts_agree_with_strace)
{
	char *rest, *line;
	int compared = 0;

	make_file_system("xfs", "/dev/vda", "/mnt/a");
	run("cd /mnt/a && mkdir -p from/sub && touch from/a from/sub/b && ln -s a from/c && "
	    "ln from/a from/d && ln -s /bin/sh work");
	recording_start("-l meta --all-files");
	run("cd /mnt/a && strace -f -c -U name,calls,errors -o /mnt/scratch/counts ./work -c "
	    "'cp -a from to; find to -size +1; mv to/a to/e; truncate -s 5 to/e; rm -r to; "
	    "sync -f .'");
	ASSERT_EQ(0, recording_stop());

	for (rest = read_file("/mnt/scratch/counts"); (line = strsep(&rest, "\n"));) {
		long calls, errors = 0;
		char name[32];

		if (sscanf(line, "%31s %ld %ld", name, &calls, &errors) < 2 ||
		    !strcmp(name, "fcntl") ||
		    !count_lines("module/uapi/meta_calls.h", text("META_CALL(%s,", name)))
			continue;
		compared++;
		EXPECT_TEXT(text("%s %ld %ld", name, strcmp(name, "openat") ? calls : errors,
				 errors),
			    "SELECT '%s ' || count(*) || ' ' || count(*) FILTER (WHERE result < 0) "
			    "FROM meta WHERE via = '%s' AND op != 'OTHER' "
			    "AND comm IN ('work', 'cp', 'find', 'mv', 'truncate', 'rm', 'sync')",
			    name, name);
	}
	EXPECT_LE(12, compared);
}

TEST_HARNESS_MAIN
