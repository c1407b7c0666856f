/* Disjoint sets whose members each have an offset against their set's first. Matching joins lanes
 * this way, with the shifts of their keys, and traces, with the offsets of their clocks. */
#ifndef GT_RANKS_OFFSET_SETS_H
#define GT_RANKS_OFFSET_SETS_H

#include <stddef.h>
#include <stdint.h>

typedef struct {
    size_t root;    /* the member that stands for the set */
    size_t next;    /* the set's members form a ring */
    size_t size;    /* in a root */
    int64_t offset; /* a value of this member plus this is one of the root */
} gt_offset_member;

/* Each member alone. The caller frees the array. */
gt_offset_member *gt_offset_sets_new(size_t count);
/* Joins two members' sets, which differ. A value of `other` plus `offset` is one of `one`. */
void gt_offset_sets_join(gt_offset_member *sets, size_t one, size_t other, int64_t offset);

#endif
