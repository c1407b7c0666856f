#include "analyzer/ranks/match.h"

#include <string.h>

#include "common/alloc.h"
#include "common/intern.h"
#include "common/median.h"

enum {
    /* Two kernels end together within this time and this part of the shorter one. */
    SLACK_NS = 100000,
    SLACK_PART = 4,
    /* Clocks drift apart by less than this part of the time. */
    DRIFT_PART = 10000,
    /* It takes this many collectives to tell two clocks' offset from a mismatch. */
    FEWEST_FOR_OFFSET = 3,
    MOST_FOR_OFFSET = 9,
    /* Lanes match if no more than this part of their kernels end apart. */
    APART_PART = 10,
};

static int64_t end_of(const gt_collective_row *row)
{
    return row->start_ns + row->duration_ns;
}

static void add_lanes(gt_matching *matching, const gt_party *parties, size_t party)
{
    gt_map lane_at = GT_MAP(size_t);
    gt_vector_reserve(&matching->lanes, matching->lanes.count + 1);
    for (size_t i = 0; i < (size_t)parties[party].row.collectives; i++) {
        const gt_collective_row *row = &parties[party].collectives[i];
        bool added;
        size_t *at = gt_map_put(&lane_at, row->stream, 0, &added);
        if (added) {
            *at = matching->lanes.count;
            gt_vector_push(&matching->lanes, (gt_party_lane){.party = party});
        }
        gt_party_lane *lane = &matching->lanes.items[*at];
        gt_vector_push(&lane->at, i);
        lane->names = lane->names * 31 + gt_hash_bytes(row->name, strlen(row->name));
    }
    gt_map_free(&lane_at);
}

static int64_t first_offset(const gt_party *parties, const gt_party_lane *one,
                            const gt_party_lane *other)
{
    gt_median offsets;
    gt_median_clear(&offsets);
    for (size_t i = 0; i < one->at.count && i < MOST_FOR_OFFSET; i++)
        gt_median_add(&offsets, end_of(gt_party_lane_get(parties, other, i)) -
                                    end_of(gt_party_lane_get(parties, one, i)));
    return gt_median_value(&offsets, 0);
}

/* The lanes are equally long. `apart` may be NULL. */
static bool end_together(const gt_party *parties, const gt_party_lane *one,
                         const gt_party_lane *other, bool *apart)
{
    bool one_clock = parties[one->party].clock == parties[other->party].clock;
    if (!one_clock && one->at.count < FEWEST_FOR_OFFSET)
        return false;
    int64_t offset_ns = one_clock ? 0 : first_offset(parties, one, other);
    int64_t known_ns = end_of(gt_party_lane_get(parties, one, 0)); /* when that offset held */
    size_t misses = 0;
    for (size_t i = 0; i < one->at.count && misses <= one->at.count / APART_PART; i++) {
        const gt_collective_row *left = gt_party_lane_get(parties, one, i);
        const gt_collective_row *right = gt_party_lane_get(parties, other, i);
        int64_t error_ns = end_of(right) - end_of(left) - offset_ns;
        int64_t drift_ns = one_clock ? 0 : llabs(end_of(left) - known_ns) / DRIFT_PART;
        if (llabs(error_ns) >
            SLACK_NS + drift_ns + gt_min(left->duration_ns, right->duration_ns) / SLACK_PART) {
            misses++;
            if (apart)
                apart[i] = true;
            continue;
        }
        offset_ns += gt_max(-drift_ns, gt_min(drift_ns, error_ns));
        known_ns = end_of(left);
    }
    return misses <= one->at.count / APART_PART;
}

static bool try_to_join(gt_party_group *group, const gt_party *parties, const gt_party_lane *lane)
{
    const gt_party_lane *first = group->lanes.items[0];
    if ((*gt_vector_last(&group->lanes))->party == lane->party ||
        !end_together(parties, first, lane, NULL))
        return false;
    end_together(parties, first, lane, group->apart);
    gt_vector_push(&group->lanes, lane);
    return true;
}

gt_matching gt_matching_find(const gt_party *parties, size_t count)
{
    gt_matching matching = {0};
    for (size_t party = 0; party < count; party++)
        add_lanes(&matching, parties, party);
    /* Groups of the same kernels are chained, the latest first, and counted from 1. */
    gt_map latest = GT_MAP(size_t);
    size_t *earlier = gt_alloc(matching.lanes.count + 1, sizeof *earlier);
    for (size_t i = 0; i < matching.lanes.count; i++) {
        const gt_party_lane *lane = &matching.lanes.items[i];
        size_t *head = gt_map_put(&latest, (int64_t)lane->names, (int64_t)lane->at.count, NULL);
        size_t number = matching.groups.count ? *head : 0;
        while (number && !try_to_join(&matching.groups.items[number - 1], parties, lane))
            number = earlier[number];
        if (number)
            continue;
        gt_party_group group = {.apart = gt_alloc(lane->at.count, sizeof(bool))};
        gt_vector_push(&group.lanes, lane);
        gt_vector_push(&matching.groups, group);
        earlier[matching.groups.count] = *head;
        *head = matching.groups.count;
    }
    free(earlier);
    gt_map_free(&latest);
    return matching;
}

void gt_matching_free(gt_matching *matching)
{
    for (size_t i = 0; i < matching->groups.count; i++) {
        gt_vector_free(&matching->groups.items[i].lanes);
        free(matching->groups.items[i].apart);
    }
    for (size_t i = 0; i < matching->lanes.count; i++)
        gt_vector_free(&matching->lanes.items[i].at);
    gt_vector_free(&matching->groups);
    gt_vector_free(&matching->lanes);
}
