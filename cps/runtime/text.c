// SPDX-License-Identifier: GPL-2.0

#include <linux/err.h>
#include <linux/kallsyms.h>
#include <linux/mm.h>
#include <linux/sched/task_stack.h>
#include <linux/uaccess.h>
#include <linux/version.h>

#include "function.h"
#include "text.h"

#define MAX_STRING 48
#define MAX_SYMBOL 96

static DEFINE_PER_CPU(char[KSYM_SYMBOL_LEN], scratch);

/* Reading a device's registers can have effects, and they are mapped among vmalloc's pages. */
static bool is_memory(const void *address)
{
	struct page *page;

	if (virt_addr_valid(address) || object_is_on_stack((void *)address))
		return true;
#ifdef MODULES_VADDR
	if (MODULES_VADDR != VMALLOC_START && (unsigned long)address >= MODULES_VADDR &&
	    (unsigned long)address < MODULES_END)
		return true;
#endif
	/* Before 5.13, vmalloc_to_page() warns of a huge mapping. */
	if (LINUX_VERSION_CODE < KERNEL_VERSION(5, 13, 0) || !is_vmalloc_addr(address))
		return false;
	page = vmalloc_to_page(address);
	return page && pfn_valid(page_to_pfn(page));
}

/* A byte at a time, so that the page after the string's end is never touched. */
static int read_string(char *text, const char *address)
{
	int length;

	for (length = 0; length <= MAX_STRING; length++, address++) {
		if ((!length || !offset_in_page(address)) && !is_memory(address))
			return -EFAULT;
		if (copy_from_kernel_nofault(text + length, address, 1))
			return -EFAULT;
		if (!text[length])
			break;
	}
	return length;
}

/*
 * A buffer that is yet to be filled may hold kernel addresses, so only what has
 * the form of UTF-8 is shown. The top bytes of an address never have.
 */
static bool is_text(const u8 *bytes, int length, bool is_cut)
{
	int expected = 0;

	for (int i = 0; i < length; i++) {
		if (expected ? (bytes[i] & 0xc0) != 0x80 :
			       bytes[i] >= 0x80 && (bytes[i] < 0xc2 || bytes[i] > 0xf4))
			return false;
		if (expected)
			expected--;
		else
			expected = (bytes[i] >= 0xc2) + (bytes[i] >= 0xe0) + (bytes[i] >= 0xf0);
	}
	return !expected || is_cut;
}

/* An address may have a zero byte, and those before it would then pass for a short string. */
static bool is_part_of_address(unsigned long byte)
{
	const void *word;

	return !get_kernel_nofault(word, (const void **)ALIGN_DOWN(byte, sizeof(word))) &&
	       is_memory(word);
}

/* These two return the kind of what they left in @text, or a negative errno. */
static int describe_string(char *text, unsigned long address)
{
	int length = read_string(text, (const char *)address);

	if (length < 0 || !is_text(text, length, length > MAX_STRING) ||
	    is_part_of_address(address + clamp(length, 1, MAX_STRING) - 1))
		return -EINVAL;
	text[MAX_STRING] = '\0';
	return length > MAX_STRING ? CPS_TEXT_CUT_STRING : CPS_TEXT_STRING;
}

/* sprint_symbol() gives "name+0x0/0x20 [module]", or else the address itself. */
static int describe_symbol(char *text, unsigned long address)
{
	char *offset;

	sprint_symbol(text, address);
	offset = strstr(text, "+0x0/");
	if (!offset || offset - text > MAX_SYMBOL)
		return -ENOENT;
	*offset = '\0';
	/* The compiler numbers the statics of functions, and its own copies. */
	*strchrnul(text, '.') = '\0';
	return *text ? CPS_TEXT_SYMBOL : -ENOENT;
}

static int describe(char *text, u32 type, unsigned long address)
{
	if (!address || IS_ERR_VALUE(address))
		return -EINVAL;
	if (cps_kind_of(type) == CPS_KIND_STRING)
		return describe_string(text, address);
	return cps_kind_of(type) == CPS_KIND_POINTER ? describe_symbol(text, address) : -EINVAL;
}

void cps_text_add(struct cps_record *record)
{
	const struct cps_function *function = record->function;
	char *bytes = *this_cpu_ptr(&scratch);
	size_t size = record->size;

	BUILD_BUG_ON(KSYM_SYMBOL_LEN <= MAX_STRING);
	for (unsigned int i = 0; i < function->argument_count; i++) {
		int kind = describe(bytes, function->argument_types[i], record->values[i]);
		struct cps_text *text = (void *)record + size;
		size_t length = kind < 0 ? 0 : sizeof(*text) + strlen(bytes) + 1;

		if (!length || size + length > CPS_MAX_RECORD)
			continue;
		*text = (struct cps_text){ .length = length, .argument = i, .kind = kind };
		memcpy(text->bytes, bytes, length - sizeof(*text));
		size += length;
	}
	record->size = ALIGN(size, sizeof(u64));
	memset((void *)record + size, 0, record->size - size);
}

const struct cps_text *cps_text_find(const struct cps_record *record, unsigned int argument)
{
	const struct cps_text *text = (void *)&record->values[record->function->argument_count];

	for (; (void *)text < (void *)record + record->size && text->length;
	     text = (void *)text + text->length)
		if (text->argument == argument)
			return text;
	return NULL;
}
