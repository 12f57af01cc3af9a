// SPDX-License-Identifier: GPL-2.0
#include "analysis/block/service.h"

#include "util/macros.h"

const char *service_kind_name(enum service_kind kind)
{
	static const char *const names[SERVICE_KINDS] = { "read", "write", "flush", "discard",
							  "other" };

	return names[kind];
}

static enum service_kind kind_of(enum iotrace_op op, uint32_t bytes)
{
	/* By table, since a branch on reads and writes cannot be predicted. */
	static const uint8_t plain[] = { SERVICE_READ, SERVICE_WRITE };

	if (likely(bytes && op >= IOTRACE_OP_READ && op <= IOTRACE_OP_WRITE))
		return plain[op == IOTRACE_OP_WRITE];
	switch (op) {
	case IOTRACE_OP_READ:
		return SERVICE_READ;
	case IOTRACE_OP_WRITE:
	case IOTRACE_OP_ZONE_APPEND:
		return bytes ? SERVICE_WRITE : SERVICE_FLUSH;
	case IOTRACE_OP_FLUSH:
		return SERVICE_FLUSH;
	case IOTRACE_OP_DISCARD:
	case IOTRACE_OP_SECURE_ERASE:
		return SERVICE_DISCARD;
	default:
		return SERVICE_OTHER;
	}
}

int service_add(struct service *service, const struct iotrace_record *end, uint64_t began_ns,
		uint32_t bytes)
{
	uint64_t ended_ns = MAX(end->time, began_ns);
	enum service_kind kind = kind_of(end->kind, end->block.bytes);

	service->kinds[kind].bytes += bytes;
	service->kinds[kind].errors += !!end->block.error;
	sizes_add(&service->kinds[kind].sizes, bytes);
	histogram_add(&service->kinds[kind].latency, ended_ns - began_ns);
	return coverage_add(&service->coverage, began_ns, ended_ns);
}

void service_add_unfinished(struct service *service, enum iotrace_op op, uint32_t bytes,
			    uint64_t age_ns, uint64_t patience_ns)
{
	enum service_kind kind = kind_of(op, bytes);

	service->kinds[kind].unfinished++;
	service->kinds[kind].bytes += bytes;
	sizes_add(&service->kinds[kind].sizes, bytes);
	for (int each = 0; each < SERVICE_KINDS; each++)
		patience_ns = MAX(patience_ns, 2 * service->kinds[each].latency.max);
	if (age_ns > patience_ns) {
		service->overdue++;
		service->overdue_bytes += bytes;
	}
}

void service_finish(struct service *service)
{
	service->busy_ns = coverage_until(&service->coverage, UINT64_MAX);
	for (int kind = 0; kind < SERVICE_KINDS; kind++) {
		service->requests += service->kinds[kind].latency.count +
				     service->kinds[kind].unfinished;
		service->total_ns += service->kinds[kind].latency.sum;
		/* Commands that probe a device fail as a matter of course. */
		if (kind != SERVICE_OTHER)
			service->errors += service->kinds[kind].errors;
	}
}

void service_merge(struct service *sum, const struct service *part)
{
	for (int kind = 0; kind < SERVICE_KINDS; kind++) {
		sum->kinds[kind].bytes += part->kinds[kind].bytes;
		sum->kinds[kind].errors += part->kinds[kind].errors;
		sum->kinds[kind].unfinished += part->kinds[kind].unfinished;
		histogram_merge(&sum->kinds[kind].latency, &part->kinds[kind].latency);
		for (int size = 0; size < SIZE_CLASSES; size++)
			sum->kinds[kind].sizes.counts[size] += part->kinds[kind].sizes.counts[size];
	}
	sum->busy_ns += part->busy_ns;
	sum->requests += part->requests;
	sum->errors += part->errors;
	sum->total_ns += part->total_ns;
}
