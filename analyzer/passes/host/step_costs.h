/* Keeps the budget of each of the slowest steps, to tell what grew in them. */
#ifndef GT_PASSES_HOST_STEP_COSTS_H
#define GT_PASSES_HOST_STEP_COSTS_H

#include "analyzer/run/steps.h"

#define GT_SLOWEST_STEPS 256

typedef struct {
    int64_t entry, ns;
} gt_step_cost;

typedef struct {
    int64_t number;
    gt_span time;
    GT_VECTOR(gt_step_cost) costs;
} gt_costed_step;

/* A zeroed one is empty. */
typedef struct {
    GT_VECTOR(gt_costed_step) slowest; /* in no order */
    size_t quickest;                   /* among those, once there are GT_SLOWEST_STEPS */
    GT_VECTOR(gt_step) ended;          /* from `next` on, the budget has yet to get past them */
    size_t next;
    GT_VECTOR(int64_t) open_ns; /* by entry, in the step that the budget has come to */
    GT_VECTOR(int64_t) open_entries;
} gt_step_costs;

/* The steps must come in order, before any time after their ends is added. */
void gt_step_costs_end_step(gt_step_costs *steps, const gt_step *step);
/* `ns` of the span went to that entry of the budget. */
void gt_step_costs_add(gt_step_costs *steps, int64_t entry, gt_span span, int64_t ns);
/* Closes the steps that are left, and sorts `slowest` with the slowest first. */
void gt_step_costs_finish(gt_step_costs *steps);
void gt_step_costs_free(gt_step_costs *steps);

static inline int64_t gt_costed_step_ns(const gt_costed_step *step)
{
    return step->time.end_ns - step->time.start_ns;
}

#endif
