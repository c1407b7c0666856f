#include "collector/record/sampling/clocks.h"

#include <errno.h>

#include "common/number.h"
#include "common/progress.h"

enum {
    /* Setting a period interrupts the thread, so one is kept for a few snapshots. */
    KEPT_PERIODS = 12,
    RETRY_NS = 200000000,
    IDLE_NS = 500000000,
    /* A clock that is silent for this much CPU time may have been lost to an exec. */
    SILENT_NS = 100000000,
    /* The clock stands while the thread does, as when a sample is taken on its core. */
    AFTER_SNAPSHOT_NS = 100000,
    /* The kernel stops and starts a clock at each context switch, which can take 2 us. A thread
     * whose turns come closer together than this goes without. */
    SHORTEST_TURN_NS = 100000,
    COUNT_TURNS_NS = 20000000,
    FIRST_PERIOD_NS = 2000000,
};

/* A user may lock little memory, so a thread that runs takes the ring of one that does not. */
static bool take_ring(gt_process_tree *tree, const gt_sampled_thread *taker, int64_t now_ns)
{
    gt_sampled_thread *idlest = NULL;
    for (size_t i = 0; i < tree->threads.count; i++) {
        gt_sampled_thread *thread = tree->threads.items[i];
        bool yields = now_ns - thread->ready_ns > IDLE_NS || (taker->is_fast && !thread->is_fast);
        if (thread->clock && yields && (taker->is_fast || !thread->is_fast) &&
            (idlest == NULL || thread->ready_ns < idlest->ready_ns))
            idlest = thread;
    }
    if (idlest == NULL)
        return false;
    gt_perf_clock_close(idlest->clock);
    idlest->clock = NULL;
    return true;
}

static void open_clock(gt_process_tree *tree, gt_sampled_thread *thread, int64_t period_ns,
                       int64_t now_ns)
{
    thread->clock = gt_perf_clock_open(thread->tid, period_ns, false);
    if (thread->clock == NULL && errno == ENOMEM) {
        if (take_ring(tree, thread, now_ns))
            thread->clock = gt_perf_clock_open(thread->tid, period_ns, false);
        else
            tree->lacks_rings = true;
    }
    thread->clock_retry_ns = thread->clock ? 0 : now_ns + RETRY_NS;
    thread->clock_period_ns = period_ns;
    thread->clock_set_ns = now_ns;
    thread->clock_set_ran_ns = thread->snapshot_ran_ns = thread->times.ran_ns;
}

static void count_turns(gt_sampled_thread *thread, int64_t now_ns)
{
    if (now_ns < thread->counted_ns + COUNT_TURNS_NS)
        return;
    thread->switches_often = thread->times.turns - thread->counted_turns >
                             (now_ns - thread->counted_ns) / SHORTEST_TURN_NS;
    thread->counted_ns = now_ns;
    thread->counted_turns = thread->times.turns;
}

void gt_clocks_tend(gt_process_tree *tree, gt_sampled_thread *thread, int64_t jittered_ns,
                    int64_t now_ns)
{
    count_turns(thread, now_ns);
    int64_t ran_ns = thread->times.ran_ns, silent_ns = ran_ns - thread->snapshot_ran_ns;
    if (thread->switches_often || silent_ns < 0 ||
        silent_ns > SILENT_NS + 2 * thread->clock_period_ns) {
        gt_perf_clock_close(thread->clock);
        thread->clock = NULL;
    }
    if (!thread->call.is_ready || thread->switches_often || !tree->methods->works[GT_METHOD_PERF])
        return;
    if (thread->clock == NULL) {
        /* A short first period gives the next sample a stack. */
        if (now_ns >= thread->clock_retry_ns)
            open_clock(tree, thread, gt_min(jittered_ns, FIRST_PERIOD_NS), now_ns);
        return;
    }
    int64_t period_ns = thread->clock_period_ns;
    bool is_off = period_ns > 2 * thread->period_ns ||
                  (2 * period_ns < thread->period_ns && thread->snapshot_ns > thread->clock_set_ns);
    if (is_off || ran_ns - thread->clock_set_ran_ns > KEPT_PERIODS * period_ns) {
        gt_perf_clock_set_period(thread->clock, jittered_ns);
        thread->clock_period_ns = jittered_ns;
        thread->clock_set_ns = gt_monotonic_ns();
        thread->clock_set_ran_ns = ran_ns;
    }
}

int64_t gt_clocks_best_time(const gt_sampled_thread *thread, int64_t now_ns)
{
    int64_t period_ns = thread->clock_period_ns;
    int64_t last_ns = gt_max(thread->snapshot_ns, thread->clock_set_ns);
    if (thread->clock == NULL || !thread->has_python || !thread->call.is_ready ||
        now_ns - last_ns > period_ns)
        return 0;
    return last_ns + (now_ns - last_ns > period_ns / 2 ? 2 : 1) * period_ns + AFTER_SNAPSHOT_NS;
}
