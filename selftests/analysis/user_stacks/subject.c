// SPDX-License-Identifier: GPL-2.0
/* Makes calls from functions whose names the test knows. It is built with no frame pointers. */
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define noinline __attribute__((__noipa__))
#define READS 10000
#define RARE_OFFSET (8 << 20)
#define DEEP 200

static const char *path;
static char page[4096];
static int fd;

static noinline void check(long result)
{
	if (result < 0)
		err(1, "%s", path);
}

/* An offset tells the test which write is which. */
#define WRITE_AT(offset) check(pwrite(fd, page, 1, offset))

static noinline void read_usual_record(void)
{
	check(pread(fd, page, 1, 0));
}

static noinline void read_rare_record(void)
{
	check(pread(fd, page, 1, RARE_OFFSET));
}

static noinline void serve_requests(void)
{
	for (int i = 1; i < READS; i++) {
		read_usual_record();
		if (i % 1000 == 0)
			usleep(300000);
	}
	read_rare_record();
}

static noinline void *write_in_thread(void *unused)
{
	WRITE_AT(1);
	return NULL;
}

static noinline void sync_the_file(void)
{
	check(fsync(fd));
}

static noinline void look_it_up(void)
{
	check(access(path, R_OK));
}

static noinline void write_in_handler(int signal)
{
	WRITE_AT(2);
}

static noinline void raise_a_signal(void)
{
	signal(SIGUSR1, write_in_handler);
	check(raise(SIGUSR1));
}

static noinline void descend(int levels)
{
	if (levels)
		descend(levels - 1);
	else
		WRITE_AT(3);
}

/* An array of a size that varies gives this frame a rule of another kind. */
static noinline void keep_a_secret(const char *secret)
{
	char copies[16 * strlen(secret) + 1], *end = copies;

	for (int i = 0; i < 16; i++)
		end = stpcpy(end, secret);
	asm volatile("" : : "r"(copies) : "memory");
	WRITE_AT(4);
}

/* The return address is the one word of a stack that an unwinder might repeat. */
static noinline void smash_the_stack(const char *secret)
{
	void *volatile *return_address = (void **)__builtin_frame_address(0) + 1;
	void *saved = *return_address, *rubbish;

	memcpy(&rubbish, secret, sizeof(rubbish));
	*return_address = rubbish;
	WRITE_AT(5);
	*return_address = saved;
}

static noinline void make_every_call(const char *secret)
{
	pthread_t thread;

	check(-pthread_create(&thread, NULL, write_in_thread, NULL));
	pthread_join(thread, NULL);
	sync_the_file();
	look_it_up();
	raise_a_signal();
	descend(DEEP);
	keep_a_secret(secret);
	smash_the_stack(secret);
}

static noinline void write_once(void)
{
	WRITE_AT(0);
}

static noinline void read_flat_out(long reads)
{
	while (reads--)
		read_usual_record();
}

int main(int argc, char **argv)
{
	if (argc < 3)
		errx(2, "usage: subject once|rare|every|storm FILE [SECRET|READS]");
	path = argv[2];
	fd = open(path, O_RDWR | O_CREAT, 0644);
	check(fd);
	if (!strcmp(argv[1], "rare"))
		serve_requests();
	else if (!strcmp(argv[1], "every") && argc > 3)
		make_every_call(argv[3]);
	else if (!strcmp(argv[1], "storm") && argc > 3)
		read_flat_out(strtol(argv[3], NULL, 10));
	else
		write_once();
	return 0;
}
