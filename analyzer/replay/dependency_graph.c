#include "analyzer/replay/dependency_builder.h"

#include <stdlib.h>

#include "common/alloc.h"

enum {
    /* CUPTI's part of a launch call, which no trace can show: 5.1 us become 8.1 us under it. */
    CUPTI_PERCENT = 37,
    /* A launch blocks when its thread is about this many ahead of the GPU. */
    QUEUE_DEPTH = 1024,
    /* A synchronize that takes longer than this beyond its wait is waiting for something that the
     * trace does not show, such as a host function or a prefetch. */
    LONGEST_WAKING_NS = 100000,
};

gt_layout gt_plan_layout(const gt_call_log *script)
{
    const gt_trace *trace = script->trace;
    gt_layout layout = {.threads = GT_CLOCK_ZERO + 1};
    layout.contexts = layout.threads + GT_THREAD_CLOCKS * (gt_clock)(trace->threads.count + 1);
    layout.streams = layout.contexts + GT_CONTEXT_CLOCKS * (gt_clock)(trace->contexts.count + 1);
    layout.events = layout.streams + (gt_clock)trace->streams.count + 1;
    layout.count = layout.events + GT_CALL_LOG_EVENTS;
    layout.engines = GT_ENGINES * (int)(trace->devices.count + 1);
    return layout;
}

void gt_plan_reset_clocks(const gt_layout *layout, int64_t *clocks)
{
    for (gt_clock clock = 0; clock < layout->count; clock++)
        clocks[clock] = GT_LONG_AGO;
    clocks[GT_CLOCK_ZERO] = 0;
}

int64_t gt_plan_last_moment(const gt_call_log *script, const int64_t *clocks)
{
    gt_layout layout = gt_plan_layout(script);
    int64_t last_ns = 0;
    for (size_t thread = 0; thread <= script->trace->threads.count; thread++)
        if (script->working[thread])
            last_ns = gt_max(last_ns, clocks[gt_plan_thread_clock(&layout, (int64_t)thread)]);
    for (gt_clock clock = layout.contexts; clock < layout.streams; clock += GT_CONTEXT_CLOCKS)
        last_ns = gt_max(last_ns, clocks[clock + GT_CONTEXT_WORK]);
    return last_ns;
}

gt_plan *gt_plan_new(gt_call_log *script)
{
    gt_plan *plan = GT_NEW(gt_plan);
    plan->script = script;
    plan->layout = gt_plan_layout(script);
    plan->clocks = gt_alloc((size_t)plan->layout.count, sizeof *plan->clocks);
    plan->bookings = gt_alloc((size_t)plan->layout.engines, sizeof *plan->bookings);
    plan->threads = gt_alloc(script->trace->threads.count + 1, sizeof *plan->threads);
    plan->stretch.first_step = 1;
    gt_plan_reset_clocks(&plan->layout, plan->clocks);
    gt_call_log_rewind(script);
    return plan;
}

void gt_plan_free(gt_plan *plan)
{
    gt_vector_free(&plan->stretch.steps);
    gt_vector_free(&plan->stretch.links);
    gt_vector_free(&plan->stretch.ops);
    free(plan->clocks);
    free(plan->bookings);
    free(plan->threads);
    free(plan);
}

static void add_link(gt_plan *plan, gt_node *step, gt_link link)
{
    gt_vector_push(&plan->stretch.links, link);
    step->link_count++;
    if (link.replaces)
        plan->clocks[link.to] = GT_LONG_AGO;
    gt_planner_catch_up(plan, link.to, plan->clocks[link.from]);
}

/* Where the trace does not say which event a call names, it is the thread's latest. */
static gt_clock named_event(const gt_plan *plan, const gt_logged_call *call)
{
    return call->event ? plan->layout.events + (gt_clock)call->event
                       : plan->threads[call->thread].last_event;
}

