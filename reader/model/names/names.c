// SPDX-License-Identifier: GPL-2.0
#include "model/names/names.h"

#include "util/message.h"

void names_on_text(struct names *names, struct cpu_state *cpu, const struct iotrace_record *record)
{
	if (cpu->text.length < IOTRACE_TEXT_MAX)
		buffer_add(&cpu->text, record->text, MIN(record->kind, IOTRACE_TEXT_SIZE));
}

const char *names_take_text(struct names *names, struct cpu_state *cpu)
{
	const char *text = cpu->text.length ? cpu->text.data : "";

	if (cpu->text.failed && !names->join->error)
		names->join->error = out_of_memory();
	cpu->text.length = 0;
	return text;
}

void names_free(struct names *names)
{
	files_free(names);
	map_free(&names->devices, free);
	map_free(&names->selected_pids, NULL);
}
