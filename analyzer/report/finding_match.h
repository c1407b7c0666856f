/* Pairs the findings of two runs. Lines move as code is edited, so they only choose among findings
 * that are otherwise equal: first the same line, then the nearest, then the higher rank. */
#ifndef GT_REPORT_FINDING_MATCH_H
#define GT_REPORT_FINDING_MATCH_H

#include "common/vector.h"
#include "rows.h"

typedef struct {
    const gt_finding_row *finding;
    const gt_finding_row *partner; /* in the other run, or NULL */
} gt_finding_match;

typedef GT_VECTOR(gt_finding_match) gt_match_list;

/* Sets the partners in both lists, which are in the order of rank. */
void gt_findings_match(gt_match_list *before, gt_match_list *after);

#endif
