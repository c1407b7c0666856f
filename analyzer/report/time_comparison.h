/* The part of `diff` that compares where two runs' time goes: the budget by cause, and the GPU's
 * time by line and by kernel. Times are for one step where both runs have steps. */
#ifndef GT_REPORT_TIME_COMPARISON_H
#define GT_REPORT_TIME_COMPARISON_H

#include "analyzer/report/json.h"
#include "analyzer/report/printer.h"
#include "analyzer/session/analysis.h"
#include "common/intern.h"

typedef enum {
    GT_COMPARED_CAUSES,
    GT_COMPARED_LINES,
    GT_COMPARED_KERNELS,
    GT_COMPARED_TABLES,
} gt_compared_table;

typedef struct {
    const char *name;
    int64_t ns[2], order;
    int64_t work; /* for a line: a number for its file and its costliest kernel */
} gt_time_change;

/* A zeroed one is empty. */
typedef struct {
    GT_VECTOR(gt_time_change) changes; /* the largest first */
    gt_intern names, works;
    int64_t total_ns[2];
} gt_time_changes;

bool gt_time_comparison_by_step(const gt_analysis *before, const gt_analysis *after);
/* Empty unless both runs use the GPU. */
gt_time_changes gt_time_changes_of(const gt_analysis *before, const gt_analysis *after,
                                   gt_compared_table which);
void gt_time_changes_free(gt_time_changes *table);

void gt_time_comparison_text(const gt_analysis *before, const gt_analysis *after,
                             gt_printer *printer);
/* Adds keys to the open object. */
void gt_time_comparison_json(const gt_analysis *before, const gt_analysis *after, gt_json *json);

#endif
