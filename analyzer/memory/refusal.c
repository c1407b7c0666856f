#include "analyzer/memory/refusal.h"

#include <inttypes.h>
#include <stdio.h>

#include "analyzer/memory/free_pieces.h"
#include "common/alloc.h"

/* A reading this soon after a refusal was taken because of it. */
#define PROMPT_NS INT64_C(20000000)
#define LEAST_NEIGHBOUR (INT64_C(32) << 20)
/* The driver refuses requests that come this close to what NVML calls free. */
#define HEADROOM (INT64_C(64) << 20)

const char *gt_limit_name(gt_limit limit)
{
    static const char *const names[] = {"unknown", "segment",       "pool",
                                        "device",  "other-process", "host"};
    return names[limit];
}

static void measure_pool(gt_refusal *refusal, const gt_live *live)
{
    const gt_pool_row *pool = refusal->pool;
    const gt_live_pool *state = gt_live_pool_state(live, pool->id);
    bool is_region = pool->kind == GT_POOL_ANNOUNCED;
    int64_t size = pool->bytes > 0 ? gt_live_size(pool->bytes) : GT_NONE;
    refusal->pool_bytes = gt_or(state->usage.reserved, is_region ? size : GT_NONE);
    refusal->pool_used_bytes = gt_or(state->usage.used, 0);
    refusal->limit_bytes = gt_or(state->limit_bytes, size);
    if (refusal->pool_bytes == GT_NONE)
        return;
    refusal->pool_free_bytes = gt_max(0, refusal->pool_bytes - refusal->pool_used_bytes);
    if (pool->kind != GT_POOL_CUDA) {
        gt_free_pieces gaps = gt_free_pieces_of(live, pool, NULL);
        refusal->gaps = gaps.count;
        refusal->largest_free_bytes = gaps.largest_bytes;
    }
    refusal->fragmented = refusal->pool_free_bytes >= refusal->padded_bytes &&
                          refusal->largest_free_bytes != GT_NONE &&
                          refusal->largest_free_bytes < refusal->padded_bytes;
}

static void find_idle_pool(gt_refusal *refusal, const gt_live *live, int64_t process)
{
    for (int64_t id = 1; id <= (int64_t)live->trace->pools.count; id++) {
        const gt_pool_row *pool = gt_trace_pool(live->trace, id);
        const gt_usage *usage = &gt_live_pool_state(live, id)->usage;
        int64_t unused = gt_live_size(usage->reserved) - gt_live_size(usage->used);
        if (pool != refusal->pool && pool->process == process && pool->device == refusal->device &&
            unused > refusal->idle_pool_bytes) {
            refusal->idle_pool = pool;
            refusal->idle_pool_bytes = unused;
        }
    }
}

/* The reading that the refusal prompted, or else the last before it. */
static bool find_reading(const gt_live *live, const gt_memory_event_row *event, int64_t device,
                         gt_reading_row *reading, gt_error *error)
{
    char *clause = gt_format("WHERE id < ?1 AND device = ?2 AND device_free_bytes IS NOT NULL "
                             "AND (process IS NULL OR process = %" PRId64 ") ORDER BY id DESC",
                             event->process);
    gt_cursor cursor;
    gt_cursor_open(&cursor, live->trace->db, &gt_reading_table, clause);
    gt_cursor_seek(&cursor, gt_time_key(event->time_ns + PROMPT_NS), device);
    /* A reading from inside the runtime call can come a moment before the event. */
    gt_reading_row row;
    *reading = gt_reading_blank;
    while (gt_cursor_next(&cursor, &row)) {
        bool before = row.time_ns < event->time_ns;
        if (!before || !reading->id ||
            event->time_ns - row.time_ns < reading->time_ns - event->time_ns)
            *reading = row;
        if (before)
            break;
    }
    free(clause);
    return gt_cursor_close(&cursor, error);
}

static bool name_neighbour(gt_refusal *refusal, const gt_live *live, int64_t time_ns,
                           gt_error *error)
{
    gt_cursor cursor;
    gt_cursor_open(&cursor, live->trace->db, &gt_neighbour_table,
                   "WHERE id IN (SELECT max(id) FROM neighbour WHERE id < ?1 AND device = ?2 "
                   "GROUP BY pid) AND bytes > 0 AND pid IS NOT NULL ORDER BY bytes DESC LIMIT 1");
    gt_cursor_seek(&cursor, gt_time_key(time_ns + PROMPT_NS), refusal->device);
    gt_neighbour_row row;
    if (gt_cursor_next(&cursor, &row) && row.bytes >= refusal->others_bytes / 2)
        snprintf(refusal->neighbour, sizeof refusal->neighbour, "%.48s%spid %" PRId64,
                 row.name ? row.name : "", row.name ? ", " : "", row.pid);
    return gt_cursor_close(&cursor, error);
}

