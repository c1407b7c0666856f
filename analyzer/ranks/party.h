/* A party is one GPU's part in a job's collectives. The parties of a job come from one trace or
 * from many, and their clocks agree only within a trace. */
#ifndef GT_RANKS_PARTY_H
#define GT_RANKS_PARTY_H

#include "analyzer/findings/finding.h"

typedef struct {
    gt_party_row row;
    const gt_collective_row *collectives; /* `row.collectives` of them, in the order they start */
    const char *label;                    /* "rank 3" */
    size_t clock;                         /* the same for the parties of one trace */
    int64_t window_ns;
} gt_party;

#endif
