/* Finds which kernels of different parties are one collective. A lane is the collectives of one
 * party on one stream. Lanes form a group if they hold the same kernels in the same order, and
 * those end together. Between traces, "together" allows for any steady offset of the clocks. */
#ifndef GT_RANKS_MATCH_H
#define GT_RANKS_MATCH_H

#include "analyzer/ranks/party.h"

typedef struct {
    size_t party;
    GT_VECTOR(size_t) at; /* indexes into the party's collectives */
    uint64_t names;       /* a hash of theirs */
} gt_party_lane;

typedef struct {
    GT_VECTOR(const gt_party_lane *) lanes; /* in the order of the parties */
    bool *apart; /* by position: the kernels do not end together after all */
} gt_party_group;

typedef struct {
    GT_VECTOR(gt_party_lane) lanes;
    GT_VECTOR(gt_party_group) groups; /* a lane that matches no other has one to itself */
} gt_matching;

gt_matching gt_matching_find(const gt_party *parties, size_t count);
void gt_matching_free(gt_matching *matching);

static inline const gt_collective_row *gt_party_lane_get(const gt_party *parties,
                                                         const gt_party_lane *lane, size_t position)
{
    return &parties[lane->party].collectives[lane->at.items[position]];
}

#endif
