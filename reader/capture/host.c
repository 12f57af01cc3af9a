// SPDX-License-Identifier: GPL-2.0
#include "capture/host.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "util/files.h"
#include "util/message.h"

#define BUFFER_SIZE_WANTED (16U << 20)
#define BUFFER_SIZE_LEAST (512U << 10)
/* By default, all the buffers together take no more than this part of the memory. */
#define MEMORY_SHARE 16

/* mountinfo writes white space and backslashes as \ooo. */
static const char *unescape(char *field)
{
	char *out = field;

	for (const char *in = field; *in; out++) {
		if (in[0] == '\\' && strspn(in + 1, "01234567") >= 3) {
			*out = (in[1] - '0') << 6 | (in[2] - '0') << 3 | (in[3] - '0');
			in += 4;
		} else {
			*out = *in++;
		}
	}
	*out = '\0';
	return field;
}

static bool parse_mount(char *line, struct mount *mount)
{
	char *after_options = strstr(line, " - "), *fields[5], *type, *source;
	unsigned int high, low;

	if (!after_options || sscanf(line, "%" SCNu64 " %" SCNu64 " %u:%u", &mount->id,
				     &mount->parent_id, &high, &low) != 4)
		return false;
	after_options += strlen(" - ");
	type = strsep(&after_options, " ");
	source = strsep(&after_options, " ");
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		fields[i] = strsep(&line, " ");
	if (!after_options || !fields[4])
		return false;
	mount->dev = DEV_MAKE(high, low);
	mount->root = unescape(fields[3]);
	mount->path = unescape(fields[4]);
	mount->type = type;
	mount->source = unescape(source);
	mount->options = unescape(strsep(&after_options, "\n"));
	return true;
}

bool host_each_mount(bool (*visit)(const struct mount *mount, void *context), void *context)
{
	FILE *file = fopen("/proc/self/mountinfo", "re");
	bool found = false;
	struct mount mount;
	char *line = NULL;
	size_t size = 0;

	if (!file)
		return false;
	while (!found && getline(&line, &size, file) > 0)
		found = parse_mount(line, &mount) && visit(&mount, context);
	free(line);
	fclose(file);
	return found;
}

struct mount_search {
	const char *type;
	char *path;
};

static bool match_type(const struct mount *mount, void *context)
{
	const struct mount_search *search = context;
	struct stat status;

	/* Another mount may hide it. One that cannot be looked at gets a better error later. */
	if (strcmp(mount->type, search->type) ||
	    (stat(mount->path, &status) ? errno == ENOENT : DEV_OF(status.st_dev) != mount->dev))
		return false;
	snprintf(search->path, PATH_MAX, "%s", mount->path);
	return true;
}

bool host_find_mount(const char *type, char path[PATH_MAX])
{
	struct statfs usual;

	/* A PID namespace may have no /proc of its own, and so no mountinfo. */
	snprintf(path, PATH_MAX, "/sys/kernel/debug");
	if (!strcmp(type, "debugfs") && !statfs(path, &usual) && usual.f_type == DEBUGFS_MAGIC)
		return true;
	return host_each_mount(match_type, &(struct mount_search){ type, path });
}

static bool is_cgroup(const char *path, uint64_t *id)
{
	struct statfs file_system;
	struct stat status;

	if (statfs(path, &file_system) || file_system.f_type != CGROUP2_SUPER_MAGIC ||
	    stat(path, &status) || !S_ISDIR(status.st_mode))
		return false;
	*id = status.st_ino;
	return true;
}

int host_cgroup_id(const char *path, uint64_t *id)
{
	char mount[PATH_MAX], joined[2 * PATH_MAX];

	if (is_cgroup(path, id))
		return 0;
	if (!host_find_mount("cgroup2", mount))
		return fail(ENOENT,
			    "--cgroup needs cgroup v2; run 'mount -t cgroup2 none /sys/fs/cgroup'");
	snprintf(joined, sizeof(joined), "%s/%s", mount, path);
	if (*path && is_cgroup(joined, id))
		return 0;
	return fail(ENOENT, "there is no cgroup '%s'; name a directory under %s", path, mount);
}

