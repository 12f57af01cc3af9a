// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <string.h>

#include "output/slow/slow.h"
#include "util/escape.h"
#include "util/units.h"

#define BRANCH "   |- "
#define TWIG "   |    "
#define LAST_BRANCH "   `- "
/* Reasons and culprits with less than one part in this of the time are left to --json. */
#define SHOWN_SHARE 100
#define CULPRITS_SHOWN 3

static void print_name(FILE *out, const char *name)
{
	while (*name)
		fputs(escape_next(&name).text, out);
}

static const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

static void print_wall_clock(FILE *out, uint64_t ns)
{
	fprintf(out, " (%s.%03llu UTC)", format_date(ns, "%F %T").text,
		ns % NSEC_PER_SEC / NSEC_PER_MSEC);
}

static void print_call(FILE *out, const struct operation *call, const struct trace_info *info)
{
	fprintf(out, BRANCH "call: %.6f s into the trace",
		(double)(int64_t)(call->start_ns - info->start_ns) / NSEC_PER_SEC);
	if (info->wall_start_ns)
		print_wall_clock(out, info->wall_start_ns + call->start_ns - info->start_ns);
	if (call->via != IOTRACE_VIA_PLAIN && *operation_via_name(call))
		fprintf(out, ", via %s", operation_via_name(call));
	if (call->size)
		fprintf(out, ", %s", format_size(call->size).text);
	if (call->size && call->has_offset)
		fprintf(out, " at offset %" PRIu64, call->offset);
	if (call->unfinished)
		fputs(", unfinished when the trace ended", out);
	else if (call->has_result && call->result < 0 && call->result > -4096)
		fprintf(out, ", failed: %s", strerror(-call->result));
	else if (call->has_result)
		fprintf(out, ", returned %" PRId64, call->result);
	fputc('\n', out);
	if (call->incomplete)
		fputs(BRANCH "incomplete: records were lost while it ran\n", out);
}

static void print_culprit(FILE *out, const struct slow_culprit *by, enum wait_reason reason)
{
	bool has_cgroup = strlen(by->cgroup) > 1;

	fprintf(out, TWIG "%15s  %9s %s ", "", format_duration(by->ns).text,
		reason == REASON_QUEUE || reason == REASON_DEVICE ? "behind" : "because of");
	print_name(out, by->comm);
	fprintf(out, " (pid %u%s", by->pid, has_cgroup ? ", " : "");
	if (has_cgroup)
		print_name(out, by->cgroup);
	fputs(")\n", out);
}

static void print_reason(FILE *out, const struct slow_reason *reason, uint64_t latency_ns)
{
	size_t shown = 0, more = 0;
	uint64_t more_ns = 0;

	fprintf(out, TWIG "%3.0f%% %10s  %s: %s%s", 100.0 * reason->ns / latency_ns,
		format_duration(reason->ns).text, wait_reason_name(reason->reason),
		wait_reason_meaning(reason->reason), reason->detail ? " (" : "");
	if (reason->detail)
		print_name(out, reason->detail);
	fputs(reason->detail ? ")\n" : "\n", out);
	for (size_t i = 0; reason->reason != REASON_IO_LIMIT && i < reason->by_count; i++) {
		const struct slow_culprit *by = &reason->by[i];

		if (shown == CULPRITS_SHOWN || by->ns < latency_ns / SHOWN_SHARE) {
			more++;
			more_ns += by->ns;
			continue;
		}
		print_culprit(out, by, reason->reason);
		shown++;
	}
	if (more_ns && more_ns >= latency_ns / SHOWN_SHARE)
		fprintf(out, TWIG "%15s  %9s %s %zu more\n", "", format_duration(more_ns).text,
			shown ? "and" : "among", more);
}

static void print_reasons(FILE *out, const struct slow_operation *operation)
{
	const struct slow_reasons *reasons = &operation->reasons;
	uint64_t latency_ns = operation->call.latency_ns;

	if (reasons->count)
		fputs(BRANCH "why:\n", out);
	for (size_t i = 0; i < reasons->count; i++)
		if (reasons->list[i].ns >= latency_ns / SHOWN_SHARE)
			print_reason(out, &reasons->list[i], latency_ns);
}

static bool lacks_function_earlier(const struct user_stack *stack, const struct user_frame *frame)
{
	for (const struct user_frame *earlier = stack->frames; earlier < frame; earlier++)
		if (!*earlier->function && !strcmp(earlier->build_id, frame->build_id))
			return true;
	return false;
}

