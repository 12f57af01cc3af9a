// SPDX-License-Identifier: GPL-2.0
#include "capture/unwind/unwinder.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "capture/unwind/job.h"
#include "util/files.h"
#include "util/message.h"

/* Patience is counted in ticks, so that a pause of the whole machine uses up only one. */
#define TICK_MS 100
#define PATIENCE_TICKS 50
/* A helper that waits for a stuck disk cannot die until that answers. */
#define DYING_MAX 8
/* A file that has killed a helper, or made it hang, is not read again for this long. */
#define SHUN_NS (60 * NSEC_PER_SEC)
#define SHUNNED_MAX 64
#define DELETED_SUFFIX " (deleted)"

struct unwinder {
	mapped_file_opener *open_file;
	void *context;
	struct unwind_job *job;
	int memory, socket;
	pid_t helper, dying[DYING_MAX]; /* 0 where there is none */
	struct {
		uint64_t key, until_ns;
	} shunned[SHUNNED_MAX];
	unsigned int shunned_count;
	bool warned;
	struct walked_stack stack; /* A copy, which the helper cannot change while we read it. */
};

/* Returns a free place in .dying, or NULL. */
static pid_t *reap_helpers(struct unwinder *unwinder)
{
	pid_t *free_place = NULL;

	for (pid_t *pid = unwinder->dying; pid < unwinder->dying + DYING_MAX; pid++) {
		if (*pid && waitpid(*pid, NULL, WNOHANG))
			*pid = 0;
		if (!*pid)
			free_place = pid;
	}
	return free_place;
}

/* Returns an errno. The helper gets no environment, and none of our other descriptors. */
static int spawn(struct unwinder *unwinder, int socket)
{
	char *const words[] = { "iotrace-reader", UNWIND_HELPER, NULL }, *const nothing[] = {
		NULL
	};
	posix_spawn_file_actions_t actions;
	int error = posix_spawn_file_actions_init(&actions);

	if (error)
		return error;
	error = posix_spawn_file_actions_adddup2(&actions, unwinder->memory, JOB_MEMORY_FD);
	error = error ?: posix_spawn_file_actions_adddup2(&actions, socket, JOB_SOCKET_FD);
	error = error ?: posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
	error = error ?:
			posix_spawn(&unwinder->helper, "/proc/self/exe", &actions, NULL, words,
				    nothing);
	posix_spawn_file_actions_destroy(&actions);
	return error;
}

static bool start_helper(struct unwinder *unwinder)
{
	int ends[2], error;

	if (!reap_helpers(unwinder))
		return false;
	error = socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) ? errno : 0;
	if (!error) {
		error = spawn(unwinder, ends[1]);
		close(ends[1]);
		unwinder->socket = ends[0];
		if (error)
			close(ends[0]);
	}
	if (!error)
		return true;
	if (!unwinder->warned)
		warning("cannot start the helper that unwinds stacks: %s; they are skipped until it starts",
			strerror(error));
	unwinder->warned = true;
	unwinder->helper = 0;
	return false;
}

static void end_helper(struct unwinder *unwinder)
{
	pid_t *place = reap_helpers(unwinder);

	if (!unwinder->helper)
		return;
	kill(unwinder->helper, SIGKILL);
	close(unwinder->socket);
	if (place)
		*place = unwinder->helper;
	unwinder->helper = 0;
}

static void shun(struct unwinder *unwinder, uint32_t mapping)
{
	unsigned int place = unwinder->shunned_count % SHUNNED_MAX;

	if (mapping >= IOTRACE_SNAPSHOT_MAPPINGS)
		return;
	unwinder->shunned[place].key = mapped_file_key(&unwinder->job->snapshot.mappings[mapping]);
	unwinder->shunned[place].until_ns = monotonic_ns() + SHUN_NS;
	unwinder->shunned_count++;
}

static bool is_shunned(const struct unwinder *unwinder, unsigned int mapping)
{
	uint64_t key = mapped_file_key(&unwinder->job->snapshot.mappings[mapping]);

	for (unsigned int i = 0; i < SHUNNED_MAX; i++)
		if (unwinder->shunned[i].key == key &&
		    unwinder->shunned[i].until_ns > monotonic_ns())
			return true;
	return false;
}

/* Returns the end of the path, if it is too long for a frame. */
static char *read_path(const char *link, char path[PATH_MAX])
{
	const size_t suffix = strlen(DELETED_SUFFIX);
	ssize_t read = readlink(link, path, PATH_MAX - 1);
	size_t length = MAX(read, 0);

	if (length > suffix && !memcmp(path + length - suffix, DELETED_SUFFIX, suffix))
		length -= suffix;
	path[length] = '\0';
	return path + length - MIN(length, OBJECT_PATH_SIZE - 1);
}

static bool send_reply(int socket, char *path, int fd)
{
	union descriptor_message control = { .header = { .cmsg_len = CMSG_LEN(sizeof(fd)),
							 .cmsg_level = SOL_SOCKET,
							 .cmsg_type = SCM_RIGHTS } };
	struct iovec text = { path, strlen(path) + 1 };
	const struct msghdr reply = { .msg_iov = &text,
				      .msg_iovlen = 1,
				      .msg_control = &control,
				      .msg_controllen = fd < 0 ? 0 : sizeof(control) };

	memcpy(CMSG_DATA(&control.header), &fd, sizeof(fd));
	return sendmsg(socket, &reply, MSG_NOSIGNAL | MSG_DONTWAIT) > 0;
}

