#include "analyzer/ranks/collective.h"

#include "common/median.h"

enum {
    OFFSET_SAMPLES = 15 /* collectives */
};

int64_t gt_party_kernel_from(const gt_party *party, int64_t time_ns)
{
    int64_t low = 0, high = party->row.collectives;
    while (low < high) {
        int64_t middle = (low + high) / 2;
        if (party->kernels[middle].start_ns < time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Of the lane's first kernel whose index is not below that one. */
static size_t position_from(const gt_party_lane *lane, int64_t kernel)
{
    size_t low = 0, high = lane->at.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (lane->at.items[middle] < kernel)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

gt_collective gt_collective_of(const gt_matching *matching, const gt_party *party, int64_t kernel)
{
    if (kernel < 0 || kernel >= party->row.collectives)
        return (gt_collective){0};
    const gt_party_lane *lane = &matching->lanes.items[party->kernels[kernel].lane];
    const gt_party_group *group = &matching->groups.items[lane->group];
    size_t position = position_from(lane, kernel);
    return position < group->count && lane->at.items[position] == kernel
               ? (gt_collective){group, position}
               : (gt_collective){0};
}

static size_t extreme_member(gt_collective collective, int64_t sign)
{
    size_t best = 0;
    for (size_t member = 1; member < collective.group->lanes.count; member++)
        if (sign * gt_collective_wait_ns(collective, member) >
            sign * gt_collective_wait_ns(collective, best))
            best = member;
    return best;
}

size_t gt_collective_last(gt_collective collective)
{
    return extreme_member(collective, -1);
}

size_t gt_collective_first(gt_collective collective)
{
    return extreme_member(collective, 1);
}

/* What to add to a time of `other` for one of `known`. */
static int64_t offset_between(const gt_party_lane *known, const gt_party_lane *other, size_t count,
                              int64_t known_ns)
{
    int64_t near = (int64_t)position_from(known, gt_party_kernel_from(known->party, known_ns));
    size_t first =
        (size_t)gt_max(0, gt_min(near - OFFSET_SAMPLES / 2, (int64_t)count - OFFSET_SAMPLES));
    gt_median offsets;
    gt_median_clear(&offsets);
    for (size_t i = first; i < count && i < first + OFFSET_SAMPLES; i++)
        gt_median_add(&offsets, gt_party_kernel_end(gt_party_lane_get(known, i)) -
                                    gt_party_kernel_end(gt_party_lane_get(other, i)));
    return gt_median_value(&offsets, 0);
}

/* Returns whether it found any. */
static bool spread_offsets(const gt_party_group *group, int64_t at_ns, int64_t *offsets)
{
    const gt_party_lane *known = NULL;
    for (size_t i = 0; group->count && !known && i < group->lanes.count; i++)
        if (offsets[group->lanes.items[i]->party->trace] != GT_NONE)
            known = group->lanes.items[i];
    bool found = false;
    for (size_t i = 0; known && i < group->lanes.count; i++) {
        const gt_party_lane *other = group->lanes.items[i];
        int64_t base_ns = offsets[known->party->trace], *offset = &offsets[other->party->trace];
        if (*offset != GT_NONE)
            continue;
        *offset = base_ns + offset_between(known, other, group->count, at_ns - base_ns);
        *offset = gt_max(-GT_TIME_LIMIT, gt_min(*offset, GT_TIME_LIMIT));
        found = true;
    }
    return found;
}

void gt_collective_offsets(const gt_matching *matching, int64_t at_ns, int64_t *offsets)
{
    for (bool found = true; found;) {
        found = false;
        for (size_t i = 0; i < matching->groups.count; i++)
            found |= spread_offsets(&matching->groups.items[i], at_ns, offsets);
    }
}
