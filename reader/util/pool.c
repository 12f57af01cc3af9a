// SPDX-License-Identifier: GPL-2.0
#include "util/pool.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "util/macros.h"

/* gcc says so by a macro, and clang by a feature. */
#if defined(__SANITIZE_ADDRESS__)
#define SANITIZED 1
#elif defined(__has_feature)
#define SANITIZED __has_feature(address_sanitizer)
#else
#define SANITIZED 0
#endif
#if SANITIZED
#include <sanitizer/asan_interface.h>
#endif

/* So that a use after pool_give() is caught, as it would be after free(). */
static void set_usable(const struct pool *pool, void *object, bool usable)
{
#if SANITIZED
	(usable ? __asan_unpoison_memory_region : __asan_poison_memory_region)(object, pool->size);
#endif
}

void *pool_take(struct pool *pool)
{
	void *object;

	if (unlikely(!pool->count))
		return calloc(1, pool->size);
	object = pool->spares[--pool->count];
	set_usable(pool, object, true);
	return memset(object, 0, pool->size);
}

void pool_give(struct pool *pool, void *object)
{
	if (unlikely(!object || pool->count == POOL_SPARES)) {
		free(object);
		return;
	}
	set_usable(pool, object, false);
	pool->spares[pool->count++] = object;
}

void pool_free(struct pool *pool)
{
	while (pool->count)
		free(pool_take(pool));
}
