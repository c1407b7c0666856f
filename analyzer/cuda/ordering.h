/* CUDA's ordering rules: which earlier GPU work a stream's work, an event or a blocked call comes
 * after. Stall detection, replay and the passes all ask here, and know no rule themselves.
 *
 * A rule is stated in work sets. A set is some of the work queued so far, such as that of one
 * stream or of all blocking streams of a context. New work follows some sets, which means that it
 * starts only after their earlier members have ended, and joins others. Callers keep a time or a
 * last operation for each set, so a new rule needs a change in ordering.c alone. */
#ifndef GT_CUDA_ORDERING_H
#define GT_CUDA_ORDERING_H

#include "analyzer/cuda/call.h"

/* Numbered from 1 to below gt_ordering_sets. */
typedef int32_t gt_work_set;
#define GT_NO_WORK 0

typedef enum {
    GT_UNORDERED,
    GT_PERHAPS_ORDERED, /* the trace or CUDA's documentation leaves it open */
    GT_ORDERED,
} gt_order;

/* How all work on one stream is ordered. It follows and joins `own`, and joins `context`. */
typedef struct {
    gt_work_set own, context;
    gt_work_set follows, joins; /* one more of each, or GT_NO_WORK */
    bool is_legacy;             /* it waits for the blocking streams, and holds them */
    bool is_blocking;
} gt_stream_order;

#define GT_CALL_ORDER_SETS 12

/* How one call is ordered beyond its operations' own streams. First `queue` catches up with each
 * set that the call follows. Then come the call's operations, or the event that it records or waits
 * for. Last, all of `queue` joins the other sets. */
typedef struct {
    gt_work_set queue;
    int follow_count, join_count;
    gt_work_set follows[GT_CALL_ORDER_SETS], joins[GT_CALL_ORDER_SETS];
} gt_call_order;

/* The work that a blocked CPU waits for. */
typedef struct {
    gt_work_set named; /* the stream or the context */
    gt_work_set ahead; /* what that stream follows, or GT_NO_WORK */
    gt_order ahead_order;
} gt_awaited;

typedef struct gt_ordering gt_ordering;

gt_ordering *gt_ordering_new(const gt_trace *trace);
void gt_ordering_free(gt_ordering *ordering);

/* In all of these, an id that the trace lacks stands for an unknown stream, context or function. */

gt_work_set gt_ordering_sets(const gt_trace *trace);
/* All work of a context. These sets are numbered in a row, from that of context 0. */
gt_work_set gt_ordering_context(const gt_trace *trace, int64_t context);
const gt_stream_order *gt_ordering_stream(const gt_ordering *ordering, int64_t stream);
/* Whether the work of `part`, which is a stream's own set or any other, also belongs to `set`. */
bool gt_ordering_includes(const gt_ordering *ordering, gt_work_set set, gt_work_set part);
/* Whether the work of two different streams is serialized with no event between them. */
gt_order gt_ordering_between(const gt_ordering *ordering, int64_t stream, int64_t other);
/* Whether any stream is one that the legacy stream can hold up. */
bool gt_ordering_has_blocking_streams(const gt_ordering *ordering);

/* False for most calls, whose operations' streams say all. `stream` is that of the call's first
 * operation, or else the one that it names. */
bool gt_ordering_call(const gt_ordering *ordering, int64_t api, int64_t context, int64_t stream,
                      gt_call_order *order);

/* What the call would block the CPU for if that were busy, given its memory kinds and size. */
gt_scope gt_ordering_scope(const gt_call *call);
/* The sets behind such a scope. An event is no set, so it has none. */
gt_awaited gt_ordering_awaited(const gt_ordering *ordering, gt_scope scope, gt_role role,
                               int64_t context, int64_t stream);

#endif
