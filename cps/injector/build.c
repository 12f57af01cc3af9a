// SPDX-License-Identifier: GPL-2.0

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <fts.h>
#include <regex.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "build.h"
#include "embedded.h"
#include "rewrite.h"

#define HEADER_MARK "/* A copy " MARK ", which deletes it on removal. */\n"

/* $(src) is relative to $(srctree) in some kernels, and outside kbuild this includes nothing. */
#define KBUILD_LINE                                                                         \
	"include $(firstword $(wildcard $(addsuffix /" RUNTIME_DIRECTORY "/kbuild/link.mk," \
	"$(src) $(srctree)/$(src)))) # " MARK

static struct path kbuild_file(const char *directory)
{
	return path_join(directory, file_exists(directory, "Kbuild") ? "Kbuild" : "Makefile");
}

static bool step_up(struct path *directory)
{
	if (!strcmp(directory->text, "/"))
		return false;
	*directory = path_parent(directory->text);
	return true;
}

/* Other makefiles lie around drivers: wrappers, fragments, and those of enclosing projects. */
static bool builds(const char *directory, const char *subdirectory)
{
	struct path path = kbuild_file(directory), mention = path_join(subdirectory, "");
	struct text text;
	regex_t goal;
	bool found;

	if (file_read(path.text, &text))
		return false;
	found = !regcomp(&goal, "(^|[[:space:]])(obj|lib)-[ym$]", REG_EXTENDED | REG_NOSUB);
	if (found) {
		found = !regexec(&goal, text.data, 0, NULL, 0) &&
			(!*subdirectory || strstr(text.data, mention.text));
		regfree(&goal);
	}
	text_free(&text);
	return found;
}

bool find_builder(const char *directory, struct path *builder)
{
	struct path below = {};

	snprintf(builder->text, PATH_MAX, "%s", directory);
	while (!builds(builder->text, path_name(below.text))) {
		below = *builder;
		if (!step_up(builder))
			return false;
	}
	return true;
}

bool find_kernel_tree(const char *directory, struct path *tree)
{
	snprintf(tree->text, PATH_MAX, "%s", directory);
	while (!file_exists(tree->text, "scripts/Makefile.build") ||
	       !file_exists(tree->text, "lib/Makefile") || !file_exists(tree->text, "Kconfig"))
		if (!step_up(tree))
			return false;
	return true;
}

bool is_runtime_directory(const char *directory)
{
	return !strcmp(path_name(directory), "runtime") &&
	       file_exists(directory, "../kbuild/link.mk") &&
	       file_exists(directory, "../" HEADER_NAME);
}

static int place_header(const char *directory)
{
	struct path path = path_join(directory, HEADER_NAME);
	const char *header = embedded_text(HEADER_NAME);
	struct text old, copy = {};
	int ret = file_read(path.text, &old);

	if (ret == -ENOENT || text_starts_with(&old, HEADER_MARK)) {
		text_printf(&copy, HEADER_MARK "%s", header);
		ret = file_replace(path.text, &copy);
	} else if (!ret && strcmp(old.data, header)) {
		ret = complain(-EEXIST,
			       "%s is not this version's header: move it away, and inject again",
			       path.text);
	}
	text_free(&old);
	text_free(&copy);
	return ret;
}

static int delete_header(const char *directory)
{
	struct path path = path_join(directory, HEADER_NAME);
	struct text text;
	int ret = file_read(path.text, &text);

	if (text_starts_with(&text, HEADER_MARK))
		ret = file_delete(path.text);
	text_free(&text);
	return ret == -ENOENT ? 0 : ret;
}

static int make_directory(const char *path)
{
	return mkdir(path, 0777) && errno != EEXIST ? file_error(path, "create it") : 0;
}

static int copy_runtime(const char *builder)
{
	struct path root = path_join(builder, RUNTIME_DIRECTORY);
	int ret = make_directory(root.text);

	for (const char *name = embedded_files; !ret && *name; name = embedded_next(name)) {
		struct path path = path_join(root.text, name), parent = path_parent(path.text);
		struct text text = {};

		text_add_string(&text, embedded_text(name));
		ret = make_directory(parent.text) ?: file_replace(path.text, &text);
		text_free(&text);
	}
	return ret;
}

static bool is_build_product(const char *name)
{
	static const char *const patterns[] = {
		"*.o",	 "*.o.*",  "*.ko",	 "*.mod",	  "*.mod.c",
		"*.dwo", ".*.cmd", "built-in.a", "modules.order",
	};

	for (size_t i = 0; i < COUNT_OF(patterns); i++)
		if (!fnmatch(patterns[i], name, 0))
			return true;
	return false;
}

