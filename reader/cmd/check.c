// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "capture/capture.h"
#include "capture/child.h"
#include "capture/exercise.h"
#include "capture/meta_exercise.h"
#include "cmd/record_options.h"
#include "trace/unfold.h"
#include "util/files.h"

/* For a thread to be freed, which comes some time after its exit. */
#define SETTLE_NS (200 * NSEC_PER_MSEC)
#define ANY_VIA IOTRACE_VIAS

/* A sign of a hook is a type of record, or one of these. */
enum {
	SIGN_RETURN = IOTRACE_TYPES,
	SIGN_CACHED_READ,
	SIGN_BARE_END,
	SIGN_DIRECT_EXTENT,
	SIGN_WAKE_UP,
	SIGN_LOCK_HOLDER,
	SIGN_RECLAIM,
	SIGN_FOUND, /* a metadata call has the path that the kernel found */
	SIGN_DEAD_END, /* one that found nothing has the device where its lookup ended */
	SIGN_NONE, /* the hook leaves no record that another could not have left */
	SIGNS
};

/* The exercise may not reach an optional hook: that depends on the disk, or needs a fault. */
#define OPTIONAL 0x80

/* Every hook needs a row, or it fails. */
static const struct proof {
	const char *name_end;
	unsigned int sign, via; /* that of the record's own call, or of the last one */
	unsigned int excuses; /* EXERCISE_NO_*, or OPTIONAL */
} proofs[] = {
	{ "vfs_read", IOTRACE_READ, IOTRACE_VIA_CLASSIC },
	{ "vfs_write", IOTRACE_WRITE, IOTRACE_VIA_CLASSIC },
	{ "vfs_open", IOTRACE_OPEN, IOTRACE_VIA_CLASSIC },
	{ "folio_mark_accessed", IOTRACE_CLASSIC_HIT, ANY_VIA },
	{ "filemap_add_folio", IOTRACE_CLASSIC_MISS, ANY_VIA },
	{ "blk_mq_start_request", IOTRACE_ISSUE, ANY_VIA },
	{ "vfs_fsync_range", IOTRACE_FSYNC, ANY_VIA },
	{ "rw_verify_area", IOTRACE_READ, IOTRACE_VIA_PLAIN },
	{ "do_dentry_open", IOTRACE_OPEN, IOTRACE_VIA_PLAIN },
	{ "__fput", IOTRACE_CLOSE, ANY_VIA },
	{ "do_splice", IOTRACE_READ, IOTRACE_VIA_SPLICE },
	{ "do_sendfile", IOTRACE_READ, IOTRACE_VIA_SENDFILE },
	{ "vfs_copy_file_range", IOTRACE_READ, IOTRACE_VIA_COPY_FILE_RANGE },
	{ "64_sys_fsync", IOTRACE_FSYNC, IOTRACE_VIA_PLAIN },
	{ "64_sys_fdatasync", IOTRACE_FSYNC, IOTRACE_VIA_FDATASYNC },
	{ "sys_exit", SIGN_RETURN, IOTRACE_VIA_PLAIN },
	{ "io_issue_sqe", IOTRACE_READ, IOTRACE_VIA_IO_URING, EXERCISE_NO_IO_URING },
	{ "io_uring_complete", IOTRACE_RESULT, IOTRACE_VIA_IO_URING, EXERCISE_NO_IO_URING },
	{ "aio_complete_rw", IOTRACE_RESULT, IOTRACE_VIA_AIO, EXERCISE_NO_AIO },
	{ "aio_fsync", IOTRACE_FSYNC, IOTRACE_VIA_AIO, EXERCISE_NO_AIO },
	{ "aio_complete", SIGN_BARE_END, IOTRACE_VIA_AIO, EXERCISE_NO_AIO },
	{ "filemap_read", SIGN_CACHED_READ, ANY_VIA },
	{ "filemap_splice_read", IOTRACE_DEMAND, IOTRACE_VIA_SPLICE },
	{ "read_pages", IOTRACE_FETCH, ANY_VIA },
	{ "filemap_fault", IOTRACE_FAULT, ANY_VIA },
	{ "set_pte_range", IOTRACE_MAP, ANY_VIA },
	{ "do_set_pte", IOTRACE_MAP, ANY_VIA },
	{ "writeback_dirty_folio", IOTRACE_DIRTY, ANY_VIA },
	{ "task_newtask", IOTRACE_WRITE, ANY_VIA },
	{ "fcntl_getlk", IOTRACE_META, IOTRACE_VIA_fcntl },
	{ "fcntl_setlk", IOTRACE_META, IOTRACE_VIA_fcntl },
	{ "complete_walk", SIGN_FOUND, IOTRACE_VIA_newfstatat, EXERCISE_NO_DIRECTORY },
	{ "terminate_walk", SIGN_DEAD_END, IOTRACE_VIA_newfstatat, EXERCISE_NO_DIRECTORY },
	{ "security_path_mkdir", SIGN_FOUND, IOTRACE_VIA_mkdirat, EXERCISE_NO_DIRECTORY },
	{ "security_path_symlink", SIGN_FOUND, IOTRACE_VIA_symlinkat, EXERCISE_NO_DIRECTORY },
	{ "security_path_link", SIGN_FOUND, IOTRACE_VIA_linkat, EXERCISE_NO_DIRECTORY },
	{ "security_path_rename", SIGN_FOUND, IOTRACE_VIA_renameat2, EXERCISE_NO_DIRECTORY },
	{ "security_path_unlink", SIGN_FOUND, IOTRACE_VIA_unlinkat, EXERCISE_NO_DIRECTORY },
	{ "security_path_rmdir", SIGN_FOUND, IOTRACE_VIA_rmdir, EXERCISE_NO_DIRECTORY },
	{ "block_bio_queue", IOTRACE_QUEUE, ANY_VIA },
	{ "block_getrq", IOTRACE_GET_REQUEST, ANY_VIA },
	{ "block_rq_issue", IOTRACE_ISSUE, ANY_VIA },
	{ "block_rq_complete", IOTRACE_COMPLETE, ANY_VIA },
	{ "block_plug", IOTRACE_PLUG, ANY_VIA, OPTIONAL },
	{ "block_unplug", IOTRACE_UNPLUG, ANY_VIA, OPTIONAL },
	{ "block_rq_insert", IOTRACE_INSERT, ANY_VIA, OPTIONAL },
	{ "block_bio_backmerge", IOTRACE_BACK_MERGE, ANY_VIA, OPTIONAL },
	{ "block_bio_frontmerge", IOTRACE_FRONT_MERGE, ANY_VIA, OPTIONAL },
	{ "block_rq_merge", IOTRACE_REQUEST_MERGE, ANY_VIA, OPTIONAL },
	{ "block_split", IOTRACE_SPLIT, ANY_VIA, OPTIONAL },
	{ "block_bio_remap", IOTRACE_REMAP, ANY_VIA, OPTIONAL },
	{ "block_rq_remap", IOTRACE_REQUEST_REMAP, ANY_VIA, OPTIONAL },
	{ "block_rq_requeue", IOTRACE_REQUEUE, ANY_VIA, OPTIONAL },
	{ "block_bio_complete", IOTRACE_BIO_COMPLETE, ANY_VIA, OPTIONAL },
	{ "blk_execute_rq", IOTRACE_EXECUTE, ANY_VIA, OPTIONAL },
	{ "blk_execute_rq_nowait", IOTRACE_EXECUTE, ANY_VIA, OPTIONAL },
	{ "bdev_add", SIGN_NONE, ANY_VIA, OPTIONAL },
	{ "inc_diskseq", SIGN_NONE, ANY_VIA, OPTIONAL },
	{ "bdev_read_page", SIGN_NONE, ANY_VIA, OPTIONAL },
	{ "bdev_write_page", SIGN_NONE, ANY_VIA, OPTIONAL },
	{ "page_endio", SIGN_NONE, ANY_VIA, OPTIONAL },
	{ "__blk_throtl_bio", IOTRACE_HOLD, ANY_VIA, OPTIONAL },
	{ "iomap_dio_submit_bio", SIGN_DIRECT_EXTENT, ANY_VIA, OPTIONAL },
	{ "truncate_inode_pages_final", IOTRACE_FORGET, ANY_VIA, OPTIONAL },
	{ "sched_switch", IOTRACE_SLEEP, ANY_VIA },
	{ "sched_waking", SIGN_WAKE_UP, ANY_VIA },
	{ "contention_begin", SIGN_LOCK_HOLDER, ANY_VIA, OPTIONAL },
	{ "freeze_super", IOTRACE_FREEZE, ANY_VIA, OPTIONAL },
	{ "workingset_refault", IOTRACE_REFAULT, ANY_VIA, OPTIONAL },
	{ "_reclaim_begin", SIGN_RECLAIM, ANY_VIA, OPTIONAL },
	{ "_reclaim_end", SIGN_RECLAIM, ANY_VIA, OPTIONAL },
	{ "sched_process_free", IOTRACE_EXIT, ANY_VIA, OPTIONAL },
	{ "vfs_fsync", SIGN_NONE, ANY_VIA, OPTIONAL },
	{ "ia32_sys_fsync", SIGN_NONE, ANY_VIA, OPTIONAL },
	{ "ia32_sys_fdatasync", SIGN_NONE, ANY_VIA, OPTIONAL },
	{ "namespace_unlock", SIGN_NONE, ANY_VIA, OPTIONAL },
	{ "security_inode_free", SIGN_NONE, ANY_VIA, OPTIONAL },
	{ "io_req_cqe_overflow", SIGN_NONE, ANY_VIA, OPTIONAL },
	{ "io_req_complete_post", SIGN_NONE, ANY_VIA, OPTIONAL },
	{ "__io_submit_flush_completions", SIGN_NONE, ANY_VIA, OPTIONAL },
	{ "io_alloc_ocqe", SIGN_NONE, ANY_VIA, OPTIONAL },
	{ "aio_fsync_work", SIGN_NONE, ANY_VIA, OPTIONAL },
	{ "readahead_expand", SIGN_NONE, ANY_VIA, OPTIONAL },
	{ "filemap_read_folio", SIGN_NONE, ANY_VIA, OPTIONAL },
	{ "folio_add_file_rmap_pmd", SIGN_NONE, ANY_VIA, OPTIONAL },
	{ "do_set_pmd", SIGN_NONE, ANY_VIA, OPTIONAL },
	{ "__iomap_dio_read_simple", SIGN_NONE, ANY_VIA, OPTIONAL },
};

