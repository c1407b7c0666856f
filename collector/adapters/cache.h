/* What the adapters for PyTorch's and CuPy's caching allocators share: one pool record for each
 * framework and device. Neither framework reports giving a segment back, so this remembers the
 * allocations that grew a pool, and shrinks the pool when the driver frees them. */
#ifndef GT_COLLECTOR_ADAPTERS_CACHE_H
#define GT_COLLECTOR_ADAPTERS_CACHE_H

#include "collector/adapters/pool.h"

/* Whether this recording looks inside the allocator. */
bool gt_cache_is_wanted(gt_pool_kind kind);

/* Enters the tracer and locks the pool. NULL if there is nothing to record, and nothing to leave.
 */
struct gt_pool *gt_cache_enter(gt_pool_kind kind, int device);
void gt_cache_leave(void);

/* What it has grown by are the latest allocations of this thread. */
void gt_cache_set_reserved(struct gt_pool *pool, int64_t bytes);
/* The owner of a piece: its Python frames alone where it has any, which is cheap. */
uint32_t gt_cache_owner(void);

#endif
