#include "analyzer/replay/dependency_builder.h"

enum {
    /* An operation that starts this late needs a reason, such as something that ended this soon
     * before it. */
    LATE_NS = 10000,
    /* Smaller operations fit in beside any others. */
    BOOKED_SHARE = GT_WHOLE_ENGINE / 32,
    BOOKED_NS = 3000,
};

static void note_stream(gt_plan *plan, gt_clock stream)
{
    for (int i = 0; i < GT_PLANNER_STREAMS; i++)
        if (plan->recent[i] == stream)
            return;
    plan->recent[plan->switches++ % GT_PLANNER_STREAMS] = stream;
}

/* The stream whose work ended last in the moments before this one. */
static gt_clock just_ended(const gt_plan *plan, int64_t time_ns)
{
    gt_clock found = GT_CLOCK_NEVER;
    for (int i = 0; i < GT_PLANNER_STREAMS; i++) {
        int64_t end_ns = plan->clocks[plan->recent[i]];
        if (end_ns <= time_ns && end_ns > gt_max(time_ns - LATE_NS, plan->clocks[found]))
            found = plan->recent[i];
    }
    return found;
}

/* Shares the operation's delay out among its edges, and returns when they let it start. */
static int64_t plan_delays(gt_plan *plan, const gt_launch *from, int64_t start_ns, gt_plan_op *op)
{
    int64_t queue_ns = gt_max(plan->clocks[op->stream], plan->clocks[op->rule]);
    op->latency_ns = gt_min(from->latency_ns, start_ns - from->released_ns);
    op->gap_ns = gt_min(plan->script->typical.gap_ns, start_ns - queue_ns);
    int64_t ready_ns = gt_max(from->released_ns + op->latency_ns, queue_ns + op->gap_ns);
    if (op->engine >= 0 && ready_ns < start_ns) {
        int64_t free_ns = gt_bookings_admit(&plan->bookings[op->engine], ready_ns, op->share);
        if (free_ns > ready_ns && start_ns <= free_ns + LATE_NS)
            return ready_ns;
    }
    if (start_ns - ready_ns > LATE_NS) {
        op->inferred = just_ended(plan, start_ns);
        queue_ns = gt_max(queue_ns, plan->clocks[op->inferred]);
    }
    if (op->inferred || queue_ns + op->gap_ns == ready_ns)
        op->gap_ns = start_ns - queue_ns;
    else
        op->latency_ns = start_ns - from->released_ns;
    return start_ns;
}

/* What overlapped in the recording has been slowed by that already, so it books only the room that
 * it found. */
static void plan_engine(gt_plan *plan, const gt_logged_op *line, int64_t ready_ns, gt_plan_op *op)
{
    gt_bookings *bookings = &plan->bookings[op->engine];
    int64_t free_ns = gt_bookings_admit(bookings, ready_ns, op->share);
    op->admitted_ns = free_ns > ready_ns ? line->start_ns - free_ns : 0;
    if (op->share < BOOKED_SHARE || line->collective)
        return;
    int64_t work_ns = line->duration_ns / GT_WHOLE_ENGINE * op->share +
                      line->duration_ns % GT_WHOLE_ENGINE * op->share / GT_WHOLE_ENGINE;
    work_ns = gt_min(
        work_ns, gt_bookings_room(bookings, line->start_ns, line->start_ns + line->duration_ns));
    if (work_ns < BOOKED_NS)
        return;
    op->work_ns = work_ns;
    gt_bookings_take(bookings, line->start_ns, work_ns, op->share);
}

static int32_t engine_index(const gt_plan *plan, const gt_logged_op *line)
{
    const gt_trace *trace = plan->script->trace;
    int64_t device =
        gt_rows_id(&trace->devices, gt_trace_stream_context(trace, line->stream)->device);
    bool competes = line->engine != GT_ENGINE_NONE && plan->script->crowded[device];
    return competes ? (int32_t)(device * GT_ENGINES) + (int32_t)line->engine : -1;
}

static int64_t pinned_duration(const gt_plan *plan, const gt_logged_op *line)
{
    double pinned_ns = (double)line->pageable_bytes * plan->script->typical.pinned_ns_per_byte;
    return pinned_ns > 0 && pinned_ns < (double)line->duration_ns ? (int64_t)pinned_ns
                                                                  : line->duration_ns;
}

/* `queue` is the stream that orders it, which for a graph's node is that of the launch. */
static void plan_op(gt_plan *plan, gt_launch *from, const gt_logged_op *line, int64_t queue)
{
    const gt_stream_row *stream = gt_trace_stream(plan->script->trace, queue);
    gt_planner_thread *thread = &plan->threads[from->call->thread];
    int64_t end_ns = line->start_ns + line->duration_ns;
    gt_plan_op op = {
        .duration_ns = line->duration_ns,
        .pinned_ns = pinned_duration(plan, line),
        .partner_ns = line->collective ? end_ns : GT_NONE,
        .stream = gt_planner_stream(plan, queue),
        .rule = gt_planner_rule(plan, stream, true),
        .group = gt_planner_rule(plan, stream, false),
        .context = gt_planner_context(plan, stream->context, GT_CONTEXT_WORK),
        .home = stream->kind == GT_STREAM_LEGACY ? thread->last_blocking : GT_CLOCK_NEVER,
        .engine = engine_index(plan, line),
        .share = (int32_t)line->share,
        .index = (int32_t)line->index,
    };
    if (plan->clocks[op.rule] > line->start_ns + GT_PLANNER_SKEW_NS)
        op.rule = GT_CLOCK_NEVER;
    int64_t ready_ns = plan_delays(plan, from, line->start_ns, &op);
    if (op.engine >= 0)
        plan_engine(plan, line, ready_ns, &op);
    gt_planner_catch_up(plan, op.stream, end_ns);
    gt_planner_catch_up(plan, op.group, end_ns);
    gt_planner_catch_up(plan, op.context, end_ns);
    note_stream(plan, op.stream);
    thread->last_stream = queue;
    if (gt_stream_is_blocking(stream->kind))
        thread->last_blocking = op.stream;
    from->ops_end_ns = gt_max(from->ops_end_ns, end_ns);
    gt_vector_push(&plan->stretch.ops, op);
}

void gt_planner_ops(gt_plan *plan, gt_launch *from, const gt_logged_op *ops)
{
    const gt_logged_call *call = from->call;
    const gt_trace *trace = plan->script->trace;
    bool graph = call->role == GT_ROLE_LAUNCH && call->op_count > 1;
    int64_t queue = call->stream || !graph ? call->stream : ops->stream;
    for (const gt_logged_op *op = ops; op < ops + call->op_count; op++) {
        bool node = graph && gt_trace_stream(trace, op->stream)->context ==
                                 gt_trace_stream(trace, queue)->context;
        plan_op(plan, from, op, node ? queue : op->stream);
    }
    from->step->op_count = (int32_t)call->op_count;
}