static void plan_event(gt_plan *plan, const gt_logged_call *call, gt_node *step)
{
    int64_t guess =
        call->role == GT_ROLE_EVENT_RECORD ? plan->threads[call->thread].last_stream : 0;
    gt_clock stream = gt_planner_stream(plan, call->stream ? call->stream : guess);
    if (call->role == GT_ROLE_STREAM_WAIT) {
        add_link(plan, step, (gt_link){stream, named_event(plan, call), .optional = true});
        return;
    }
    const gt_stream_row *row = gt_trace_stream(plan->script->trace, call->stream);
    if (row->kind == GT_STREAM_LEGACY) {
        gt_clock blocking = gt_planner_rule(plan, row, true);
        add_link(plan, step, (gt_link){stream, blocking, .optional = true});
        add_link(plan, step,
                 (gt_link){gt_planner_rule(plan, row, false), blocking, .optional = true});
    }
    int64_t number = call->event ? call->event : 2 + call->thread % (GT_CALL_LOG_EVENTS - 2);
    gt_clock event = plan->layout.events + (gt_clock)number;
    add_link(plan, step, (gt_link){event, stream, .replaces = true});
    plan->threads[call->thread].last_event = event;
}

/* Without its waits, a thread gets no further ahead than the launch queue lets it. */
static void plan_queue(gt_plan *plan, const gt_logged_call *call, gt_node *step)
{
    const int64_t interval = QUEUE_DEPTH / GT_QUEUE_MARKS;
    int64_t launches = ++plan->threads[call->thread].launches;
    if (launches % interval)
        return;
    gt_clock mark =
        step->thread + GT_THREAD_QUEUE + (gt_clock)(launches / interval % GT_QUEUE_MARKS);
    if (plan->clocks[mark] <= plan->clocks[step->thread])
        add_link(plan, step, (gt_link){.to = step->thread, .from = mark});
    add_link(plan, step, (gt_link){mark, step->thread + GT_THREAD_WORK, .replaces = true});
}

static void plan_pause(gt_plan *plan, const gt_logged_call *call, gt_node *step)
{
    gt_followed before = gt_handoffs_follow(plan->script->turns, call->thread, call->start_ns,
                                            call->start_ns + call->duration_ns);
    step->thread = gt_plan_thread_clock(&plan->layout, call->thread);
    if (before.joins)
        add_link(plan, step,
                 (gt_link){step->thread + GT_THREAD_JOINING, step->thread, .replaces = true});
    for (int i = 0; i < before.count; i++) {
        gt_clock other = gt_plan_thread_clock(&plan->layout, before.threads[i]);
        add_link(plan, step, (gt_link){.to = step->thread, .from = other});
        plan->threads[before.threads[i]].joined = true;
    }
    if (!before.count && !plan->threads[call->thread].started)
        add_link(plan, step, (gt_link){.to = step->thread, .from = GT_CLOCK_ZERO});
    plan->threads[call->thread].started = true;
    plan->threads[call->thread].joined = false;
    step->pause_ns = call->start_ns - plan->clocks[step->thread];
    step->tracer_pause_ns = gt_max(0, gt_min(call->tracer_before_ns, step->pause_ns));
}

/* Where the trace does not say which stream a call names, it is the one that the thread used last.
 */
static void choose_awaited(const gt_plan *plan, const gt_logged_call *call, gt_node *step)
{
    int64_t stream = call->scope == GT_SCOPE_STREAM && call->stream ? call->stream
                     : call->waited_stream                          ? call->waited_stream
                     : call->stream                                 ? call->stream
                                    : plan->threads[call->thread].last_stream;
    const gt_stream_row *row = gt_trace_stream(plan->script->trace, stream);
    if (call->scope == GT_SCOPE_DEVICE) {
        int64_t context = call->waited_stream ? row->context : call->context;
        step->awaited[0] = gt_planner_context(plan, context, GT_CONTEXT_WORK);
    } else if (call->scope == GT_SCOPE_EVENT && (call->event || !call->waited_stream)) {
        step->awaited[0] = named_event(plan, call);
    } else if (stream && (call->scope != GT_SCOPE_NOTHING || call->waited_stream)) {
        step->awaited[0] = gt_planner_stream(plan, stream);
        if (call->waited_stream && call->waited_stream != stream && row->kind != GT_STREAM_LEGACY)
            step->awaited[1] = gt_planner_stream(plan, call->waited_stream);
        else if (call->scope == GT_SCOPE_STREAM &&
                 (row->kind == GT_STREAM_LEGACY || call->op_count))
            step->awaited[1] = gt_planner_rule(plan, row, true);
    }
}

