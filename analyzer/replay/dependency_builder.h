/* The private state of building the dependency graph, shared by dependency_graph.c, which handles
 * calls, and dependency_ops.c, which handles their GPU operations. */
#ifndef GT_REPLAY_DEPENDENCY_BUILDER_H
#define GT_REPLAY_DEPENDENCY_BUILDER_H

#include "analyzer/cuda/measured.h"
#include "analyzer/replay/dependency_graph.h"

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

static inline gt_clock_id gt_builder_stream(const gt_dependencies *graph, int64_t stream)
{
    return graph->layout.streams + (gt_clock_id)stream;
}

static inline gt_clock_id gt_builder_context(const gt_dependencies *graph, int64_t context,
                                             int which)
{
    context = gt_rows_id(&graph->log->trace->contexts, context);
    return graph->layout.contexts + GT_CONTEXT_CLOCKS * (gt_clock_id)context + which;
}

/* The work that the legacy stream's rules make this stream's work wait for, or be a part of. */
static inline gt_clock_id gt_builder_rule(const gt_dependencies *graph, const gt_stream_row *stream,
                                          bool waits_for)
{
    bool legacy = stream->kind == GT_STREAM_LEGACY;
    if (!legacy && !gt_stream_is_blocking(stream->kind))
        return waits_for ? GT_CLOCK_NEVER : GT_CLOCK_UNREAD;
    return gt_builder_context(graph, stream->context,
                              legacy == waits_for ? GT_CONTEXT_BLOCKING : GT_CONTEXT_LEGACY);
}

static inline void gt_builder_catch_up(gt_dependencies *graph, gt_clock_id clock, int64_t time_ns)
{
    graph->clocks[clock] = gt_max(graph->clocks[clock], time_ns);
}

void gt_builder_add_ops(gt_dependencies *graph, gt_op_origin *from, const gt_logged_op *ops);

#endif