static bool measure_device(gt_refusal *refusal, const gt_live *live,
                           const gt_memory_event_row *event, gt_error *error)
{
    gt_reading_row reading;
    if (!find_reading(live, event, refusal->device, &reading, error))
        return false;
    if (!reading.id)
        return true;
    refusal->device_free_bytes = gt_live_size(reading.device_free_bytes);
    if (reading.process_bytes == GT_NONE || reading.device_used_bytes == GT_NONE)
        return true;
    refusal->own_bytes = gt_live_size(reading.process_bytes);
    int64_t others = gt_live_size(reading.device_used_bytes) - refusal->own_bytes;
    refusal->others_bytes = others < LEAST_NEIGHBOUR ? 0 : others;
    return !refusal->others_bytes || name_neighbour(refusal, live, event->time_ns, error);
}

static gt_limit limit_on_device(const gt_refusal *r)
{
    if (r->device_bytes > 0 && r->padded_bytes > r->device_bytes)
        return GT_LIMIT_DEVICE;
    if (r->device_free_bytes == GT_NONE || r->padded_bytes + HEADROOM <= r->device_free_bytes)
        return GT_LIMIT_UNKNOWN;
    return r->others_bytes > 0 && r->padded_bytes <= r->device_free_bytes + r->others_bytes
               ? GT_LIMIT_OTHER_PROCESS
               : GT_LIMIT_DEVICE;
}

static gt_limit find_limit(const gt_refusal *r, gt_space_kind kind)
{
    if (r->pool->kind == GT_POOL_ANNOUNCED)
        return GT_LIMIT_SEGMENT;
    if (kind == GT_SPACE_PINNED)
        return GT_LIMIT_HOST;
    if (kind == GT_SPACE_MANAGED || r->padded_bytes == GT_NONE)
        return GT_LIMIT_UNKNOWN;
    gt_limit on_device = limit_on_device(r);
    bool limited = r->limit_bytes != GT_NONE &&
                   (r->device_bytes <= 0 || r->limit_bytes < r->device_bytes - HEADROOM);
    /* A pool reserves in larger units than it is asked for. */
    bool over = limited && gt_or(r->pool_bytes, 0) + r->padded_bytes +
                                   (on_device == GT_LIMIT_UNKNOWN ? HEADROOM : 0) >
                               r->limit_bytes;
    return over ? GT_LIMIT_POOL : on_device;
}

bool gt_refusal_explain(gt_refusal *refusal, const gt_live *live, const gt_memory_event_row *event,
                        gt_error *error)
{
    const gt_pool_row *pool = gt_trace_pool(live->trace, event->pool);
    gt_space_kind kind = gt_live_space_kind(event->kind);
    int64_t device = kind == GT_SPACE_PINNED ? 0 : pool->device ? pool->device : event->device;
    int64_t padded = gt_or(event->bytes, event->requested_bytes);
    int64_t asked = gt_or(event->requested_bytes, padded);
    *refusal = (gt_refusal){.pool = pool,
                            .device = device,
                            .asked_bytes = asked == GT_NONE ? asked : gt_live_size(asked),
                            .padded_bytes = padded == GT_NONE ? padded : gt_live_size(padded),
                            .device_bytes = gt_trace_device(live->trace, device)->memory_bytes};
    refusal->limit_bytes = refusal->pool_bytes = refusal->pool_used_bytes = GT_NONE;
    refusal->pool_free_bytes = refusal->largest_free_bytes = refusal->gaps = GT_NONE;
    refusal->device_free_bytes = refusal->own_bytes = refusal->others_bytes = GT_NONE;
    if (pool->id)
        measure_pool(refusal, live);
    if (device && !measure_device(refusal, live, event, error))
        return false;
    refusal->limit = find_limit(refusal, kind);
    if (refusal->limit == GT_LIMIT_DEVICE && refusal->device_free_bytes != GT_NONE)
        find_idle_pool(refusal, live, event->process);
    if (refusal->limit != GT_LIMIT_SEGMENT && refusal->limit != GT_LIMIT_POOL)
        refusal->limit_bytes = refusal->limit == GT_LIMIT_UNKNOWN ? GT_NONE : refusal->device_bytes;
    return true;
}