/* No path is looked up, so nobody can put a link, a FIFO or another file in the way. */
static bool send_file(struct unwinder *unwinder, unsigned int mapping)
{
	const int flags = O_RDONLY | O_NONBLOCK | O_CLOEXEC;
	int handle = unwinder->open_file(unwinder->context, mapping), fd = -1;
	char link[32], room[PATH_MAX] = "", *path = room;
	bool sent;

	if (handle >= 0) {
		snprintf(link, sizeof(link), "/proc/self/fd/%d", handle);
		path = read_path(link, room);
		if (!is_shunned(unwinder, mapping)) {
			fd = open(link, flags | O_NOATIME);
			fd = fd < 0 && errno == EPERM ? open(link, flags) : fd;
		}
		close(handle);
	}
	sent = send_reply(unwinder->socket, path, fd);
	if (fd >= 0)
		close(fd);
	return sent;
}

static bool receive(int socket, int32_t *message)
{
	for (int tick = 0; tick < PATIENCE_TICKS; tick++)
		if (poll(&(struct pollfd){ socket, POLLIN }, 1, TICK_MS) > 0)
			return recv(socket, message, sizeof(*message), MSG_DONTWAIT) ==
			       sizeof(*message);
	return false;
}

static bool converse(struct unwinder *unwinder)
{
	int32_t message;

	unwinder->job->busy_with = UINT32_MAX;
	if (send(unwinder->socket, "", 1, MSG_NOSIGNAL | MSG_DONTWAIT) < 0)
		return false;
	for (int asked = 0; asked <= USER_STACK_DEPTH_MAX; asked++) {
		if (!receive(unwinder->socket, &message))
			return false;
		if (message == JOB_DONE)
			return true;
		if ((uint32_t)message >= IOTRACE_SNAPSHOT_MAPPINGS || !send_file(unwinder, message))
			return false;
	}
	return false;
}

static void take_frames(struct unwinder *unwinder, struct buffer *text, bool *cut)
{
	const struct walked_stack *shared = &unwinder->job->stack;
	uint32_t claimed = *(const volatile uint32_t *)&shared->depth;
	unsigned int depth = MIN(claimed, USER_STACK_DEPTH_MAX);
	struct user_frame frames[USER_STACK_DEPTH_MAX] = { 0 };

	for (unsigned int i = 0; i < depth; i++) {
		struct walked_frame *frame = &unwinder->stack.frames[i];

		*frame = shared->frames[i];
		frame->function[sizeof(frame->function) - 1] = '\0';
		frame->object[sizeof(frame->object) - 1] = '\0';
		frame->build_id[sizeof(frame->build_id) - 1] = '\0';
		frames[i] = (struct user_frame){ frame->function, frame->object, frame->build_id,
						 frame->offset };
	}
	*cut = user_stack_format(frames, depth, text) < depth || !shared->whole;
}

/* A second helper is not given the file that the first failed on, so the stack ends there. */
bool unwinder_run(struct unwinder *unwinder, struct buffer *text, bool *cut)
{
	for (int helpers = 0; helpers < 2; helpers++) {
		if (!unwinder->helper && !start_helper(unwinder))
			return false;
		if (converse(unwinder)) {
			take_frames(unwinder, text, cut);
			return true;
		}
		end_helper(unwinder);
		shun(unwinder, unwinder->job->busy_with);
	}
	return false;
}

struct iotrace_snapshot *unwinder_snapshot(struct unwinder *unwinder)
{
	return &unwinder->job->snapshot;
}

static int share_memory(struct unwinder *unwinder)
{
	const size_t size = sizeof(*unwinder->job);
	void *job;

	unwinder->memory = memfd_create("iotrace-unwind", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	/* The helper could otherwise cut it short under us. */
	if (unwinder->memory < 0 || ftruncate(unwinder->memory, size) ||
	    fcntl(unwinder->memory, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW))
		return -1;
	job = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, unwinder->memory, 0);
	if (job == MAP_FAILED)
		return -1;
	unwinder->job = job;
	return madvise(job, size, MADV_DONTDUMP) ?: mlock(job, sizeof(struct iotrace_snapshot));
}

int unwinder_new(struct unwinder **result, mapped_file_opener *open_file, void *context)
{
	struct unwinder *unwinder = calloc(1, sizeof(*unwinder));
	int error;

	if (!unwinder)
		return out_of_memory();
	unwinder->open_file = open_file;
	unwinder->context = context;
	if (!share_memory(unwinder)) {
		*result = unwinder;
		return 0;
	}
	error = fail(errno,
		     "cannot get locked memory for user stacks: %m; is 'ulimit -l' too low?");
	unwinder_free(unwinder);
	return error;
}

void unwinder_free(struct unwinder *unwinder)
{
	if (!unwinder)
		return;
	end_helper(unwinder);
	if (unwinder->job)
		munmap(unwinder->job, sizeof(*unwinder->job));
	if (unwinder->memory >= 0)
		close(unwinder->memory);
	free(unwinder);
}
