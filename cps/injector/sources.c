// SPDX-License-Identifier: GPL-2.0

#include <errno.h>
#include <fnmatch.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "build.h"
#include "sources.h"

#define ANY_DIRECTORIES "**/"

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

static int add_pattern(struct sources *sources, const char *pattern, size_t *matched);

/* The pattern for @rest in every subdirectory of @directory, which is empty or ends in a slash. */
static int add_subdirectories(struct sources *sources, const char *directory, const char *rest,
			      size_t *matched)
{
	struct text pattern = {};
	glob_t matches = {};
	int ret = 0;

	text_printf(&pattern, "%s*", directory);
	if (pattern.failed)
		return complain(-ENOMEM, "out of memory");
	glob(pattern.data, GLOB_BRACE | GLOB_ONLYDIR, NULL, &matches);
	for (size_t i = 0; !ret && i < matches.gl_pathc; i++) {
		struct stat status;

		/* As in a shell, links are not followed: they could lead in a circle. */
		if (lstat(matches.gl_pathv[i], &status) || !S_ISDIR(status.st_mode))
			continue;
		text_free(&pattern);
		for (const char *c = matches.gl_pathv[i]; *c; c++)
			text_printf(&pattern, "%s%c", strchr("[]*?{}\\", *c) ? "\\" : "", *c);
		text_printf(&pattern, "/%s", rest);
		ret = pattern.failed ? complain(-ENOMEM, "out of memory") :
				       add_pattern(sources, pattern.data, matched);
	}
	globfree(&matches);
	text_free(&pattern);
	return ret;
}

/* @stars is where two of them and a slash stand for any number of directories. */
static int add_all_levels(struct sources *sources, const char *pattern, const char *stars,
			  size_t *matched)
{
	struct text directory = {}, here = {};
	int ret;

	text_add(&directory, pattern, stars - pattern);
	text_add(&here, pattern, stars - pattern);
	text_add_string(&here, stars + strlen(ANY_DIRECTORIES));
	if (directory.failed || here.failed)
		ret = complain(-ENOMEM, "out of memory");
	else
		ret = add_pattern(sources, here.data, matched);
	ret = ret ?: add_subdirectories(sources, directory.data, stars, matched);
	text_free(&directory);
	text_free(&here);
	return ret;
}

static int add_pattern(struct sources *sources, const char *pattern, size_t *matched)
{
	const char *stars = strstr(pattern, ANY_DIRECTORIES);
	glob_t matches = {};
	int ret = 0;

	if (stars && (stars == pattern || stars[-1] == '/'))
		return add_all_levels(sources, pattern, stars, matched);
	glob(pattern, GLOB_BRACE, NULL, &matches);
	*matched += matches.gl_pathc;
	for (size_t i = 0; !ret && i < matches.gl_pathc; i++)
		ret = add_file(sources, matches.gl_pathv[i]);
	globfree(&matches);
	return ret;
}

int sources_add(struct sources *sources, const char *pattern)
{
	struct stat status;
	size_t matched = 0;
	int ret;

	/* The shell may have expanded it already, to a name that has wildcards in it. */
	if (!lstat(pattern, &status))
		return add_file(sources, pattern);

	ret = add_pattern(sources, pattern, &matched);
	if (!ret && !matched)
		ret = complain(-ENOENT, "no file matches '%s': check the name and the directory",
			       pattern);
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
