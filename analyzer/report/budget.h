/* Where the window's time goes, as the report and the viewer show it: one line for each finding,
 * and one for each other row of the budget. */
#ifndef GT_REPORT_BUDGET_H
#define GT_REPORT_BUDGET_H

#include "analyzer/report/json.h"
#include "analyzer/report/printer.h"
#include "analyzer/session/job_window.h"
#include "common/map.h"

typedef struct {
    gt_budget_row row;
    const gt_finding_row *finding; /* the one that the text shows, or NULL */
} gt_budget_line;

typedef struct {
    gt_rows stored;
    GT_VECTOR(gt_budget_line) lines; /* the longest first */
    gt_map line_of;                  /* by the stored row's id */
} gt_budget_lines;

bool gt_budget_lines_load(gt_budget_lines *budget, const gt_analysis *analysis, gt_error *error);
/* They point into the window, and have no stored rows. */
gt_budget_lines gt_budget_lines_of_job(const gt_job_window *window);
void gt_budget_lines_free(gt_budget_lines *budget);
/* The line that holds the stored row with that id, or NULL. */
const gt_budget_line *gt_budget_lines_find(const gt_budget_lines *budget, int64_t id);
/* How many of the lines are large enough to list, and the time of the others. */
size_t gt_budget_lines_shown(const gt_budget_lines *budget, const gt_summary_row *summary,
                             int64_t *rest_ns);

/* Not for a run that went wrong, or that left the GPU unused. */
bool gt_budget_is_shown(const gt_summary_row *summary);

void gt_budget_print(const gt_budget_lines *budget, const gt_summary_row *summary,
                     gt_printer *printer);
/* The key "budget" of an object that is open. */
void gt_budget_json(const gt_budget_lines *budget, gt_json *json);

/* The caller frees these. */

/* "train.py:61", "from train.py:40 to 61", or "". */
char *gt_budget_place(const gt_budget_row *row);
/* "Where a step goes" */
char *gt_budget_heading(const gt_summary_row *summary);
/* NULL unless tracing adds much to the window. */
char *gt_budget_tracer_note(const gt_summary_row *summary);

#endif
