// SPDX-License-Identifier: GPL-2.0
/* The process that parses programs and libraries. It gives up every privilege before it does so. */
#include <grp.h>
#include <linux/capability.h>
#include <malloc.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "capture/unwind/job.h"
#include "capture/unwind/unwinder.h"
#include "util/map.h"
#include "util/message.h"

#define NOBODY 65534
#define ADDRESS_SPACE_MAX (1ULL << 30)
/* Past this it forgets every object, and reads again those that are still in use. */
#define CACHE_BYTES (256U << 20)

struct helper {
	struct unwind_job *job;
	struct map objects;
	struct object *unread; /* The last that came with no descriptor. It is asked for again. */
};

static int limit(int resource, rlim_t most)
{
	struct rlimit now;

	if (getrlimit(resource, &now))
		return -1;
	most = MIN(most, now.rlim_max);
	return setrlimit(resource, &(struct rlimit){ most, most });
}

/* A recorder that has CAP_SYS_ADMIN alone cannot change its user, but can still drop that. */
static int give_up_privileges(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };

	if ((setgroups(0, NULL) || setresgid(NOBODY, NOBODY, NOBODY) ||
	     setresuid(NOBODY, NOBODY, NOBODY)) &&
	    errno != EPERM && errno != EINVAL)
		return -1;
	/* A core dump, or a debugger of the same user, would see other programs' stacks. */
	return syscall(SYS_capset, &header, none) || prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) ||
	       prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || limit(RLIMIT_CORE, 0) ||
	       limit(RLIMIT_NPROC, 0) || limit(RLIMIT_FSIZE, 0) ||
	       limit(RLIMIT_AS, ADDRESS_SPACE_MAX);
}

/* Returns the descriptor, or -1. */
static int ask_for_file(int32_t mapping, char path[OBJECT_PATH_SIZE])
{
	struct iovec text = { path, OBJECT_PATH_SIZE - 1 };
	union descriptor_message control;
	struct msghdr reply = { .msg_iov = &text,
				.msg_iovlen = 1,
				.msg_control = &control,
				.msg_controllen = sizeof(control) };
	int fd = -1;

	if (send(JOB_SOCKET_FD, &mapping, sizeof(mapping), MSG_NOSIGNAL) > 0 &&
	    recvmsg(JOB_SOCKET_FD, &reply, 0) > 0 && CMSG_FIRSTHDR(&reply))
		memcpy(&fd, CMSG_DATA(&control.header), sizeof(fd));
	return fd;
}

static const struct object *find_object(void *context, unsigned int mapping)
{
	struct helper *helper = context;
	uint64_t key = mapped_file_key(&helper->job->snapshot.mappings[mapping]);
	struct object *object = map_get(&helper->objects, key);
	char path[OBJECT_PATH_SIZE] = "";
	struct mallinfo2 memory;
	int fd;

	helper->job->busy_with = mapping;
	if (object)
		return object;
	memory = mallinfo2();
	if (memory.uordblks + memory.hblkhd > CACHE_BYTES)
		map_free(&helper->objects, object_free);
	fd = ask_for_file(mapping, path);
	object = object_load(fd, path, DEBUG_DIRECTORY);
	if (fd >= 0)
		close(fd);
	if (fd < 0 || !object || map_put(&helper->objects, key, object)) {
		object_free(helper->unread);
		helper->unread = object;
	}
	return object;
}

int unwind_helper_main(void)
{
	const int32_t done = JOB_DONE;
	struct helper helper = { 0 };
	char go;

	helper.job = mmap(NULL, sizeof(*helper.job), PROT_READ | PROT_WRITE, MAP_SHARED,
			  JOB_MEMORY_FD, 0);
	if (helper.job == MAP_FAILED)
		return fail(errno, UNWIND_HELPER " is for the recorder to run; see --stacks");
	prctl(PR_SET_NAME, "iotrace-unwind");
	/* It must not take the CPU from the machine's own work, as the recorder may. */
	setpriority(PRIO_PROCESS, 0, 0);
	/* A change of user clears the signal, so that comes last. */
	if (chdir("/") || give_up_privileges() || prctl(PR_SET_PDEATHSIG, SIGKILL))
		return fail(errno, "the helper for user stacks cannot give up its privileges: %m");
	/* Nor may it have root's terminal. */
	setsid();
	close(STDERR_FILENO);
	while (recv(JOB_SOCKET_FD, &go, sizeof(go), 0) > 0) {
		walk_stack(&helper.job->snapshot, find_object, &helper, &helper.job->stack);
		send(JOB_SOCKET_FD, &done, sizeof(done), MSG_NOSIGNAL);
	}
	map_free(&helper.objects, object_free);
	object_free(helper.unread);
	return 0;
}
