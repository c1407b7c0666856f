/* The steady part of a program's steps: all of them but the warm-up. Passes need its bounds before
 * they start, so they are found by reading only the first steps and the last. */
#ifndef GT_RUN_WINDOW_H
#define GT_RUN_WINDOW_H

#include "analyzer/run/steps.h"

typedef struct {
    int64_t first_step_ns; /* when the first step begins, warm-up or not; GT_NONE without steps */
    int64_t warm_up;       /* how many steps */
    gt_span time;          /* as in gt_step */
    gt_span calls;
} gt_steady_steps;

/* Leaves `steps` to be rewound. False only if reading failed. */
bool gt_steady_steps_find(gt_steady_steps *steady, gt_steps *steps, const gt_trace *trace,
                          gt_error *error);

#endif
