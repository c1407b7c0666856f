/* Infers the steps of a program from the first part of its calls: picks the thread, asks loops.h
 * for its main loop, and checks that this loop is the program's work and not its start-up. */
#ifndef GT_RUN_STEP_CALLS_H
#define GT_RUN_STEP_CALLS_H

#include "analyzer/run/call_tree.h"
#include "analyzer/run/ranges.h"

typedef struct {
    int64_t node; /* a step begins when the thread enters it; 0 if there are no steps */
    int64_t thread;
} gt_step_calls;

/* Calls that autotune, by their stack or since they are made while `compiling`, are left out. If
 * the run's main loop lies outside `range`, a loop inside it is taken. That may be NULL. False only
 * if reading failed. */
bool gt_step_calls_find(gt_step_calls *found, const gt_trace *trace, gt_call_tree *tree,
                        const gt_span_list *compiling, const gt_span_list *range, gt_error *error);

#endif