struct settings {
	const char *directory;
	enum iotrace_attach attach;
};

struct evidence {
	bool seen[SIGNS][ANY_VIA + 1];
	unsigned int via;
	bool as_given; /* the last path was only the caller's string */
};

static void see(struct evidence *evidence, unsigned int sign)
{
	evidence->seen[sign][evidence->via] = true;
	evidence->seen[sign][ANY_VIA] = true;
}

static void see_meta(struct evidence *evidence, const struct iotrace_record *record)
{
	if (record->type == IOTRACE_META) {
		evidence->via = record->flags & IOTRACE_CALL_ON_DIRECTORY ? IOTRACE_VIA_rmdir :
									    record->kind % ANY_VIA;
		evidence->as_given = false;
		if (!(record->flags & IOTRACE_CALL_NO_FILE))
			see(evidence, SIGN_FOUND);
	} else if (record->type == IOTRACE_FILE) {
		evidence->as_given = record->flags & IOTRACE_FILE_AS_GIVEN;
		if (evidence->as_given && record->file.dev)
			see(evidence, SIGN_DEAD_END);
	} else if (record->type == IOTRACE_TARGET && !evidence->as_given) {
		see(evidence, SIGN_FOUND);
	}
}

static int on_record(void *context, unsigned int cpu, const struct iotrace_record *record)
{
	bool is_call = record->type >= IOTRACE_OPEN && record->type <= IOTRACE_FSYNC;
	bool is_result = record->type == IOTRACE_RESULT;
	struct evidence *evidence = context;

	see_meta(evidence, record);
	if (is_call)
		evidence->via = record->kind % ANY_VIA;
	if ((is_call || is_result) && (record->flags & IOTRACE_CALL_CACHED))
		see(evidence, SIGN_CACHED_READ);
	if ((is_call && (record->flags & IOTRACE_CALL_ENDED)) || (is_result && !record->call.token))
		see(evidence, SIGN_RETURN);
	else if (is_result && (record->flags & IOTRACE_CALL_NO_VALUE))
		see(evidence, SIGN_BARE_END);
	if (record->type == IOTRACE_SLEEP && record->kind == IOTRACE_SLEEP_RECLAIMING)
		see(evidence, SIGN_RECLAIM);
	else if (record->type == IOTRACE_SLEEP && record->sleep.ready < record->sleep.duration &&
		 !(record->flags & IOTRACE_SLEEP_UNFINISHED))
		see(evidence, SIGN_WAKE_UP);
	if (record->type == IOTRACE_SLEEP && record->sleep.holder)
		see(evidence, SIGN_LOCK_HOLDER);
	if (record->type == IOTRACE_EXTENT && (record->flags & IOTRACE_EXTENT_DIRECT))
		see(evidence, SIGN_DIRECT_EXTENT);
	if (record->type == IOTRACE_STEPS) {
		see(evidence, IOTRACE_QUEUE);
		for (int place = 0; place < IOTRACE_FOLDED_STEPS; place++)
			if (record->steps.after[place])
				see(evidence, folded_type(place));
	}
	if (!is_result || (record->call.token && !(record->flags & IOTRACE_CALL_NO_VALUE)))
		see(evidence, record->type % IOTRACE_TYPES);
	return 0;
}

