// SPDX-License-Identifier: GPL-2.0
/* The nine classic functions, against a known program, the disk's counters and ftrace. */
#include "lib/suite.h"

#define CPUS 4
#define ROUNDS 5
#define TRANSFERS 20
#define FTRACE "/sys/kernel/tracing/"

static void known_work(long cpu)
{
	pin_to(cpu);
	for (int round = 0; round < ROUNDS; round++) {
		int fd = open_file(text("/mnt/a/file%ld", cpu), O_RDWR | O_CREAT | O_NOATIME);

		for (int i = 0; i < TRANSFERS; i++)
			must(write(fd, io_buffer(), 3000 + cpu) == 3000 + cpu);
		/* Kernels differ in which of the two has vfs_fsync() inlined. */
		must(!(round % 2 ? fdatasync(fd) : fsync(fd)));
		must(!posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED));
		for (int i = 0; i < TRANSFERS; i++)
			must(pread(fd, io_buffer(), 1000 + cpu, i * 2000L) == 1000 + cpu);
		close(fd);
	}
}

static char *expected_lines(long cpu)
{
	char *lines = NULL;
	size_t size;
	FILE *out = open_memstream(&lines, &size);

	for (int round = 0; round < ROUNDS; round++) {
		fputs("OPEN 0 O_RDWR|O_CREAT|O_NOATIME;", out);
		for (int i = 0; i < TRANSFERS; i++)
			fprintf(out, "WRITE %ld O_RDWR|O_NOATIME;", 3000 + cpu);
		fputs("FSYNC 0 O_RDWR|O_NOATIME;", out);
		for (int i = 0; i < TRANSFERS; i++)
			fprintf(out, "READ %ld O_RDWR|O_NOATIME;", 1000 + cpu);
		fputs("CLOSE 0 O_RDWR|O_NOATIME;", out);
	}
	fclose(out);
	return lines;
}

static long ftrace_calls(const char *trace, pid_t pid, const char *function)
{
	char *rest = strdup(trace), *line;
	char *task = strdup(text("-%d ", pid)), *call = strdup(text(": %s ", function));
	long count = 0;

	while ((line = strsep(&rest, "\n")))
		count += strstr(line, task) && strstr(line, call);
	return count;
}

static void check_worker(struct __test_metadata *_metadata, long cpu, pid_t pid, const char *trace)
{
	EXPECT_TEXT(
		expected_lines(cpu),
		"SELECT group_concat(op_name || ' ' || size_val || ' ' || flags_str || ';', '') "
		"FROM vfs_log WHERE pid = %d",
		pid);
	EXPECT_TEXT(text("worker file%ld %ld", cpu, inode_of(text("/mnt/a/file%ld", cpu))),
		    "SELECT group_concat(DISTINCT comm || ' ' || filename || ' ' || inode) "
		    "FROM vfs_log WHERE pid = %d",
		    pid);
	EXPECT_LT(0, ftrace_calls(trace, pid, "filemap_add_folio"));
	EXPECT_SQL(ftrace_calls(trace, pid, "filemap_add_folio"),
		   "SELECT count(*) FROM cache_log WHERE pid = %d AND status = 'MISS'", pid);
	EXPECT_SQL(ftrace_calls(trace, pid, "folio_mark_accessed"),
		   "SELECT count(*) FROM cache_log WHERE pid = %d AND status = 'HIT'", pid);
	EXPECT_TEXT(
		text("%d cpu:%ld ppid:%d(tester)", pid, cpu, getpid()),
		"SELECT group_concat(DISTINCT tid || ' ' || cpu_id || ' ' || parent_info) "
		"FROM block_log WHERE pid = %d AND comm = 'worker' AND operation = 'REQ_OP_READ' "
		"AND nr_sectors > 8",
		pid);
}

static void check_disk(struct __test_metadata *_metadata, struct disk_stat before,
		       struct disk_stat after)
{
	const char *data = "FROM block_log WHERE operation IN ('REQ_OP_READ', 'REQ_OP_WRITE')";

