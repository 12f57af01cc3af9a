// SPDX-License-Identifier: GPL-2.0
/* Files are read, not mapped: one may be truncated under us, and a mapping keeps its mount busy. */
#include "capture/unwind/object.h"

#include <dlfcn.h>
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <gelf.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/macros.h"

#define SEGMENTS_MAX 16

struct function {
	uint64_t start, size;
	const char *name;
	bool local;
};

struct object {
	char path[OBJECT_PATH_SIZE], build_id[BUILD_ID_SIZE];
	Elf *elf, *debug_elf;
	Dwarf_CFI *eh_frame;
	Dwarf *dwarf; /* Only for its .debug_frame. */
	GElf_Phdr segments[SEGMENTS_MAX];
	unsigned int segment_count;
	struct function *functions; /* By address, and the best of several names last. */
	size_t function_count;
};

static void read_build_id(Elf *elf, char text[BUILD_ID_SIZE])
{
	const void *bytes;
	ssize_t length = dwelf_elf_gnu_build_id(elf, &bytes);

	*text = '\0';
	for (ssize_t i = 0; i < length && i < BUILD_ID_SIZE / 2; i++)
		snprintf(text + 2 * i, 3, "%02x", ((const unsigned char *)bytes)[i]);
}

static void read_segments(struct object *object)
{
	GElf_Phdr header;

	for (int i = 0; i <= UINT16_MAX && gelf_getphdr(object->elf, i, &header); i++)
		if (header.p_type == PT_LOAD && (header.p_flags & PF_X) &&
		    object->segment_count < SEGMENTS_MAX)
			object->segments[object->segment_count++] = header;
}

/* With a @name of NULL, the first of that @type. */
static Elf_Scn *find_section(Elf *elf, GElf_Word type, const char *name)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;
	size_t names;

	if (!elf || elf_getshdrstrndx(elf, &names))
		return NULL;
	while ((section = elf_nextscn(elf, section)))
		if (gelf_getshdr(section, &header) && header.sh_type == type &&
		    (!name || !strcmp(elf_strptr(elf, names, header.sh_name) ?: "", name)))
			break;
	return section;
}

/* Returns its descriptor if the file at that path is this object's debug file. */
static __printf(2, 3) int try_debug_file(struct object *object, const char *format, ...)
{
	char path[PATH_MAX], build_id[BUILD_ID_SIZE] = "";
	struct stat status;
	va_list arguments;
	Elf *elf;
	int fd;

	va_start(arguments, format);
	vsnprintf(path, sizeof(path), format, arguments);
	va_end(arguments);
	if (stat(path, &status) || !S_ISREG(status.st_mode))
		return -1;
	fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	if (fd < 0)
		return -1;
	elf = elf_begin(fd, ELF_C_READ, NULL);
	if (elf)
		read_build_id(elf, build_id);
	if (!strcmp(build_id, object->build_id)) {
		object->debug_elf = elf;
		return fd;
	}
	elf_end(elf);
	close(fd);
	return -1;
}

/* These are the places where gdb looks. Only a build id shows that a file belongs to the object. */
static int open_debug_file(struct object *object, const char *directory)
{
	const char *path = object->path, *slash = strrchr(path, '/'), *link;
	int length = slash ? slash - path : 0, fd;
	GElf_Word checksum;

	if (!*object->build_id)
		return -1;
	fd = try_debug_file(object, "%s/.build-id/%.2s/%s.debug", directory, object->build_id,
			    object->build_id + 2);
	link = fd < 0 ? dwelf_elf_gnu_debuglink(object->elf, &checksum) : NULL;
	if (!link || strchr(link, '/'))
		return fd;
	fd = try_debug_file(object, "%s%.*s/%s", directory, length, path, link);
	if (fd < 0)
		fd = try_debug_file(object, "%.*s/.debug/%s", length, path, link);
	return fd < 0 ? try_debug_file(object, "%.*s/%s", length, path, link) : fd;
}

/* Of the names of one function, "pread" is better than "pread64", and that than "__pread64". */
static int compare_functions(const void *left, const void *right)
{
	const struct function *a = left, *b = right;

	if (a->start != b->start)
		return a->start < b->start ? -1 : 1;
	return b->local - a->local					       ?:
		       (int)strspn(b->name, "_") - (int)strspn(a->name, "_")   ?:
		       (int)strcspn(b->name, "@") - (int)strcspn(a->name, "@") ?:
		       strcmp(b->name, a->name);
}

