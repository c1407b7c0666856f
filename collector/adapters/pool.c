#include "collector/adapters/pool.h"

#include "collector/adapters/readings.h"
#include "collector/inject/spool.h"

void gt_pool_define(struct gt_pool *pool, struct gt_wire_pool *record, const char *name)
{
    static _Atomic uint64_t last_key;
    record->time_ns = gt_inject_now();
    record->name = gt_inject_string(name);
    record->id = pool->id;
    pool->device = record->device;
    if (pool->id)
        gt_inject_emit(GT_WIRE_POOL, record, sizeof *record, NULL);
    else
        pool->id = gt_shared_define(GT_WIRE_POOL, ++last_key, record, sizeof *record, NULL);
}

void gt_pool_sample(const struct gt_pool *pool)
{
    struct gt_wire_pool_sample sample = {
        .pool = pool->id,
        .time_ns = gt_inject_now(),
        .used_bytes = pool->used_bytes,
        .reserved_bytes = pool->reserved_bytes,
        .limit_bytes = pool->limit_bytes ? pool->limit_bytes : -1,
    };
    gt_inject_emit(GT_WIRE_POOL_SAMPLE, &sample, sizeof sample, NULL);
}

void gt_pool_piece(struct gt_pool *pool, gt_memory_action action, struct gt_wire_piece piece)
{
    if (action == GT_MEMORY_REFUSED) {
        gt_readings_take(pool->device, piece.stack);
        gt_pool_sample(pool);
    } else {
        uint64_t change = action == GT_MEMORY_ALLOCATED ? piece.bytes : -piece.bytes;
        pool->used_bytes = (int64_t)((uint64_t)pool->used_bytes + change);
    }
    piece.pool = pool->id;
    piece.time_ns = gt_inject_now();
    piece.thread = gt_inject_thread_id();
    piece.action = action;
    gt_inject_emit(GT_WIRE_PIECE, &piece, sizeof piece, NULL);
}