	EXPECT_LT(0, in_audit("vda", "traced.own_requests"));
	EXPECT_EQ(after.requests - before.requests,
		  sql("SELECT count(*) %s", data) + in_audit("vda", "traced.own_requests") +
			  in_audit("vda", "traced.empty_flushes") -
			  in_audit("vda", "traced.requeues"));
	EXPECT_EQ(after.sectors - before.sectors,
		  sql("SELECT sum(nr_sectors) %s", data) + in_audit("vda", "traced.own_sectors") -
			  in_audit("vda", "traced.requeued_sectors"));
	EXPECT_SQL(
		after.flushes - before.flushes + in_audit("vda", "traced.requeued_flushes"),
		"SELECT count(*) FROM block_log WHERE operation = 'REQ_OP_FLUSH' AND sector = 0");
	EXPECT_SQL(0, "SELECT count(*) FROM block_log WHERE bio_size != 512 * nr_sectors");
}

GUEST_TEST_PAIR(known_program, ftrace, kprobe)
{
	static const char *const layers[] = { "vfs", "block", "cache" };
	struct disk_stat before, after;
	uint64_t began, ended;
	pid_t workers[CPUS];
	char *trace;

	make_file_system("ext4", "/dev/vda", "/mnt/a");
	set_scheduler("vda", "none");
	must(!mkdir("/mnt/a/out", 0777));
	write_file(FTRACE "tracing_on", "0");
	write_file(FTRACE "set_ftrace_filter", "filemap_add_folio folio_mark_accessed");
	write_file(FTRACE "current_tracer", "function");
	sync();
	before = disk_stat("vda");
	recording_start(text("-o /mnt/a/out --probes classic --attach %s", variant));
	recording_output("/mnt/a/out");

	write_file(FTRACE "tracing_on", "1");
	began = now_ns();
	for (int cpu = 0; cpu < CPUS; cpu++)
		workers[cpu] = spawn("worker", known_work, cpu);
	for (int cpu = 0; cpu < CPUS; cpu++)
		join(workers[cpu]);
	ended = now_ns();
	write_file(FTRACE "tracing_on", "0");
	sync();
	after = disk_stat("vda");
	ASSERT_EQ(0, recording_stop());
	trace = read_file(FTRACE "trace");
	write_file(FTRACE "current_tracer", "nop");
	write_file(FTRACE "set_ftrace_filter", "\n");

	for (int cpu = 0; cpu < CPUS; cpu++)
		check_worker(_metadata, cpu, workers[cpu], trace);
	check_disk(_metadata, before, after);
	EXPECT_SQL(0,
		   "SELECT count(*) FROM vfs_log WHERE comm = 'worker' "
		   "AND timestamp NOT BETWEEN %lu AND %lu",
		   began, ended);
	EXPECT_SQL(9,
		   "SELECT count(*) FROM manifest, json_each(manifest.json, '$.hooks.attached') "
		   "WHERE value ->> 'attach' = '%s' AND value ->> 'name' NOT GLOB '*_sys_f*sync'",
		   variant);
	EXPECT_SQL(in_manifest("events.vfs"), "SELECT count(*) FROM vfs_log");
	EXPECT_SQL(in_manifest("events.cache"), "SELECT count(*) FROM cache_log");
	EXPECT_EQ(1, count_lines(READER_ERRORS, "the output is on vda"));

	run("tar -xzOf %1$s/raw_trace_*.tar.gz manifest.json | cmp - %1$s/manifest.json",
	    run_directory());
	run(READER " logs %s/raw_trace_*.tar.gz -o /mnt/again", run_directory());
	for (size_t i = 0; i < ARRAY_SIZE(layers); i++) {
		EXPECT_EQ(0, status_of("cmp %s /mnt/again/%s/log/*.classic.log", log_of(layers[i]),
				       layers[i]));
		EXPECT_SQL(
			0,
			"SELECT count(*) FROM (SELECT timestamp - lag(timestamp) OVER () AS step "
			"FROM %s_log) WHERE step < 0",
			layers[i]);
	}
}

TEST_HARNESS_MAIN
