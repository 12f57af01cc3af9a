// SPDX-License-Identifier: GPL-2.0
/*
 * Load one program of peer.bpf.c and print a VFS line for each of its reads,
 * until SIGINT. Then print how many events and losses it had on stderr.
 */
#include <bpf/libbpf.h>
#include <err.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "peer.h"

#define POLL_MICROSECONDS 20000

struct perf_sample {
	struct perf_event_header header;
	__u32 size;
	char data[];
};

static volatile sig_atomic_t stopping;
static unsigned long events;
static char output_buffer[1 << 20];

static void stop(int signal)
{
	stopping = 1;
}

static int print_event(void *context, void *data, size_t size)
{
	static const char *const modes[] = { "O_RDONLY", "O_WRONLY", "O_RDWR", "O_ACCMODE" };
	struct read_event event;

	memcpy(&event, data, sizeof(event));
	printf("%llu READ %u %s %s %llu %llu %s\n", event.time, event.pid, event.comm, event.name,
	       event.inode, event.size, modes[event.flags & O_ACCMODE]);
	events++;
	return 0;
}

static enum bpf_perf_event_ret print_sample(void *context, int cpu, struct perf_event_header *head)
{
	struct perf_sample *sample = (struct perf_sample *)head;

	if (head->type == PERF_RECORD_SAMPLE)
		print_event(context, sample->data, sample->size);
	return LIBBPF_PERF_EVENT_CONT;
}

/* libbpf's default wakes the reader at every event, which costs the traced task. */
static struct perf_buffer *open_perf_buffer(int map, size_t bytes)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_BPF_OUTPUT,
		.sample_type = PERF_SAMPLE_RAW,
		.sample_period = 1,
		.watermark = 1,
		.wakeup_watermark = bytes / 2,
	};

	return perf_buffer__new_raw(map, bytes / getpagesize(), &attr, print_sample, NULL, NULL);
}

static struct bpf_object *load_object(const char *path, size_t ring_bytes)
{
	struct bpf_object *object = bpf_object__open(path);

	if (!object)
		err(1, "cannot open %s", path);
	bpf_map__set_max_entries(bpf_object__find_map_by_name(object, "ring"), ring_bytes);
	if (bpf_object__load(object))
		err(1, "cannot load %s", path);
	return object;
}

static struct peer_counts read_counts(struct bpf_object *object)
{
	struct bpf_map *globals = bpf_object__find_map_by_name(object, ".bss");
	struct peer_counts counts;
	__u32 key = 0;

	if (!globals ||
	    bpf_map__lookup_elem(globals, &key, sizeof(key), &counts, sizeof(counts), 0))
		err(1, "cannot read the count of lost events");
	return counts;
}

static void drain(struct ring_buffer *ring, struct perf_buffer *perf)
{
	if ((ring ? ring_buffer__consume(ring) : perf_buffer__consume(perf)) < 0)
		err(1, "cannot read events");
}

int main(int argc, char **argv)
{
	struct ring_buffer *ring = NULL;
	struct perf_buffer *perf = NULL;
	struct bpf_program *program;
	struct bpf_object *object;
	struct peer_counts counts;
	struct bpf_link *link;
	size_t bytes;

	if (argc != 4)
		errx(2, "usage: peer OBJECT fentry|kprobe|off_cpu MIB_PER_CPU");
	bytes = strtoul(argv[3], NULL, 10) << 20;
	object = load_object(argv[1], bytes * sysconf(_SC_NPROCESSORS_ONLN));
	program = bpf_object__find_program_by_name(object, argv[2]);
	if (!program)
		errx(2, "there is no program '%s': choose fentry, kprobe or off_cpu", argv[2]);

	if (strcmp(argv[2], "kprobe"))
		ring = ring_buffer__new(bpf_object__find_map_fd_by_name(object, "ring"),
					print_event, NULL, NULL);
	else
		perf = open_perf_buffer(bpf_object__find_map_fd_by_name(object, "perf"), bytes);
	if (!ring && !perf)
		err(1, "cannot map the buffers");
	link = bpf_program__attach(program);
	if (!link)
		err(1, "cannot attach %s", argv[2]);

	setvbuf(stdout, output_buffer, _IOFBF, sizeof(output_buffer));
	signal(SIGINT, stop);
	fputs("Tracing\n", stderr);
	while (!stopping) {
		usleep(POLL_MICROSECONDS);
		drain(ring, perf);
	}
	bpf_link__destroy(link);
	drain(ring, perf);
	if (fflush(stdout) || ferror(stdout))
		err(1, "cannot write the log");
	counts = read_counts(object);
	fprintf(stderr, "%llu %llu\n", events + counts.sleeps, counts.lost);
	return 0;
}
