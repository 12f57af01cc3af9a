/* SPDX-License-Identifier: GPL-2.0 */
/* What the parts of the model share. Records may come from a damaged file: trust no field. */
#ifndef MODEL_STATE_H
#define MODEL_STATE_H

#include "model/block/pieces.h"
#include "model/model.h"
#include "model/names/names.h"
#include "util/buffer.h"
#include "util/list.h"
#include "util/map.h"
#include "util/pool.h"

/* Offsets and lengths above this are nonsense, and are cut to it so that sums cannot wrap. */
#define OFFSET_MAX (1ULL << 62)

struct cpu_state {
	struct cpu_tally tally;
	uint64_t gap_start_ns; /* 0 unless a gap is open */
	/* Sent ahead of the record that they belong to. */
	struct buffer text, extents, bios;
	uint64_t last_issued; /* a request's id */
	struct known_file *files[IOTRACE_FILE_SLOTS];
};

struct model {
	struct trace_info info;
	const struct selection *selection;
	const struct observer *observers, *observers_end;
	int error;

	bool classic, has_results, joins_requests;
	unsigned int page_shift;
	size_t limit;
	uint64_t now, from_ns, to_ns;
	struct model_totals totals;
	unsigned int open_gaps;
	uint64_t last_loss_ns;

	struct cpu_state **cpus;
	size_t cpu_capacity;
	struct thread **threads; /* by slot */
	size_t thread_capacity;
	struct map selected_pids, inodes, devices;
	struct known_device *latest_device;
	bool device_matched[IOTRACE_FILTER_MAX];

	uint64_t last_operation_id;
	struct list operations; /* open ones, oldest first */
	struct list syncing; /* those that wait for journals and flushes */
	struct map operations_by_token, operations_by_id;

	size_t range_count;
	struct list inodes_with_ranges; /* oldest first */

	uint64_t last_request_id;
	struct map bios, requests;
	struct list bios_by_age, requests_by_age;
	struct request_part *parts; /* of the request being told */
	size_t part_capacity;

	struct pool operation_pool, bio_pool, request_pool;
};

#define TELL(model, callback, ...)                                                             \
	do {                                                                                   \
		for (const struct observer *told_ = (model)->observers;                        \
		     told_ != (model)->observers_end; told_++)                                 \
			if (told_->callback && !(model)->error)                                \
				(model)->error = told_->callback(told_->context, __VA_ARGS__); \
	} while (0)

/* Zeroed memory; or NULL, with the model's error set. */
void *model_allocate(struct model *model, size_t size);
/* The same from one of the model's pools. */
void *model_take(struct model *model, struct pool *pool);
/* As map_put(); returns false with the model's error set. */
bool model_put(struct model *model, struct map *map, uint64_t key, void *value);

static inline bool lost_since(const struct model *model, uint64_t time)
{
	return model->open_gaps || (model->last_loss_ns && model->last_loss_ns >= time);
}

static inline bool in_time_range(const struct model *model, uint64_t time)
{
	return time >= model->from_ns && time <= model->to_ns;
}

static inline struct span pages_of(const struct model *model, uint64_t offset, uint64_t bytes)
{
	struct span span;

	offset = MIN(offset, OFFSET_MAX);
	span.first = offset >> model->page_shift;
	span.end = bytes ? ((offset + MIN(bytes, OFFSET_MAX) - 1) >> model->page_shift) + 1 :
			   span.first;
	return span;
}

static inline void count_event(struct model *model, struct cpu_state *cpu,
			       enum iotrace_counter counter)
{
	model->totals.events[counter]++;
	cpu->tally.events++;
}

#endif
