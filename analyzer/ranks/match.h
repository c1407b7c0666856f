/* Finds which kernels of different parties are one collective. It joins lanes into groups: by
 * their sequence numbers where the traces have those, and else by the order, names and sizes of
 * their kernels. Either way the kernels must end together. */
#ifndef GT_RANKS_MATCH_H
#define GT_RANKS_MATCH_H

#include "analyzer/ranks/lane.h"

/* Its collective number N is the kernel at position N of each of its lanes. */
typedef struct {
    GT_VECTOR(const gt_party_lane *) lanes; /* in the order of the parties */
    size_t count;                           /* of collectives; 0 for a lane that matches no other */
    int64_t *transfer_ns;                   /* the shortest kernel of each */
} gt_party_group;

typedef struct {
    gt_party_lanes lanes; /* only the kernels that were matched are left in them */
    GT_VECTOR(gt_party_group) groups;
} gt_matching;

/* It points to the parties, which must stay where they are. */
gt_matching gt_matching_find(const gt_party *parties, size_t count);
void gt_matching_free(gt_matching *matching);

#endif
