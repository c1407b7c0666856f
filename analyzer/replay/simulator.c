#include "analyzer/replay/simulator.h"

#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"

size_t gt_simulator_size(const gt_call_log *log)
{
    gt_clock_layout layout = gt_clocks_layout(log);
    return (size_t)(layout.count + gt_causes_count(log->causes) + 1) * sizeof(int64_t) +
           (size_t)layout.engines * sizeof(gt_bookings);
}

gt_simulator *gt_simulator_new(const gt_call_log *log, const gt_simulator *from,
                               gt_conditions conditions)
{
    gt_simulator *simulator = GT_NEW(gt_simulator);
    simulator->log = log;
    simulator->conditions = conditions;
    simulator->layout = gt_clocks_layout(log);
    simulator->clocks = gt_alloc(gt_simulator_size(log), 1);
    simulator->blocked_ns = simulator->clocks + simulator->layout.count;
    simulator->bookings = (gt_bookings *)(simulator->blocked_ns + gt_causes_count(log->causes) + 1);
    for (int i = 0; i < 2; i++)
        simulator->window_ns[i] = from ? from->window_ns[i] : log->window_nodes[i] ? GT_NONE : 0;
    if (from)
        memcpy(simulator->clocks, from->clocks, gt_simulator_size(log));
    else
        gt_clocks_reset(&simulator->layout, simulator->clocks);
    return simulator;
}

void gt_simulator_free(gt_simulator *simulator)
{
    if (!simulator)
        return;
    gt_vector_free(&simulator->times);
    gt_vector_free(&simulator->arrivals);
    free(simulator->clocks);
    free(simulator);
}

/* A damaged trace may have any times, and what is added to a clock must not overflow it. */
static inline int64_t bounded(int64_t time_ns)
{
    return gt_max(GT_LONG_AGO, gt_min(time_ns, -GT_LONG_AGO));
}

static inline void catch_up(int64_t *clock, int64_t time_ns)
{
    *clock = gt_max(*clock, time_ns);
}

static inline void run_links(int64_t *clocks, const gt_clock_link *link, int count,
                             unsigned changes)
{
    for (; count > 0; count--, link++) {
        if (link->replaces)
            clocks[link->to] = clocks[link->from];
        else if (!link->optional || !(changes & GT_CHANGE_UNORDERED))
            catch_up(&clocks[link->to], clocks[link->from]);
    }
}

static inline gt_span run_op(gt_simulator *simulator, const gt_node_op *op, int64_t queued_ns,
                             unsigned changes)
{
    int64_t *clocks = simulator->clocks;
    int64_t duration_ns = op->duration_ns, work_ns = op->work_ns;
    gt_clock_id follows = op->follows, joins = op->joins;
    if (changes & (GT_CHANGE_CHEAP | GT_CHANGE_PINNED)) {
        if (!simulator->conditions.cautious || !simulator->log->typical.pinned_is_guessed)
            duration_ns = op->pinned_ns;
        work_ns = gt_min(work_ns, duration_ns);
    }
    if (changes & GT_CHANGE_CHEAP) {
        if (op->home)
            follows = joins = op->home;
    } else if (changes & GT_CHANGE_UNORDERED) {
        follows = GT_CLOCK_NEVER;
        joins = GT_CLOCK_UNREAD;
    }
    int64_t after_ns = gt_max(clocks[op->stream], gt_max(clocks[follows], clocks[op->inferred]));
    int64_t start_ns = gt_max(queued_ns, after_ns + op->gap_ns), end_ns = start_ns + duration_ns;
    if (op->engine >= 0) {
        gt_bookings *bookings = &simulator->bookings[op->engine];
        int64_t free_ns = gt_bookings_admit(bookings, start_ns, op->share);
        if (free_ns > start_ns)
            start_ns = gt_max(start_ns, free_ns + op->admitted_ns);
        start_ns = bounded(start_ns);
        end_ns = start_ns + duration_ns;
        if (work_ns)
            catch_up(&end_ns, gt_bookings_take(bookings, start_ns, work_ns, op->share));
    }
    if (op->partner_ns != GT_NONE) {
        gt_vector_push(&simulator->arrivals, start_ns);
        if (simulator->conditions.cautious)
            catch_up(&end_ns, op->partner_ns);
    }
    end_ns = bounded(end_ns);
    catch_up(&clocks[op->stream], end_ns);
    catch_up(&clocks[joins], end_ns);
    return (gt_span){start_ns, end_ns};
}

static inline int64_t wait_for(const gt_simulator *simulator, const gt_node *node, int64_t start_ns)
{
    const int64_t *clocks = simulator->clocks;
    int64_t ready_ns = gt_max(clocks[node->awaited[0]], clocks[node->awaited[1]]);
    /* A thread that has got ahead of another cannot wait for work that the other has yet to queue.
     * It is taken to wait as long as it did, for whatever that thread runs now. */
    if (node->waited_ns != GT_NONE &&
        clocks[node->awaited[0] + simulator->layout.launch_offset] > start_ns)
        ready_ns = gt_min(ready_ns, gt_max(clocks[node->thread + GT_THREAD_WORK],
                                           start_ns + node->waited_ns + node->early_ns));
    int64_t held_ns = node->holder ? gt_max(0, gt_min(node->held_ns, clocks[node->holder])) : 0;
    return gt_max(start_ns, ready_ns - node->early_ns) + held_ns + node->blind_ns;
}

