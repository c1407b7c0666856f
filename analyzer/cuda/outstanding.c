#include "analyzer/cuda/outstanding.h"

#include <string.h>

#include "analyzer/cuda/ordering.h"
#include "common/alloc.h"

/* The outstanding work of one set. Only a stream's has operations: any other set's holds what was
 * added to it from outside its streams, in `last`. */
typedef struct {
    gt_work_set set;
    int64_t stream, context, process;
    GT_VECTOR(gt_work) ops; /* in the order of their launches */
    size_t head;            /* those before it have ended */
    gt_work last;           /* the last to end, also of what it waits for through events */
    int64_t last_queued_ns; /* when its launch returned: only then is another thread behind it */
    gt_work before_last;    /* the same, without another thread's launch that may be under way */
    int64_t settled_ns;     /* when a call last showed it to be empty */
    int64_t settled_from;   /* and that call's id */
    bool active;
} work_queue;

struct gt_outstanding {
    const gt_trace *trace;
    gt_ordering *ordering;
    work_queue *queues; /* by set */
    GT_VECTOR(work_queue *) active;
    gt_map events; /* process and event to gt_work */
    size_t events_after_sweep;
    int64_t *contexts_of_process;
    /* Operations whose launch is missing come only when they start, too late for a call that was
     * already waiting, so they are also read ahead. */
    gt_cursor orphan_cursor;
    bool reads_orphans;
    GT_VECTOR(gt_work) orphans;
};

gt_outstanding *gt_outstanding_new(const gt_trace *trace)
{
    gt_outstanding *outstanding = GT_NEW(gt_outstanding);
    outstanding->trace = trace;
    outstanding->events = GT_MAP(gt_work);
    outstanding->ordering = gt_ordering_new(trace);
    outstanding->queues = gt_alloc((size_t)gt_ordering_sets(trace), sizeof(work_queue));
    for (gt_work_set set = 0; set < gt_ordering_sets(trace); set++)
        outstanding->queues[set].set = set;
    for (int64_t id = 1; id <= (int64_t)trace->streams.count; id++) {
        const gt_context_row *context = gt_trace_stream_context(trace, id);
        gt_work_set set = gt_ordering_stream(outstanding->ordering, id)->own;
        outstanding->queues[set] = (work_queue){set, id, context->id, .process = context->process};
    }
    outstanding->contexts_of_process = gt_alloc(trace->processes.count + 1, sizeof(int64_t));
    for (int64_t id = 1; id <= (int64_t)trace->contexts.count; id++)
        outstanding->contexts_of_process
            [gt_trace_process(trace, gt_trace_context(trace, id)->process)->id]++;
    outstanding->reads_orphans = gt_trace_counter(trace, "unmatched") > 0;
    if (outstanding->reads_orphans)
        gt_cursor_open(&outstanding->orphan_cursor, trace->db, &gt_gpu_op_table,
                       "WHERE launch & 1 = 0 ORDER BY launch, sequence");
    return outstanding;
}

void gt_outstanding_free(gt_outstanding *outstanding)
{
    if (outstanding == NULL)
        return;
    for (gt_work_set set = 0; set < gt_ordering_sets(outstanding->trace); set++)
        gt_vector_free(&outstanding->queues[set].ops);
    if (outstanding->reads_orphans)
        gt_cursor_close(&outstanding->orphan_cursor, NULL); /* the feed reports the same failure */
    gt_vector_free(&outstanding->active);
    gt_vector_free(&outstanding->orphans);
    gt_map_free(&outstanding->events);
    free(outstanding->contexts_of_process);
    free(outstanding->queues);
    gt_ordering_free(outstanding->ordering);
    free(outstanding);
}

static work_queue *stream_of(gt_outstanding *outstanding, int64_t id)
{
    return &outstanding->queues[gt_ordering_stream(outstanding->ordering, id)->own];
}

static gt_work work_of(const gt_gpu_op_row *op, const gt_call_row *launch)
{
    return (gt_work){op->launch, op->sequence, op->start_ns,   gt_op_end(op), op->stream,
                     op->kind,   op->name,     launch->thread, launch->stack};
}

static void keep_later(gt_work *kept, const gt_work *work)
{
    if (work->end_ns > kept->end_ns)
        *kept = *work;
}

static void drop_ended(work_queue *stream, int64_t now_ns)
{
    while (stream->head < stream->ops.count && stream->ops.items[stream->head].end_ns <= now_ns)
        stream->head++;
    if (stream->head && stream->head * 2 >= stream->ops.count) {
        stream->ops.count -= stream->head;
        memmove(stream->ops.items, stream->ops.items + stream->head,
                stream->ops.count * sizeof *stream->ops.items);
        stream->head = 0;
    }
}

