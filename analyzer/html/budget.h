/* The page's section on where the window's time goes: a bar, its table, and a chart of the steps.
 */
#ifndef GT_HTML_BUDGET_H
#define GT_HTML_BUDGET_H

#include "analyzer/html/markup.h"
#include "analyzer/report/budget.h"
#include "analyzer/report/report.h"

/* With `links`, rows lead to their findings on the page. */
bool gt_html_budget(gt_text *html, gt_report *report, bool links);
/* Only the bar and the table, as for a job. */
void gt_html_budget_lines(gt_text *html, const gt_budget_lines *budget,
                          const gt_summary_row *summary, const gt_report_options *options,
                          bool links);

#endif
