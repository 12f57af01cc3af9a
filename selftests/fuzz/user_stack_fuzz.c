// SPDX-License-Identifier: GPL-2.0
/* Any text as a USER_STACK's. The frames that it gives must survive being written and read again. */
#include <stdlib.h>

#include "trace/user_stack.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *input = strndup((const char *)data, size);
	struct user_stack *first = user_stack_parse(input, false), *second;
	struct buffer text = { 0 };
	unsigned int depth = user_stack_format(first->frames, first->depth, &text);

	second = user_stack_parse(text.data ?: "", false);
	if (second->depth != depth || second->cut || text.length > USER_STACK_TEXT_MAX)
		abort();
	for (unsigned int i = 0; i < depth; i++)
		if (first->frames[i].offset != second->frames[i].offset ||
		    strcmp(first->frames[i].function, second->frames[i].function) ||
		    strcmp(first->frames[i].object, second->frames[i].object))
			abort();
	user_stack_put(first);
	user_stack_put(second);
	buffer_free(&text);
	free(input);
	return 0;
}
