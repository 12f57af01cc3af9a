// SPDX-License-Identifier: GPL-2.0

#include <errno.h>
#include <fnmatch.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "build.h"
#include "sources.h"

static void free_source(struct source *source)
{
	free(source->path);
	free(source->directory);
}

static int add_file(struct sources *sources, const char *path)
{
	struct path parent = path_parent(path);
	struct source source, *list;
	struct stat status;

	/* kbuild generates *.mod.c. */
	if (fnmatch("*.c", path, 0) || !fnmatch("*.mod.c", path, 0) ||
	    (!stat(path, &status) && S_ISDIR(status.st_mode)))
		return 0;
	source.directory = realpath(parent.text, NULL);
	if (!source.directory)
		return file_error(path, "find its directory");
	if (is_runtime_directory(source.directory)) {
		free(source.directory);
		return 0;
	}

	source.path = strdup(path);
	list = source.path ? grow_array(sources->list, sources->count, sizeof(*list)) : NULL;
	if (!list) {
		free_source(&source);
		return complain(-ENOMEM, "out of memory");
	}
	sources->list = list;
	list[sources->count++] = source;
	return 0;
}

int sources_add(struct sources *sources, const char *pattern)
{
	struct stat status;
	glob_t matches;
	int ret = 0;

	/* The shell may have expanded it already, to a name that has wildcards in it. */
	if (!lstat(pattern, &status))
		return add_file(sources, pattern);

	if (glob(pattern, GLOB_BRACE, NULL, &matches))
		ret = complain(-ENOENT, "no file matches '%s': check the name and the directory",
			       pattern);
	for (size_t i = 0; !ret && i < matches.gl_pathc; i++)
		ret = add_file(sources, matches.gl_pathv[i]);
	globfree(&matches);
	return ret;
}

static int compare_sources(const void *first, const void *second)
{
	const struct source *a = first, *b = second;

	return strcmp(a->directory, b->directory) ?: strcmp(path_name(a->path), path_name(b->path));
}

void sources_sort(struct sources *sources)
{
	size_t kept = 1;

	if (!sources->count)
		return;
	qsort(sources->list, sources->count, sizeof(*sources->list), compare_sources);
	for (size_t i = 1; i < sources->count; i++) {
		if (compare_sources(&sources->list[kept - 1], &sources->list[i]))
			sources->list[kept++] = sources->list[i];
		else
			free_source(&sources->list[i]);
	}
	sources->count = kept;
}

void sources_free(struct sources *sources)
{
	for (size_t i = 0; i < sources->count; i++)
		free_source(&sources->list[i]);
	free(sources->list);
}
