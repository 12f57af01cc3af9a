// SPDX-License-Identifier: GPL-2.0
#include "model/calls/state.h"

struct open_operation *thread_call(const struct thread *thread, bool writing)
{
	struct open_operation *operation = thread->operation;

	return operation && operation->pair && writing ? operation->pair : operation;
}

struct open_operation *thread_activity(const struct thread *thread, bool writing)
{
	if (thread->fault && thread->fault->awaits)
		return thread->fault;
	return thread->meta ?: thread_call(thread, writing);
}

uint64_t operation_index(struct calls *calls, struct open_operation *operation)
{
	if (!operation->indexed)
		operation->indexed = join_put(calls->join, &calls->operations_by_id,
					      operation->view.id, operation);
	return operation->view.id;
}