static const struct proof *proof_of(const char *hook)
{
	for (const struct proof *proof = proofs; proof < proofs + ARRAY_SIZE(proofs); proof++)
		if (hook_name_ends_with(hook, proof->name_end))
			return proof;
	return NULL;
}

/* The call that a hook of the meta layer begins, by the name of its function; or ANY_VIA. */
static unsigned int via_of_function(const char *function)
{
	for (unsigned int via = IOTRACE_VIA_META + 1; via < IOTRACE_VIAS; via++) {
		const char *name = via_name(via);

		if (!strcmp(function, name) ||
		    (!strncmp(function, "new", 3) && !strcmp(function + 3, name)))
			return via;
	}
	return ANY_VIA;
}

/* There are over a hundred of these hooks, so only those that fail have a line of their own. */
struct syscall_tally {
	unsigned int fired, unexercised;
};

/* Returns false unless @hook is on a system call of the meta layer, and has not failed. */
static bool tally_syscall(const struct iotrace_hook_state *hook, const struct evidence *evidence,
			  struct syscall_tally *tally)
{
	const char *native = strstr(hook->name, "64_sys_");
	unsigned int via = native ? via_of_function(native + strlen("64_sys_")) : ANY_VIA;

	if (hook->error || hook->layers != IOTRACE_LAYER_META || !strstr(hook->name, "_sys_"))
		return false;
	if (via == ANY_VIA || !meta_syscall_is_exercised(via))
		tally->unexercised++;
	else if (evidence->seen[IOTRACE_META][via])
		tally->fired++;
	else
		return false;
	return true;
}

