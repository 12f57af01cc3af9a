// SPDX-License-Identifier: GPL-2.0

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <fts.h>
#include <stdio.h>
#include <stdlib.h>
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

struct includer {
	char *path;
	bool is_local; /* it gets the header that lies beside it */
};

bool is_runtime_directory(const char *directory)
{
	return !strcmp(path_name(directory), "runtime") &&
	       file_exists(directory, "../kbuild/link.mk") &&
	       file_exists(directory, "../" HEADER_NAME);
}

static bool has_our_header(const char *directory)
{
	struct path path = path_join(directory, HEADER_NAME);
	struct text text;
	bool ours = !file_read(path.text, &text) && text_starts_with(&text, HEADER_MARK);

	text_free(&text);
	return ours;
}

bool has_older_header(const char *directory)
{
	struct path path = path_join(directory, HEADER_NAME);
	struct text text;
	bool older = !file_read(path.text, &text) && !text_starts_with(&text, HEADER_MARK) &&
		     strstr(text.data, "#define CPS_TRACED(") &&
		     !strstr(text.data, "#define CPS_RETURN(");

	text_free(&text);
	return older;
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
	} else if (!ret && strcmp(old.data, header) && !has_older_header(directory)) {
		ret = complain(-EEXIST,
			       "%s is not this version's header: move it away, and inject again",
			       path.text);
	}
	text_free(&old);
	text_free(&copy);
	return ret;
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

static FTS *start_walk(struct path *root)
{
	return fts_open((char *[]){ root->text, NULL }, FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT,
			NULL);
}

/* A build takes one copy of the runtime, and a file may get any header, so none may be older. */
static int upgrade_copies(struct build *build, struct path root)
{
	FTSENT *entry;
	int ret = 0;
	FTS *walk;

	if (!strcmp(build->upgraded.text, root.text))
		return 0;
	build->upgraded = root;
	walk = start_walk(&root);
	if (!walk)
		return file_error(root.text, "read it");
	while (!ret && (entry = fts_read(walk))) {
		if (entry->fts_info != FTS_D)
			continue;
		if (!strcmp(entry->fts_name, ".git") ||
		    !strcmp(entry->fts_name, RUNTIME_DIRECTORY)) {
			fts_set(walk, entry, FTS_SKIP);
			continue;
		}
		if (has_our_header(entry->fts_path))
			ret = place_header(entry->fts_path);
		if (!ret && file_exists(entry->fts_path, RUNTIME_DIRECTORY "/kbuild/link.mk"))
			ret = copy_runtime(entry->fts_path);
	}
	fts_close(walk);
	return ret;
}

int build_attach(struct build *build, const char *directory)
{
	struct path builder, root;
	int ret = place_header(directory);

	if (!ret && find_builder(directory, &builder))
		ret = add_runtime(builder.text);
	if (ret)
		return ret;
	/* A whole kernel needs one runtime, however many directories are traced. */
	if (find_kernel_tree(directory, &root)) {
		builder = path_join(root.text, "lib");
		return add_runtime(builder.text) ?: upgrade_copies(build, root);
	}
	/* So does one M=, and its own directory is the only one that it is sure to visit. */
	if (find_root(directory, &root))
		return add_runtime(root.text) ?: upgrade_copies(build, root);
	return 0;
}

static void note_includer(struct build *build, const char *path)
{
	struct path directory = path_parent(path);
	struct includer includer = {}, *list;
	struct stat status;
	struct text text;
	bool has_directory;

	if (stat(path, &status) || !S_ISREG(status.st_mode) || status.st_size > MAX_SOURCE_BYTES ||
	    file_read(path, &text))
		return;
	if (includes_header_itself(&text, &has_directory)) {
		includer.is_local = !has_directory && file_exists(directory.text, HEADER_NAME);
		list = grow_array(build->includers, build->includer_count, sizeof(*list));
		build->includers = list ?: build->includers;
		includer.path = list ? strdup(path) : NULL;
	}
	if (includer.path)
		build->includers[build->includer_count++] = includer;
	text_free(&text);
}

