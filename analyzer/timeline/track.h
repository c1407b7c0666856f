/* The types of the timeline's tracks, and what a mark's label means in each. A track is one row
 * of the viewer, such as a thread's calls or a stream's kernels. */
#ifndef GT_TIMELINE_TRACK_H
#define GT_TIMELINE_TRACK_H

#include "store/trace.h"

/* In the order in which they are shown. */
typedef enum {
    /* Of a thread. Labels are strings, but apis for calls and findings' ids for waits. */
    GT_TRACK_MARKS,
    GT_TRACK_LOOSE_RANGES, /* which need not nest */
    GT_TRACK_RANGES,
    GT_TRACK_CALLS,
    GT_TRACK_WAITS, /* one for each finding, whose id is its level */
    /* Of a stream. */
    GT_TRACK_OPS,
    /* Of a process on a GPU. */
    GT_TRACK_MIGRATIONS,
    GT_TRACK_FAULTS,
    GT_TRACK_DRIVER,
    GT_TRACK_ALLOCATED,
    GT_TRACK_POOL_RESERVED,
    GT_TRACK_POOL_USED,
    GT_TRACK_REFUSALS, /* labelled with the bytes that were asked for */
    GT_TRACK_CLOCK,
    GT_TRACK_POWER,
    /* Of a process. */
    GT_TRACK_HOST,
    GT_TRACK_PINNED,
    GT_TRACK_MANAGED,
    /* Of a stream: the ranges that queued its work, from the start of that work to its end. */
    GT_TRACK_GPU_RANGES,
    /* Of a process on a GPU. */
    GT_TRACK_STEPS,     /* see gt_label_of_step */
    GT_TRACK_IDLE,      /* labelled with the id of the budget's row */
    GT_TRACK_ADDRESSES, /* the transfers of one address_lane; the owner is their direction */
    /* Of a host_thread, under the nearest process that uses CUDA. See gt_label_of_sample. */
    GT_TRACK_STATES,
    GT_TRACK_FRAMES,
    /* Of one kind of memory in one place, over all processes: the upper edge of a band of an owner
     * chart. Its owner is the memory_band. */
    GT_TRACK_BAND,
    /* Of a replayed thread, and never shown: how far it is ahead, at each recorded moment. */
    GT_TRACK_LEAD,
    GT_TRACK_TYPES,
} gt_track_type;

enum {
    GT_MOST_ADDRESS_LANES = 48
};

typedef enum {
    GT_UNIT_NONE, /* the track holds spans, and is no counter */
    GT_UNIT_BYTES,
    GT_UNIT_MEGAHERTZ,
    GT_UNIT_MILLIWATTS,
    GT_UNIT_NANOSECONDS,
} gt_unit;

typedef struct {
    const char *name;
    gt_unit unit;
    bool moments; /* its spans have no length */
    bool repeats; /* it shows the events of another track once more */
} gt_track_kind;

extern const gt_track_kind gt_track_kinds[GT_TRACK_TYPES];

static inline bool gt_track_is_counter(int64_t type)
{
    return gt_track_kinds[type].unit != GT_UNIT_NONE;
}

gt_track_type gt_track_of_range(const gt_time_range_row *range);
gt_track_type gt_track_of_migration(const gt_migration_row *migration);

int64_t gt_label_of_op(const gt_gpu_op_row *op);
int64_t gt_label_of_migration(const gt_migration_row *migration);

/* `number` counts from 1. A track keeps a total for each label, so late steps share one. */
int64_t gt_label_of_step(int64_t number, bool warm_up);

/* For a state, `frame` is the user's line or 0. For a frame, `kind` is 1 if it is the user's. */
static inline int64_t gt_label_of_sample(int64_t frame, int64_t kind)
{
    return frame * 16 + (kind & 15);
}

/* The gt_op_kind, gt_migration_kind or gt_thread_state in such a label; for a step, 1 in warm-up.
 */
static inline int64_t gt_label_kind(int64_t label)
{
    return label & 15;
}

/* What a mark is called, or a counter's value; not for waits or idle time. The caller frees it. */
char *gt_label_text(const gt_trace *trace, gt_track_type type, int64_t label);

/* "main 4711", "stream 13", "GPU 0". Printable; the caller frees them. */
char *gt_thread_name(const gt_trace *trace, int64_t thread);
char *gt_host_thread_name(const gt_trace *trace, int64_t host_thread);
char *gt_stream_name(const gt_trace *trace, int64_t stream);
char *gt_device_name(const gt_trace *trace, int64_t device);

#endif
