// SPDX-License-Identifier: GPL-2.0
/* Page accesses as libCacheSim's oracleGeneral records: see docs/export.md. */
#include <endian.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "analysis/identity.h"
#include "output/export/export.h"
#include "util/map.h"
#include "util/message.h"
#include "util/outfile.h"

/* An object is a file's number, then a page's. */
#define PAGE_BITS 40
#define BLOCK_OBJECT_SIZE 4096
/* One run is one call, and no call moves more than 2 GiB. */
#define RUN_PAGES_MAX (1U << 20)
#define CHUNK_ACCESSES 65536
/* This many objects fill 256 MiB. More are linked a share at a time. */
#ifndef LINKED_OBJECTS_MAX
#define LINKED_OBJECTS_MAX ((1U << 23) - 1)
#endif

/* Little-endian. */
struct access {
	uint32_t seconds;
	uint64_t object;
	uint32_t size;
	int64_t next; /* counted from 1, or -1 */
} __attribute__((__packed__));

struct simulation {
	struct export_job job;
	struct trace_info info;
	bool block_layer;
	struct outfile file;
	struct map files; /* their numbers, from 1 in order of arrival */
	uint64_t accesses;
	uint32_t seconds;
	struct access chunk[CHUNK_ACCESSES];
};

static int add_accesses(struct simulation *simulation, const struct file_key *key, uint64_t time_ns,
			uint64_t first, uint64_t count)
{
	uint64_t elapsed_ns = since_start(&simulation->info, time_ns);
	uint64_t *number = map_find_or_add(&simulation->files, key_of_file(key), sizeof(*number));

	if (!number)
		return -ENOMEM;
	*number = *number ?: simulation->files.count;
	if (*number >> (64 - PAGE_BITS) || count > RUN_PAGES_MAX || first >> PAGE_BITS ||
	    (first + count) >> PAGE_BITS)
		return fail(
			ERANGE,
			"over 16 million files, or a page past 4 PiB, cannot be numbered; export less with --from, --to or -d");
	simulation->seconds = MAX(simulation->seconds, elapsed_ns / NSEC_PER_SEC);
	for (uint64_t page = first; page < first + count; page++) {
		struct access access = {
			.seconds = htole32(simulation->seconds),
			.object = htole64(*number << PAGE_BITS | page),
			.size = htole32(simulation->block_layer ? BLOCK_OBJECT_SIZE :
								  simulation->info.page_size),
		};

		fwrite_unlocked(&access, sizeof(access), 1, simulation->file.stream);
	}
	simulation->accesses += count;
	return outfile_check(&simulation->file);
}

static int on_cache(void *context, const struct cache_run *run)
{
	struct simulation *simulation = context;

	if (simulation->block_layer || !run->file || run->outcome == CACHE_READAHEAD_UNUSED)
		return 0;
	return add_accesses(simulation, &run->file->key, run->time_ns, run->page, run->pages);
}

static int on_issue(void *context, const struct request *request)
{
	const uint64_t sectors = BLOCK_OBJECT_SIZE / SECTOR_SIZE;
	struct file_key disk = { .dev = request->disk->dev,
				 .generation = request->disk->predecessors };
	struct simulation *simulation = context;
	uint64_t done = UINT64_MAX;

	if (!simulation->block_layer || request->requeues ||
	    (request->op != IOTRACE_OP_READ && request->op != IOTRACE_OP_WRITE))
		return 0;
	for (unsigned int i = 0; i < request->part_count; i++) {
		const struct request_part *part = &request->parts[i];
		uint64_t first = part->sector / sectors;
		uint64_t last =
			(part->sector + DIV_ROUND_UP((uint64_t)part->bytes, SECTOR_SIZE) - 1) /
			sectors;
		int error;

		if (!part->bytes)
			continue;
		/* Two parts of one request may share a block. */
		first += first == done;
		done = last;
		error = add_accesses(simulation, &disk, request->issued_ns, first,
				     last + 1 - first);
		if (error)
			return error;
	}
	return 0;
}

