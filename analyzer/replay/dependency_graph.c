#include "analyzer/replay/dependency_graph.h"

#include <stdlib.h>

#include "analyzer/replay/dependency_ops.h"
#include "common/alloc.h"

enum {
    /* A synchronize that takes longer than this beyond its wait is waiting for something that the
     * trace does not show, such as a host function or a prefetch. */
    LONGEST_WAKING_NS = 100000,
};

gt_clock_layout gt_clocks_layout(const gt_call_log *log)
{
    const gt_trace *trace = log->trace;
    gt_clock_layout layout = {.threads = GT_CLOCK_ZERO + 1};
    layout.sets = layout.threads + GT_THREAD_CLOCKS * (gt_clock_id)(trace->threads.count + 1);
    gt_clock_id launches = layout.sets + gt_ordering_sets(trace);
    layout.launch_offset = launches - (layout.sets + gt_ordering_context(trace, 0));
    layout.events = launches + (gt_clock_id)trace->contexts.count + 1;
    layout.count = layout.events + (gt_clock_id)log->events + 1;
    layout.engines = GT_ENGINES * (int)(trace->devices.count + 1);
    return layout;
}

void gt_clocks_reset(const gt_clock_layout *layout, int64_t *clocks)
{
    for (gt_clock_id clock = 0; clock < layout->count; clock++)
        clocks[clock] = GT_LONG_AGO;
    clocks[GT_CLOCK_ZERO] = 0;
}

int64_t gt_clocks_last_moment(const gt_call_log *log, const int64_t *clocks)
{
    gt_clock_layout layout = gt_clocks_layout(log);
    int64_t last_ns = 0;
    for (size_t thread = 0; thread <= log->trace->threads.count; thread++)
        if (log->working[thread])
            last_ns = gt_max(last_ns, clocks[gt_clocks_thread(&layout, (int64_t)thread)]);
    for (int64_t context = 0; context <= (int64_t)log->trace->contexts.count; context++)
        last_ns = gt_max(last_ns, clocks[layout.sets + gt_ordering_context(log->trace, context)]);
    return last_ns;
}

gt_dependencies *gt_dependencies_new(gt_call_log *log)
{
    gt_dependencies *graph = GT_NEW(gt_dependencies);
    graph->log = log;
    graph->layout = gt_clocks_layout(log);
    graph->clocks = gt_alloc((size_t)graph->layout.count, sizeof *graph->clocks);
    graph->bookings = gt_alloc((size_t)graph->layout.engines, sizeof *graph->bookings);
    graph->threads = gt_alloc(log->trace->threads.count + 1, sizeof *graph->threads);
    graph->batch.first_node = 1;
    gt_clocks_reset(&graph->layout, graph->clocks);
    gt_call_log_rewind(log);
    return graph;
}

void gt_dependencies_free(gt_dependencies *graph)
{
    gt_vector_free(&graph->batch.nodes);
    gt_vector_free(&graph->batch.links);
    gt_vector_free(&graph->batch.ops);
    free(graph->clocks);
    free(graph->bookings);
    free(graph->threads);
    free(graph);
}

static void push_link(gt_dependencies *graph, gt_clock_link link)
{
    gt_vector_push(&graph->batch.links, link);
    if (link.replaces)
        graph->clocks[link.to] = GT_LONG_AGO;
    gt_builder_catch_up(graph, link.to, graph->clocks[link.from]);
}

static void add_link(gt_dependencies *graph, gt_node *node, gt_clock_link link)
{
    push_link(graph, link);
    node->links_before++;
}

/* Where the trace does not say which event a call names, it is the thread's latest. */
static gt_clock_id named_event(const gt_dependencies *graph, const gt_logged_call *call)
{
    return call->event ? graph->layout.events + (gt_clock_id)call->event
                       : graph->threads[call->thread].last_event;
}

/* Where the trace does not say which stream an event is recorded on, it is the thread's latest. */
static bool find_order(const gt_dependencies *graph, const gt_logged_call *call,
                       const gt_logged_op *ops, gt_call_order *order)
{
    int64_t stream = call->op_count ? ops->stream : call->stream;
    if (!stream && call->role == GT_ROLE_EVENT_RECORD)
        stream = graph->threads[call->thread].last_stream;
    return gt_ordering_call(graph->log->ordering, call->api, call->context, stream, order);
}