/* Anything else in there is the user's, and keeps the directory alive. */
static int delete_runtime(const char *builder)
{
	struct path root = path_join(builder, RUNTIME_DIRECTORY);
	FTS *walk = fts_open((char *[]){ root.text, NULL }, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
	size_t prefix = strlen(root.text) + 1;
	FTSENT *entry;
	int ret = 0;

	if (!walk)
		return file_error(root.text, "read it");
	while (!ret && (entry = fts_read(walk))) {
		if (entry->fts_info == FTS_DP && rmdir(entry->fts_path) && !entry->fts_level)
			complain(0, "warning: %s is kept: it holds files that are not CPS's",
				 root.text);
		else if (entry->fts_info == FTS_F && entry->fts_level &&
			 (is_build_product(entry->fts_name) ||
			  embedded_text(entry->fts_path + prefix)))
			ret = file_delete(entry->fts_path);
	}
	fts_close(walk);
	return ret;
}

static int add_kbuild_line(const char *builder)
{
	struct path path = kbuild_file(builder);
	struct text text;
	int ret = file_read(path.text, &text);

	if (!ret && !strstr(text.data, KBUILD_LINE)) {
		/* Always a newline first: the last line may lack one, or end in a backslash. */
		text_add_string(&text, "\n" KBUILD_LINE "\n");
		ret = file_replace(path.text, &text);
	}
	text_free(&text);
	return ret;
}

static int delete_kbuild_line(const char *builder)
{
	struct path path = kbuild_file(builder);
	struct text old, new = {};
	int ret = file_read(path.text, &old);
	const char *start = ret ? NULL : strstr(old.data, KBUILD_LINE);

	if (start) {
		const char *end = strchrnul(start, '\n');
		size_t kept = start - old.data;

		end += *end == '\n';
		/* The newline before it goes too, unless that would join two lines. */
		if (kept && start[-1] == '\n' && (!*end || kept == 1 || start[-2] == '\n'))
			kept--;
		text_add(&new, old.data, kept);
		text_add(&new, end, old.data + old.size - end);
		ret = file_replace(path.text, &new);
	}
	text_free(&old);
	text_free(&new);
	return ret == -ENOENT ? 0 : ret;
}

static int add_runtime(const char *builder)
{
	return copy_runtime(builder) ?: add_kbuild_line(builder);
}

int build_attach(const char *directory)
{
	struct path builder, tree;
	int ret = place_header(directory);

	if (!ret && find_builder(directory, &builder))
		ret = add_runtime(builder.text);
	/* A whole kernel needs one runtime, however many directories are traced. */
	if (!ret && find_kernel_tree(directory, &tree)) {
		builder = path_join(tree.text, "lib");
		ret = add_runtime(builder.text);
	}
	return ret;
}

static bool has_instrumented_source(const char *directory)
{
	DIR *list = file_exists(directory, HEADER_NAME) ? opendir(directory) : NULL;
	bool found = false;

	if (!list)
		return false;
	for (const struct dirent *entry; !found && (entry = readdir(list));) {
		struct path path = path_join(directory, entry->d_name);
		struct stat status;
		struct text text;

		if (fnmatch("*.c", entry->d_name, 0) || stat(path.text, &status) ||
		    !S_ISREG(status.st_mode) || file_read(path.text, &text))
			continue;
		found = strstr(text.data, "#include \"" HEADER_NAME "\"") &&
			strstr(text.data, MARK);
		text_free(&text);
	}
	closedir(list);
	return found;
}

/* Whether any source under @root is instrumented. With @builder, only those that it builds. */
static bool is_needed_under(struct path root, const char *builder)
{
	FTS *walk = fts_open((char *[]){ root.text, NULL }, FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT,
			     NULL);
	bool needed = !walk;
	FTSENT *entry;

	while (!needed && (entry = fts_read(walk))) {
		struct path own;

		if (entry->fts_info != FTS_D)
			continue;
		if (!strcmp(entry->fts_name, ".git"))
			fts_set(walk, entry, FTS_SKIP);
		else if (has_instrumented_source(entry->fts_path))
			needed = !builder || (find_builder(entry->fts_path, &own) &&
					      !strcmp(own.text, builder));
	}
	if (walk)
		fts_close(walk);
	return needed;
}

static int drop_runtime(const char *builder)
{
	return delete_kbuild_line(builder) ?: delete_runtime(builder);
}

int build_detach(const char *directory)
{
	struct path builder, tree, lib = {};
	int ret;

	if (has_instrumented_source(directory))
		return 0;
	ret = delete_header(directory);
	if (find_kernel_tree(directory, &tree))
		lib = path_join(tree.text, "lib");

	if (!ret && find_builder(directory, &builder) && strcmp(builder.text, lib.text) &&
	    !is_needed_under(builder, builder.text))
		ret = drop_runtime(builder.text);
	if (!ret && *lib.text && file_exists(lib.text, RUNTIME_DIRECTORY) &&
	    !is_needed_under(tree, NULL))
		ret = drop_runtime(lib.text);
	return ret;
}
