/* The data of replay's dependency graph: clocks, nodes, their operations and links.
 * dependency_graph.h explains how they fit together, and builds them. */
#ifndef GT_REPLAY_NODE_H
#define GT_REPLAY_NODE_H

#include <stdbool.h>
#include <stdint.h>

#include "common/vector.h"

/* An index among a simulator's clocks. */
typedef int32_t gt_clock_id;

enum {
    GT_CLOCK_NEVER,  /* holds nothing back */
    GT_CLOCK_UNREAD, /* takes what nothing will wait for */
    GT_CLOCK_ZERO,   /* the start of the trace */
};

#define GT_QUEUE_MARKS 8

/* A thread's clocks. */
enum {
    GT_THREAD_FREE,
    GT_THREAD_LAST_CALL, /* its duration */
    GT_THREAD_WORK,      /* the end of the GPU work that it has queued */
    GT_THREAD_JOINING,   /* when it last began to wait for a thread that ran beside it */
    GT_THREAD_EVENT,     /* the last event that it recorded, if the trace does not name that */
    GT_THREAD_QUEUE,     /* the end of its work as it stood at intervals over its last launches */
    GT_THREAD_CLOCKS = GT_THREAD_QUEUE + GT_QUEUE_MARKS,
};

#define GT_LONG_AGO (-(INT64_C(1) << 59))

/* Just before or after its node, `to` catches up with `from`. */
typedef struct {
    gt_clock_id to, from;
    bool replaces; /* or is even set back to it */
    bool optional; /* GT_CHANGE_UNORDERED leaves it out */
} gt_clock_link;

typedef struct {
    int64_t latency_ns; /* after its call has stopped waiting */
    int64_t gap_ns;     /* after the clocks below */
    int64_t duration_ns;
    int64_t pinned_ns;   /* its duration from pinned memory */
    int64_t admitted_ns; /* after a taken engine has come free; negative if it overlapped */
    int64_t work_ns;     /* that it books on its engine */
    int64_t partner_ns;  /* when a collective ended, which other ranks decided; else GT_NONE */
    gt_clock_id stream;
    gt_clock_id follows, joins; /* as in gt_stream_order */
    gt_clock_id inferred;       /* another stream, whose end it followed for no recorded reason */
    gt_clock_id context;
    gt_clock_id home; /* for a copy on the legacy stream, the stream that its fix would name */
    int32_t engine;   /* an index among the bookings, or -1 if it has no competitor */
    int32_t share, index;
} gt_node_op;

typedef struct {
    int64_t id;
    int64_t start_ns;   /* as recorded; only to find the pause in the recording */
    int64_t pause_ns;   /* host work since the thread's last call */
    int64_t early_ns;   /* how long before the clocks below it stopped waiting */
    int64_t held_ns;    /* by the holder's call, unless that gets shorter */
    int64_t blind_ns;   /* a wait for something that is not in the call log */
    int64_t waited_ns;  /* if it waits for the whole GPU, how long that took; else GT_NONE */
    int64_t own_ns;     /* after the wait */
    int64_t cheap_ns;   /* the same once it is fixed */
    int64_t collect_ns; /* after its own operations, if it waits for them; else GT_NONE */
    int64_t tracer_pause_ns, tracer_own_ns;
    gt_clock_id thread;
    gt_clock_id awaited[2], holder;
    int32_t cause;
    int32_t op_count;
    int16_t links_before, links_after;
    bool fixable;
    bool pageable; /* it is a copy that pinned memory would speed up */
    bool blocks_if_pinned;
    bool unmatched; /* only operations, which hang on some thread's last call */
} gt_node;

/* Each node's links and operations follow those of the node before. */
typedef struct {
    int64_t first_node;
    GT_VECTOR(gt_node) nodes;
    GT_VECTOR(gt_clock_link) links;
    GT_VECTOR(gt_node_op) ops;
} gt_node_batch;

#define GT_BATCH_NODES 1024

/* Where each kind of clock begins. */
typedef struct {
    gt_clock_id threads, sets, events, count;
    /* Added to a context's clock: the start of the call that queued the last of its work. */
    gt_clock_id launch_offset;
    int engines;
} gt_clock_layout;

typedef struct gt_dependencies gt_dependencies;

#endif
