/* SPDX-License-Identifier: GPL-2.0 */
/* Objects of one size that come and go with every event, where calloc() would cost the most. */
#ifndef UTIL_POOL_H
#define UTIL_POOL_H

#include <stddef.h>

#define POOL_SPARES 256

/* The caller sets .size, and the rest starts zeroed. */
struct pool {
	size_t size, count;
	void *spares[POOL_SPARES];
};

/* Zeroed memory, or NULL. */
void *pool_take(struct pool *pool);
/* @object may be NULL. */
void pool_give(struct pool *pool, void *object);
void pool_free(struct pool *pool);

#endif
