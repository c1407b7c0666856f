/* Prints the output of `gputrace diff`: the totals of two runs, and the findings that were fixed,
 * are new or have changed. */
#ifndef GT_REPORT_COMPARISON_H
#define GT_REPORT_COMPARISON_H

#include "analyzer/report/json.h"
#include "analyzer/report/printer.h"
#include "analyzer/session/analysis.h"

void gt_comparison_text(const gt_analysis *before, const gt_analysis *after, gt_printer *printer);
void gt_comparison_json(const gt_analysis *before, const gt_analysis *after, gt_json *json);

#endif
