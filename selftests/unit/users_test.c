// SPDX-License-Identifier: GPL-2.0
/* The index of open operations, against brute force. */
#include "model/calls/users.h"

#include <kselftest_harness.h>

#include "lib/generate.h"

#define USERS 16384

static struct open_operation users[USERS];
static unsigned int visits[USERS];
static struct join join;
static struct calls calls = { .join = &join };
static struct inode inode;

static void count_visit(struct open_operation *operation, void *context)
{
	visits[operation - users]++;
}

static struct span random_span(uint64_t *seed)
{
	uint64_t first = random_below(seed, 100000);

	return (struct span){ first, first + random_below(seed, 2ULL << random_below(seed, 12)) };
}

static void add(size_t index, struct span pages)
{
	if (!inode.users.next)
		list_init(&inode.users);
	users[index].data = &inode;
	users_add(&calls, &users[index], pages);
}

TEST(each_overlapping_user_is_visited_once)
{
	uint64_t seed = 1;

	add(0, (struct span){ 0, UINT64_MAX });
	for (int round = 0; round < 3000; round++) {
		struct span pages = random_span(&seed);
		size_t gone = random_below(&seed, 1000);

		add(1 + random_below(&seed, 999), random_span(&seed));
		if (users[gone].data && gone)
			users_remove(&calls, &users[gone]);
		memset(visits, 0, 1000 * sizeof(*visits));
		users_visit(&calls, &inode, pages, count_visit, NULL);
		for (size_t i = 0; i < 1000; i++)
			ASSERT_EQ(users[i].on_inode.next &&
					  !span_is_empty(span_common(users[i].uses, pages)),
				  visits[i]);
	}
	map_free(&calls.users, NULL);
}

/* A search that walked the inode's list would find nobody here. */
TEST(a_search_among_many_does_not_walk_them)
{
	for (size_t i = 0; i < USERS; i++)
		add(i, (struct span){ 4 * i, 4 * i + 1 });
	list_init(&inode.users);
	users_visit(&calls, &inode, (struct span){ 400, 401 }, count_visit, NULL);
	EXPECT_EQ(1, visits[100]);
	EXPECT_EQ(USERS * 4 / 16, calls.users.count);
	map_free(&calls.users, NULL);
}

TEST_HARNESS_MAIN
