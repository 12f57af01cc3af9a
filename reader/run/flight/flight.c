// SPDX-License-Identifier: GPL-2.0
#include "run/flight/flight.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "trace/glossary.h"
#include "util/message.h"
#include "util/units.h"

#define DEFAULT_BYTES (256ULL << 20)
/* The window holds up to one epoch more than was asked for. */
#define EPOCHS 8
#define EPOCH_NS_MIN (250 * NSEC_PER_MSEC)
/* Rules may save this many runs in a row, and then one in each interval. */
#define RATION_RUNS 10
#define RATION_INTERVAL_NS (60 * NSEC_PER_SEC)

struct flight {
	const struct flight_options *options;
	struct flight_host host;
	struct observer observers[2];
	struct model *model;
	struct glossary glossary;
	struct window window;
	uint64_t bytes_max, epoch_bytes, epoch_end_ns, now;
	bool warned_of_size;

	struct map fired; /* by id, the calls that fired while they were still running */
	uint64_t ration_full_ns; /* when the ration will be whole again */
	uint64_t skipped_since_run;
	struct flight_counts counts;

	bool is_pending, asked_for_sleepers;
	struct trigger pending;
	uint64_t due_ns;

	/* While .is_saving, these are the thread's. */
	bool is_saving;
	pthread_t thread;
	struct saving saving;
	int save_error;
};

