#include "collector/record/sampling/history.h"

#include "common/number.h"
#include "schemas/kinds.h"

enum {
    LONGEST_RUN_NS = 100000000,
    LONGEST_HOLD_NS = 400000000,
    /* A thread on a core shows progress at each of the scheduler's ticks, which are closer. */
    STALLED_NS = 30000000,
    /* Samples further apart than this, and than a few periods, say nothing of the time between. */
    LONGEST_GAP_NS = 100000000,
    GAP_PERIODS = 4,
};

static bool is_ready(const gt_activity_span *span)
{
    int state = span->activity.state;
    return state == GT_THREAD_RUNNING || state == GT_THREAD_GC || state == GT_THREAD_RUNNABLE;
}

static bool is_same(const gt_activity *a, const gt_activity *b)
{
    return a->state == b->state && a->stack == b->stack && a->system_call == b->system_call &&
           a->holder == b->holder;
}

static void hand_over_run(gt_thread_history *history, gt_sample_batch *batch)
{
    if (history->run.activity.state && history->run.end_ns > history->run.start_ns)
        gt_vector_push(&batch->spans, history->run);
    else
        gt_sampled_stack_release(history->run.activity.stack);
    history->run = (gt_activity_span){0};
}

static void release_held(gt_thread_history *history, gt_sample_batch *batch)
{
    gt_activity_span *run = &history->run;
    for (size_t i = 0; i < history->held.count; i++) {
        const gt_activity_span *span = &history->held.items[i];
        if (run->end_ns == span->start_ns && is_same(&run->activity, &span->activity)) {
            run->end_ns = span->end_ns;
            gt_sampled_stack_release(span->activity.stack);
        } else {
            hand_over_run(history, batch);
            *run = *span;
        }
    }
    history->held.count = 0;
    if (run->end_ns - run->start_ns >= LONGEST_RUN_NS)
        hand_over_run(history, batch);
}

/* A wait that has just ended lies under the latest samples. */
static void mark_waits(gt_thread_history *history, bool all)
{
    for (size_t i = history->held.count; i-- > 0;) {
        gt_activity_span *span = &history->held.items[i];
        int64_t length_ns = span->end_ns - span->start_ns;
        if (!all && 2 * history->owed_ns < length_ns)
            return;
        if (is_ready(span))
            span->activity.state = GT_THREAD_RUNNABLE;
        history->owed_ns -= length_ns;
    }
}

static bool is_gap(const gt_thread_history *history, int64_t time_ns, int64_t period_ns)
{
    return time_ns - history->latest_ns > gt_max(LONGEST_GAP_NS, GAP_PERIODS * period_ns);
}

/* Ends the latest sample's span, and returns where the next one's starts. */
static int64_t share_time(gt_thread_history *history, const gt_thread_sample *sample)
{
    int64_t half_ns = sample->period_ns / 2;
    if (history->held.count == 0)
        return gt_max(sample->time_ns - half_ns, history->latest_ns);
    gt_activity_span *last = gt_vector_last(&history->held);
    if (sample->has_run && is_gap(history, sample->time_ns, sample->period_ns)) {
        last->end_ns = history->latest_ns + half_ns;
        return sample->time_ns - half_ns;
    }
    return last->end_ns = history->latest_ns + (sample->time_ns - history->latest_ns) / 2;
}

static void settle(gt_thread_history *history, const gt_thread_sample *sample,
                   gt_sample_batch *batch)
{
    const gt_activity_span *first = &history->held.items[0];
    bool was_ready = is_ready(first);
    if (was_ready && !sample->has_run && sample->time_ns - first->start_ns < LONGEST_HOLD_NS)
        return;
    if (was_ready || (first->activity.state == GT_THREAD_CUDA && !first->activity.system_call))
        mark_waits(history,
                   (was_ready && !sample->has_run) || first->activity.state == GT_THREAD_RUNNABLE);
    if (sample->has_run)
        history->owed_ns = gt_max(-sample->period_ns, gt_min(history->owed_ns, sample->period_ns));
    release_held(history, batch);
}

void gt_history_add(gt_thread_history *history, const gt_thread_sample *sample,
                    gt_sample_batch *batch)
{
    int64_t start_ns = share_time(history, sample);
    history->owed_ns += sample->waited_ns;
    if (history->held.count > 0)
        settle(history, sample, batch);
    gt_vector_push(&history->held,
                   (gt_activity_span){history->thread, start_ns, start_ns, sample->activity});
    history->latest_ns = sample->time_ns;
}

void gt_history_end(gt_thread_history *history, int64_t time_ns, int64_t period_ns,
                    gt_sample_batch *batch)
{
    if (history->held.count > 0) {
        share_time(history, &(gt_thread_sample){
                                .time_ns = time_ns, .period_ns = period_ns, .has_run = true});
        if (history->held.count > 1 &&
            history->latest_ns - history->held.items[0].start_ns > STALLED_NS + period_ns)
            mark_waits(history, true);
    }
    release_held(history, batch);
    hand_over_run(history, batch);
    gt_vector_free(&history->held);
    history->latest_ns = time_ns;
    history->owed_ns = 0;
}
