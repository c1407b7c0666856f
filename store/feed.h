/* Reads a trace's timed tables as one sequence in time order, in constant memory. */
#ifndef GT_STORE_FEED_H
#define GT_STORE_FEED_H

#include "store/trace.h"

/* Rows of the same moment come in this order. */
typedef enum {
    GT_FEED_HOST_SAMPLE,
    GT_FEED_RANGE,
    GT_FEED_READING,
    GT_FEED_CALL,
    GT_FEED_MEMORY,
    GT_FEED_POOL_SAMPLE,
    GT_FEED_MIGRATION,
    GT_FEED_TYPES,
} gt_feed_type;

#define GT_FEED_ALL ((1U << GT_FEED_TYPES) - 1)

/* Valid until the next item. A call comes when it starts, and brings the GPU operations that it
 * launched, with the times at which they will run. Unmatched operations come with a NULL call. */
typedef struct {
    gt_feed_type type;
    int64_t time_ns;
    union {
        const void *row;
        const gt_host_sample_row *host_sample;
        const gt_time_range_row *range;
        const gt_reading_row *reading;
        const gt_call_row *call;
        const gt_memory_event_row *memory;
        const gt_pool_sample_row *pool_sample;
        const gt_migration_row *migration;
    };
    const gt_gpu_op_row *ops;
    size_t op_count;
} gt_feed_item;

typedef struct gt_feed gt_feed;

/* `types` has bit 1 << type set for each type wanted. */
gt_feed *gt_feed_open(const gt_trace *trace, unsigned types);
/* The same from a moment on; GT_NONE is the start. */
gt_feed *gt_feed_open_from(const gt_trace *trace, unsigned types, int64_t from_ns);
/* NULL at the end, and after a failure. */
const gt_feed_item *gt_feed_next(gt_feed *feed);
/* False if reading failed. */
bool gt_feed_close(gt_feed *feed, gt_error *error);

#endif
