// SPDX-License-Identifier: GPL-2.0

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "build.h"
#include "steps.h"

struct root {
	char *path;
	bool is_left_out, is_ordered;
};

int steps_add(struct steps *steps, const char *directory)
{
	struct root *roots;
	struct path root;

	if (find_kernel_tree(directory, &root)) {
		steps->kernel_tree = root;
		return 0;
	}
	if (!find_root(directory, &root))
		return 0;
	for (size_t i = 0; i < steps->count; i++)
		if (!strcmp(steps->roots[i].path, root.text))
			return 0;
	roots = grow_array(steps->roots, steps->count, sizeof(*roots));
	if (!roots)
		return -ENOMEM;
	steps->roots = roots;
	roots[steps->count] = (struct root){ .path = strdup(root.text) };
	if (!roots[steps->count].path)
		return -ENOMEM;
	steps->count++;
	return 0;
}

/* For pasting into a shell. */
static void print_path(const char *before, const char *path, const char *after)
{
	const char *quote = path[strcspn(path, " \t\n'\"\\$`&|;<>()*?[]{}#!~")] ? "'" : "";

	printf("%s%s", before, quote);
	for (; *path; path++)
		if (*path == '\'')
			fputs("'\\''", stdout);
		else
			putchar(*path);
	printf("%s%s", quote, after);
}

static bool leads_to(const char *directory, const struct root *root)
{
	const char *beneath = path_beneath(directory, root->path);

	return !strcmp(directory, root->path) || (beneath && makefiles_mention(directory, beneath));
}

/* As examples/ is: a makefile above it builds some other root, and says nothing of this one. */
static bool is_left_out(const struct steps *steps, const struct root *root)
{
	struct path above;

	snprintf(above.text, PATH_MAX, "%s", root->path);
	while (step_up(&above)) {
		if (leads_to(above.text, root))
			return false;
		if (!file_exists(above.text, "Makefile") && !file_exists(above.text, "Kbuild"))
			continue;
		for (size_t i = 0; i < steps->count; i++)
			if (leads_to(above.text, &steps->roots[i]))
				return true;
	}
	return false;
}

/* Whether it takes symbols from a root that is yet to be built, through KBUILD_EXTRA_SYMBOLS. */
static bool must_wait(const struct steps *steps, const struct root *root)
{
	for (const struct root *other = steps->roots; other < steps->roots + steps->count;
	     other++) {
		struct path symbols = path_join(path_name(other->path), "Module.symvers");

		if (other != root && !other->is_ordered && !other->is_left_out &&
		    makefiles_mention(root->path, symbols.text))
			return true;
	}
	return false;
}

/* NULL when all are ordered. Where they wait in a circle, any will do. */
static struct root *next_to_build(const struct steps *steps)
{
	struct root *waiting = NULL;

	for (struct root *root = steps->roots; root < steps->roots + steps->count; root++) {
		if (root->is_ordered || root->is_left_out)
			continue;
		if (!must_wait(steps, root))
			return root;
		waiting = waiting ?: root;
	}
	return waiting;
}

static void print_commands(struct steps *steps)
{
	const char *kdir = getenv("KDIR"), *first = NULL;
	struct root *root;

	printf("\nBuild cps.ko and the driver, and load them as root:\n");
	while ((root = next_to_build(steps))) {
		if (kdir && *kdir)
			print_path("    make -C ", kdir, "");
		else
			printf("    make -C /lib/modules/$(uname -r)/build");
		print_path(" M=", root->path, " modules\n");
		root->is_ordered = true;
		first = first ?: root->path;
	}
	if (!first)
		return;
	print_path("    insmod ", first, "/" RUNTIME_DIRECTORY "/cps.ko level=3 options=returns\n");
	print_path("    sh ", first, "/" RUNTIME_DIRECTORY "/kbuild/load.sh");
	for (root = steps->roots; root < steps->roots + steps->count; root++)
		if (!root->is_left_out)
			print_path(" ", root->path, "");
	printf("\n    cat /sys/kernel/debug/cps/trace\n");
}

void steps_print(struct steps *steps)
{
	struct root *end;

	if (*steps->kernel_tree.text)
		print_path(
			"\nBuild the kernel as usual. Unless it is built in, the runtime is:\n    ",
			steps->kernel_tree.text, "/lib/" RUNTIME_DIRECTORY "/cps.ko\n");
	if (!steps->count)
		return;
	end = steps->roots + steps->count;
	for (struct root *root = steps->roots; root < end; root++)
		root->is_left_out = is_left_out(steps, root);
	print_commands(steps);
	for (const struct root *root = steps->roots; root < end; root++)
		if (root->is_left_out)
			print_path("No makefile above it names ", root->path,
				   ", so it is left out: it would need an M= of its own.\n");
}

void steps_free(struct steps *steps)
{
	for (size_t i = 0; i < steps->count; i++)
		free(steps->roots[i].path);
	free(steps->roots);
}