uint64_t flight_max_bytes(void)
{
	return (uint64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / 2;
}

uint64_t flight_default_bytes(void)
{
	return MIN(DEFAULT_BYTES, flight_max_bytes() / 4);
}

static void skip(struct flight *flight, uint64_t count)
{
	flight->counts.skipped += count;
	flight->skipped_since_run += count;
}

static bool take_ration(struct flight *flight)
{
	uint64_t full_ns = MAX(flight->ration_full_ns, flight->now) + RATION_INTERVAL_NS;

	if (full_ns > flight->now + RATION_RUNS * RATION_INTERVAL_NS)
		return false;
	flight->ration_full_ns = full_ns;
	return true;
}

/* Returns the trigger to describe, unless this one gets no run of its own. */
static struct trigger *fire(struct flight *flight, const char *rule, uint64_t time_ns,
			    bool rationed)
{
	flight->counts.triggers++;
	if (flight->is_pending) {
		flight->pending.more++;
		return NULL;
	}
	if (rationed && !take_ration(flight)) {
		skip(flight, 1);
		return NULL;
	}
	flight->pending = (struct trigger){ .rule = rule, .time_ns = time_ns };
	flight->is_pending = true;
	flight->asked_for_sleepers = false;
	flight->due_ns = time_ns + flight->options->after_ns;
	return &flight->pending;
}

void flight_signal(struct flight *flight, const char *name, uint64_t time_ns)
{
	if (!fire(flight, name, time_ns, false))
		flight->due_ns = MAX(flight->due_ns, time_ns);
}

static void fire_for_call(struct flight *flight, const struct trigger_rule *rule,
			  const struct operation *call)
{
	struct trigger *trigger = fire(flight, rule->text, flight->now, true);

	if (trigger)
		trigger_from_call(trigger, call);
}

static int on_operation_end(void *context, const struct operation *call)
{
	struct flight *flight = context;
	const struct trigger_rule *rule = rule_for_call(&flight->options->rules, call);

	if (!map_remove(&flight->fired, call->id) && unlikely(rule))
		fire_for_call(flight, rule, call);
	return 0;
}

static int on_running(void *context, const struct operation *running)
{
	struct flight *flight = context;
	const struct trigger_rule *rule;
	struct operation call = *running;

	call.unfinished = true;
	call.has_latency = true;
	call.latency_ns = flight->now - MIN(call.start_ns, flight->now);
	rule = rule_for_call(&flight->options->rules, &call);
	if (!rule || map_get(&flight->fired, call.id))
		return 0;
	fire_for_call(flight, rule, &call);
	return map_put(&flight->fired, call.id, flight);
}

static int on_request_end(void *context, const struct request *request)
{
	struct flight *flight = context;
	const struct trigger_rule *rule;
	struct trigger *trigger;

	if (likely(!request->error))
		return 0;
	rule = rule_for_request(&flight->options->rules, request);
	trigger = rule ? fire(flight, rule->text, flight->now, true) : NULL;
	if (trigger)
		trigger_from_request(trigger, request);
	return 0;
}

static int begin_epoch(struct flight *flight)
{
	const struct record_sink sink = { .context = &flight->window, .record = window_add };
	uint64_t last_ns = flight->options->last_ns;
	int error = window_begin_epoch(&flight->window, flight->now);

	error = error ?: glossary_replay(&flight->glossary, flight->now, &sink);
	error = error ?: model_carry(flight->model, flight->now, &sink);
	if (error)
		return error;
	window_end_state(&flight->window);
	flight->epoch_end_ns = last_ns ? flight->now + MAX(last_ns / EPOCHS, EPOCH_NS_MIN) :
					 UINT64_MAX;
	/* With less that is new than restated, we would do little but restate. */
	flight->epoch_bytes = MAX(flight->bytes_max / EPOCHS, flight->window.newest->state.length);
	return 0;
}

static void *save(void *context)
{
	struct flight *flight = context;

	flight->save_error = flight->host.save(flight->host.context, &flight->saving);
	return NULL;
}

/* Returns whether the saving thread is free. */
static bool collect_saved(struct flight *flight, bool wait)
{
	if (!flight->is_saving)
		return true;
	if (wait ? pthread_join(flight->thread, NULL) : pthread_tryjoin_np(flight->thread, NULL))
		return false;
	flight->is_saving = false;
	excerpt_release(&flight->saving.excerpt);
	flight->counts.saved += !flight->save_error;
	flight->counts.failed += !!flight->save_error;
	return true;
}

/* The newest epoch has just begun, and the thread is free. */
static void start_saving(struct flight *flight)
{
	int error;

	flight->pending.skipped = flight->skipped_since_run;
	flight->skipped_since_run = 0;
	flight->is_pending = false;
	flight->saving = (struct saving){ excerpt_take(&flight->window), flight->now,
					  flight->pending };
	error = pthread_create(&flight->thread, NULL, save, flight);
	flight->is_saving = !error;
	if (!error)
		return;
	warning("cannot start a thread to save a run: %s; the recording goes on", strerror(error));
	excerpt_release(&flight->saving.excerpt);
	flight->counts.failed++;
}

/* The newest epoch has just begun, and the oldest must go. */
static void make_room(struct flight *flight)
{
	const struct epoch *oldest = flight->window.oldest;
	uint64_t last_ns = flight->options->last_ns;

	if (last_ns && oldest->next->start_ns + last_ns > flight->now && !flight->warned_of_size) {
		warning("%s of memory holds only the last %s; give --last a larger size, or use a filter",
			format_size(flight->bytes_max).text,
			format_duration(flight->now - oldest->next->start_ns).text);
		flight->warned_of_size = true;
	}
	if (flight->is_pending &&
	    (flight->pending.start_ns ?: flight->pending.time_ns) <= oldest->next->start_ns) {
		if (collect_saved(flight, false)) {
			start_saving(flight);
		} else if (flight->pending.time_ns <= oldest->next->start_ns) {
			skip(flight, 1 + flight->pending.more);
			flight->is_pending = false;
		}
	}
	window_drop_oldest(&flight->window);
}

static int turn_epoch(struct flight *flight)
{
	struct window *window = &flight->window;
	uint64_t last_ns = flight->options->last_ns;
	uint64_t from_ns = flight->is_pending ? MIN(flight->pending.time_ns, flight->now) :
						flight->now;
	int error = begin_epoch(flight);

	while (!error && window->oldest->next != window->newest) {
		if (last_ns && window->oldest->next->start_ns + last_ns <= from_ns)
			window_drop_oldest(window);
		else if (window_bytes(window) + flight->epoch_bytes > flight->bytes_max)
			make_room(flight);
		else
			break;
	}
	return error;
}

static int on_record(void *context, unsigned int cpu, const struct iotrace_record *record)
{
	struct flight *flight = context;
	int error = 0;

	flight->now = record->time;
	if (unlikely(flight->window.filling->length >= flight->epoch_bytes ||
		     flight->now >= flight->epoch_end_ns))
		error = turn_epoch(flight);
	error = error ?: window_add(&flight->window, cpu, record);
	error = error ?: glossary_note(&flight->glossary, cpu, record);
	return error ?: model_record(flight->model, cpu, record);
}

struct record_sink flight_sink(struct flight *flight)
{
	return (struct record_sink){ .context = flight, .record = on_record };
}

static int save_pending(struct flight *flight)
{
	int error = turn_epoch(flight);

	if (!error && flight->is_pending)
		start_saving(flight);
	return error;
}

int flight_tick(struct flight *flight, uint64_t reached_ns)
{
	bool can_save = collect_saved(flight, false);
	int error = 0;

	flight->now = MAX(flight->now, reached_ns);
	if (flight->options->rules.count)
		error = model_visit_running(flight->model, on_running, flight);
	if (error)
		return error;
	if (!flight->is_pending || flight->now < flight->due_ns || !can_save)
		return flight->now >= flight->epoch_end_ns ? turn_epoch(flight) : 0;
	if (flight->asked_for_sleepers)
		return save_pending(flight);
	/* A call that hangs has no record of its sleep, until we ask. */
	flight->asked_for_sleepers = true;
	return flight->host.report_sleepers(flight->host.context, &flight->due_ns);
}

int flight_finish(struct flight *flight, uint64_t end_ns)
{
	const struct iotrace_record end = { .time = MAX(end_ns, flight->now), .type = IOTRACE_END };
	int error = 0;

	flight->now = end.time;
	collect_saved(flight, true);
	if (flight->is_pending)
		error = save_pending(flight);
	collect_saved(flight, true);
	/* What the stop cuts short is no news, and could not be saved now. */
	flight->observers[0] = (struct observer){ 0 };
	return error ?: model_record(flight->model, 0, &end) ?: model_finish(flight->model);
}

int flight_new(struct flight **result, const struct flight_options *options,
	       const struct trace_info *info, const struct flight_host *host,
	       const struct observer *also)
{
	struct flight *flight = calloc(1, sizeof(*flight));

	*result = flight;
	if (!flight)
		return out_of_memory();
	flight->options = options;
	flight->host = *host;
	flight->bytes_max = options->last_bytes ?: flight_default_bytes();
	flight->now = info->start_ns;
	flight->observers[0] = (struct observer){ .context = flight,
						  .operation_end = on_operation_end,
						  .request_end = on_request_end,
						  .outcomes_only = true };
	if (also)
		flight->observers[1] = *also;
	return model_new(&flight->model, info, NULL, flight->observers, 1 + !!also) ?:
		       begin_epoch(flight);
}

void flight_free(struct flight *flight)
{
	if (!flight)
		return;
	collect_saved(flight, true);
	model_free(flight->model);
	glossary_free(&flight->glossary);
	window_free(&flight->window);
	map_free(&flight->fired, NULL);
	free(flight);
}

const struct model *flight_model(const struct flight *flight)
{
	return flight->model;
}

const struct flight_counts *flight_counts(const struct flight *flight)
{
	return &flight->counts;
}