static int transfer(struct simulation *simulation, uint64_t first, size_t count, bool writing)
{
	int fd = fileno(simulation->file.stream);
	size_t bytes = count * sizeof(struct access);
	off_t offset = first * sizeof(struct access);
	ssize_t done = writing ? pwrite(fd, simulation->chunk, bytes, offset) :
				 pread(fd, simulation->chunk, bytes, offset);

	if (done == bytes)
		return 0;
	return fail(done < 0 ? errno : EIO, "cannot finish %s: %m; choose another place with -o",
		    simulation->file.path);
}

/* Returns 1 if the objects are too many to remember. */
static int link_chunk(struct access *chunk, size_t count, uint64_t first, struct map *later,
		      uint64_t share, uint64_t shares)
{
	for (size_t i = count; i--;) {
		uint64_t object = chunk[i].object;

		if ((object * 0xff51afd7ed558ccdULL >> 32) % shares != share)
			continue;
		chunk[i].next = htole64((uintptr_t)map_get(later, object) ?: UINT64_MAX);
		if (later->count > LINKED_OBJECTS_MAX)
			return 1;
		if (map_put(later, object, (void *)(uintptr_t)(first + i + 1)))
			return -ENOMEM;
	}
	return 0;
}

/* Walks the file backwards, telling each access of one share of the objects where its next is. */
static int link_share(struct simulation *simulation, uint64_t share, uint64_t shares)
{
	struct map later = { 0 };
	int error = 0;

	for (uint64_t first = simulation->accesses; !error && first;) {
		size_t count = MIN(first, CHUNK_ACCESSES);

		first -= count;
		status_line("Linking accesses, pass %llu of %llu: %llu%%", share + 1ULL,
			    (unsigned long long)shares,
			    100ULL - 100 * first / simulation->accesses);
		error = transfer(simulation, first, count, false);
		error = error ?: link_chunk(simulation->chunk, count, first, &later, share, shares);
		error = error ?: transfer(simulation, first, count, true);
	}
	map_free(&later, NULL);
	status_clear();
	return error;
}

static int on_end(void *context, const struct model_totals *totals)
{
	struct simulation *simulation = context;
	int error = outfile_flush(&simulation->file) ?: 1;

	for (uint64_t shares = 1; error > 0; shares *= 2) {
		error = 0;
		for (uint64_t share = 0; !error && share < shares; share++)
			error = link_share(simulation, share, shares);
	}
	if (!error && !simulation->accesses)
		warning("%s is empty: the trace has no %s that pass the filters",
			simulation->file.path,
			simulation->block_layer ? "reads or writes of a disk" : "cache accesses");
	return error ?: outfile_commit(&simulation->file);
}

static int on_begin(void *context, const struct trace_info *info)
{
	struct simulation *simulation = context;
	const char *layer = simulation->job.layer, *path = simulation->job.path;
	bool has_pages = !info->imported && (info->layers & IOTRACE_LAYER_CACHE) &&
			 !(info->options & IOTRACE_OPTION_CLASSIC);
	int error;

	simulation->info = *info;
	simulation->block_layer = layer ? !strcmp(layer, "block") : info->imported;
	if (!simulation->block_layer && !has_pages)
		return fail(
			ENODATA,
			"this trace names no cached pages; use --layer block, or record the cache layer with full probes");
	error = outfile_open(&simulation->file, path);
	if (!error && !simulation->file.draft)
		return fail(
			ESPIPE,
			"libcachesim output is written twice, so %s will not do; give -o a plain file",
			path);
	return error;
}

static void release(void *context)
{
	struct simulation *simulation = context;

	outfile_discard(&simulation->file);
	map_free(&simulation->files, free);
}

static const struct observer callbacks = {
	.begin = on_begin,
	.cache = on_cache,
	.request_issue = on_issue,
	.end = on_end,
};

const struct exporter libcachesim_exporter = {
	.name = "libcachesim",
	.summary = "page accesses as oracleGeneral records",
	.layers = { "cache", "block" },
	.context_size = sizeof(struct simulation),
	.observer = &callbacks,
	.release = release,
};
