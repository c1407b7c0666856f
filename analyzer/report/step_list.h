/* A run's steps one by one: how long each took, which are slow, and the budget of each of the
 * slowest. Steps count from 0, as in the report's text. */
#ifndef GT_REPORT_STEP_LIST_H
#define GT_REPORT_STEP_LIST_H

#include "analyzer/report/budget.h"
#include "analyzer/run/ranges.h"
#include "common/map.h"

/* A line of the budget within one step. */
typedef struct {
    const gt_budget_line *line; /* NULL for the time that no line has */
    int64_t ns;
} gt_step_share;

typedef GT_VECTOR(gt_step_share) gt_step_shares; /* in the order of the budget's lines */

typedef struct {
    const gt_summary_row *summary;
    gt_budget_lines budget;
    gt_rows times;
    int64_t count, warm_up, slow;
    int64_t typical;   /* the one after warm-up that is nearest the median; GT_NONE without steps */
    gt_map shares;     /* by step */
    int64_t *usual_ns; /* by line: its mean in the steps that are not slow */
} gt_step_list;

/* The analysis must outlast the list, which the caller frees even on failure. */
bool gt_step_list_load(gt_step_list *steps, const gt_analysis *analysis, gt_error *error);
void gt_step_list_free(gt_step_list *steps);

gt_span gt_step_list_span(const gt_step_list *steps, int64_t step);
int64_t gt_step_list_ns(const gt_step_list *steps, int64_t step);
/* The step that has exactly this span, or GT_NONE. */
int64_t gt_step_list_find(const gt_step_list *steps, gt_span span);
/* By the rule of the slow-step finding. */
bool gt_step_list_is_slow(const gt_step_list *steps, int64_t step);
/* They add up to the step. NULL for warm-up, and beyond the slowest GT_SLOWEST_STEPS. */
const gt_step_shares *gt_step_list_shares(const gt_step_list *steps, int64_t step);
/* The line that exceeds its usual time by most in the step, with that excess. None has no line. */
gt_step_share gt_step_list_growth(const gt_step_list *steps, int64_t step);
/* The step in which the line has most time, or else the typical one. */
int64_t gt_step_list_most_of(const gt_step_list *steps, const gt_budget_line *line);

#endif
