#include "store/feed.h"

#include "common/alloc.h"
#include "common/vector.h"

/* Every timed row starts with its key and its time. */
typedef union {
    struct {
        int64_t id, time_ns;
    } head;
    gt_host_sample_row host_sample;
    gt_time_range_row range;
    gt_reading_row reading;
    gt_call_row call;
    gt_memory_event_row memory;
    gt_pool_sample_row pool_sample;
    gt_migration_row migration;
} any_row;

typedef struct {
    gt_cursor cursor;
    any_row row;
    bool open, has_row;
} source;

struct gt_feed {
    source sources[GT_FEED_TYPES];
    source *taken; /* whose row the last item shows */
    gt_cursor op_cursor;
    gt_gpu_op_row next_op;
    bool has_op;
    GT_VECTOR(gt_gpu_op_row) ops;
    gt_feed_item item;
};

static const gt_table *const tables[GT_FEED_TYPES] = {
    [GT_FEED_HOST_SAMPLE] = &gt_host_sample_table, [GT_FEED_RANGE] = &gt_time_range_table,
    [GT_FEED_READING] = &gt_reading_table,         [GT_FEED_CALL] = &gt_call_table,
    [GT_FEED_MEMORY] = &gt_memory_event_table,     [GT_FEED_POOL_SAMPLE] = &gt_pool_sample_table,
    [GT_FEED_MIGRATION] = &gt_migration_table,
};

static void read_next(source *from)
{
    from->has_row = gt_cursor_next(&from->cursor, &from->row);
}

gt_feed *gt_feed_open(const gt_trace *trace, unsigned types)
{
    return gt_feed_open_from(trace, types, GT_NONE);
}

gt_feed *gt_feed_open_from(const gt_trace *trace, unsigned types, int64_t from_ns)
{
    gt_feed *feed = GT_NEW(gt_feed);
    int64_t key = from_ns == GT_NONE ? INT64_MIN : gt_time_key(from_ns);
    for (int type = 0; type < GT_FEED_TYPES; type++) {
        source *from = &feed->sources[type];
        from->open = types & 1U << type;
        if (from->open) {
            gt_cursor_scan(&from->cursor, trace->db, tables[type], 1, key);
            read_next(from);
        }
    }
    if (feed->sources[GT_FEED_CALL].open) {
        gt_cursor_scan(&feed->op_cursor, trace->db, &gt_gpu_op_table, 2, key);
        feed->has_op = gt_cursor_next(&feed->op_cursor, &feed->next_op);
    }
    return feed;
}

static void take_ops(gt_feed *feed, int64_t launch)
{
    feed->ops.count = 0;
    while (feed->has_op && feed->next_op.launch == launch) {
        gt_vector_push(&feed->ops, feed->next_op);
        feed->has_op = gt_cursor_next(&feed->op_cursor, &feed->next_op);
    }
    feed->item.ops = feed->ops.items;
    feed->item.op_count = feed->ops.count;
}

const gt_feed_item *gt_feed_next(gt_feed *feed)
{
    if (feed->taken)
        read_next(feed->taken);
    source *first = NULL;
    for (source *from = feed->sources; from < feed->sources + GT_FEED_TYPES; from++)
        if (from->has_row && (first == NULL || from->row.head.time_ns < first->row.head.time_ns))
            first = from;

    const source *calls = &feed->sources[GT_FEED_CALL];
    int64_t launch = feed->next_op.launch;
    if (feed->has_op && (!calls->has_row || launch < calls->row.head.id) &&
        (first == NULL || first == calls || gt_key_time(launch) < first->row.head.time_ns)) {
        feed->taken = NULL;
        feed->item = (gt_feed_item){.type = GT_FEED_CALL, .time_ns = gt_key_time(launch)};
        take_ops(feed, launch);
        return &feed->item;
    }
    feed->taken = first;
    if (first == NULL)
        return NULL;
    feed->item = (gt_feed_item){.type = (gt_feed_type)(first - feed->sources),
                                .time_ns = first->row.head.time_ns,
                                .row = &first->row};
    if (first == calls)
        take_ops(feed, first->row.head.id);
    return &feed->item;
}

bool gt_feed_close(gt_feed *feed, gt_error *error)
{
    bool ok = !feed->sources[GT_FEED_CALL].open || gt_cursor_close(&feed->op_cursor, error);
    for (int type = 0; type < GT_FEED_TYPES; type++)
        if (feed->sources[type].open)
            ok &= gt_cursor_close(&feed->sources[type].cursor, error);
    gt_vector_free(&feed->ops);
    free(feed);
    return ok;
}
