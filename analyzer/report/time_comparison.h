/* The part of `diff` that compares where two runs' time goes: the budget by cause, and the GPU's
 * time by line and by kernel. Times are for one step where both runs have steps. */
#ifndef GT_REPORT_TIME_COMPARISON_H
#define GT_REPORT_TIME_COMPARISON_H

#include "analyzer/report/json.h"
#include "analyzer/report/printer.h"
#include "analyzer/session/analysis.h"

void gt_time_comparison_text(const gt_analysis *before, const gt_analysis *after,
                             gt_printer *printer);
/* Adds keys to the open object. */
void gt_time_comparison_json(const gt_analysis *before, const gt_analysis *after, gt_json *json);

#endif
