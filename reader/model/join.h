/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What every part of the model may use: the time, the filters, the observers and the losses. Records
 * may come from a damaged file, so no part trusts any field.
 */
#ifndef MODEL_JOIN_H
#define MODEL_JOIN_H

#include "model/audit.h"
#include "trace/selection.h"
#include "util/buffer.h"
#include "util/list.h"
#include "util/map.h"
#include "util/pool.h"

/* Offsets and lengths above this are nonsense, and are cut to it so that sums cannot wrap. */
#define OFFSET_MAX (1ULL << 62)

struct span {
	uint64_t first, end;
};

struct cpu_state {
	unsigned int number;
	struct cpu_tally tally;
	uint64_t gap_start_ns; /* 0 unless a gap is open */
	/* These were sent ahead of the record that they belong to. */
	struct buffer text, extents, bios;
	uint64_t last_issued; /* a request's id */
	uint64_t last_served; /* see waits/served.c */
	struct known_file *files[IOTRACE_FILE_SLOTS];
};

struct join {
	uint64_t now, from_ns, to_ns;
	int error;
	bool classic, has_waits, has_results;
	bool filters_processes; /* It was recorded, or is being read, with a process filter. */
	unsigned int page_shift;
	unsigned int open_gaps;
	uint64_t uncounted_gaps; /* whose losses are not known, as where a run is missing */
	uint64_t last_loss_ns;
	size_t limit;
	const struct observer *observers, *observers_end;
	const struct selection *selection;
	struct model_totals totals;
	struct cpu_state **cpus;
	size_t cpu_capacity;
	struct trace_info info;
};

/* Calls each observer that has @callback, until one fails. Unless @selected, it must have .sees_all. */
#define NOTIFY_IF(join, selected, callback, ...)                                                  \
	do {                                                                                      \
		for (const struct observer *each_ = (join)->observers;                            \
		     each_ != (join)->observers_end; each_++)                                     \
			if (each_->callback && ((selected) || each_->sees_all) && !(join)->error) \
				(join)->error = each_->callback(each_->context, __VA_ARGS__);     \
	} while (0)
#define NOTIFY(join, ...) NOTIFY_IF(join, true, __VA_ARGS__)

/* Returns 0, or an error that it has reported. */
int join_init(struct join *join, const struct trace_info *info, const struct selection *selection,
	      const struct observer *observers, unsigned int observer_count);
/* Closes the gaps inside which the trace was cut. */
void join_finish(struct join *join);
void join_free(struct join *join);

/* These set the join's error if they fail. Memory comes zeroed. */
bool join_check(struct join *join, bool had_memory);
noinline struct cpu_state *join_add_cpu(struct join *join, unsigned int number);
void *join_allocate(struct join *join, size_t size);
void *join_find_or_add(struct join *join, struct map *map, uint64_t key, size_t size);
void *join_take(struct join *join, struct pool *pool);
bool join_put(struct join *join, struct map *map, uint64_t key, void *value);
/* Adds to one of a CPU's buffers. */
void join_hold(struct join *join, struct buffer *buffer, const void *data, size_t length);

static inline bool lost_since(const struct join *join, uint64_t time)
{
	return join->open_gaps || (join->last_loss_ns && join->last_loss_ns >= time);
}

static inline bool in_time_range(const struct join *join, uint64_t time)
{
	return time >= join->from_ns && time <= join->to_ns;
}

static inline struct span pages_of(const struct join *join, uint64_t offset, uint64_t bytes)
{
	struct span span;

	offset = MIN(offset, OFFSET_MAX);
	span.first = offset >> join->page_shift;
	span.end = bytes ? ((offset + MIN(bytes, OFFSET_MAX) - 1) >> join->page_shift) + 1 :
			   span.first;
	return span;
}

static inline void count_event(struct join *join, struct cpu_state *cpu,
			       enum iotrace_counter counter)
{
	join->totals.events[counter]++;
	cpu->tally.events++;
}

#define HANDLER(part, name)                                          \
	noinline void name(struct part *part, struct cpu_state *cpu, \
			   const struct iotrace_record *record)

/* The handlers that trace/records.def names. */
struct names;
struct calls;
struct blocks;
struct carry;
struct waits;
#define RECORD(type, part, handler, ...) HANDLER(part, handler);
#include "trace/records.def"
#undef RECORD

#endif