/* Returns when the call stopped waiting. */
static int64_t plan_wait(gt_plan *plan, const gt_logged_call *call, gt_node *step)
{
    int64_t end_ns = call->start_ns + call->duration_ns, ready_ns = GT_LONG_AGO;
    if (call->holder) {
        step->holder = gt_plan_thread_clock(&plan->layout, call->holder) + GT_THREAD_LAST_CALL;
        step->held_ns = gt_max(0, gt_min(call->blocked_ns, plan->clocks[step->holder]));
        step->blind_ns = call->blocked_ns - step->held_ns;
        return call->start_ns + call->blocked_ns;
    }
    choose_awaited(plan, call, step);
    for (size_t i = 0; i < GT_COUNT(step->awaited); i++) {
        /* It returned before that work ended, so it is not ordered after it. */
        if (!call->blocked_ns && plan->clocks[step->awaited[i]] > end_ns + GT_PLANNER_SKEW_NS)
            step->awaited[i] = GT_CLOCK_NEVER;
        ready_ns = gt_max(ready_ns, plan->clocks[step->awaited[i]]);
    }
    int64_t released_ns = call->blocked_ns ? call->start_ns + call->blocked_ns
                                           : gt_max(call->start_ns, gt_min(ready_ns, end_ns));
    if (call->scope == GT_SCOPE_DEVICE && step->awaited[0])
        step->waited_ns = gt_max(0, gt_min(ready_ns, released_ns) - call->start_ns);
    step->early_ns = gt_max(0, ready_ns - released_ns);
    step->blind_ns = gt_max(0, released_ns - gt_max(ready_ns, call->start_ns));
    return released_ns;
}

static int64_t cheap_duration(const gt_plan *plan, const gt_logged_call *call, int64_t own_ns)
{
    switch (call->role) {
    case GT_ROLE_SYNCHRONIZE:
    case GT_ROLE_QUERY:
        return gt_max(0, own_ns - LONGEST_WAKING_NS);
    case GT_ROLE_COPY:
    case GT_ROLE_COPY_ASYNC:
    case GT_ROLE_MEMSET:
        return gt_min(own_ns, plan->script->typical.call_ns);
    case GT_ROLE_LAUNCH:
        return call->spare ? gt_min(own_ns, plan->script->typical.call_ns) : own_ns;
    default:
        return call->spare ? 0 : own_ns;
    }
}

/* What a call waited for is unknown if the record of some of that work was lost, so it stays. */
static void mind_lost_work(gt_plan *plan, const gt_logged_call *call, gt_node *step)
{
    bool *lost = &plan->threads[call->thread].lost_work;
    gt_role role = (gt_role)call->role;
    *lost |= !call->op_count &&
             (role == GT_ROLE_LAUNCH || role == GT_ROLE_COPY || role == GT_ROLE_COPY_ASYNC);
    if (!*lost || call->scope == GT_SCOPE_NOTHING)
        return;
    step->fixable = false;
    *lost = false;
}

