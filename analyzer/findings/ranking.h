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

typedef struct {
    int64_t low_ns, high_ns;
} gt_saving_range;

/* Adds a shown finding's saving to the summary's, which never passes the window, and to a range
 * that starts at zero. Once all are added, the summary gets that range if it is a wide one. */
void gt_ranking_add_saving(gt_finding_row *row, gt_summary_row *summary, gt_saving_range *range);
void gt_ranking_set_range(gt_summary_row *summary, const gt_saving_range *range);

#endif
