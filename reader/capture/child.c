// SPDX-License-Identifier: GPL-2.0
#include "capture/child.h"

#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util/message.h"
#include "util/owner.h"

/* A shell's statuses. */
#define STATUS_CANNOT_RUN 126
#define STATUS_NOT_FOUND 127
#define STATUS_SIGNAL 128

#define DISMISS_POLLS 200
#define DISMISS_POLL_US 10000

struct command {
	char *const *words;
	bool as_root;
};

static int become_caller(void)
{
	const struct passwd *user;
	uid_t uid;
	gid_t gid;

	if (!sudo_caller(&uid, &gid))
		return 0;
	user = getpwuid(uid);
	if (user && (setenv("HOME", user->pw_dir, 1) || setenv("USER", user->pw_name, 1) ||
		     setenv("LOGNAME", user->pw_name, 1)))
		return out_of_memory();
	if ((user ? initgroups(user->pw_name, gid) : setgroups(0, NULL)) || setgid(gid) ||
	    setuid(uid))
		return fail(errno, "cannot run the command as user %u: %m; try --as-root", uid);
	return 0;
}

/* Before the gate, so that looking the user up is not in the trace. */
static int prepare_command(void *context)
{
	const struct command *command = context;

	signal(SIGXFSZ, SIG_DFL);
	return command->as_root ? 0 : become_caller();
}

static int run_command(void *context)
{
	const struct command *command = context;

	execvp(command->words[0], command->words);
	error_line("cannot run %s: %m; check its name, and that it is executable",
		   command->words[0]);
	return errno == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
}

static int fork_gated(struct child *child, int (*prepare)(void *), int (*run)(void *),
		      void *context)
{
	int gate[2];
	char go;

	/* A socket, so that releasing a child that has died raises no SIGPIPE. */
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gate))
		return fail(errno, "cannot make a socket pair: %m; is 'ulimit -n' too low?");
	fflush(NULL);
	child->pid = fork();
	if (!child->pid) {
		close(gate[1]);
		if ((prepare && prepare(context)) || recv(gate[0], &go, 1, 0) != 1)
			_exit(STATUS_CANNOT_RUN);
		_exit(run(context));
	}
	if (child->pid < 0)
		error_line("cannot fork: %m; is a limit on tasks too low?");
	close(gate[0]);
	child->gate = gate[1];
	if (child->pid > 0)
		return 0;
	close(gate[1]);
	child->pid = 0;
	return -EAGAIN;
}

int child_fork(struct child *child, char *const *words, bool as_root)
{
	return fork_gated(child, prepare_command, run_command, &(struct command){ words, as_root });
}

int child_fork_function(struct child *child, int (*function)(void *context), void *context)
{
	return fork_gated(child, NULL, function, context);
}

static void close_gate(struct child *child)
{
	if (child->gate >= 0)
		close(child->gate);
	child->gate = -1;
}

void child_release(struct child *child)
{
	if (!child->pid)
		return;
	send(child->gate, "", 1, MSG_NOSIGNAL);
	close_gate(child);
}

bool child_has_ended(struct child *child)
{
	int status = 0;

	if (!child->pid || !waitpid(child->pid, &status, WNOHANG))
		return false;
	child->pid = 0;
	child->status = WIFSIGNALED(status) ? STATUS_SIGNAL + WTERMSIG(status) :
					      WEXITSTATUS(status);
	return true;
}

void child_dismiss(struct child *child)
{
	if (!child->pid)
		return;
	close_gate(child);
	kill(child->pid, SIGTERM);
	for (int i = 0; i < DISMISS_POLLS && !child_has_ended(child); i++)
		usleep(DISMISS_POLL_US);
	if (child->pid)
		warning("the command (pid %d) is still running after SIGTERM", child->pid);
	child->status = 0;
}
