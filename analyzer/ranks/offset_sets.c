#include "analyzer/ranks/offset_sets.h"

#include "common/alloc.h"
#include "common/number.h"

/* So that a few offsets can be added, whatever the traces say. */
#define MOST_OFFSET (INT64_C(1) << 59)

gt_offset_member *gt_offset_sets_new(size_t count)
{
    gt_offset_member *sets = gt_alloc(count + 1, sizeof *sets);
    for (size_t i = 0; i < count; i++)
        sets[i] = (gt_offset_member){i, i, 1, 0};
    return sets;
}

void gt_offset_sets_join(gt_offset_member *sets, size_t one, size_t other, int64_t offset)
{
    size_t kept = sets[one].root, gone = sets[other].root;
    int64_t change = offset + sets[one].offset - sets[other].offset;
    if (sets[kept].size < sets[gone].size) {
        kept = gone;
        gone = sets[one].root;
        change = -change;
    }
    for (size_t at = gone; sets[at].root == gone; at = sets[at].next) {
        sets[at].root = kept;
        sets[at].offset = gt_max(-MOST_OFFSET, gt_min(sets[at].offset + change, MOST_OFFSET));
    }
    size_t after_kept = sets[kept].next;
    sets[kept].next = sets[gone].next;
    sets[gone].next = after_kept;
    sets[kept].size += sets[gone].size;
}
