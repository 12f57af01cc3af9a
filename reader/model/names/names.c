// SPDX-License-Identifier: GPL-2.0
#include "model/names/names.h"

void names_on_text(struct names *names, struct cpu_state *cpu, const struct iotrace_record *record)
{
	if (cpu->text.length < TEXTS_MAX)
		buffer_add(&cpu->text, record->text, MIN(record->kind, IOTRACE_TEXT_SIZE));
}

const char *names_take_text(struct names *names, struct cpu_state *cpu)
{
	/* With these zeros and the buffer's own, there are always three texts. */
	buffer_add(&cpu->text, "\0", 2);
	cpu->text.length = 0;
	return join_check(names->join, !cpu->text.failed) ? cpu->text.data : "\0\0";
}

void names_free(struct names *names)
{
	files_free(names);
	map_free(&names->devices, free);
	map_free(&names->selected_pids, NULL);
	map_free(&names->process_names, free);
}