static void search_for_includers(struct build *build, struct path root)
{
	FTS *walk = start_walk(&root);
	FTSENT *entry;

	if (!walk)
		return;
	while ((entry = fts_read(walk))) {
		if (!strcmp(entry->fts_name, ".git") || !strcmp(entry->fts_name, RUNTIME_DIRECTORY))
			fts_set(walk, entry, FTS_SKIP);
		else if (!fnmatch("*.[ch]", entry->fts_name, 0))
			note_includer(build, entry->fts_path);
	}
	fts_close(walk);
}

void build_free(struct build *build)
{
	for (size_t i = 0; i < build->includer_count; i++)
		free(build->includers[i].path);
	free(build->includers);
	build->includers = NULL;
	build->includer_count = 0;
}

const char *build_find_includer(struct build *build, const char *directory)
{
	struct path root;

	if (!has_our_header(directory))
		return NULL;
	if (!find_root(directory, &root))
		snprintf(root.text, PATH_MAX, "%s", directory);
	if (strcmp(build->searched.text, root.text)) {
		build_free(build);
		build->searched = root;
		search_for_includers(build, root);
		root = path_parent(root.text);
		search_for_includers(build, path_join(root.text, "include"));
	}
	for (size_t i = 0; i < build->includer_count; i++) {
		const struct includer *includer = &build->includers[i];
		struct path own = path_parent(includer->path);

		if (!includer->is_local || !strcmp(own.text, directory))
			return includer->path;
	}
	return NULL;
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

static bool is_built_by(const char *directory, const char *builder)
{
	struct path own;

	return (find_builder(directory, &own) && !strcmp(own.text, builder)) ||
	       (find_root(directory, &own) && !strcmp(own.text, builder));
}

/* Whether any source under @root needs the runtime. With @builder, only those that it builds. */
static bool is_needed_under(struct build *build, struct path root, const char *builder)
{
	FTS *walk = start_walk(&root);
	bool needed = !walk;
	FTSENT *entry;

	while (!needed && (entry = fts_read(walk))) {
		const char *directory = entry->fts_path;

		if (entry->fts_info != FTS_D)
			continue;
		if (!strcmp(entry->fts_name, ".git"))
			fts_set(walk, entry, FTS_SKIP);
		else if (has_instrumented_source(directory) ||
			 build_find_includer(build, directory))
			needed = !builder || is_built_by(directory, builder);
	}
	if (walk)
		fts_close(walk);
	return needed;
}

static int drop_runtime(const char *builder)
{
	return delete_kbuild_line(builder) ?: delete_runtime(builder);
}

static int drop_runtime_if_unused(struct build *build, struct path builder)
{
	return is_needed_under(build, builder, builder.text) ? 0 : drop_runtime(builder.text);
}

int build_detach(struct build *build, const char *directory)
{
	struct path builder, root, tree, lib = {}, header = path_join(directory, HEADER_NAME);
	const char *includer;
	int ret = 0;

	if (has_instrumented_source(directory))
		return 0;
	includer = build_find_includer(build, directory);
	if (includer)
		return complain(
			0,
			"warning: %s and the runtime are kept, because %s includes it: delete that line, and remove again",
			header.text, includer);
	if (has_our_header(directory))
		ret = file_delete(header.text);
	if (find_kernel_tree(directory, &tree))
		lib = path_join(tree.text, "lib");

	if (!ret && find_builder(directory, &builder) && strcmp(builder.text, lib.text)) {
		ret = drop_runtime_if_unused(build, builder);
		if (!ret && find_root(directory, &root) && strcmp(root.text, builder.text))
			ret = drop_runtime_if_unused(build, root);
	}
	if (!ret && *lib.text && file_exists(lib.text, RUNTIME_DIRECTORY) &&
	    !is_needed_under(build, tree, NULL))
		ret = drop_runtime(lib.text);
	return ret;
}