static void plan_call(gt_plan *plan, const gt_logged_call *call, const gt_logged_op *ops,
                      gt_node *step)
{
    const gt_typical *typical = &plan->script->typical;
    int64_t end_ns = call->start_ns + call->duration_ns;
    mind_lost_work(plan, call, step);
    plan_pause(plan, call, step);
    if (call->op_count)
        plan_queue(plan, call, step);
    if (call->role == GT_ROLE_EVENT_RECORD || call->role == GT_ROLE_STREAM_WAIT)
        plan_event(plan, call, step);
    gt_launch from = {call, step, plan_wait(plan, call, step), 0, GT_LONG_AGO};
    step->own_ns = end_ns - from.released_ns;
    bool may_collect = call->op_count && call->scope != GT_SCOPE_NOTHING;
    int64_t submit_ns = may_collect ? gt_min(step->own_ns, typical->call_ns) : step->own_ns;
    from.latency_ns = submit_ns + typical->latency_ns;
    gt_planner_ops(plan, &from, ops);
    if (may_collect && from.ops_end_ns <= end_ns + GT_PLANNER_SKEW_NS &&
        call->role != GT_ROLE_LAUNCH) {
        step->collect_ns = end_ns - from.ops_end_ns;
        step->own_ns = submit_ns;
    }
    step->cheap_ns = cheap_duration(plan, call, step->own_ns);
    int64_t cupti_ns =
        call->op_count ? gt_min(step->own_ns, typical->call_ns) * CUPTI_PERCENT / 100 : 0;
    step->tracer_own_ns = gt_min(step->own_ns, gt_sum(cupti_ns, call->tracer_inside_ns));
    gt_planner_catch_up(plan, step->thread + GT_THREAD_WORK, from.ops_end_ns);
    plan->clocks[step->thread] = end_ns;
    plan->clocks[step->thread + GT_THREAD_LAST_CALL] = call->duration_ns;
}

static void plan_unmatched(gt_plan *plan, const gt_logged_call *call, const gt_logged_op *ops,
                           gt_node *step)
{
    int64_t process = gt_trace_stream_context(plan->script->trace, ops->stream)->process;
    int64_t thread = gt_handoffs_latest(plan->script->turns, process);
    step->unmatched = true;
    step->thread = thread ? gt_plan_thread_clock(&plan->layout, thread) : GT_CLOCK_ZERO;
    gt_planner_ops(plan, &(gt_launch){call, step, plan->clocks[step->thread], 0, GT_LONG_AGO}, ops);
}

gt_node_batch *gt_plan_next(gt_plan *plan)
{
    gt_node_batch *stretch = &plan->stretch;
    stretch->first_step += (int64_t)stretch->steps.count;
    stretch->steps.count = stretch->links.count = stretch->ops.count = 0;
    gt_vector_reserve(&stretch->steps, GT_BATCH_NODES);
    gt_vector_reserve(&stretch->links, 1);
    gt_vector_reserve(&stretch->ops, 1);
    const gt_logged_call *call;
    const gt_logged_op *ops;
    while (stretch->steps.count < GT_BATCH_NODES &&
           stretch->ops.count < (size_t)16 * GT_BATCH_NODES &&
           (call = gt_call_log_next(plan->script, &ops)) != NULL) {
        int64_t number = stretch->first_step + (int64_t)stretch->steps.count;
        gt_node *step = &stretch->steps.items[stretch->steps.count++];
        *step = (gt_node){.id = call->id,
                          .waited_ns = GT_NONE,
                          .collect_ns = GT_NONE,
                          .cause = (int32_t)call->cause};
        step->fixable = call->cause && !gt_causes_must_wait(plan->script->causes, call->cause,
                                                            call->thread, number);
        if (call->id & 1)
            plan_call(plan, call, ops, step);
        else if (call->op_count)
            plan_unmatched(plan, call, ops, step);
        else
            step->unmatched = true;
    }
    return stretch->steps.count ? stretch : NULL;
}

int64_t gt_plan_tail(const gt_plan *plan)
{
    return plan->script->trace->duration_ns - gt_plan_last_moment(plan->script, plan->clocks);
}

bool gt_plan_is_joined(const gt_plan *plan, int64_t thread)
{
    return plan->threads[thread].joined;
}
