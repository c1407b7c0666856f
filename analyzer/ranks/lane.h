/* A lane is one party's kernels in one communicator or, where the trace names none, on one stream.
 * This module lines two lanes up, by the rule that the members of a collective end together.
 * Between traces, "together" allows for any offset of the clocks and for a slow drift. */
#ifndef GT_RANKS_LANE_H
#define GT_RANKS_LANE_H

#include "analyzer/ranks/party.h"

/* Two kernels end together within this time and this part of the shorter one. */
#define GT_TOGETHER_NS 100000
#define GT_TOGETHER_PART 4
/* Clocks drift apart by less than this part of the time. */
#define GT_DRIFT_PART 10000

typedef struct {
    const gt_party *party;
    GT_VECTOR(uint32_t) at; /* indexes into the party's kernels */
    size_t group;           /* in the matching */
    int64_t channel;        /* as in its signatures */
    uint64_t contents;      /* a hash of its kernels' likenesses, in order */
    uint64_t kinds;         /* a bit for each likeness */
    bool numbered;          /* its kernels have rising sequence numbers */
} gt_party_lane;

typedef GT_VECTOR(gt_party_lane) gt_party_lanes;

/* Appends the party's lanes, and sets each kernel's `lane`. */
void gt_party_lanes_add(gt_party_lanes *lanes, const gt_party *party);

static inline gt_party_kernel *gt_party_lane_get(const gt_party_lane *lane, size_t position)
{
    return &lane->party->kernels[lane->at.items[position]];
}

/* What a lane's kernels are counted by. */
static inline int64_t gt_party_lane_key(const gt_party_lane *lane, size_t position)
{
    return lane->numbered ? gt_party_lane_get(lane, position)->sequence : (int64_t)position;
}

/* A way to line two lanes up, judged by their first few common kernels. */
typedef struct {
    const gt_party_lane *one, *other;
    int64_t shift;     /* a key of `other` plus this is that of `one` */
    int64_t error_ns;  /* by how much their ends scatter; GT_NONE if they do not fit */
    int64_t offset_ns; /* the clock of `other` less that of `one` */
    int64_t at_ns;     /* when that held, on the clock of `one` */
    int64_t slack_ns;  /* how far apart their ends may be */
} gt_alignment;

/* Pairs the kernels at these two positions. It does not fit if its error passes `most_ns`. */
gt_alignment gt_alignment_at(const gt_party_lane *one, size_t position, const gt_party_lane *other,
                             size_t other_position, int64_t most_ns);
/* These pair kernels of equal sequence numbers, those that end together under a known offset, and
 * whichever fit best. */
gt_alignment gt_alignment_by_number(const gt_party_lane *one, const gt_party_lane *other);
gt_alignment gt_alignment_by_time(const gt_party_lane *one, const gt_party_lane *other,
                                  int64_t offset_ns);
gt_alignment gt_alignment_search(const gt_party_lane *one, const gt_party_lane *other);

/* Whether the lanes have enough kernels in common, and nine in ten of those end together. If
 * `apart` is not NULL, the others are marked in it by their positions in `one`. */
bool gt_alignment_holds(const gt_alignment *alignment, bool *apart);

#endif
