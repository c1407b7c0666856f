/* What differs between two runs of a program. */
#ifndef GT_REPORT_COMPARISON_H
#define GT_REPORT_COMPARISON_H

#include "analyzer/report/json.h"
#include "analyzer/report/printer.h"
#include "analyzer/session/analysis.h"

void gt_comparison_text(const gt_analysis *before, const gt_analysis *after, gt_printer *printer);
void gt_comparison_json(const gt_analysis *before, const gt_analysis *after, gt_json *json);

#endif
