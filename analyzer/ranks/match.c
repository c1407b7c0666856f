#include "analyzer/ranks/match.h"

#include "analyzer/ranks/offset_sets.h"
#include "common/alloc.h"

enum {
    /* A lane is compared with this many before it that hold the same kernels. */
    MOST_COMPARED = 2048,
    /* A group is tried against this many before it that hold others, until a few of them fit. */
    MOST_SEARCHED = 256,
    ENOUGH_FOUND = 4,
    /* Whether two groups wait for each other is judged by this many collectives, if their ends
     * scatter by more than this. */
    MOST_FOR_WAITING = 32,
    LEAST_SCATTER_NS = 10000,
};

/* What is known of the clocks of a set of traces. */
typedef struct {
    int64_t first_ns, last_ns; /* between which their offsets were measured, on the root's clock */
    int64_t slack_ns;
} clock_ties;

typedef struct {
    gt_party_lane *lanes;
    size_t count;
    gt_offset_member *groups, *clocks;
    clock_ties *evidence; /* by a set of clocks' root */
    bool **apart;         /* by lane and position */
    GT_VECTOR(gt_alignment) candidates;
} lane_joiner;

static size_t index_of(const lane_joiner *state, const gt_party_lane *lane)
{
    return (size_t)(lane - state->lanes);
}

static size_t group_of(const lane_joiner *state, const gt_party_lane *lane)
{
    return state->groups[index_of(state, lane)].root;
}

/* A party's lanes lie side by side. */
static bool party_is_in(const lane_joiner *state, size_t lane, size_t group)
{
    const gt_party *party = state->lanes[lane].party;
    while (lane > 0 && state->lanes[lane - 1].party == party)
        lane--;
    for (; lane < state->count && state->lanes[lane].party == party; lane++)
        if (state->groups[lane].root == group)
            return true;
    return false;
}

static bool share_a_party(const lane_joiner *state, size_t one, size_t other)
{
    size_t small = state->groups[one].size < state->groups[other].size ? one : other, at = small;
    do {
        if (party_is_in(state, at, one + other - small))
            return true;
        at = state->groups[at].next;
    } while (at != small);
    return false;
}

/* Two groups that do the same a fixed time apart look like one on clocks that differ by that time.
 * The offsets that closer matches have given tell them apart. */
static bool fits_clocks(const lane_joiner *state, const gt_alignment *alignment, int64_t offset_ns)
{
    const gt_offset_member *clock = &state->clocks[alignment->one->party->trace];
    const clock_ties *known = &state->evidence[clock->root];
    int64_t at_ns = alignment->at_ns + clock->offset;
    int64_t span_ns = gt_max(known->last_ns, at_ns) - gt_min(known->first_ns, at_ns);
    return alignment->error_ns != GT_NONE &&
           llabs(alignment->offset_ns - offset_ns) <=
               gt_max(known->slack_ns, alignment->slack_ns) + span_ns / GT_DRIFT_PART;
}

/* The shortest kernel at a position of a lane without numbers, in that lane's group so far. */
static int64_t shortest_at(const lane_joiner *state, const gt_party_lane *lane, int64_t position)
{
    size_t first = index_of(state, lane), at = first;
    int64_t ns = INT64_MAX;
    do {
        int64_t own = position + state->groups[first].offset - state->groups[at].offset;
        if (own >= 0 && (size_t)own < state->lanes[at].at.count)
            ns = gt_min(ns, gt_party_lane_get(&state->lanes[at], (size_t)own)->duration_ns);
        at = state->groups[at].next;
    } while (at != first);
    return ns;
}

/* Two groups that go at the same pace end at about the same times. But neither waits for the
 * other, so their shortest kernels agree far better than their ends do. */
static bool are_independent(const lane_joiner *state, const gt_alignment *alignment)
{
    const gt_party_lane *one = alignment->one, *other = alignment->other;
    if (one->channel != GT_NONE || alignment->error_ns < LEAST_SCATTER_NS ||
        state->groups[group_of(state, one)].size < 2 ||
        state->groups[group_of(state, other)].size < 2)
        return false;
    int64_t first = gt_max(0, alignment->shift), sum_ns = 0;
    int64_t last = gt_min(gt_min((int64_t)one->at.count, first + MOST_FOR_WAITING),
                          (int64_t)other->at.count + alignment->shift);
    for (int64_t position = first; position < last; position++)
        sum_ns += llabs(shortest_at(state, one, position) -
                        shortest_at(state, other, position - alignment->shift));
    return last > first && sum_ns / (last - first) < alignment->error_ns / 3;
}