static void add_follows(gt_dependencies *graph, const gt_logged_call *call, const gt_logged_op *ops,
                        const gt_call_order *order, gt_node *node)
{
    gt_clock_id queue = gt_builder_clock(graph, order->queue);
    for (int i = 0; i < order->follow_count; i++) {
        gt_clock_id from = gt_builder_clock(graph, order->follows[i]);
        /* The times overrule the rule: it did not follow work that ended after it had started. */
        if (!call->op_count || graph->clocks[from] <= ops->start_ns + GT_CLOCK_SKEW_NS)
            add_link(graph, node, (gt_clock_link){queue, from, .optional = true});
    }
    if (call->role == GT_ROLE_STREAM_WAIT) {
        add_link(graph, node, (gt_clock_link){queue, named_event(graph, call), .optional = true});
    } else if (call->role == GT_ROLE_EVENT_RECORD) {
        gt_clock_id event = call->event ? named_event(graph, call) : node->thread + GT_THREAD_EVENT;
        add_link(graph, node, (gt_clock_link){event, queue, .replaces = true});
        graph->threads[call->thread].last_event = event;
    }
}

static void add_joins(gt_dependencies *graph, const gt_call_order *order, gt_node *node)
{
    for (; node->links_after < order->join_count; node->links_after++)
        push_link(graph, (gt_clock_link){gt_builder_clock(graph, order->joins[node->links_after]),
                                         gt_builder_clock(graph, order->queue), .optional = true});
}

/* Without its waits, a thread gets no further ahead than the launch queue lets it. */
static void add_queue_limit(gt_dependencies *graph, const gt_logged_call *call, gt_node *node)
{
    const int64_t interval = GT_LAUNCH_QUEUE_DEPTH / GT_QUEUE_MARKS;
    int64_t launches = ++graph->threads[call->thread].launches;
    if (launches % interval)
        return;
    gt_clock_id mark =
        node->thread + GT_THREAD_QUEUE + (gt_clock_id)(launches / interval % GT_QUEUE_MARKS);
    if (graph->clocks[mark] <= graph->clocks[node->thread])
        add_link(graph, node, (gt_clock_link){.to = node->thread, .from = mark});
    add_link(graph, node, (gt_clock_link){mark, node->thread + GT_THREAD_WORK, .replaces = true});
}

static void add_pause(gt_dependencies *graph, const gt_logged_call *call, gt_node *node)
{
    gt_followed before = gt_handoffs_follow(graph->log->handoffs, call->thread, call->start_ns,
                                            call->start_ns + call->duration_ns);
    node->thread = gt_clocks_thread(&graph->layout, call->thread);
    if (before.joins)
        add_link(graph, node,
                 (gt_clock_link){node->thread + GT_THREAD_JOINING, node->thread, .replaces = true});
    for (int i = 0; i < before.count; i++) {
        gt_clock_id other = gt_clocks_thread(&graph->layout, before.threads[i]);
        add_link(graph, node, (gt_clock_link){.to = node->thread, .from = other});
        graph->threads[before.threads[i]].joined = true;
    }
    if (!before.count && !graph->threads[call->thread].started)
        add_link(graph, node, (gt_clock_link){.to = node->thread, .from = GT_CLOCK_ZERO});
    graph->threads[call->thread].started = true;
    graph->threads[call->thread].joined = false;
    node->start_ns = call->start_ns;
    node->pause_ns = call->start_ns - graph->clocks[node->thread];
    node->tracer_pause_ns = gt_max(0, gt_min(call->tracer_before_ns, node->pause_ns));
}

/* Whether the clock accounts for all of the time that the call was blocked. */
static bool explains(const gt_dependencies *graph, const gt_logged_call *call, gt_clock_id clock)
{
    return graph->clocks[clock] >= call->start_ns + call->blocked_ns;
}

/* The rules come first. Where they do not explain a wait, or the trace does not say which stream a
 * call names, it is the stream that it was seen to wait for, or else the thread's latest. */
