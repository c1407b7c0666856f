/* A job's window and budget, in the form that one trace's have. Its ranks go in step, so each time
 * is the mean over them. */
#ifndef GT_SESSION_JOB_WINDOW_H
#define GT_SESSION_JOB_WINDOW_H

#include "analyzer/session/merged.h"

typedef struct {
    /* Only the window's columns are filled in, and its length is GT_NONE if the traces are not
     * known to be one run. The saving is GT_NONE unless the job was replayed. */
    gt_summary_row summary;
    /* Those of the list, with their ranks as ids and their shares of this budget. Their times are
     * on different clocks, so only say whether they lie in the window. */
    GT_VECTOR(gt_finding_row) findings;
    GT_VECTOR(gt_budget_row) budget;
} gt_job_window;

/* Its strings are those of the job and the list. */
gt_job_window gt_job_window_make(const gt_job *job, const gt_merged_list *list);
void gt_job_window_free(gt_job_window *window);

#endif
