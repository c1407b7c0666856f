/* The two tables of the page that compares runs, each under its heading. */
#ifndef GT_WINDOW_COMPARE_TABLES_H
#define GT_WINDOW_COMPARE_TABLES_H

#include "analyzer/report/comparison.h"
#include "gui/window/window.h"

/* The findings that are fixed, new, changed or the same. It takes the pairs over. */
GtkWidget *gt_compare_findings_new(gt_window *w, gt_finding_pairs pairs);
/* The budget, the GPU's lines and kernels, or the totals, before and after. */
GtkWidget *gt_compare_changes_new(gt_window *w);

#endif
