/* Judges a job's parties, and puts in words who is late and why. */
#ifndef GT_RANKS_STRAGGLER_H
#define GT_RANKS_STRAGGLER_H

#include "analyzer/ranks/party.h"
#include "common/intern.h"

typedef struct {
    gt_finding_row finding; /* a straggler; its count is 0 if nobody is late */
    size_t latest;          /* the party whose site and times that has */
    const char *doubt;      /* a sentence on what could not be compared, or NULL */
    gt_intern strings;
} gt_judgement;

/* Completes each party's row. Nobody is named if `missing` ranks have no trace. */
void gt_judgement_make(gt_judgement *judgement, gt_party *parties, size_t count, int64_t missing);
void gt_judgement_free(gt_judgement *judgement);

/* What to do about the party's exposed communication; NULL if too little was matched to say. */
const char *gt_party_fix(const gt_party_row *row);

static inline bool gt_party_mostly_waits(const gt_party_row *row)
{
    return row->waited_ns > row->transfer_ns;
}

#endif
