// SPDX-License-Identifier: GPL-2.0
#include "util/pool.h"

#include <stdlib.h>
#include <string.h>

#include "util/macros.h"

/* So that a use after pool_give() is caught, as it would be after free(). */
#if __has_include(<sanitizer/asan_interface.h>)
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(start, size) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(start, size) ((void)0)
#endif

void *pool_take(struct pool *pool)
{
	void *object;

	if (unlikely(!pool->count))
		return calloc(1, pool->size);
	object = pool->spares[--pool->count];
	ASAN_UNPOISON_MEMORY_REGION(object, pool->size);
	return memset(object, 0, pool->size);
}

void pool_give(struct pool *pool, void *object)
{
	if (unlikely(!object || pool->count == POOL_SPARES)) {
		free(object);
		return;
	}
	ASAN_POISON_MEMORY_REGION(object, pool->size);
	pool->spares[pool->count++] = object;
}

void pool_free(struct pool *pool)
{
	while (pool->count)
		free(pool_take(pool));
}
