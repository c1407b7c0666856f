/* What the two halves of planning share: plan.c takes the calls, and plan_ops.c their GPU
 * work. */
#ifndef GT_REPLAY_DEPENDENCY_BUILDER_H
#define GT_REPLAY_DEPENDENCY_BUILDER_H

#include "analyzer/replay/dependency_graph.h"

/* GPU times are mapped onto the CPU's clock, and may be off by this much. */
#define GT_PLANNER_SKEW_NS 5000
#define GT_PLANNER_STREAMS 8

typedef struct {
    bool started, joined;
    bool lost_work; /* since its last wait, it has queued work of which there is no record */
    gt_clock last_event, last_blocking;
    int64_t last_stream, launches;
} gt_planner_thread;

struct gt_plan {
    gt_call_log *script;
    gt_layout layout;
    int64_t *clocks; /* as recorded */
    gt_bookings *bookings;
    gt_planner_thread *threads;
    gt_clock recent[GT_PLANNER_STREAMS]; /* the streams that were last switched to */
    unsigned switches;
    gt_node_batch stretch;
};

/* What the operations of the call under way hang on. */
typedef struct {
    const gt_logged_call *call;
    gt_node *step;
    int64_t released_ns;
    int64_t latency_ns; /* the typical one, from then */
    int64_t ops_end_ns;
} gt_launch;

static inline gt_clock gt_planner_stream(const gt_plan *plan, int64_t stream)
{
    return plan->layout.streams + (gt_clock)stream;
}

static inline gt_clock gt_planner_context(const gt_plan *plan, int64_t context, int which)
{
    context = gt_rows_id(&plan->script->trace->contexts, context);
    return plan->layout.contexts + GT_CONTEXT_CLOCKS * (gt_clock)context + which;
}

/* The work that the legacy stream's rules make this stream's work wait for, or be a part of. */
static inline gt_clock gt_planner_rule(const gt_plan *plan, const gt_stream_row *stream,
                                       bool waits_for)
{
    bool legacy = stream->kind == GT_STREAM_LEGACY;
    if (!legacy && !gt_stream_is_blocking(stream->kind))
        return waits_for ? GT_CLOCK_NEVER : GT_CLOCK_UNREAD;
    return gt_planner_context(plan, stream->context,
                              legacy == waits_for ? GT_CONTEXT_BLOCKING : GT_CONTEXT_LEGACY);
}

static inline void gt_planner_catch_up(gt_plan *plan, gt_clock clock, int64_t time_ns)
{
    plan->clocks[clock] = gt_max(plan->clocks[clock], time_ns);
}

void gt_planner_ops(gt_plan *plan, gt_launch *from, const gt_logged_op *ops);

#endif
