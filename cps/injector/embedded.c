// SPDX-License-Identifier: GPL-2.0

#include <string.h>

#include "embedded.h"

/* The assembler tries its working directory first, where "Kbuild" could be another's. */
/* clang-format off */
asm(
	".pushsection .rodata\n"
	".macro embed paths:vararg\n"
	".irp path, \\paths\n"
	".asciz \"\\path\"\n"
	".incbin \"injector/../\\path\"\n"
	".byte 0\n"
	".endr\n"
	".endm\n"
	".globl embedded_files\n"
	"embedded_files:\n"
	"embed Kbuild, cps-tracer.h, kbuild/link.mk, kbuild/load.sh, kbuild/probe.mk\n"
	"embed runtime/main.c, runtime/clock.h, runtime/filter.h\n"
	".irp part, buffer, call, control, depth, format, function, held, level, log, options, "
	"reader, rules, text\n"
	"embed runtime/\\part\\().c, runtime/\\part\\().h\n"
	".endr\n"
	".byte 0\n"
	".popsection\n"
);
/* clang-format on */

static const char *after(const char *string)
{
	return string + strlen(string) + 1;
}

const char *embedded_next(const char *entry)
{
	return after(after(entry));
}

const char *embedded_text(const char *path)
{
	for (const char *entry = embedded_files; *entry; entry = embedded_next(entry))
		if (!strcmp(entry, path))
			return after(entry);
	return NULL;
}