static void retire_streams(gt_outstanding *outstanding, int64_t now_ns)
{
    size_t kept = 0;
    for (size_t i = 0; i < outstanding->active.count; i++) {
        work_queue *stream = outstanding->active.items[i];
        drop_ended(stream, now_ns);
        stream->active = stream->last.end_ns > now_ns;
        if (stream->active)
            outstanding->active.items[kept++] = stream;
        else
            gt_vector_free(&stream->ops), stream->head = 0;
    }
    outstanding->active.count = kept;
}

static bool knows_target(const gt_outstanding *outstanding, const gt_call *call, gt_scope scope)
{
    if (scope == GT_SCOPE_EVENT)
        return gt_map_find(&outstanding->events, call->process, call->row->object) ||
               (call->row->object != GT_NONE && gt_trace_recorded(outstanding->trace, "events"));
    if (scope == GT_SCOPE_STREAM)
        return call->stream != 0;
    return call->row->context || call->stream ||
           outstanding
                   ->contexts_of_process[gt_trace_process(outstanding->trace, call->process)->id] <=
               1;
}

static gt_awaited awaited_by(const gt_outstanding *outstanding, const gt_call *call, gt_scope scope)
{
    return gt_ordering_awaited(outstanding->ordering, scope, call->type->role, call->context,
                               call->stream);
}

/* `awaited` is NULL if the trace does not tell what the call names. */
static gt_order relation_to(const gt_outstanding *outstanding, const gt_call *call, gt_scope scope,
                            const gt_awaited *awaited, const work_queue *other)
{
    if (other->process != call->process && other->process && call->process)
        return GT_UNORDERED;
    if (!awaited)
        return GT_PERHAPS_ORDERED;
    if ((scope == GT_SCOPE_DEVICE && call->context == 0) ||
        gt_ordering_includes(outstanding->ordering, awaited->named, other->set))
        return GT_ORDERED;
    return gt_ordering_includes(outstanding->ordering, awaited->ahead, other->set)
               ? awaited->ahead_order
               : GT_UNORDERED;
}

/* The last of the queue's work that the call is surely behind. Another thread's launch counts only
 * once it has returned. */
static const gt_work *last_before(const work_queue *queue, const gt_call *call)
{
    bool racing = queue->last_queued_ns > call->start_ns && queue->last.thread != call->row->thread;
    return racing ? &queue->before_last : &queue->last;
}

/* Whether an earlier call has shown the work to be over by now. */
static bool is_settled(gt_outstanding *outstanding, const gt_work *work, int64_t now_ns)
{
    const work_queue *stream = stream_of(outstanding, work->stream);
    return work->launch <= stream->settled_from && stream->settled_ns <= now_ns;
}

static void offer(gt_outstanding *outstanding, gt_work *kept, const gt_work *work, int64_t now_ns,
                  int64_t deadline_ns)
{
    if (work->end_ns > now_ns && work->end_ns <= deadline_ns && work->kind &&
        !is_settled(outstanding, work, now_ns))
        keep_later(kept, work);
}

/* Operations of a stream end in order, a graph's branches aside. */
static void offer_queued(gt_outstanding *outstanding, gt_work *kept, const work_queue *stream,
                         int64_t now_ns, int64_t deadline_ns)
{
    if (stream->last.end_ns <= deadline_ns) {
        offer(outstanding, kept, &stream->last, now_ns, deadline_ns);
        return;
    }
    for (size_t i = stream->head;
         i < stream->ops.count && stream->ops.items[i].end_ns <= deadline_ns; i++)
        offer(outstanding, kept, &stream->ops.items[i], now_ns, deadline_ns);
}

static void read_orphans(gt_outstanding *outstanding, int64_t now_ns, int64_t until_ns)
{
    size_t kept = 0;
    for (size_t i = 0; i < outstanding->orphans.count; i++)
        if (outstanding->orphans.items[i].end_ns > now_ns)
            outstanding->orphans.items[kept++] = outstanding->orphans.items[i];
    outstanding->orphans.count = kept;
    gt_gpu_op_row op;
    while ((outstanding->orphans.count == 0 ||
            gt_vector_last(&outstanding->orphans)->start_ns <= until_ns) &&
           gt_cursor_next(&outstanding->orphan_cursor, &op))
        if (gt_op_is_timed(&op) && gt_op_end(&op) > now_ns)
            gt_vector_push(&outstanding->orphans, work_of(&op, &gt_call_blank));
}

