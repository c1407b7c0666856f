/* Measures who waits for whom. The members of a collective leave it together, so the one with the
 * shortest kernel came last, and the rest of each other kernel is waiting. */
#ifndef GT_RANKS_LATENESS_H
#define GT_RANKS_LATENESS_H

#include "analyzer/ranks/match.h"

typedef struct {
    const gt_party_cause_row *row;
    int64_t ns;
} gt_delay_cause;

typedef struct {
    int64_t kernel, ns;
} gt_delay;

/* How a party holds up one group in the window, through its own doing: time that it spent in
 * other groups' collectives is not counted. */
typedef struct {
    int64_t ns, count, of;    /* in `count` of the group's `of` collectives */
    int64_t work_ns, idle_ns; /* how much more of each it had before those than the median party */
    int64_t cost_ns;          /* of `ns`, what no later party would have cost anyway */
    int64_t first_wait_ns;    /* in the group's first collective, which is left out of the rest */
    int64_t first_ns, last_ns, worst_ns, longest_ns;
    GT_VECTOR(gt_delay_cause) causes; /* of its idle time, the largest first */
    GT_VECTOR(gt_delay) delays;       /* `ns` by collective, in order */
    gt_party_gains gains;             /* if it were as quick as the median party */
} gt_lateness;

/* Completes each party's row. Returns, for each party, its lateness in the group where that is
 * greatest. */
gt_lateness *gt_lateness_measure(gt_party *parties, size_t count, const gt_matching *matching);
void gt_lateness_free(gt_lateness *all, size_t count);
/* Its part in the collective of that kernel, or 0. */
int64_t gt_lateness_at(const gt_lateness *late, int64_t kernel);

#endif
