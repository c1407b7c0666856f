/* The time budget: every nanosecond of the window goes to one row. idle.c walks each GPU's time in
 * order, and tells this module what each stretch was. pauses.c gives the causes of a gap.
 * budget_rows.c then names the rows, and makes a finding of each large one that has none. */
#ifndef GT_PASSES_HOST_BUDGET_H
#define GT_PASSES_HOST_BUDGET_H

#include "analyzer/passes/host/pauses.h"

/* A part of a gap that a wait before it is to blame for. */
typedef struct {
    gt_span span;
    gt_finding *wait;
} gt_claim;

typedef struct gt_budget gt_budget;

gt_budget *gt_budget_new(gt_run *run);
void gt_budget_free(gt_budget *budget);

/* These follow the feed. */
gt_launch gt_budget_take_call(gt_budget *budget, const gt_call *call);
void gt_budget_take_range(gt_budget *budget, const gt_time_range_row *range);
void gt_budget_take_migration(gt_budget *budget, const gt_migration_row *migration);
void gt_budget_take_sample(gt_budget *budget, const gt_host_sample_row *sample);

/* These follow each GPU, whose operations come in the order that they start. */
void gt_budget_book_work(gt_budget *budget, size_t gpu, gt_span work, const gt_launch *launch);
/* A wait has just held the CPU back for `blocked_ns`. */
void gt_budget_open_wait(gt_budget *budget, size_t gpu, gt_finding *wait, int64_t process,
                         int64_t blocked_ns);
/* The GPU had nothing queued until the launch of `next`. The claims are in order, and apart. */
void gt_budget_book_gap(gt_budget *budget, size_t gpu, gt_span gap, const gt_claim *claims,
                        size_t claim_count, const gt_launch *next);
void gt_budget_book_queued(gt_budget *budget, size_t gpu, gt_span span, const gt_launch *next);

/* Whether a gap is any of the budget's business. A GPU that sits out the whole window is not. */
bool gt_budget_wants(const gt_budget *budget, gt_span gap);

/* Completes the summary's window, makes the findings and writes the rows. */
void gt_budget_finish(gt_budget *budget);

#endif