/* An object's build id is given once, and only where it is needed to find a name. */
static void print_frame(FILE *out, const struct user_stack *stack, const struct user_frame *frame)
{
	fputs(TWIG, out);
	print_name(out, frame->function);
	fputs(*frame->function ? "  " : "", out);
	print_name(out, user_frame_place(frame).text);
	if (!*frame->function && *frame->build_id && !lacks_function_earlier(stack, frame)) {
		fputs("  (", out);
		print_name(out, frame->object);
		fputs(", build id ", out);
		print_name(out, frame->build_id);
		fputc(')', out);
	}
	fputc('\n', out);
}

static void print_stack(FILE *out, const struct operation *call)
{
	const struct user_stack *stack = call->stack;

	if (call->stack_skipped)
		fprintf(out, BRANCH "stack: skipped, because %s\n",
			stack_outcome_meaning(call->stack_skipped));
	if (!stack)
		return;
	fputs(BRANCH "stack:\n", out);
	for (unsigned int i = 0; i < stack->depth; i++)
		print_frame(out, stack, &stack->frames[i]);
	if (stack->cut)
		fputs(TWIG "and callers that could not be found\n", out);
}

static void print_cache(FILE *out, const struct slow_operation *operation)
{
	const struct operation *call = &operation->call;

	if (!call->hit_pages && !call->miss_pages)
		return;
	fprintf(out, BRANCH "cache: %s page%s missed, %s hit\n",
		format_count(call->miss_pages).text, plural(call->miss_pages),
		format_count(call->hit_pages).text);
	for (unsigned int i = 0; i < operation->miss_count; i++) {
		const struct slow_miss *miss = &operation->misses[i];

		fprintf(out, TWIG "page%s %" PRIu64, plural(miss->pages), miss->page);
		if (miss->pages > 1)
			fprintf(out, "-%" PRIu64, miss->page + miss->pages - 1);
		fputs(miss->outcome == CACHE_MISS ? " fetched by this call\n" : " read ahead\n",
		      out);
	}
	if (operation->miss_runs > operation->miss_count)
		fprintf(out, TWIG "and %s more\n",
			format_count(operation->miss_runs - operation->miss_count).text);
}

/* The mean, over those of @count requests for which it is known, of the time queued or on the device. */
static struct quantity format_stage(const struct slow_request *requests, unsigned int count,
				    bool on_device)
{
	uint64_t total_ns = 0, known = 0;

	for (const struct slow_request *request = requests; request < requests + count; request++) {
		uint64_t from_ns = on_device ? request->issued_ns : request->queued_ns;
		uint64_t to_ns = on_device ? request->completed_ns : request->issued_ns;

		if (from_ns && to_ns >= from_ns) {
			total_ns += to_ns - from_ns;
			known++;
		}
	}
	return known ? format_duration(total_ns / known) : (struct quantity){ "?" };
}

static bool are_alike(const struct slow_request *a, const struct slow_request *b)
{
	return a->class == b->class && a->op == b->op && a->bytes == b->bytes &&
	       a->device.dev == b->device.dev && a->link == b->link && a->error == b->error &&
	       !a->completed_ns == !b->completed_ns && !strcmp(a->path ?: "", b->path ?: "");
}

/* One line stands for a run of @count that are alike. */
static void print_request(FILE *out, const struct slow_request *request, unsigned int count,
			  const struct slow_operation *operation)
{
	uint64_t began_ns = request->queued_ns ?: request->issued_ns;
	uint64_t start_ns = operation->call.start_ns;
	char when[40] = "?";

	if (began_ns)
		snprintf(when, sizeof(when), "%c%s", began_ns < start_ns ? '-' : '+',
			 format_duration(MAX(began_ns, start_ns) - MIN(began_ns, start_ns)).text);
	fprintf(out, TWIG "%9s  %-9s %-5s %9s  queued %8s  device %8s  ", when,
		request_class_name(request->class), block_op_name(request->op) + strlen("REQ_OP_"),
		request->bytes ? format_size(request->bytes).text : "",
		format_stage(request, count, false).text, format_stage(request, count, true).text);
	print_name(out, request->device.name);
	if (count > 1)
		fprintf(out, ", the mean of %u like it", count);
	else if (request->bytes)
		fprintf(out, " sector %" PRIu64, request->sector);
	if (request->path && (!operation->path || strcmp(request->path, operation->path))) {
		fputc(' ', out);
		print_name(out, request->path);
	}
	if (request->error < 0 && request->error > -4096)
		fprintf(out, ", failed: %s", strerror(-request->error));
	fputs(request->link == WAIT_OVERLAPPED ? " (overlapped)\n" : "\n", out);
}

