// SPDX-License-Identifier: GPL-2.0

#include <regex.h>
#include <stdio.h>
#include <string.h>

#include "kbuild.h"

struct path kbuild_file(const char *directory)
{
	return path_join(directory, file_exists(directory, "Kbuild") ? "Kbuild" : "Makefile");
}

bool step_up(struct path *directory)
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

const char *path_beneath(const char *directory, const char *path)
{
	size_t length = strcmp(directory, "/") ? strlen(directory) : 0;

	return !strncmp(path, directory, length) && path[length] == '/' ? path + length + 1 : NULL;
}

/* In a goal, @name begins a word. Elsewhere it may be in a longer path, as after -I or M=. */
static bool line_mentions(const char *line, const char *name, bool as_goal)
{
	if (as_goal && (strstr(line, "(MAKE)") || strstr(line, "make ") || strstr(line, "rm ")))
		return false;
	for (const char *at = line; (at = strstr(at, name)); at++) {
		const char *start = at;

		if (as_goal && at - line >= 2 && !strncmp(at - 2, "./", 2))
			start -= 2;
		if ((start == line || strchr(as_goal ? " \t=," : " \t=,/\"", start[-1])) &&
		    strchr(" \t\r/)\\\";", at[strlen(name)]))
			return true;
	}
	return false;
}

static bool file_mentions(struct path path, const char *name, bool as_goal)
{
	struct text text;
	bool found = false;

	if (file_read(path.text, &text))
		return false;
	for (char *rest = text.data, *line; !found && (line = strsep(&rest, "\n"));) {
		*strchrnul(line, '#') = '\0';
		found = line_mentions(line, name, as_goal);
	}
	text_free(&text);
	return found;
}

bool makefiles_mention(const char *directory, const char *name)
{
	return file_mentions(path_join(directory, "Kbuild"), name, false) ||
	       file_mentions(path_join(directory, "Makefile"), name, false);
}

bool find_root(const char *directory, struct path *root)
{
	struct path above;

	if (!find_builder(directory, root))
		return false;
	if (find_kernel_tree(directory, &above))
		return true;
	for (above = *root; step_up(&above);)
		if (builds(above.text, "") &&
		    file_mentions(kbuild_file(above.text), path_beneath(above.text, root->text),
				  true))
			*root = above;
	return true;
}
