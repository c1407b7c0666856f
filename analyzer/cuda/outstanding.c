#include "analyzer/cuda/outstanding.h"

#include "analyzer/cuda/end_order.h"
#include "analyzer/cuda/op_queue.h"
#include "common/alloc.h"

/* The outstanding work of one set. Only a stream's has operations: any other set's holds what was
 * added to it from outside its streams, in `last`. */
typedef struct {
    gt_work_set set;
    int64_t stream, context, process;
    gt_op_queue ops;
    gt_end_order members;   /* the queues with work left that belong to the set, itself included */
    gt_work last;           /* the last to end, also of what it waits for through events */
    int64_t last_queued_ns; /* when its launch returned: only then is another thread behind it */
    gt_work before_last;    /* the same, without another thread's launch that may be under way */
    int64_t settled_ns;     /* when a call last showed it to be empty */
    int64_t settled_from;   /* and that call's id */
} work_queue;

struct gt_outstanding {
    const gt_trace *trace;
    gt_ordering *ordering;
    work_queue *queues; /* by set; all queues are members of GT_NO_WORK's */
    int64_t now_ns;     /* what has ended by then is dropped when it is next met */
    gt_map events;      /* process and event to gt_work */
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
    for (gt_work_set set = 0; set < gt_ordering_sets(outstanding->trace); set++) {
        gt_op_queue_free(&outstanding->queues[set].ops);
        gt_vector_free(&outstanding->queues[set].members.ends);
    }
    if (outstanding->reads_orphans)
        gt_cursor_close(&outstanding->orphan_cursor, NULL); /* the feed reports the same failure */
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

static void retire_streams(gt_outstanding *outstanding, int64_t now_ns)
{
    outstanding->now_ns = now_ns;
    gt_end_order *all = &outstanding->queues[GT_NO_WORK].members;
    for (gt_work_set set; (set = gt_end_order_pop_ended(all, now_ns)) != GT_NO_WORK;)
        gt_op_queue_free(&outstanding->queues[set].ops);
}

/* Walks a set's queues that have work left, the last to end first, from *rank = 0 until NULL. */
static work_queue *next_member(gt_outstanding *outstanding, gt_work_set set, size_t *rank)
{
    const gt_end_order *order = &outstanding->queues[set].members;
    if (order->head + *rank >= order->ends.count)
        return NULL;
    const gt_set_end *member = gt_vector_last(&order->ends) - (*rank)++;
    return member->end_ns > outstanding->now_ns ? &outstanding->queues[member->set] : NULL;
}

static const gt_op_queue *ops_of(const gt_outstanding *outstanding, work_queue *stream)
{
    gt_op_queue_drop_ended(&stream->ops, outstanding->now_ns);
    return &stream->ops;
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

/* The sets whose members the call may be behind. Returns how many. */
static int sets_to_search(const gt_call *call, gt_scope scope, const gt_awaited *awaited,
                          gt_work_set sets[2])
{
    bool is_all = !awaited || (scope == GT_SCOPE_DEVICE && call->context == 0);
    sets[0] = is_all ? GT_NO_WORK : awaited->named;
    sets[1] = is_all ? GT_NO_WORK : awaited->ahead;
    return sets[1] ? 2 : is_all || sets[0] ? 1 : 0;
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
static void offer_queued(gt_outstanding *outstanding, gt_work *kept, work_queue *stream,
                         int64_t now_ns, int64_t deadline_ns)
{
    if (stream->last.end_ns <= deadline_ns) {
        offer(outstanding, kept, &stream->last, now_ns, deadline_ns);
        return;
    }
    const gt_op_queue *queue = ops_of(outstanding, stream);
    size_t end = gt_op_queue_ended_by(queue, deadline_ns);
    if (end == queue->head)
        return;
    int64_t last_ns = queue->ops.items[end - 1].all_end_ns;
    for (size_t i = gt_op_queue_ended_by(queue, last_ns - 1); i < end; i++)
        offer(outstanding, kept, &queue->ops.items[i].work, now_ns, deadline_ns);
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

static void offer_members(gt_outstanding *outstanding, const gt_call *call, gt_scope scope,
                          const gt_awaited *awaited, gt_work_set set, int64_t deadline_ns,
                          gt_earlier *earlier)
{
    int64_t now_ns = call->start_ns;
    size_t rank = 0;
    for (work_queue *stream; (stream = next_member(outstanding, set, &rank)) != NULL;) {
        if (stream->last.end_ns <= earlier->ended.end_ns &&
            (!awaited || stream->last.end_ns <= earlier->certain.end_ns))
            break;
        gt_order order = relation_to(outstanding, call, scope, awaited, stream);
        if (order == GT_ORDERED)
            offer(outstanding, &earlier->certain, last_before(stream, call), now_ns, INT64_MAX);
        /* A free whose device is unknown still waits for whole streams, not for parts of them. */
        if (order == GT_PERHAPS_ORDERED && !awaited && scope != GT_SCOPE_DEVICE)
            offer_queued(outstanding, &earlier->ended, stream, now_ns, deadline_ns);
        else if (order != GT_UNORDERED)
            offer(outstanding, &earlier->ended, &stream->last, now_ns, deadline_ns);
    }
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
    gt_work_set searched[2];
    for (int i = 0, count = sets_to_search(call, scope, awaited, searched); i < count; i++)
        offer_members(outstanding, call, scope, awaited, searched[i], deadline_ns, &earlier);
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
    gt_work_set context = gt_ordering_context(outstanding->trace, call->context);
    size_t rank = 0;
    for (work_queue *stream; (stream = next_member(outstanding, context, &rank)) != NULL;) {
        const gt_op_queue *queue = ops_of(outstanding, stream);
        if (stream->context != call->context)
            continue;
        count += queue->ops.count - queue->head;
        offer_queued(outstanding, ended, stream, call->start_ns, call->end_ns);
    }
    return count;
}

gt_work gt_outstanding_cause(gt_outstanding *outstanding, const gt_work *work, int64_t now_ns)
{
    const gt_op_queue *queue = ops_of(outstanding, stream_of(outstanding, work->stream));
    const gt_work *longest =
        gt_op_queue_longest(queue, gt_op_queue_ended_by(queue, work->end_ns), work, now_ns);
    gt_work_set ahead = gt_ordering_stream(outstanding->ordering, work->stream)->follows;
    size_t rank = 0;
    for (work_queue *other; ahead && (other = next_member(outstanding, ahead, &rank)) != NULL;) {
        queue = ops_of(outstanding, other);
        longest = gt_op_queue_longest(queue, gt_op_queue_launched_from(queue, work->launch),
                                      longest, now_ns);
    }
    for (size_t i = 0; i < outstanding->orphans.count; i++) {
        const gt_work *orphan = &outstanding->orphans.items[i];
        if (orphan->stream == work->stream && orphan->end_ns <= work->end_ns)
            longest = gt_work_longer(longest, orphan, now_ns);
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

/* Work that ends within the call needs no mark, since no later call can seem to wait for it. */
static void settle_members(gt_outstanding *outstanding, const gt_call *call, gt_scope scope,
                           const gt_awaited *awaited, gt_work_set set)
{
    size_t rank = 0;
    for (work_queue *stream; (stream = next_member(outstanding, set, &rank)) != NULL &&
                             stream->last.end_ns > call->end_ns;) {
        if (relation_to(outstanding, call, scope, awaited, stream) != GT_ORDERED)
            continue;
        const gt_work *work = last_before(stream, call);
        /* It may be another stream's, reached through an event. */
        mark_settled(stream_of(outstanding, work->stream), call, work->launch);
        if (work == &stream->last)
            mark_settled(stream, call, call->row->id - 1);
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
    gt_work_set searched[2];
    for (int i = 0, count = sets_to_search(call, scope, &awaited, searched); i < count; i++)
        settle_members(outstanding, call, scope, &awaited, searched[i]);
}

static void list_in(gt_outstanding *outstanding, gt_work_set set, const work_queue *queue,
                    int64_t end_ns)
{
    gt_end_order *order = &outstanding->queues[set].members;
    while (set != GT_NO_WORK && gt_end_order_pop_ended(order, outstanding->now_ns) != GT_NO_WORK)
        continue;
    gt_end_order_move(order, queue->set, queue->last.end_ns, end_ns);
}

static void extend(gt_outstanding *outstanding, work_queue *stream, const gt_work *work,
                   const gt_call *call)
{
    if (work->end_ns <= stream->last.end_ns)
        return;
    if (stream->last_queued_ns <= call->start_ns)
        stream->before_last = stream->last;
    list_in(outstanding, GT_NO_WORK, stream, work->end_ns);
    list_in(outstanding, stream->set, stream, work->end_ns);
    const gt_stream_order *order = gt_ordering_stream(outstanding->ordering, stream->stream);
    if (order->own == stream->set)
        list_in(outstanding, order->context, stream, work->end_ns);
    if (order->own == stream->set && order->joins)
        list_in(outstanding, order->joins, stream, work->end_ns);
    stream->last = *work;
    stream->last_queued_ns = call->end_ns;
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
    size_t rank = 0;
    for (const work_queue *queue; set && (queue = next_member(outstanding, set, &rank)) != NULL &&
                                  queue->last.end_ns > last.end_ns;)
        offer(outstanding, &last, last_before(queue, call), call->start_ns, INT64_MAX);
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
        gt_op_queue_drop_ended(&stream->ops, call->start_ns);
        gt_op_queue_push(&stream->ops, &work);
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