static void choose_awaited(const gt_dependencies *graph, const gt_logged_call *call, gt_node *node)
{
    int64_t stream = call->scope == GT_SCOPE_STREAM && call->stream ? call->stream
                     : call->waited_stream                          ? call->waited_stream
                     : call->stream                                 ? call->stream
                                    : graph->threads[call->thread].last_stream;
    const gt_ordering *ordering = graph->log->ordering;
    gt_awaited sets = gt_ordering_awaited(ordering, (gt_scope)call->scope, (gt_role)call->role,
                                          call->context, stream);
    if (call->scope == GT_SCOPE_DEVICE) {
        node->awaited[0] = gt_builder_clock(graph, sets.named);
        if (call->waited_stream && !explains(graph, call, node->awaited[0]))
            node->awaited[0] =
                gt_builder_clock(graph, gt_ordering_stream(ordering, stream)->context);
    } else if (call->scope == GT_SCOPE_EVENT && (call->event || !call->waited_stream)) {
        node->awaited[0] = named_event(graph, call);
    } else if (stream && (call->scope != GT_SCOPE_NOTHING || call->waited_stream)) {
        node->awaited[0] = gt_builder_stream(graph, stream);
        if (sets.ahead_order == GT_ORDERED)
            node->awaited[1] = gt_builder_clock(graph, sets.ahead);
        if (call->waited_stream && call->waited_stream != stream &&
            !explains(graph, call, node->awaited[0]) && !explains(graph, call, node->awaited[1]))
            node->awaited[1] = gt_builder_stream(graph, call->waited_stream);
    }
}

/* Returns when the call stopped waiting. */
static int64_t add_wait(gt_dependencies *graph, const gt_logged_call *call, gt_node *node)
{
    int64_t end_ns = call->start_ns + call->duration_ns, ready_ns = GT_LONG_AGO;
    if (call->holder) {
        node->holder = gt_clocks_thread(&graph->layout, call->holder) + GT_THREAD_LAST_CALL;
        node->held_ns = gt_max(0, gt_min(call->blocked_ns, graph->clocks[node->holder]));
        node->blind_ns = call->blocked_ns - node->held_ns;
        return call->start_ns + call->blocked_ns;
    }
    choose_awaited(graph, call, node);
    for (size_t i = 0; i < GT_COUNT(node->awaited); i++) {
        /* It returned before that work ended, so it is not ordered after it. */
        if (!call->blocked_ns && graph->clocks[node->awaited[i]] > end_ns + GT_CLOCK_SKEW_NS)
            node->awaited[i] = GT_CLOCK_NEVER;
        ready_ns = gt_max(ready_ns, graph->clocks[node->awaited[i]]);
    }
    int64_t released_ns = call->blocked_ns ? call->start_ns + call->blocked_ns
                                           : gt_max(call->start_ns, gt_min(ready_ns, end_ns));
    if (call->scope == GT_SCOPE_DEVICE && node->awaited[0])
        node->waited_ns = gt_max(0, gt_min(ready_ns, released_ns) - call->start_ns);
    node->early_ns = gt_max(0, ready_ns - released_ns);
    node->blind_ns = gt_max(0, released_ns - gt_max(ready_ns, call->start_ns));
    return released_ns;
}

static int64_t cheap_duration(const gt_dependencies *graph, const gt_logged_call *call,
                              int64_t own_ns)
{
    switch (call->role) {
    case GT_ROLE_SYNCHRONIZE:
    case GT_ROLE_QUERY:
        return gt_max(0, own_ns - LONGEST_WAKING_NS);
    case GT_ROLE_COPY:
    case GT_ROLE_COPY_ASYNC:
    case GT_ROLE_MEMSET:
        return gt_min(own_ns, graph->log->typical.call_ns);
    case GT_ROLE_LAUNCH:
        return call->spare ? gt_min(own_ns, graph->log->typical.call_ns) : own_ns;
    default:
        return call->spare ? 0 : own_ns;
    }
}

/* What a call waited for is unknown if the record of some of that work was lost, so it stays. */
static void mind_lost_work(gt_dependencies *graph, const gt_logged_call *call, gt_node *node)
{
    bool *lost = &graph->threads[call->thread].lost_work;
    gt_role role = (gt_role)call->role;
    *lost |= !call->op_count &&
             (role == GT_ROLE_LAUNCH || role == GT_ROLE_COPY || role == GT_ROLE_COPY_ASYNC);
    if (!*lost || call->scope == GT_SCOPE_NOTHING)
        return;
    node->fixable = false;
    *lost = false;
}

