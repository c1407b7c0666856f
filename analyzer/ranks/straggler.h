/* Judges a job's parties, and puts in words who is late and why. */
#ifndef GT_RANKS_STRAGGLER_H
#define GT_RANKS_STRAGGLER_H

#include "analyzer/ranks/lateness.h"
#include "common/intern.h"

/* Before the doubt of one trace's judgement, which that of a job replaces. */
#define GT_DOUBT_OF_TRACE "In this trace, "

typedef struct {
    const gt_party *parties;
    size_t party_count;
    gt_matching matching;
    gt_lateness *lateness;  /* by party */
    gt_finding_row finding; /* a straggler; its count is 0 if nobody is late */
    size_t latest;          /* the party whose site and times that has */
    const char *doubt;      /* a sentence on what could not be compared, or NULL */
    bool is_whole;          /* enough was matched to replay the job */
    gt_party_row total;     /* the sums of the rows' counts and of what matching measured */
    gt_intern strings;
} gt_judgement;

/* Completes each party's row. Nobody is named if ranks have no trace: the caller knows of
 * `missing`, and communicators may show more. The parties must outlast the judgement. */
void gt_judgement_make(gt_judgement *judgement, gt_party *parties, size_t count, int64_t missing);
void gt_judgement_free(gt_judgement *judgement);

/* Adds what matching shows to an exposed-communication finding, whose detail that is. */
void gt_judgement_describe_exposed(const gt_judgement *judgement, gt_finding_row *row,
                                   gt_text *detail);

static inline bool gt_judgement_mostly_waits(const gt_judgement *judgement)
{
    return judgement->total.exposed_waiting_ns > judgement->total.exposed_transfer_ns;
}

#endif
