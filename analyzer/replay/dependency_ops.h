/* Adds a call's GPU operations to the dependency graph. It also defines the state of building the
 * graph, which only this module and dependency_graph.c use. */
#ifndef GT_REPLAY_DEPENDENCY_OPS_H
#define GT_REPLAY_DEPENDENCY_OPS_H

#include "analyzer/cuda/measured.h"
#include "analyzer/replay/call_log.h"
#include "analyzer/replay/node.h"

#define GT_BUILDER_STREAMS 8

typedef struct {
    bool started, joined;
    bool lost_work; /* since its last wait, it has queued work of which there is no record */
    gt_clock_id last_event, last_blocking;
    int64_t last_stream, launches;
} gt_builder_thread;

struct gt_dependencies {
    gt_call_log *log;
    gt_clock_layout layout;
    int64_t *clocks; /* as recorded */
    gt_bookings *bookings;
    gt_builder_thread *threads;
    gt_clock_id recent[GT_BUILDER_STREAMS]; /* the streams that were last switched to */
    unsigned switches;
    gt_node_batch batch;
};

/* What the operations of the call under way hang on. */
typedef struct {
    const gt_logged_call *call;
    gt_node *node;
    int64_t released_ns;
    int64_t latency_ns; /* the typical one, from then */
    int64_t ops_end_ns;
} gt_op_origin;

/* The clock to wait for. That of GT_NO_WORK is GT_CLOCK_NEVER. */
static inline gt_clock_id gt_builder_clock(const gt_dependencies *graph, gt_work_set set)
{
    return set ? graph->layout.sets + set : GT_CLOCK_NEVER;
}

static inline gt_clock_id gt_builder_stream(const gt_dependencies *graph, int64_t stream)
{
    return gt_builder_clock(graph, gt_ordering_stream(graph->log->ordering, stream)->own);
}

static inline void gt_builder_catch_up(gt_dependencies *graph, gt_clock_id clock, int64_t time_ns)
{
    graph->clocks[clock] = gt_max(graph->clocks[clock], time_ns);
}

void gt_builder_add_ops(gt_dependencies *graph, gt_op_origin *from, const gt_logged_op *ops);

#endif