gt_earlier gt_outstanding_before(gt_outstanding *outstanding, const gt_call *call, gt_scope scope,
                                 int64_t deadline_ns)
{
    int64_t now_ns = call->start_ns;
    gt_earlier earlier = {.known = knows_target(outstanding, call, scope)};
    gt_awaited sets = awaited_by(outstanding, call, scope);
    const gt_awaited *awaited = earlier.known ? &sets : NULL;
    retire_streams(outstanding, now_ns);
    const gt_work *event = gt_map_find(&outstanding->events, call->process, call->row->object);
    if (scope == GT_SCOPE_EVENT && event)
        offer(outstanding, &earlier.certain, event, now_ns, INT64_MAX);
    for (size_t i = 0; i < outstanding->active.count; i++) {
        const work_queue *stream = outstanding->active.items[i];
        gt_order order = relation_to(outstanding, call, scope, awaited, stream);
        if (order == GT_ORDERED)
            offer(outstanding, &earlier.certain, last_before(stream, call), now_ns, INT64_MAX);
        /* A free whose device is unknown still waits for whole streams, not for parts of them. */
        if (order == GT_PERHAPS_ORDERED && !earlier.known && scope != GT_SCOPE_DEVICE)
            offer_queued(outstanding, &earlier.ended, stream, now_ns, deadline_ns);
        else if (order != GT_UNORDERED)
            offer(outstanding, &earlier.ended, &stream->last, now_ns, deadline_ns);
    }
    if (outstanding->reads_orphans && call->scope != GT_SCOPE_NOTHING)
        read_orphans(outstanding, now_ns, call->end_ns);
    for (size_t i = 0; call->scope != GT_SCOPE_NOTHING && i < outstanding->orphans.count; i++) {
        const gt_work *work = &outstanding->orphans.items[i];
        if (relation_to(outstanding, call, scope, awaited, stream_of(outstanding, work->stream)))
            offer(outstanding, &earlier.ended, work, now_ns, deadline_ns);
    }
    offer(outstanding, &earlier.ended, &earlier.certain, now_ns, deadline_ns);
    return earlier;
}

size_t gt_outstanding_queue(gt_outstanding *outstanding, const gt_call *call, gt_work *ended)
{
    size_t count = 0;
    *ended = (gt_work){0};
    retire_streams(outstanding, call->start_ns);
    for (size_t i = 0; i < outstanding->active.count; i++) {
        const work_queue *stream = outstanding->active.items[i];
        if (stream->context != call->context)
            continue;
        count += stream->ops.count - stream->head;
        offer_queued(outstanding, ended, stream, call->start_ns, call->end_ns);
    }
    return count;
}

static const gt_work *longer_of(const gt_work *a, const gt_work *b, int64_t now_ns)
{
    return b->end_ns - gt_max(b->start_ns, now_ns) > a->end_ns - gt_max(a->start_ns, now_ns) ? b
                                                                                             : a;
}

gt_work gt_outstanding_cause(gt_outstanding *outstanding, const gt_work *work, int64_t now_ns)
{
    const work_queue *stream = stream_of(outstanding, work->stream);
    const gt_work *longest = work;
    for (size_t i = stream->head;
         i < stream->ops.count && stream->ops.items[i].end_ns <= work->end_ns; i++)
        longest = longer_of(longest, &stream->ops.items[i], now_ns);
    for (size_t s = 0; s < outstanding->active.count; s++) {
        const work_queue *other = outstanding->active.items[s];
        if (gt_ordering_between(outstanding->ordering, stream->stream, other->stream) != GT_ORDERED)
            continue;
        for (size_t i = other->head;
             i < other->ops.count && other->ops.items[i].launch < work->launch; i++)
            longest = longer_of(longest, &other->ops.items[i], now_ns);
    }
    for (size_t i = 0; i < outstanding->orphans.count; i++) {
        const gt_work *orphan = &outstanding->orphans.items[i];
        if (orphan->stream == work->stream && orphan->end_ns <= work->end_ns)
            longest = longer_of(longest, orphan, now_ns);
    }
    return *longest;
}

static void mark_settled(work_queue *stream, const gt_call *call, int64_t launched_by)
{
    if (launched_by > stream->settled_from) {
        stream->settled_from = launched_by;
        stream->settled_ns = call->end_ns;
    }
}

void gt_outstanding_settle(gt_outstanding *outstanding, const gt_call *call, gt_scope scope)
{
    if (!knows_target(outstanding, call, scope))
        return;
    const gt_work *event = gt_map_find(&outstanding->events, call->process, call->row->object);
    if (scope == GT_SCOPE_EVENT && event && event->kind)
        mark_settled(stream_of(outstanding, event->stream), call, event->launch);
    gt_awaited awaited = awaited_by(outstanding, call, scope);
    for (size_t i = 0; i < outstanding->active.count; i++) {
        work_queue *stream = outstanding->active.items[i];
        if (relation_to(outstanding, call, scope, &awaited, stream) != GT_ORDERED)
            continue;
        const gt_work *work = last_before(stream, call);
        /* It may be another stream's, reached through an event. */
        mark_settled(stream_of(outstanding, work->stream), call, work->launch);
        if (work == &stream->last)
            mark_settled(stream, call, call->row->id - 1);
    }
}