/* Returns how many failed. */
static unsigned int print_verdicts(const struct capture *capture, const struct evidence *evidence,
				   unsigned int excuses)
{
	bool classic = capture->options.options & IOTRACE_OPTION_CLASSIC;
	struct syscall_tally syscalls = { 0 };
	unsigned int failures = 0;

	printf("--probes %s\n", classic ? "classic" : "full");
	for (unsigned int i = 0; i < capture->hooks.count; i++) {
		const struct iotrace_hook_state *hook = &capture->hooks.hooks[i];
		const struct proof *proof = proof_of(hook->name);
		const char *verdict = "attached, not exercised";

		/* The full probes have shown these. */
		if (classic && !hook->layers && !hook->error)
			continue;
		if (tally_syscall(hook, evidence, &syscalls))
			continue;
		if (hook->error == -HOOK_BYPASSED)
			verdict = "FAILED: some calls bypass it";
		else if (hook->error)
			verdict = "FAILED to attach";
		else if (!proof && hook->layers == IOTRACE_LAYER_META)
			verdict = "FAILED to fire";
		else if (!proof)
			verdict = "FAILED: this reader has no proof for it";
		else if (evidence->seen[proof->sign][proof->via])
			verdict = "fired";
		else if (!(proof->excuses & (excuses | OPTIONAL)))
			verdict = "FAILED to fire";
		failures += verdict[0] == 'F';
		printf("  %-28s %s\n", hook->name, verdict);
	}
	if (!classic)
		printf("  %-28s %u fired; %u attached, not exercised\n", "metadata system calls",
		       syscalls.fired, syscalls.unexercised);
	return failures;
}

