/* What became of each fault between two runs: fixed, new, changed or the same. */
#ifndef GT_REPORT_FINDING_PAIRS_H
#define GT_REPORT_FINDING_PAIRS_H

#include "analyzer/session/analysis.h"

typedef enum {
    GT_OUTCOME_FIXED,
    GT_OUTCOME_NEW,
    GT_OUTCOME_CHANGED,
    GT_OUTCOME_UNKNOWN, /* only one trace has it, and the other could not have shown it */
    GT_OUTCOME_UNCHANGED,
    GT_OUTCOMES,
} gt_outcome;

extern const char *const gt_outcome_names[GT_OUTCOMES];

typedef struct {
    const gt_finding_row *before, *after; /* one may be NULL */
    gt_outcome outcome;
    char *doubt; /* why it is unknown */
} gt_finding_pair;

typedef GT_VECTOR(gt_finding_pair) gt_finding_pairs;

gt_finding_pairs gt_finding_pairs_of(const gt_analysis *before, const gt_analysis *after);
void gt_finding_pairs_free(gt_finding_pairs *pairs);
size_t gt_finding_pairs_count(const gt_finding_pairs *pairs, gt_outcome outcome);
/* "1 fixed, 0 new, 0 changed, 2 unchanged". The caller frees it. */
char *gt_finding_pairs_counts(const gt_finding_pairs *pairs);

/* The time in a run's steps; GT_NONE without steps, and with --range. */
int64_t gt_compared_steps_ns(const gt_analysis *analysis);

#endif
