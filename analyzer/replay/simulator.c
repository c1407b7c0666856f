#include "analyzer/replay/simulator.h"

#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"

size_t gt_simulator_size(const gt_call_log *script)
{
    gt_layout layout = gt_plan_layout(script);
    return (size_t)(layout.count + gt_causes_count(script->causes) + 1) * sizeof(int64_t) +
           (size_t)layout.engines * sizeof(gt_bookings);
}

gt_simulator *gt_simulator_new(const gt_call_log *script, const gt_simulator *from,
                               gt_conditions conditions)
{
    gt_simulator *player = GT_NEW(gt_simulator);
    player->script = script;
    player->conditions = conditions;
    player->layout = gt_plan_layout(script);
    player->clocks = gt_alloc(gt_simulator_size(script), 1);
    player->blocked_ns = player->clocks + player->layout.count;
    player->bookings = (gt_bookings *)(player->blocked_ns + gt_causes_count(script->causes) + 1);
    if (from)
        memcpy(player->clocks, from->clocks, gt_simulator_size(script));
    else
        gt_plan_reset_clocks(&player->layout, player->clocks);
    return player;
}

void gt_simulator_free(gt_simulator *player)
{
    if (!player)
        return;
    gt_vector_free(&player->times);
    free(player->clocks);
    free(player);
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

static inline void run_links(int64_t *clocks, const gt_link *link, int count, unsigned changes)
{
    for (; count > 0; count--, link++) {
        if (link->replaces)
            clocks[link->to] = clocks[link->from];
        else if (!link->optional || !(changes & GT_CHANGE_UNORDERED))
            catch_up(&clocks[link->to], clocks[link->from]);
    }
}

static inline gt_span run_op(gt_simulator *player, const gt_plan_op *op, int64_t queued_ns,
                             unsigned changes)
{
    int64_t *clocks = player->clocks;
    int64_t duration_ns = op->duration_ns, work_ns = op->work_ns;
    gt_clock rule = op->rule, group = op->group;
    if (changes & GT_CHANGE_CHEAP) {
        if (!player->conditions.cautious || !player->script->typical.pinned_is_guessed)
            duration_ns = op->pinned_ns;
        work_ns = gt_min(work_ns, duration_ns);
        if (op->home)
            rule = group = op->home;
    } else if (changes & GT_CHANGE_UNORDERED) {
        rule = GT_CLOCK_NEVER;
        group = GT_CLOCK_UNREAD;
    }
    int64_t after_ns = gt_max(clocks[op->stream], gt_max(clocks[rule], clocks[op->inferred]));
    int64_t start_ns = gt_max(queued_ns, after_ns + op->gap_ns), end_ns = start_ns + duration_ns;
    if (op->engine >= 0) {
        gt_bookings *bookings = &player->bookings[op->engine];
        int64_t free_ns = gt_bookings_admit(bookings, start_ns, op->share);
        if (free_ns > start_ns)
            start_ns = gt_max(start_ns, free_ns + op->admitted_ns);
        start_ns = bounded(start_ns);
        end_ns = start_ns + duration_ns;
        if (work_ns)
            catch_up(&end_ns, gt_bookings_take(bookings, start_ns, work_ns, op->share));
    }
    if (player->conditions.cautious)
        catch_up(&end_ns, op->partner_ns);
    end_ns = bounded(end_ns);
    catch_up(&clocks[op->stream], end_ns);
    catch_up(&clocks[group], end_ns);
    return (gt_span){start_ns, end_ns};
}

static inline int64_t wait_for(const int64_t *clocks, const gt_node *step, int64_t start_ns)
{
    int64_t ready_ns = gt_max(clocks[step->awaited[0]], clocks[step->awaited[1]]);
    /* A thread that has got ahead of another cannot wait for work that the other has yet to queue.
     * It is taken to wait as long as it did, for whatever that thread runs now. */
    if (step->waited_ns != GT_NONE && clocks[step->awaited[0] + GT_CONTEXT_LAUNCH] > start_ns)
        ready_ns = gt_min(ready_ns, gt_max(clocks[step->thread + GT_THREAD_WORK],
                                           start_ns + step->waited_ns + step->early_ns));
    int64_t held_ns = step->holder ? gt_max(0, gt_min(step->held_ns, clocks[step->holder])) : 0;
    return gt_max(start_ns, ready_ns - step->early_ns) + held_ns + step->blind_ns;
}

static inline gt_span run_step(gt_simulator *player, const gt_node *step, const gt_plan_op *ops,
                               unsigned changes, gt_span *times)
{
    int64_t *clocks = player->clocks;
    bool untraced = player->conditions.untraced;
    int64_t start_ns = clocks[step->thread] + step->pause_ns - untraced * step->tracer_pause_ns;
    int64_t released_ns = changes & GT_CHANGE_NO_WAIT ? start_ns : wait_for(clocks, step, start_ns);
    int64_t own_ns = changes & GT_CHANGE_CHEAP ? step->cheap_ns : step->own_ns;
    int64_t tracer_ns = untraced * gt_min(step->tracer_own_ns, own_ns);
    int64_t end_ns = released_ns + own_ns - tracer_ns;
    bool collects = step->collect_ns != GT_NONE && !(changes & GT_CHANGE_NO_WAIT);
    for (int i = 0; i < step->op_count; i++) {
        int64_t latency_ns = ops[i].latency_ns;
        if (changes & GT_CHANGE_CHEAP)
            latency_ns = gt_min(latency_ns, own_ns + player->script->typical.latency_ns);
        latency_ns -= gt_max(0, gt_min(tracer_ns, latency_ns));
        gt_span ran = run_op(player, &ops[i], released_ns + latency_ns, changes);
        if (ran.end_ns > clocks[ops[i].context]) {
            clocks[ops[i].context] = ran.end_ns;
            clocks[ops[i].context + GT_CONTEXT_LAUNCH] = step->unmatched ? GT_LONG_AGO : start_ns;
        }
        if (!step->unmatched)
            catch_up(&clocks[step->thread + GT_THREAD_WORK], ran.end_ns);
        if (collects)
            catch_up(&end_ns, ran.end_ns + step->collect_ns);
        if (times)
            times[i] = ran;
    }
    if (step->cause)
        player->blocked_ns[step->cause] =
            bounded(player->blocked_ns[step->cause] + released_ns - start_ns);
    if (!step->unmatched) {
        clocks[step->thread] = bounded(end_ns);
        clocks[step->thread + GT_THREAD_LAST_CALL] = end_ns - start_ns;
    }
    return (gt_span){start_ns, end_ns};
}

void gt_simulator_run(gt_simulator *player, const gt_node_batch *stretch, const gt_witness *witness)
{
    const unsigned char *all_changes = player->conditions.changes;
    const gt_link *links = stretch->links.items;
    const gt_plan_op *ops = stretch->ops.items;
    if (witness)
        gt_vector_reserve(&player->times, stretch->ops.count);
    gt_span *times = witness ? player->times.items : NULL;
    for (size_t i = 0; i < stretch->steps.count; i++) {
        const gt_node *step = &stretch->steps.items[i];
        unsigned changes = step->fixable && all_changes ? all_changes[step->cause] : 0;
        run_links(player->clocks, links, step->link_count, changes);
        gt_span call = run_step(player, step, ops, changes, times);
        if (witness) {
            bool removed = (changes & GT_CHANGE_CHEAP) && !step->cheap_ns && !step->op_count;
            witness->step(witness->context, step, call, removed, ops, times);
        }
        links += step->link_count;
        ops += step->op_count;
    }
}