static int watch(struct capture *capture, struct child *child, struct evidence *evidence)
{
	const struct record_sink sink = { .context = evidence, .record = on_record };
	uint64_t stop_at = UINT64_MAX;
	int error = 0;

	child_release(child);
	while (!error && !capture->finished) {
		if (child_has_ended(child))
			stop_at = monotonic_ns() + SETTLE_NS;
		if (monotonic_ns() > stop_at)
			error = capture_stop(capture);
		error = error ?: capture_pump(capture, &sink);
	}
	return error;
}

/* Returns how many hooks failed, or a negative errno that has been reported. */
static int check_probes(const struct settings *settings, struct scratch *scratch, uint32_t probes)
{
	struct capture_options options = { IOTRACE_LAYERS_ALL, probes, settings->attach };
	struct evidence evidence = { 0 };
	struct capture capture = { 0 };
	struct child child = { 0 };
	int result = child_fork_function(&child, exercise_run, scratch);

	options.only.pids[options.only.pid_count++] = child.pid;
	result = result ?: capture_open(&capture, &options) ?: capture_start(&capture);
	result = result ?: watch(&capture, &child, &evidence);
	if (!result &&
	    (child.status & ~(EXERCISE_NO_AIO | EXERCISE_NO_IO_URING | EXERCISE_NO_DIRECTORY)))
		result = -EIO;
	if (!result)
		result = print_verdicts(&capture, &evidence, child.status);
	child_dismiss(&child);
	capture_close(&capture);
	return result;
}

static int check(const struct settings *settings)
{
	struct scratch scratch = { .fd = -1 };
	int full, classic = 0;
	struct capture capture;

	/* No module, or no permission, is better news than no loop device. */
	full = capture_open(&capture, &(struct capture_options){ .attach = settings->attach });
	capture_close(&capture);
	full = full						   ?:
		       scratch_open(&scratch, settings->directory) ?:
		       check_probes(settings, &scratch, 0);
	if (full >= 0)
		classic = check_probes(settings, &scratch, IOTRACE_OPTION_CLASSIC);
	if (scratch.fd >= 0)
		close(scratch.fd);
	if (full < 0 || classic < 0)
		return STATUS_ERROR;
	puts(full || classic ? "Traces from this machine will lack what the failed hooks see." :
			       "This machine can record.");
	return full || classic ? STATUS_NOT_WHOLE : STATUS_OK;
}

int cmd_check(int argc, char **argv)
{
	static const struct option_spec specs[] = {
		{ 'o', "output", "DIR", "Do the I/O on a scratch file here (/var/tmp)",
		  option_string, offsetof(struct settings, directory) },
		{ 0, "attach", "HOW", "auto (default), ftrace or kprobe", NULL,
		  offsetof(struct settings, attach), &ways_to_attach },
		{ 0 },
	};
	struct settings settings = { .directory = "/var/tmp" };
	struct command_line line = {
		.usage = "check [OPTIONS]",
		.about =
			"Does each kind of I/O once, and confirms that its hook fired. Where DIR is not on\n"
			"a disk, it uses a loop device in memory.",
		.groups = { { specs, &settings } },
	};
	int status;

	if (!command_parse(&line, argc, argv, &status))
		return status;
	if (!line.operand_count)
		return check(&settings);
	error_line("unexpected '%s'; check takes only options", line.operands[0]);
	return STATUS_USAGE;
}