/* Returns whether @elf has such a table. */
static bool read_functions(struct object *object, Elf *elf, GElf_Word table_type)
{
	Elf_Scn *section = find_section(elf, table_type, NULL);
	Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
	size_t count = data ? MIN(data->d_size / sizeof(Elf64_Sym), INT_MAX) : 0;
	GElf_Shdr header;
	GElf_Sym symbol;

	if (!count || !gelf_getshdr(section, &header))
		return false;
	object->functions = calloc(count, sizeof(*object->functions));
	if (!object->functions)
		return false;
	for (size_t i = 0; i < count && gelf_getsym(data, i, &symbol); i++) {
		const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);

		if (name && symbol.st_size && symbol.st_shndx != SHN_UNDEF &&
		    GELF_ST_TYPE(symbol.st_info) == STT_FUNC)
			object->functions[object->function_count++] =
				(struct function){ symbol.st_value, symbol.st_size, name,
						   GELF_ST_BIND(symbol.st_info) == STB_LOCAL };
	}
	qsort(object->functions, object->function_count, sizeof(*object->functions),
	      compare_functions);
	return true;
}

/* libdw reads every debug section with it, so this is only for the few that have one, as Go's do. */
static Dwarf *read_debug_frame(Elf *elf)
{
	if (!find_section(elf, SHT_PROGBITS, ".debug_frame") &&
	    !find_section(elf, SHT_PROGBITS, ".zdebug_frame"))
		return NULL;
	return dwarf_begin_elf(elf, DWARF_C_READ, NULL);
}

static void read_tables(struct object *object, const char *debug_directory)
{
	int debug_fd = -1;

	read_build_id(object->elf, object->build_id);
	read_segments(object);
	object->eh_frame = dwarf_getcfi_elf(object->elf);
	if (!read_functions(object, object->elf, SHT_SYMTAB)) {
		debug_fd = open_debug_file(object, debug_directory);
		if (!read_functions(object, object->debug_elf, SHT_SYMTAB))
			read_functions(object, object->elf, SHT_DYNSYM);
	}
	object->dwarf = read_debug_frame(object->elf) ?: read_debug_frame(object->debug_elf);
	elf_cntl(object->elf, ELF_C_FDDONE);
	if (debug_fd < 0)
		return;
	elf_cntl(object->debug_elf, ELF_C_FDDONE);
	close(debug_fd);
}

struct object *object_load(int fd, const char *path, const char *debug_directory)
{
	struct object *object = calloc(1, sizeof(*object));

	if (!object)
		return NULL;
	snprintf(object->path, sizeof(object->path), "%s", path);
	elf_version(EV_CURRENT);
	object->elf = fd < 0 ? NULL : elf_begin(fd, ELF_C_READ, NULL);
	if (object->elf && gelf_getclass(object->elf) == ELFCLASS64)
		read_tables(object, debug_directory);
	return object;
}

void object_free(void *pointer)
{
	struct object *object = pointer;

	if (!object)
		return;
	dwarf_cfi_end(object->eh_frame);
	dwarf_end(object->dwarf);
	elf_end(object->debug_elf);
	elf_end(object->elf);
	free(object->functions);
	free(object);
}

const char *object_path(const struct object *object)
{
	return object->path;
}

const char *object_build_id(const struct object *object)
{
	return object->build_id;
}

uint64_t object_address(const struct object *object, uint64_t offset)
{
	for (unsigned int i = 0; i < object->segment_count; i++) {
		const GElf_Phdr *segment = &object->segments[i];

		if (offset - segment->p_offset < segment->p_filesz)
			return offset - segment->p_offset + segment->p_vaddr;
	}
	return offset;
}

/* The C++ library is loaded only when a name needs it. Without it, names stay mangled. */
static char *demangle(const char *name)
{
	static char *(*demangler)(const char *name, char *buffer, size_t *length, int *status);
	static bool tried;

	if (strncmp(name, "_Z", 2))
		return NULL;
	if (!tried) {
		void *library = dlopen("libstdc++.so.6", RTLD_LAZY);

		demangler = library ? dlsym(library, "__cxa_demangle") : NULL;
		tried = true;
	}
	return demangler ? demangler(name, NULL, NULL, NULL) : NULL;
}

void object_function(const struct object *object, uint64_t address, char name[FUNCTION_SIZE])
{
	size_t low = 0, high = object->function_count;
	const struct function *function;
	char *plain;

	*name = '\0';
	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (object->functions[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	function = low ? &object->functions[low - 1] : NULL;
	if (!function || address - function->start >= function->size)
		return;
	plain = demangle(function->name);
	snprintf(name, FUNCTION_SIZE, "%s", plain ?: function->name);
	/* A symbol's version follows this. */
	name[strcspn(name, "@")] = '\0';
	free(plain);
}

Dwarf_Frame *object_frame(const struct object *object, uint64_t address)
{
	Dwarf_Frame *frame;

	if (!dwarf_cfi_addrframe(object->eh_frame, address, &frame) ||
	    !dwarf_cfi_addrframe(dwarf_getcfi(object->dwarf), address, &frame))
		return frame;
	return NULL;
}