static void extend(gt_outstanding *outstanding, work_queue *stream, const gt_work *work,
                   const gt_call *call)
{
    if (work->end_ns <= stream->last.end_ns)
        return;
    if (stream->last_queued_ns <= call->start_ns)
        stream->before_last = stream->last;
    stream->last = *work;
    stream->last_queued_ns = call->end_ns;
    if (!stream->active)
        gt_vector_push(&outstanding->active, stream);
    stream->active = true;
}

/* Programs make events without end, and one whose work is over tells nothing more. */
static void sweep_events(gt_outstanding *outstanding, int64_t now_ns)
{
    if (outstanding->events.count < 2 * outstanding->events_after_sweep + 4096)
        return;
    gt_map live = GT_MAP(gt_work);
    size_t position = 0;
    int64_t key[2];
    for (const gt_work *work; (work = gt_map_next(&outstanding->events, &position, key)) != NULL;)
        if (work->end_ns > now_ns)
            *(gt_work *)gt_map_put(&live, key[0], key[1], NULL) = *work;
    gt_map_free(&outstanding->events);
    outstanding->events = live;
    outstanding->events_after_sweep = live.count;
}

/* The last to end of a set's work. */
static gt_work last_of(gt_outstanding *outstanding, gt_work_set set, const gt_call *call)
{
    gt_work last = {0};
    for (size_t i = 0; i < outstanding->active.count; i++) {
        const work_queue *queue = outstanding->active.items[i];
        if (gt_ordering_includes(outstanding->ordering, set, queue->set))
            offer(outstanding, &last, last_before(queue, call), call->start_ns, INT64_MAX);
    }
    return last;
}

static void catch_up(gt_outstanding *outstanding, gt_work_set set, gt_work_set with,
                     const gt_call *call)
{
    if (gt_ordering_includes(outstanding->ordering, set, with))
        return;
    gt_work work = last_of(outstanding, with, call);
    work_queue *queue = &outstanding->queues[set];
    if (!queue->stream)
        queue->process = call->process;
    extend(outstanding, queue, &work, call);
}

static void add_event_call(gt_outstanding *outstanding, const gt_call *call, gt_work_set queue)
{
    int64_t event = call->row->object;
    if (event == GT_NONE)
        return;
    if (call->type->role == GT_ROLE_EVENT_RECORD) {
        gt_work work = last_of(outstanding, queue, call);
        sweep_events(outstanding, call->start_ns);
        *(gt_work *)gt_map_put(&outstanding->events, call->process, event, NULL) = work;
    } else if (call->type->role == GT_ROLE_STREAM_WAIT) {
        const gt_work *work = gt_map_find(&outstanding->events, call->process, event);
        if (work && work->end_ns > call->start_ns)
            extend(outstanding, &outstanding->queues[queue], work, call);
    }
}

static void add_ops(gt_outstanding *outstanding, const gt_call *call)
{
    for (size_t i = 0; i < call->op_count; i++) {
        if (!gt_op_is_timed(&call->ops[i]))
            continue;
        gt_work work = work_of(&call->ops[i], call->row);
        /* A copy to the host that blocks is over when it returns, whatever the clocks say. */
        if (call->scope != GT_SCOPE_NOTHING && gt_memory_is_host(call->target) &&
            call->row->duration_ns != GT_NONE)
            work.end_ns = gt_min(work.end_ns, call->end_ns);
        work_queue *stream = stream_of(outstanding, work.stream);
        drop_ended(stream, call->start_ns);
        gt_vector_push(&stream->ops, work);
        extend(outstanding, stream, &work, call);
        /* A graph's branches run on streams of their own, yet its launch's stream waits for them.
         */
        if (call->row->stream && call->row->stream != work.stream)
            extend(outstanding, stream_of(outstanding, call->row->stream), &work, call);
    }
}

void gt_outstanding_add(gt_outstanding *outstanding, const gt_call *call)
{
    gt_call_order order;
    add_ops(outstanding, call);
    if (!gt_ordering_call(outstanding->ordering, call->row->api, call->context,
                          call->op_count ? call->ops->stream : call->stream, &order) ||
        call->row->flags & GT_CALL_CAPTURED || order.queue == stream_of(outstanding, 0)->set)
        return;
    retire_streams(outstanding, call->start_ns);
    /* An operation's own times already say what it followed. */
    for (int i = 0; !call->op_count && i < order.follow_count; i++)
        catch_up(outstanding, order.queue, order.follows[i], call);
    add_event_call(outstanding, call, order.queue);
    for (int i = 0; i < order.join_count; i++)
        catch_up(outstanding, order.joins[i], order.queue, call);
}
