/* Stores when each step began and ended, warm-up included. */
#include "analyzer/passes/pass.h"

static void *begin(gt_run *run)
{
    return run->out && run->window == GT_WINDOW_STEPS ? run : NULL;
}

static void store_ended(void *state)
{
    const gt_run *run = state;
    const gt_step *step = run->ended_step;
    if (step)
        gt_inserter_add(run->out, &gt_step_time_table,
                        &(gt_step_time_row){0, step->time.start_ns, step->time.end_ns});
}

static void on_call(void *state, const gt_call *call)
{
    (void)call;
    store_ended(state);
}

static void on_range(void *state, const gt_time_range_row *range)
{
    (void)range;
    store_ended(state);
}

const gt_pass gt_pass_step_times = {
    .begin = begin, .call = on_call, .range = on_range, .finish = store_ended};
