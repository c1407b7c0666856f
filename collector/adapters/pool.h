/* Writes a memory pool's records to the spool: its definition, samples of its size, and the pieces
 * that it hands out. The pool's adapter does the locking. Call only between gt_inject_enter and
 * gt_inject_leave. */
#ifndef GT_COLLECTOR_ADAPTERS_POOL_H
#define GT_COLLECTOR_ADAPTERS_POOL_H

#include "collector/adapters/adapters.h"
#include "schemas/wire_pools.h"

struct gt_pool {
    uint32_t id; /* 0 until it is defined */
    int device;
    int64_t used_bytes, reserved_bytes;
    int64_t limit_bytes; /* 0 if it has none */
};

/* Numbers the pool, unless it has a number, and writes the record. */
void gt_pool_define(struct gt_pool *pool, struct gt_wire_pool *record, const char *name);
void gt_pool_sample(const struct gt_pool *pool);
/* Writes the piece and counts it. A refusal comes with the pool's totals and a reading of its
 * device. */
void gt_pool_piece(struct gt_pool *pool, gt_memory_action action, struct gt_wire_piece piece);

#endif
