// SPDX-License-Identifier: GPL-2.0
#include "output/slow/slow.h"
#include "util/json.h"

static void write_device(struct json_writer *json, uint32_t dev)
{
	json_string(json, "device", dev ? format_device(dev).text : NULL);
}

static void write_request(struct json_writer *json, const struct slow_request *request)
{
	json_open(json, NULL, '{');
	json_unsigned(json, "request_id", request->id);
	json_string(json, "how", request->link == WAIT_CAUSED ? "caused" : "overlapped");
	json_string(json, "op", block_op_name(request->op));
	json_string(json, "class", request_class_name(request->class));
	write_device(json, request->device.dev);
	json_string(json, "device_name", request->device.name);
	json_unsigned(json, "sector", request->sector);
	json_unsigned(json, "bytes", request->bytes);
	json_string(json, "path", request->path);
	json_unsigned_if(json, "time_ns", request->issued_ns, request->issued_ns);
	json_unsigned_if(json, "queue_ns",
			 request->queued_ns && request->issued_ns >= request->queued_ns,
			 request->issued_ns - request->queued_ns);
	json_unsigned_if(json, "device_ns",
			 request->issued_ns && request->completed_ns >= request->issued_ns,
			 request->completed_ns - request->issued_ns);
	json_signed_if(json, "error", request->completed_ns || request->error, request->error);
	json_close(json, '}');
}

static void write_causes(struct json_writer *json, const struct slow_operation *operation)
{
	json_unsigned(json, "hit_pages", operation->call.hit_pages);
	json_unsigned(json, "miss_pages", operation->call.miss_pages);
	json_unsigned(json, "miss_runs", operation->miss_runs);
	json_open(json, "misses", '[');
	for (unsigned int i = 0; i < operation->miss_count; i++) {
		json_open(json, NULL, '{');
		json_unsigned(json, "page", operation->misses[i].page);
		json_unsigned(json, "pages", operation->misses[i].pages);
		json_string(json, "outcome", cache_outcome_name(operation->misses[i].outcome));
		json_close(json, '}');
	}
	json_close(json, ']');
	json_unsigned(json, "request_count", operation->request_total);
	json_open(json, "classes", '{');
	for (int i = 0; i < CLASSES; i++) {
		if (!operation->class_requests[i])
			continue;
		json_open(json, request_class_name(i), '{');
		json_unsigned(json, "requests", operation->class_requests[i]);
		json_unsigned(json, "bytes", operation->class_bytes[i]);
		json_close(json, '}');
	}
	json_close(json, '}');
	json_open(json, "requests", '[');
	for (unsigned int i = 0; i < operation->request_count; i++)
		write_request(json, &operation->requests[i]);
	json_close(json, ']');
}

static void write_reason(struct json_writer *json, const struct slow_reason *reason)
{
	json_open(json, NULL, '{');
	json_string(json, "reason", wait_reason_name(reason->reason));
	json_unsigned(json, "ns", reason->ns);
	json_string(json, "detail", reason->detail);
	json_open(json, "by", '[');
	for (size_t i = 0; i < reason->by_count; i++) {
		const struct slow_culprit *by = &reason->by[i];

		json_open(json, NULL, '{');
		json_unsigned_if(json, "pid", by->pid, by->pid);
		json_string(json, "comm", *by->comm ? by->comm : NULL);
		json_string(json, "cgroup", by->cgroup);
		json_unsigned(json, "ns", by->ns);
		json_close(json, '}');
	}
	json_close(json, ']');
	json_close(json, '}');
}

static void write_stack(struct json_writer *json, const struct operation *call)
{
	if (call->stack_skipped)
		json_string(json, "stack_skipped", stack_outcome_name(call->stack_skipped));
	if (!call->stack)
		return;
	json_bool(json, "stack_cut", call->stack->cut);
	json_open(json, "stack", '[');
	for (unsigned int i = 0; i < call->stack->depth; i++) {
		const struct user_frame *frame = &call->stack->frames[i];

		json_open(json, NULL, '{');
		json_string(json, "function", *frame->function ? frame->function : NULL);
		json_string(json, "object", *frame->object ? frame->object : NULL);
		json_unsigned_if(json, "offset", *frame->object, frame->offset);
		json_string(json, "build_id", *frame->build_id ? frame->build_id : NULL);
		json_close(json, '}');
	}
	json_close(json, ']');
}

static void write_operation(struct json_writer *json, const struct slow_operation *operation)
{
	const struct operation *call = &operation->call;

	json_open(json, NULL, '{');
	json_unsigned(json, "op_id", call->id);
	json_unsigned(json, "time_ns", call->start_ns);
	json_string(json, "op", operation_type_name(call->type));
	json_string(json, "via", operation_via_name(call));
	json_unsigned(json, "pid", operation->pid);
	json_unsigned(json, "tid", operation->tid);
	json_string(json, "comm", operation->comm);
	write_device(json, operation->file.dev);
	json_string(json, "path", operation->path);
	json_unsigned_if(json, "offset", call->has_offset, call->offset);
	json_unsigned(json, "size", call->size);
	json_signed_if(json, "result", call->has_result, call->result);
	json_bool(json, "unfinished", call->unfinished);
	json_bool(json, "incomplete", call->incomplete);
	json_unsigned(json, "latency_ns", call->latency_ns);
	json_unsigned(json, "queued_ns", operation->queued_ns);
	json_unsigned(json, "device_ns", operation->device_ns);
	json_unsigned(json, "unexplained_ns", operation->unexplained_ns);
	json_unsigned(json, "accounted_percent",
		      slow_accounted_percent(call, operation->unexplained_ns));
	write_causes(json, operation);
	json_open(json, "reasons", '[');
	for (size_t i = 0; i < operation->reasons.count; i++)
		write_reason(json, &operation->reasons.list[i]);
	json_close(json, ']');
	write_stack(json, call);
	json_close(json, '}');
}

int slow_print_json(const struct slowest *slowest, FILE *out)
{
	struct buffer text = { 0 };
	struct json_writer json = { .out = &text };
	int error;

	json_open(&json, NULL, '{');
	json_string(&json, "host", slowest->info.host);
	json_string(&json, "run_id", slowest->info.run_id);
	filters_put_json(&json, "filters", &slowest->info);
	json_unsigned(&json, "start_ns", slowest->info.start_ns);
	json_unsigned_if(&json, "wall_start_ns", slowest->info.wall_start_ns,
			 slowest->info.wall_start_ns);
	json_unsigned(&json, "matched", slowest->matched);
	json_unsigned(&json, "untimed", slowest->untimed);
	json_open(&json, "operations", '[');
	for (size_t i = 0; i < slowest->count; i++) {
		write_operation(&json, slowest->operations[i]);
		buffer_drain(&text, out);
	}
	json_close(&json, ']');
	json_close(&json, '}');
	error = json_flush(&json, out);
	buffer_free(&text);
	return error;
}