static void join_clocks(lane_joiner *state, const gt_alignment *alignment)
{
    size_t one = alignment->one->party->trace, other = alignment->other->party->trace;
    size_t roots[] = {state->clocks[one].root, state->clocks[other].root};
    if (roots[0] == roots[1])
        return;
    gt_offset_sets_join(state->clocks, one, other, -alignment->offset_ns);
    int64_t at_ns = alignment->at_ns + state->clocks[one].offset;
    clock_ties both = {at_ns, at_ns, alignment->slack_ns};
    for (int i = 0; i < 2; i++) {
        const clock_ties *known = &state->evidence[roots[i]];
        if (known->slack_ns == 0)
            continue;
        both.first_ns = gt_min(both.first_ns, known->first_ns + state->clocks[roots[i]].offset);
        both.last_ns = gt_max(both.last_ns, known->last_ns + state->clocks[roots[i]].offset);
        both.slack_ns = gt_max(both.slack_ns, known->slack_ns);
    }
    state->evidence[state->clocks[one].root] = both;
}

static void try_to_join(lane_joiner *state, gt_alignment alignment)
{
    const gt_party_lane *one = alignment.one, *other = alignment.other;
    if (share_a_party(state, group_of(state, one), group_of(state, other)))
        return;
    const gt_offset_member *clocks[] = {&state->clocks[one->party->trace],
                                        &state->clocks[other->party->trace]};
    int64_t offset_ns = clocks[0]->offset - clocks[1]->offset;
    if (clocks[0]->root == clocks[1]->root && !(one->numbered && other->numbered) &&
        !fits_clocks(state, &alignment, offset_ns)) {
        gt_alignment by_time = gt_alignment_by_time(one, other, offset_ns);
        if (fits_clocks(state, &by_time, offset_ns))
            alignment = by_time;
        else if (one->channel == GT_NONE)
            return;
    }
    if (!gt_alignment_holds(&alignment, NULL) || are_independent(state, &alignment))
        return;
    gt_alignment_holds(&alignment, state->apart[index_of(state, one)]);
    gt_offset_sets_join(state->groups, index_of(state, one), index_of(state, other),
                        alignment.shift);
    join_clocks(state, &alignment);
}

static int by_error(const void *a, const void *b)
{
    const gt_alignment *left = a, *right = b;
    int order = gt_compare(left->error_ns, right->error_ns);
    order = order ? order : gt_compare(left->other - right->other, 0);
    return order ? order : gt_compare(left->one - right->one, 0);
}

static bool offer(lane_joiner *state, gt_alignment alignment)
{
    if (alignment.error_ns != GT_NONE)
        gt_vector_push(&state->candidates, alignment);
    return alignment.error_ns != GT_NONE;
}

/* The closest first. */
static void join_candidates(lane_joiner *state)
{
    gt_vector_sort(&state->candidates, by_error);
    for (size_t i = 0; i < state->candidates.count; i++)
        try_to_join(state, state->candidates.items[i]);
    state->candidates.count = 0;
}

/* For each lane, the latest one before it of its channel, or of its contents too, counted from 1.
 */
static size_t *chain_lanes(const lane_joiner *state, bool by_contents)
{
    size_t *earlier = gt_alloc(state->count + 1, sizeof *earlier);
    gt_map latest = GT_MAP(size_t);
    for (size_t i = 0; i < state->count; i++) {
        const gt_party_lane *lane = &state->lanes[i];
        if (state->groups[i].root != i)
            continue;
        size_t *head =
            gt_map_put(&latest, lane->channel, by_contents ? (int64_t)lane->contents : 0, NULL);
        earlier[i] = *head;
        *head = i + 1;
    }
    gt_map_free(&latest);
    return earlier;
}

static void join_by_number(lane_joiner *state)
{
    size_t *earlier = chain_lanes(state, false);
    for (size_t i = 0; i < state->count; i++)
        if (earlier[i])
            offer(state, gt_alignment_by_number(&state->lanes[earlier[i] - 1], &state->lanes[i]));
    free(earlier);
    join_candidates(state);
}

static void join_by_order(lane_joiner *state)
{
    size_t *earlier = chain_lanes(state, true);
    for (size_t i = 0; i < state->count; i++) {
        gt_alignment best = {.error_ns = GT_NONE};
        const gt_party_lane *lane = &state->lanes[i];
        for (size_t at = earlier[i], left = MOST_COMPARED; at && left && best.error_ns != 0;
             at = earlier[at - 1], left--) {
            const gt_party_lane *one = &state->lanes[at - 1];
            if (one->party == lane->party || (one->numbered && lane->numbered))
                continue;
            gt_alignment tried =
                gt_alignment_at(one, 0, lane, 0, gt_or(best.error_ns, INT64_MAX) - 1);
            best = tried.error_ns == GT_NONE ? best : tried;
        }
        offer(state, best);
    }
    free(earlier);
    join_candidates(state);
}