static void print_requests(FILE *out, const struct slow_operation *operation)
{
	const char *separator = BRANCH "requests:";

	if (!operation->request_total)
		return;
	for (int i = 0; i < CLASSES; i++) {
		if (!operation->class_requests[i])
			continue;
		fprintf(out, "%s %s %s", separator, format_count(operation->class_requests[i]).text,
			request_class_name(i));
		if (operation->class_bytes[i])
			fprintf(out, " (%s)", format_size(operation->class_bytes[i]).text);
		separator = ",";
	}
	fputc('\n', out);
	for (unsigned int i = 0, run; i < operation->request_count; i += run) {
		const struct slow_request *first = &operation->requests[i];

		for (run = 1; i + run < operation->request_count && are_alike(first, first + run);)
			run++;
		print_request(out, first, run, operation);
	}
	if (operation->request_total > operation->request_count)
		fprintf(out, TWIG "and %s quicker\n",
			format_count(operation->request_total - operation->request_count).text);
}

/* With the wait layer, what the requests do not cover is unexplained only if it has no reason. */
static void print_sum(FILE *out, const struct slow_operation *operation, bool has_waits)
{
	const struct operation *call = &operation->call;
	uint64_t unexplained_ns =
		MIN(operation->unexplained_ns,
		    call->reason_ns[REASON_OTHER] + call->reason_ns[REASON_UNKNOWN]);

	fprintf(out, LAST_BRANCH "time: %s queued, %s on the device, ",
		format_duration(operation->queued_ns).text,
		format_duration(operation->device_ns).text);
	if (has_waits)
		fprintf(out, "%s for other reasons, ",
			format_duration(operation->unexplained_ns - unexplained_ns).text);
	fprintf(out, "%s unexplained; %u%% accounted for\n", format_duration(unexplained_ns).text,
		slow_accounted_percent(call, unexplained_ns));
}

static void print_operation(FILE *out, const struct slowest *slowest, size_t rank)
{
	const struct slow_operation *operation = slowest->operations[rank];
	const struct operation *call = &operation->call;

	fprintf(out, "\n%zu. %s%s  %s ", rank + 1, call->unfinished ? "at least " : "",
		format_duration(call->latency_ns).text, operation_type_name(call->type));
	print_name(out, operation->path ?: "[unknown file]");
	fputs("  by ", out);
	print_name(out, operation->comm);
	fprintf(out, " (pid %u", operation->pid);
	if (operation->tid != operation->pid)
		fprintf(out, ", tid %u", operation->tid);
	fputs(")\n", out);
	print_call(out, call, &slowest->info);
	if (trace_has_waits(&slowest->info))
		print_reasons(out, operation);
	print_stack(out, call);
	print_cache(out, operation);
	print_requests(out, operation);
	print_sum(out, operation, trace_has_waits(&slowest->info));
}

static const char *why_none(const struct slowest *slowest)
{
	const struct trace_info *info = &slowest->info;

	if (info->imported)
		return "blktrace data holds no calls. 'report' gives its requests' latencies.";
	if (!(info->layers & IOTRACE_LAYER_VFS))
		return "it was recorded without the vfs layer. Record again without -l.";
	if (info->options & (IOTRACE_OPTION_CLASSIC | IOTRACE_OPTION_NO_RESULTS))
		return "--no-results and --probes classic do not time calls. Record again without them.";
	if (slowest->matched)
		return "the trace has no latency for those that match.";
	return "the trace has none, or none that passes the filters.";
}

void slow_print_text(const struct slowest *slowest, FILE *out)
{
	const struct filters_text filters = filters_describe_escaped(&slowest->info);

	if (!slowest->count) {
		fprintf(out, "No operations to show: %s%s%s\n", why_none(slowest),
			*filters.text ? " " : "", filters.text);
		return;
	}
	fprintf(out, "The slowest %zu of %s operation%s", slowest->count,
		format_count(slowest->matched).text, plural(slowest->matched));
	if (slowest->untimed)
		fprintf(out, " (%s with no latency)", format_count(slowest->untimed).text);
	fprintf(out, ".%s%s\n", *filters.text ? " " : "", filters.text);
	if (!(slowest->info.layers & (IOTRACE_LAYER_BLOCK | IOTRACE_LAYER_WAIT)))
		fputs("The block layer was not recorded, so all their time is unexplained.\n", out);
	else if (!(slowest->info.layers & IOTRACE_LAYER_WAIT))
		fputs("The wait layer was not recorded, so only their requests explain them.\n",
		      out);
	for (size_t rank = 0; rank < slowest->count; rank++)
		print_operation(out, slowest, rank);
}