static bool run_modprobe(const char *options, const char *module)
{
	/* Not by PATH, which sudo may leave as the caller had it. */
	static const char *const programs[] = { "/sbin/modprobe", "/usr/sbin/modprobe" };
	char *const arguments[] = { "modprobe", (char *)options, (char *)module, NULL };
	posix_spawn_file_actions_t actions;
	int status = -1;
	pid_t child;

	if (geteuid() || posix_spawn_file_actions_init(&actions))
		return false;
	posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
	for (size_t i = 0; i < ARRAY_SIZE(programs); i++) {
		if (!posix_spawn(&child, programs[i], &actions, NULL, arguments, environ)) {
			waitpid(child, &status, 0);
			break;
		}
	}
	posix_spawn_file_actions_destroy(&actions);
	return !status;
}

int host_modprobe(const char *module)
{
	if (run_modprobe("-q", module))
		return 0;
	return run_modprobe("-qn", module) ? -EPERM : -ENOENT;
}

void host_describe(struct trace_info *info)
{
	struct utsname names = { 0 };

	uname(&names);
	snprintf(info->host, sizeof(info->host), "%s", names.nodename);
	snprintf(info->kernel, sizeof(info->kernel), "%s", names.release);
	info->page_size = sysconf(_SC_PAGESIZE);
}

void host_date_run(struct trace_info *info, uint64_t start_ns)
{
	uint64_t random[2] = { start_ns, getpid() };
	struct timespec wall;

	clock_gettime(CLOCK_REALTIME, &wall);
	info->start_ns = start_ns;
	info->wall_start_ns = wall.tv_sec * NSEC_PER_SEC + wall.tv_nsec -
			      (monotonic_ns() - start_ns);
	/* Early in boot there may be no randomness yet, and the time will do. */
	if (getrandom(random, sizeof(random), GRND_NONBLOCK) < 0)
		random[1] ^= info->wall_start_ns;
	snprintf(info->run_id, sizeof(info->run_id), "%016" PRIx64 "%016" PRIx64, random[0],
		 random[1]);
}

void host_boot_id(char id[BOOT_ID_SIZE])
{
	read_line(id, BOOT_ID_SIZE, "/proc/sys/kernel/random/boot_id");
}

unsigned int host_cpu_limit(void)
{
	char list[4096], *last;

	if (read_line(list, sizeof(list), "/sys/devices/system/cpu/possible"))
		return TRACE_CPUS_MAX;
	last = list + strlen(list);
	while (last > list && last[-1] != '-' && last[-1] != ',')
		last--;
	return MIN(strtoul(last, NULL, 10) + 1, TRACE_CPUS_MAX);
}

uint64_t host_default_buffer_size(void)
{
	uint64_t memory = (uint64_t)get_phys_pages() * sysconf(_SC_PAGESIZE);
	uint64_t size = BUFFER_SIZE_WANTED;

	while (size > BUFFER_SIZE_LEAST && size * get_nprocs() > memory / MEMORY_SHARE)
		size /= 2;
	return size;
}

const char *host_hooks_disabled(bool uses_kprobes)
{
	char value[8];

	/* A kprobe at a function's entry rides on ftrace: it would register, and never fire. */
	if (!read_line(value, sizeof(value), "/proc/sys/kernel/ftrace_enabled") && value[0] == '0')
		return "ftrace is switched off; run 'sysctl kernel.ftrace_enabled=1'";
	if (uses_kprobes && !read_line(value, sizeof(value), "/sys/kernel/debug/kprobes/enabled") &&
	    value[0] == '0')
		return "kprobes are switched off; run 'echo 1 > /sys/kernel/debug/kprobes/enabled'";
	return NULL;
}
