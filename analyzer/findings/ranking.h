/* Decides what matters: ranks the findings, marks the minor ones, and adds up the saving of the
 * others. Failures come first, and then time and memory by their share of the window or the peak.
 */
#ifndef GT_FINDINGS_RANKING_H
#define GT_FINDINGS_RANKING_H

#include "analyzer/findings/finding.h"

/* A finding under this part of the window, or of the peak, is minor. */
#define GT_MINOR_PART 100
/* A row of the budget from this part of the window on leads to a finding. */
#define GT_LARGE_ROW_PART 20

/* Writes the findings' rows, and completes the summary's saving in the window. */
void gt_ranking_store(gt_findings *findings, gt_summary_row *summary, gt_inserter *out);

#endif
