// SPDX-License-Identifier: GPL-2.0

#include <linux/ctype.h>
#include <linux/err.h>
#include <linux/math64.h>
#include <linux/mm.h>
#include <linux/random.h>
#include <linux/siphash.h>
#include <linux/sizes.h>

#include "depth.h"
#include "format.h"
#include "function.h"
#include "text.h"

/* Deeper calls are indented this far, and give their depth as a number. */
#define MAX_INDENT 64
/* The longest ending of a line: "...) {\n" and its NUL. */
#define RESERVED_FOR_ENDING 8

struct line {
	char *text;
	size_t length;
};

static siphash_key_t address_key;

static const char *const context_names[CPS_CONTEXTS] = {
	[CPS_CONTEXT_TASK] = "task",
	[CPS_CONTEXT_SOFTIRQ] = "softirq",
	[CPS_CONTEXT_IRQ] = "irq",
	[CPS_CONTEXT_NMI] = "nmi",
};

static __printf(2, 3) void append(struct line *line, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	line->length += vscnprintf(line->text + line->length,
				   CPS_MAX_LINE - RESERVED_FOR_ENDING - line->length, format,
				   arguments);
	va_end(arguments);
}

static size_t finish(struct line *line, const char *ending)
{
	bool cut = line->length == CPS_MAX_LINE - RESERVED_FOR_ENDING - 1;

	return line->length +
	       sprintf(line->text + line->length, "%s%s\n", cut ? "..." : "", ending);
}

/*
 * Drivers pass addresses in integers and in small structures too. The last
 * 8 MiB hold none, so small negative numbers and masks stay readable.
 */
static bool may_be_kernel_address(u64 bits, size_t size)
{
	unsigned long value = bits;

	if (size < sizeof(long) || value != bits || value >= -(unsigned long)SZ_8M)
		return false;
	if (IS_ENABLED(CONFIG_64BIT))
		return bits >> 56 == 0xff;
	return value >= PAGE_OFFSET;
}

/* Not %p, which no_hash_pointers and slub_debug turn into the address. */
static void append_id(struct line *line, u64 address)
{
	append(line, "#%012llx", siphash_1u64(address, &address_key) >> 16);
}

static void append_value(struct line *line, u32 type, u64 bits)
{
	enum cps_kind kind = cps_is_pointer(type) ? CPS_KIND_POINTER : cps_kind_of(type);
	size_t size = cps_size_of(type);

	if (size > sizeof(bits) || !is_power_of_2(size)) {
		append(line, "{%zu bytes}", size);
		return;
	}

	bits &= GENMASK_ULL(size * 8 - 1, 0);
	if (kind == CPS_KIND_POINTER && !bits)
		append(line, "NULL");
	else if (kind == CPS_KIND_POINTER && IS_ERR_VALUE((unsigned long)bits))
		append(line, "ERR_PTR(%ld)", (long)bits);
	else if (kind == CPS_KIND_POINTER || may_be_kernel_address(bits, size))
		append_id(line, bits);
	else if (kind == CPS_KIND_BOOL)
		append(line, "%s", bits ? "true" : "false");
	else if (kind == CPS_KIND_SIGNED)
		append(line, "%lld", sign_extend64(bits, size * 8 - 1));
	else if (kind == CPS_KIND_UNSIGNED)
		append(line, "%llu", bits);
	else
		append(line, "{0x%llx}", bits);
}

static void append_text(struct line *line, const struct cps_text *text)
{
	static const char special[] = "\"\\\n\r\t", letters[] = "\"\\nrt";

	if (text->kind == CPS_TEXT_SYMBOL) {
		append(line, "%s", text->bytes);
		return;
	}
	append(line, "\"");
	for (const char *c = text->bytes; *c; c++) {
		const char *escaped = strchr(special, *c);

		if (escaped)
			append(line, "\\%c", letters[escaped - special]);
		else if (isascii(*c) && isprint(*c))
			append(line, "%c", *c);
		else
			append(line, "\\x%02x", (u8)*c);
	}
	append(line, "\"%s", text->kind == CPS_TEXT_CUT_STRING ? "..." : "");
}

static void append_result(struct line *line, const struct cps_record *record)
{
	u64 bits = record->values[CPS_EXIT_RESULT];
	u32 type = record->values[CPS_EXIT_TYPE_AND_LINE] >> 32;
	long error = cps_error_in(type, bits);
	char name[32] = "";

	append(line, " = ");
	append_value(line, type, bits);
	/* This gives "-EINVAL", or the number if the kernel has no name for it. */
	if (error)
		snprintf(name, sizeof(name), "%pe", ERR_PTR(error));
	if (name[1] == 'E')
		append(line, " (%s)", name + 1);
	append(line, " at line %u", (u32)record->values[CPS_EXIT_TYPE_AND_LINE]);
}

static void append_arguments(struct line *line, const struct cps_record *record)
{
	const struct cps_function *function = record->function;
	const char *name = function->argument_names;

	for (unsigned int i = 0; i < function->argument_count; i++) {
		const struct cps_text *text = cps_text_find(record, i);
		int length = strcspn(name, ", ");

		append(line, "%s%.*s=", i ? ", " : "", length, name);
		if (text)
			append_text(line, text);
		else
			append_value(line, function->argument_types[i], record->values[i]);
		name += length;
		name += strspn(name, ", ");
	}
}

/* Whatever a task calls itself, it is one word, and cannot forge a line. */
static void append_task(struct line *line, const struct cps_record *record)
{
	char comm[TASK_COMM_LEN] = {};

	for (int i = 0; i < TASK_COMM_LEN - 1 && record->comm[i]; i++) {
		char c = record->comm[i];

		comm[i] = isascii(c) && isgraph(c) && c != '|' ? c : '_';
	}
	append(line, "%15s-%-7d %-7s", comm, record->pid, context_names[record->context]);
}

static void append_message(struct line *line, const char *text)
{
	size_t start = line->length;

	append(line, "/* %s", text);
	for (size_t i = start; i < line->length; i++)
		if (isascii(line->text[i]) && iscntrl(line->text[i]))
			line->text[i] = ' ';
}

static void append_name(struct line *line, const struct cps_function *function)
{
	append(line, "%s->%s", kbasename(function->path), function->name);
}

size_t cps_format_record(char *text, const struct cps_record *record, int cpu)
{
	struct line line = { .text = text };
	u32 fraction;
	u64 whole;

	whole = div_u64_rem(record->time, NSEC_PER_SEC, &fraction);
	append(&line, "%5llu.%09u [%03d] ", whole, fraction, cpu);
	append_task(&line, record);
	append(&line, " | %*s", 2 * min_t(int, record->depth, MAX_INDENT), "");
	if (record->depth > MAX_INDENT)
		append(&line, "<%u> ", record->depth);

	switch (record->type) {
	case CPS_RECORD_ENTRY:
		append_name(&line, record->function);
		append(&line, "(");
		append_arguments(&line, record);
		return finish(&line, ") {");
	case CPS_RECORD_EXIT:
		whole = div_u64_rem(record->values[CPS_EXIT_DURATION], NSEC_PER_USEC, &fraction);
		append(&line, "} ");
		append_name(&line, record->function);
		append(&line, " %llu.%03u us", whole, fraction);
		if (record->size == CPS_RECORD_SIZE(CPS_EXIT_VALUES))
			append_result(&line, record);
		return finish(&line, "");
	default:
		append_message(&line, (const char *)record->values);
		return finish(&line, " */");
	}
}

void cps_format_init(void)
{
	get_random_bytes(&address_key, sizeof(address_key));
}