static inline int64_t pause_of(const gt_simulator *simulator, const gt_node *node)
{
    int64_t pause_ns = node->pause_ns - simulator->conditions.untraced * node->tracer_pause_ns;
    if (!simulator->conditions.host_cuts || pause_ns <= 0)
        return pause_ns;
    const gt_trace *trace = simulator->log->trace;
    int64_t thread = (node->thread - simulator->layout.threads) / GT_THREAD_CLOCKS;
    int64_t process = gt_rows_id(&trace->processes, gt_trace_thread(trace, thread)->process);
    const gt_span_list *cuts = &simulator->conditions.host_cuts[process];
    gt_span pause = {node->start_ns - node->pause_ns, node->start_ns};
    return gt_max(0, pause_ns - gt_spans_overlap(cuts->items, cuts->count, pause));
}

/* Pinning applies even where the CPU must go on waiting, since it removes no wait for data. */
static inline unsigned changes_of(const gt_node *node, const unsigned char *by_cause)
{
    unsigned asked = by_cause ? by_cause[node->cause] : 0;
    unsigned changes = node->fixable ? asked & ~(unsigned)GT_CHANGE_PINNED : 0;
    if (asked & GT_CHANGE_PINNED && node->pageable)
        changes |= GT_CHANGE_PINNED | (node->blocks_if_pinned ? 0 : GT_CHANGE_NO_WAIT);
    return changes;
}

static inline gt_span run_node(gt_simulator *simulator, const gt_node *node, const gt_node_op *ops,
                               unsigned changes, gt_span *times)
{
    int64_t *clocks = simulator->clocks;
    bool untraced = simulator->conditions.untraced;
    int64_t start_ns = clocks[node->thread] + pause_of(simulator, node);
    bool quick = changes & (GT_CHANGE_CHEAP | GT_CHANGE_PINNED);
    int64_t released_ns =
        changes & GT_CHANGE_NO_WAIT ? start_ns : wait_for(simulator, node, start_ns);
    int64_t own_ns = quick ? node->cheap_ns : node->own_ns;
    int64_t tracer_ns = untraced * gt_min(node->tracer_own_ns, own_ns);
    int64_t end_ns = released_ns + own_ns - tracer_ns;
    /* A pageable upload can return once its bytes are staged, but a pinned one sees them arrive. */
    int64_t collect_ns = changes & GT_CHANGE_PINNED
                             ? gt_min(gt_or(node->collect_ns, 0), simulator->log->typical.call_ns)
                             : node->collect_ns;
    bool collects = collect_ns != GT_NONE && !(changes & GT_CHANGE_NO_WAIT);
    for (int i = 0; i < node->op_count; i++) {
        int64_t latency_ns = ops[i].latency_ns;
        if (quick)
            latency_ns = gt_min(latency_ns, own_ns + simulator->log->typical.latency_ns);
        latency_ns -= gt_max(0, gt_min(tracer_ns, latency_ns));
        gt_span ran = run_op(simulator, &ops[i], released_ns + latency_ns, changes);
        if (ran.end_ns > clocks[ops[i].context]) {
            clocks[ops[i].context] = ran.end_ns;
            clocks[ops[i].context + simulator->layout.launch_offset] =
                node->unmatched ? GT_LONG_AGO : start_ns;
        }
        if (!node->unmatched)
            catch_up(&clocks[node->thread + GT_THREAD_WORK], ran.end_ns);
        if (collects)
            catch_up(&end_ns, ran.end_ns + collect_ns);
        if (times)
            times[i] = ran;
    }
    if (node->cause)
        simulator->blocked_ns[node->cause] =
            bounded(simulator->blocked_ns[node->cause] + released_ns - start_ns);
    if (!node->unmatched) {
        clocks[node->thread] = bounded(end_ns);
        clocks[node->thread + GT_THREAD_LAST_CALL] = end_ns - start_ns;
    }
    return (gt_span){start_ns, end_ns};
}

void gt_simulator_run(gt_simulator *simulator, const gt_node_batch *batch,
                      const gt_node_observer *observer)
{
    const gt_clock_link *links = batch->links.items;
    const gt_node_op *ops = batch->ops.items;
    simulator->arrivals.count = 0;
    if (observer)
        gt_vector_reserve(&simulator->times, batch->ops.count);
    gt_span *times = observer ? simulator->times.items : NULL;
    int64_t before_window = simulator->log->window_nodes[0] - batch->first_node;
    int64_t last_in_window = simulator->log->window_nodes[1] - batch->first_node;
    for (size_t i = 0; i < batch->nodes.count; i++) {
        const gt_node *node = &batch->nodes.items[i];
        unsigned changes = changes_of(node, simulator->conditions.changes);
        run_links(simulator->clocks, links, node->links_before, changes);
        links += node->links_before;
        gt_span call = run_node(simulator, node, ops, changes, times);
        run_links(simulator->clocks, links, node->links_after, changes);
        if (observer) {
            bool removed = (changes & GT_CHANGE_CHEAP) && !node->cheap_ns && !node->op_count;
            observer->node(observer->context, node, call, removed, ops, times);
        }
        if ((int64_t)i == before_window)
            simulator->window_ns[0] = gt_clocks_last_moment(simulator->log, simulator->clocks);
        if ((int64_t)i == last_in_window)
            simulator->window_ns[1] = gt_clocks_last_moment(simulator->log, simulator->clocks);
        links += node->links_after;
        ops += node->op_count;
    }
}
