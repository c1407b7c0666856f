/* Records the caching allocators of PyTorch and CuPy, as one pool for each allocator on each
 * device. Neither reports giving a segment back to the driver. So this module remembers which
 * driver allocations made a pool grow, and shrinks the pool when they are freed. */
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