/* For lanes that begin or end at different collectives. */
static void join_by_search(lane_joiner *state)
{
    size_t *earlier = chain_lanes(state, false);
    for (size_t i = 0; i < state->count; i++) {
        const gt_party_lane *lane = &state->lanes[i];
        size_t left = MOST_SEARCHED, found = 0;
        for (size_t at = earlier[i]; at && left && found < ENOUGH_FOUND; at = earlier[at - 1]) {
            const gt_party_lane *one = &state->lanes[at - 1];
            if (!(one->kinds & lane->kinds) || share_a_party(state, at - 1, i))
                continue;
            left--;
            found +=
                offer(state, one->numbered && lane->numbered ? gt_alignment_by_number(one, lane)
                                                             : gt_alignment_search(one, lane));
        }
    }
    free(earlier);
    join_candidates(state);
}

/* Leaves in the group's lanes only the kernels that all of them have, and that end together. */
static void keep_common(const lane_joiner *state, gt_party_group *group)
{
    gt_map members = GT_MAP(size_t); /* by the root's key */
    for (int keeping = 0; keeping < 2; keeping++)
        for (size_t i = 0; i < group->lanes.count; i++) {
            size_t index = index_of(state, group->lanes.items[i]), kept = 0;
            gt_party_lane *lane = &state->lanes[index];
            for (size_t position = 0; position < lane->at.count; position++) {
                int64_t key = gt_party_lane_key(lane, position) + state->groups[index].offset;
                size_t *count = gt_map_put(&members, key, 0, NULL);
                if (!keeping)
                    *count += !state->apart[index][position];
                else if (*count == group->lanes.count && *count > 1)
                    lane->at.items[kept++] = lane->at.items[position];
            }
            if (keeping)
                group->count = lane->at.count = kept;
        }
    gt_map_free(&members);
}

static void find_transfers(gt_party_group *group)
{
    group->transfer_ns = gt_alloc(group->count + 1, sizeof *group->transfer_ns);
    for (size_t i = 0; i < group->lanes.count; i++)
        for (size_t position = 0; position < group->count; position++) {
            int64_t ns = gt_party_lane_get(group->lanes.items[i], position)->duration_ns;
            group->transfer_ns[position] = i ? gt_min(group->transfer_ns[position], ns) : ns;
        }
}

static void list_groups(const lane_joiner *state, gt_matching *matching)
{
    size_t *number = gt_alloc(state->count + 1, sizeof *number); /* by root, from 1 */
    gt_vector_reserve(&matching->groups, 1);
    for (size_t i = 0; i < state->count; i++) {
        size_t *own = &number[state->groups[i].root];
        if (*own == 0) {
            gt_vector_push(&matching->groups, (gt_party_group){0});
            *own = matching->groups.count;
        }
        state->lanes[i].group = *own - 1;
        gt_vector_push(&matching->groups.items[*own - 1].lanes, &state->lanes[i]);
    }
    free(number);
    for (size_t i = 0; i < matching->groups.count; i++) {
        keep_common(state, &matching->groups.items[i]);
        find_transfers(&matching->groups.items[i]);
    }
}

gt_matching gt_matching_find(const gt_party *parties, size_t count)
{
    gt_matching matching = {0};
    size_t traces = 1;
    for (const gt_party *party = parties; party < parties + count; party++) {
        gt_party_lanes_add(&matching.lanes, party);
        traces = party->trace < traces ? traces : party->trace + 1;
    }
    lane_joiner state = {matching.lanes.items,
                         matching.lanes.count,
                         gt_offset_sets_new(matching.lanes.count),
                         gt_offset_sets_new(traces),
                         gt_alloc(traces, sizeof(clock_ties)),
                         .apart = (bool **)gt_alloc(matching.lanes.count + 1, sizeof(bool *))};
    for (size_t i = 0; i < state.count; i++)
        state.apart[i] = gt_alloc(state.lanes[i].at.count, sizeof(bool));
    gt_vector_reserve(&state.candidates, state.count + 1);
    join_by_number(&state);
    join_by_order(&state);
    join_by_search(&state);
    list_groups(&state, &matching);
    for (size_t i = 0; i < state.count; i++)
        free(state.apart[i]);
    free((void *)state.apart);
    free(state.evidence);
    free(state.clocks);
    free(state.groups);
    gt_vector_free(&state.candidates);
    return matching;
}

void gt_matching_free(gt_matching *matching)
{
    for (size_t i = 0; i < matching->groups.count; i++) {
        gt_vector_free(&matching->groups.items[i].lanes);
        free(matching->groups.items[i].transfer_ns);
    }
    for (size_t i = 0; i < matching->lanes.count; i++)
        gt_vector_free(&matching->lanes.items[i].at);
    gt_vector_free(&matching->groups);
    gt_vector_free(&matching->lanes);
}
