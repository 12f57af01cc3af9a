// SPDX-License-Identifier: GPL-2.0
#include "capture/rehearsal.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/uio.h>
#include <unistd.h>

#include "util/message.h"

struct rehearsal_files {
	int file, copy, pipe[2]; /* the first two are in memory */
	int reopened;
	char *map;
	char byte;
};

/* Each returns whether the call worked. The later ones use what the earlier ones leave. */

static bool do_write(struct rehearsal_files *files)
{
	return write(files->file, &files->byte, 1) == 1;
}

static bool do_pwrite(struct rehearsal_files *files)
{
	return pwrite(files->file, &files->byte, 1, 0) == 1;
}

static bool do_writev(struct rehearsal_files *files)
{
	return writev(files->file, &(struct iovec){ &files->byte, 1 }, 1) == 1;
}

static bool do_read(struct rehearsal_files *files)
{
	return !lseek(files->file, 0, SEEK_SET) && read(files->file, &files->byte, 1) == 1;
}

static bool do_pread(struct rehearsal_files *files)
{
	return pread(files->file, &files->byte, 1, 0) == 1;
}

static bool do_readv(struct rehearsal_files *files)
{
	return readv(files->file, &(struct iovec){ &files->byte, 1 }, 1) == 1;
}

static bool do_splice(struct rehearsal_files *files)
{
	return splice(files->file, &(loff_t){ 0 }, files->pipe[1], NULL, 1, 0) == 1;
}

static bool do_sendfile(struct rehearsal_files *files)
{
	return sendfile(files->copy, files->file, &(off_t){ 0 }, 1) == 1;
}

static bool do_copy_file_range(struct rehearsal_files *files)
{
	return copy_file_range(files->file, &(loff_t){ 0 }, files->copy, NULL, 1, 0) == 1;
}

static bool do_fsync(struct rehearsal_files *files)
{
	return !fsync(files->file);
}

static bool do_fdatasync(struct rehearsal_files *files)
{
	return !fdatasync(files->file);
}

static bool do_fault(struct rehearsal_files *files)
{
	files->map = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, files->file,
			  0);
	return files->map != MAP_FAILED;
}

static bool do_msync(struct rehearsal_files *files)
{
	return !msync(files->map, 1, MS_SYNC);
}

static bool do_open(struct rehearsal_files *files)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", files->file);
	files->reopened = open(path, O_RDONLY | O_CLOEXEC);
	return files->reopened >= 0;
}

static bool do_close(struct rehearsal_files *files)
{
	return !close(files->reopened);
}

static const struct step {
	const char *name;
	bool (*call)(struct rehearsal_files *files);
	const char *hooks[3]; /* the ends of their names; a run need not have them all */
} steps[] = {
	{ "write", do_write, { "rw_verify_area", "vfs_write" } },
	{ "pwrite", do_pwrite, { "rw_verify_area", "vfs_write" } },
	{ "writev", do_writev, { "rw_verify_area" } },
	{ "read", do_read, { "rw_verify_area", "vfs_read" } },
	{ "pread", do_pread, { "rw_verify_area", "vfs_read" } },
	{ "readv", do_readv, { "rw_verify_area" } },
	{ "splice", do_splice, { "rw_verify_area", "do_splice" } },
	{ "sendfile", do_sendfile, { "rw_verify_area", "do_sendfile" } },
	{ "copy_file_range", do_copy_file_range, { "rw_verify_area", "vfs_copy_file_range" } },
	{ "fsync", do_fsync, { "64_sys_fsync" } },
	{ "fdatasync", do_fdatasync, { "64_sys_fdatasync" } },
	{ "a page fault", do_fault, { "set_pte_range", "do_set_pte" } },
	{ "msync", do_msync, { "vfs_fsync_range" } },
	{ "open", do_open, { "do_dentry_open", "vfs_open" } },
	{ "close", do_close, { "__fput" } },
};

static bool must_enter(const struct step *step, const struct iotrace_hook_state *hook)
{
	for (const char *const *name = step->hooks; *name; name++)
		if (hook_name_ends_with(hook->name, *name))
			return true;
	return false;
}

/* Sets bit N of a hook's @missed if steps[N] should have entered it, and did not. */
static int run_steps(struct control *control, const struct hook_states *hooks,
		     struct rehearsal_files *files, uint32_t missed[IOTRACE_HOOKS_MAX])
{
	uint8_t entered[IOTRACE_HOOKS_MAX];
	int error = control_witness(control, true, entered);

	for (size_t n = 0; !error && n < ARRAY_SIZE(steps); n++) {
		/* A sandbox may forbid a call, and that says nothing about its hooks. */
		bool worked = steps[n].call(files);

		error = control_witness(control, n + 1 < ARRAY_SIZE(steps), entered);
		for (unsigned int i = 0; !error && worked && i < hooks->count; i++)
			if (!entered[i] && !hooks->hooks[i].error &&
			    must_enter(&steps[n], &hooks->hooks[i]))
				missed[i] |= 1U << n;
	}
	return error;
}

static void report_bypass(struct iotrace_hook_state *hook, uint32_t missed)
{
	char calls[ARRAY_SIZE(steps) * 24];
	int length = 0;

	for (size_t n = 0; n < ARRAY_SIZE(steps); n++)
		if (missed & (1U << n))
			length += snprintf(calls + length, sizeof(calls) - length, "%s%s",
					   length ? ", " : "", steps[n].name);
	warning("the hook on %s is bypassed by %s, so the trace will lack those calls; this kernel's compiler has probably inlined it: try the other --probes, or a kernel built with gcc",
		hook->name, calls);
	hook->error = -HOOK_BYPASSED;
}

static void close_files(const struct rehearsal_files *files)
{
	const int descriptors[] = { files->file, files->copy, files->pipe[0], files->pipe[1] };

	if (files->map != MAP_FAILED)
		munmap(files->map, 1);
	for (size_t i = 0; i < ARRAY_SIZE(descriptors); i++)
		if (descriptors[i] >= 0)
			close(descriptors[i]);
}

int rehearse(struct control *control, struct hook_states *hooks)
{
	struct rehearsal_files files = { .pipe = { -1, -1 }, .reopened = -1, .map = MAP_FAILED };
	uint32_t missed[IOTRACE_HOOKS_MAX] = { 0 };
	int error = 0;

	files.file = memfd_create("rehearsal", MFD_CLOEXEC);
	files.copy = memfd_create("rehearsal", MFD_CLOEXEC);
	if (files.file < 0 || files.copy < 0 || pipe2(files.pipe, O_CLOEXEC))
		warning("cannot test that calls reach the hooks: %m; run 'iotrace-reader check'");
	else
		error = run_steps(control, hooks, &files, missed);
	for (unsigned int i = 0; i < hooks->count; i++)
		if (missed[i])
			report_bypass(&hooks->hooks[i], missed[i]);
	close_files(&files);
	return error;
}
