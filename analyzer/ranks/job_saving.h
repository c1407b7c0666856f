/* Turns what fixes gain on single ranks into what they save the job. */
#ifndef GT_RANKS_JOB_SAVING_H
#define GT_RANKS_JOB_SAVING_H

#include "analyzer/ranks/job_replay.h"
#include "analyzer/ranks/straggler.h"

/* The line of a finding's detail that a price for the job makes untrue. */
#define GT_RANGE_OF_COLLECTIVES                                                                    \
    "The saving is a range because NCCL collectives wait for the other ranks: it is least if "     \
    "only this one gets faster, and most if all do."

typedef GT_VECTOR(gt_fix_share) gt_fix_shares;

/* `fix` is the caller's number for the finding, from 1. */
void gt_fix_shares_add(gt_fix_shares *shares, size_t party, size_t fix,
                       const gt_party_gains_row *gains);

typedef struct {
    bool priced;
    int64_t own_ns; /* the most that it gains a rank, if collectives last as long as they did */
    gt_job_price price;
    bool is_lateness;   /* only late ranks gain, so it is priced as a part of the straggler */
    bool is_host_bound; /* of the straggler: quicker CPUs on the other ranks would double it */
} gt_job_saving;

/* The savings by number, up to `most`, with the straggler's at 0. NULL if too few collectives were
 * matched. The caller frees them. Uses the shares up. */
gt_job_saving *gt_job_savings_find(const gt_judgement *judgement, gt_fix_shares *shares,
                                   size_t most);

/* Reprices a finding, or one of its parts, if the saving is priced. `detail` is the finding's. */
void gt_job_saving_apply(const gt_job_saving *saving, bool is_part, gt_finding_row *row,
                         gt_text *detail);

#endif
