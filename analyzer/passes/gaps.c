/* Stores what run/gaps.h finds missing, for the commands that must not take silence for health. */
#include "analyzer/run/gaps.h"

#include "analyzer/passes/pass.h"
#include "common/alloc.h"

typedef struct {
    gt_run *run;
    gt_gaps gaps;
} gap_watch;

static void *begin(gt_run *run)
{
    gap_watch *watch = GT_NEW(gap_watch);
    watch->run = run;
    return watch;
}

static void take_call(void *state, const gt_call *call)
{
    gt_gaps_add(&((gap_watch *)state)->gaps, call, call->selected);
}

static void finish(void *state)
{
    const gap_watch *watch = state;
    char *text = gt_gaps_describe(&watch->gaps, watch->run->trace);
    if (text && watch->run->out)
        gt_inserter_add(watch->run->out, &gt_gap_table, &(gt_gap_row){.text = text});
    free(text);
}

const gt_pass gt_pass_gaps = {.begin = begin, .call = take_call, .finish = finish, .free = free};
