/* Replay across ranks. Each trace's own replay has said where a fix wins time between the rank's
 * collectives. This one runs all ranks together with those gains: a collective ends when its last
 * member has arrived, and slack.h says how far each rank then moves on its way to the next. */
#ifndef GT_RANKS_JOB_REPLAY_H
#define GT_RANKS_JOB_REPLAY_H

#include "analyzer/ranks/match.h"

#define GT_JOB_MOST_FIXES 16

/* What a fix gains on one party. */
typedef struct {
    size_t party, fix;
    const gt_party_gain *gains; /* in the order of the kernels */
    size_t count;
    int64_t spread_ns, tail_ns; /* as in the table party_gains */
} gt_fix_share;

typedef struct {
    bool in_turn;       /* it is applied on top of the fixes before it that are too */
    bool quick_hosts;   /* alone, it is tried as if no CPU ever held its GPU up */
    int64_t alone_ns;   /* by how much it shortens the job's window */
    int64_t in_turn_ns; /* and by how much more than those fixes do */
} gt_job_price;

/* Completes the prices, of which there are at most GT_JOB_MOST_FIXES. Sorts the shares. */
void gt_job_replay(const gt_party *parties, size_t party_count, const gt_matching *matching,
                   gt_fix_share *shares, size_t share_count, gt_job_price *prices, size_t count);

#endif