static void add_call(gt_dependencies *graph, const gt_logged_call *call, const gt_logged_op *ops,
                     gt_node *node)
{
    const gt_typical *typical = &graph->log->typical;
    int64_t end_ns = call->start_ns + call->duration_ns;
    mind_lost_work(graph, call, node);
    add_pause(graph, call, node);
    if (call->op_count)
        add_queue_limit(graph, call, node);
    gt_call_order order;
    bool has_order = find_order(graph, call, ops, &order);
    if (has_order)
        add_follows(graph, call, ops, &order, node);
    gt_op_origin from = {call, node, add_wait(graph, call, node), 0, GT_LONG_AGO};
    node->own_ns = end_ns - from.released_ns;
    bool may_collect = call->op_count && call->scope != GT_SCOPE_NOTHING;
    int64_t submit_ns = may_collect ? gt_min(node->own_ns, typical->call_ns) : node->own_ns;
    from.latency_ns = submit_ns + typical->latency_ns;
    gt_builder_add_ops(graph, &from, ops);
    if (has_order)
        add_joins(graph, &order, node);
    if (may_collect && from.ops_end_ns <= end_ns + GT_CLOCK_SKEW_NS &&
        call->role != GT_ROLE_LAUNCH) {
        node->collect_ns = end_ns - from.ops_end_ns;
        node->own_ns = submit_ns;
    }
    node->pageable = call->op_count && ops->pageable_bytes;
    node->blocks_if_pinned =
        node->pageable && (call->role == GT_ROLE_COPY || ops->engine != GT_ENGINE_UPLOAD);
    node->cheap_ns = cheap_duration(graph, call, node->own_ns);
    int64_t cupti_ns =
        call->op_count ? gt_min(node->own_ns, typical->call_ns) * GT_CUPTI_LAUNCH_PERCENT / 100 : 0;
    node->tracer_own_ns = gt_min(node->own_ns, gt_sum(cupti_ns, call->tracer_inside_ns));
    gt_builder_catch_up(graph, node->thread + GT_THREAD_WORK, from.ops_end_ns);
    graph->clocks[node->thread] = end_ns;
    graph->clocks[node->thread + GT_THREAD_LAST_CALL] = call->duration_ns;
}

static void add_unmatched(gt_dependencies *graph, const gt_logged_call *call,
                          const gt_logged_op *ops, gt_node *node)
{
    int64_t process = gt_trace_stream_context(graph->log->trace, ops->stream)->process;
    int64_t thread = gt_handoffs_latest(graph->log->handoffs, process);
    node->unmatched = true;
    node->thread = thread ? gt_clocks_thread(&graph->layout, thread) : GT_CLOCK_ZERO;
    gt_builder_add_ops(
        graph, &(gt_op_origin){call, node, graph->clocks[node->thread], 0, GT_LONG_AGO}, ops);
}

gt_node_batch *gt_dependencies_next(gt_dependencies *graph)
{
    gt_node_batch *batch = &graph->batch;
    batch->first_node += (int64_t)batch->nodes.count;
    batch->nodes.count = batch->links.count = batch->ops.count = 0;
    gt_vector_reserve(&batch->nodes, GT_BATCH_NODES);
    gt_vector_reserve(&batch->links, 1);
    gt_vector_reserve(&batch->ops, 1);
    const gt_logged_call *call;
    const gt_logged_op *ops;
    while (batch->nodes.count < GT_BATCH_NODES && batch->ops.count < (size_t)16 * GT_BATCH_NODES &&
           (call = gt_call_log_next(graph->log, &ops)) != NULL) {
        int64_t number = batch->first_node + (int64_t)batch->nodes.count;
        gt_node *node = &batch->nodes.items[batch->nodes.count++];
        *node = (gt_node){.id = call->id,
                          .waited_ns = GT_NONE,
                          .collect_ns = GT_NONE,
                          .cause = (int32_t)call->cause};
        node->fixable = call->cause &&
                        !gt_causes_must_wait(graph->log->causes, call->cause, call->thread, number);
        if (call->id & 1)
            add_call(graph, call, ops, node);
        else if (call->op_count)
            add_unmatched(graph, call, ops, node);
        else
            node->unmatched = true;
    }
    return batch->nodes.count ? batch : NULL;
}

int64_t gt_dependencies_tail(const gt_dependencies *graph)
{
    return graph->log->trace->duration_ns - gt_clocks_last_moment(graph->log, graph->clocks);
}

bool gt_dependencies_is_joined(const gt_dependencies *graph, int64_t thread)
{
    return graph->threads[thread].joined;
}
