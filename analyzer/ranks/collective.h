/* One matched collective, with its kernel on each of its parties: who came last, and how long the
 * others waited. Since those kernels end together, collectives also line the traces' clocks up. */
#ifndef GT_RANKS_COLLECTIVE_H
#define GT_RANKS_COLLECTIVE_H

#include "analyzer/ranks/match.h"

/* A zeroed one is none. Its members are the group's lanes. */
typedef struct {
    const gt_party_group *group;
    size_t position;
} gt_collective;

/* The index of the party's first kernel that starts at or after the moment, or their count. */
int64_t gt_party_kernel_from(const gt_party *party, int64_t time_ns);
/* None if the party's kernel of that index matches no other. */
gt_collective gt_collective_of(const gt_matching *matching, const gt_party *party, int64_t kernel);

static inline const gt_party *gt_collective_party(gt_collective collective, size_t member)
{
    return collective.group->lanes.items[member]->party;
}

static inline const gt_party_kernel *gt_collective_kernel(gt_collective collective, size_t member)
{
    return gt_party_lane_get(collective.group->lanes.items[member], collective.position);
}

static inline int64_t gt_collective_transfer_ns(gt_collective collective)
{
    return collective.group->transfer_ns[collective.position];
}

static inline int64_t gt_collective_wait_ns(gt_collective collective, size_t member)
{
    return gt_collective_kernel(collective, member)->duration_ns -
           gt_collective_transfer_ns(collective);
}

/* The members with the shortest and the longest kernel; of several, the lowest. */
size_t gt_collective_last(gt_collective collective);
size_t gt_collective_first(gt_collective collective);

/* `offsets` is by trace: what to add to its times for a common clock, or GT_NONE. This fills in
 * those of the traces that collectives tie to a known one, as they hold around `at_ns` on the
 * common clock. */
void gt_collective_offsets(const gt_matching *matching, int64_t at_ns, int64_t *offsets);

#endif
