#include "analyzer/replay/dependency_ops.h"

enum {
    /* An operation that starts this late needs a reason, such as something that ended this soon
     * before it. */
    LATE_NS = 10000,
    /* Smaller operations fit in beside any others. */
    BOOKED_SHARE = GT_WHOLE_ENGINE / 32,
    BOOKED_NS = 3000,
};

static void note_stream(gt_dependencies *graph, gt_clock_id stream)
{
    for (int i = 0; i < GT_BUILDER_STREAMS; i++)
        if (graph->recent[i] == stream)
            return;
    graph->recent[graph->switches++ % GT_BUILDER_STREAMS] = stream;
}

/* The stream whose work ended last in the moments before this one. */
static gt_clock_id just_ended(const gt_dependencies *graph, int64_t time_ns)
{
    gt_clock_id found = GT_CLOCK_NEVER;
    for (int i = 0; i < GT_BUILDER_STREAMS; i++) {
        int64_t end_ns = graph->clocks[graph->recent[i]];
        if (end_ns <= time_ns && end_ns > gt_max(time_ns - LATE_NS, graph->clocks[found]))
            found = graph->recent[i];
    }
    return found;
}

/* Shares the operation's delay out among its edges, and returns when they let it start. */
static int64_t split_delay(gt_dependencies *graph, const gt_op_origin *from, int64_t start_ns,
                           gt_node_op *op)
{
    int64_t queue_ns = gt_max(graph->clocks[op->stream], graph->clocks[op->follows]);
    op->latency_ns = gt_min(from->latency_ns, start_ns - from->released_ns);
    op->gap_ns = gt_min(graph->log->typical.gap_ns, start_ns - queue_ns);
    int64_t ready_ns = gt_max(from->released_ns + op->latency_ns, queue_ns + op->gap_ns);
    if (op->engine >= 0 && ready_ns < start_ns) {
        int64_t free_ns = gt_bookings_admit(&graph->bookings[op->engine], ready_ns, op->share);
        if (free_ns > ready_ns && start_ns <= free_ns + LATE_NS)
            return ready_ns;
    }
    if (start_ns - ready_ns > LATE_NS) {
        op->inferred = just_ended(graph, start_ns);
        queue_ns = gt_max(queue_ns, graph->clocks[op->inferred]);
    }
    if (op->inferred || queue_ns + op->gap_ns == ready_ns)
        op->gap_ns = start_ns - queue_ns;
    else
        op->latency_ns = start_ns - from->released_ns;
    return start_ns;
}

/* What overlapped in the recording has been slowed by that already, so it books only the room that
 * it found. */
static void book_engine(gt_dependencies *graph, const gt_logged_op *logged, int64_t ready_ns,
                        gt_node_op *op)
{
    gt_bookings *bookings = &graph->bookings[op->engine];
    int64_t free_ns = gt_bookings_admit(bookings, ready_ns, op->share);
    op->admitted_ns = free_ns > ready_ns ? logged->start_ns - free_ns : 0;
    if (op->share < BOOKED_SHARE || logged->collective)
        return;
    int64_t work_ns = logged->duration_ns / GT_WHOLE_ENGINE * op->share +
                      logged->duration_ns % GT_WHOLE_ENGINE * op->share / GT_WHOLE_ENGINE;
    work_ns = gt_min(work_ns, gt_bookings_room(bookings, logged->start_ns,
                                               logged->start_ns + logged->duration_ns));
    if (work_ns < BOOKED_NS)
        return;
    op->work_ns = work_ns;
    gt_bookings_take(bookings, logged->start_ns, work_ns, op->share);
}

static int32_t engine_index(const gt_dependencies *graph, const gt_logged_op *logged)
{
    const gt_trace *trace = graph->log->trace;
    int64_t device =
        gt_rows_id(&trace->devices, gt_trace_stream_context(trace, logged->stream)->device);
    bool competes = logged->engine != GT_ENGINE_NONE && graph->log->crowded[device];
    return competes ? (int32_t)(device * GT_ENGINES) + (int32_t)logged->engine : -1;
}

static int64_t pinned_duration(const gt_dependencies *graph, const gt_logged_op *logged)
{
    double pinned_ns = (double)logged->pageable_bytes * graph->log->typical.pinned_ns_per_byte;
    return pinned_ns > 0 && pinned_ns < (double)logged->duration_ns ? (int64_t)pinned_ns
                                                                    : logged->duration_ns;
}

/* `queue` is the stream that orders it, which for a graph's node is that of the launch. */
static void add_op(gt_dependencies *graph, gt_op_origin *from, const gt_logged_op *logged,
                   int64_t queue)
{
    const gt_stream_order *order = gt_ordering_stream(graph->log->ordering, queue);
    gt_builder_thread *thread = &graph->threads[from->call->thread];
    int64_t end_ns = logged->start_ns + logged->duration_ns;
    gt_node_op op = {
        .duration_ns = logged->duration_ns,
        .pinned_ns = pinned_duration(graph, logged),
        .partner_ns = logged->collective ? end_ns : GT_NONE,
        .stream = gt_builder_clock(graph, order->own),
        .follows = gt_builder_clock(graph, order->follows),
        .joins = order->joins ? gt_builder_clock(graph, order->joins) : GT_CLOCK_UNREAD,
        .context = gt_builder_clock(graph, order->context),
        .home = order->is_legacy ? thread->last_blocking : GT_CLOCK_NEVER,
        .engine = engine_index(graph, logged),
        .share = (int32_t)logged->share,
        .index = (int32_t)logged->index,
    };
    if (graph->clocks[op.follows] > logged->start_ns + GT_CLOCK_SKEW_NS)
        op.follows = GT_CLOCK_NEVER;
    int64_t ready_ns = split_delay(graph, from, logged->start_ns, &op);
    if (op.engine >= 0)
        book_engine(graph, logged, ready_ns, &op);
    gt_builder_catch_up(graph, op.stream, end_ns);
    gt_builder_catch_up(graph, op.joins, end_ns);
    gt_builder_catch_up(graph, op.context, end_ns);
    note_stream(graph, op.stream);
    thread->last_stream = queue;
    if (order->is_blocking)
        thread->last_blocking = op.stream;
    from->ops_end_ns = gt_max(from->ops_end_ns, end_ns);
    gt_vector_push(&graph->batch.ops, op);
}

void gt_builder_add_ops(gt_dependencies *graph, gt_op_origin *from, const gt_logged_op *ops)
{
    const gt_logged_call *call = from->call;
    const gt_trace *trace = graph->log->trace;
    bool is_graph = call->role == GT_ROLE_LAUNCH && call->op_count > 1;
    int64_t queue = call->stream || !is_graph ? call->stream : ops->stream;
    for (const gt_logged_op *op = ops; op < ops + call->op_count; op++) {
        bool is_graph_node = is_graph && gt_trace_stream(trace, op->stream)->context ==
                                             gt_trace_stream(trace, queue)->context;
        add_op(graph, from, op, is_graph_node ? queue : op->stream);
    }
    from->node->op_count = (int32_t)call->op_count;
}
