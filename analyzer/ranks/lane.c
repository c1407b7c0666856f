#include "analyzer/ranks/lane.h"

#include "common/median.h"

enum {
    /* An alignment is judged by at most this many pairs of kernels. */
    MOST_PROBED = 32,
    MOST_FOR_OFFSET = 5,
    /* It takes this many to tell two clocks' offset from a mismatch, and more where the lanes do
     * not begin together. */
    FEWEST_FOR_OFFSET = 3,
    FEWEST_FOR_SHIFT = 6,
    /* Lanes match if no more than this part of their kernels end apart. */
    APART_PART = 10,
    /* One lane may begin this many kernels after the other. */
    FURTHEST_SHIFT = 1024,
};

static uint64_t likeness_at(const gt_party_lane *lane, size_t position)
{
    return (uint64_t)gt_party_signature(lane->party, gt_party_lane_get(lane, position))->likeness;
}

static void add_kernel(gt_party_lane *lane, size_t index)
{
    size_t position = lane->at.count;
    gt_vector_push(&lane->at, (uint32_t)index);
    lane->numbered &= gt_party_lane_get(lane, position)->sequence >
                      (position ? gt_party_lane_get(lane, position - 1)->sequence : -1);
    lane->contents = lane->contents * 31 + likeness_at(lane, position);
    lane->kinds |= UINT64_C(1) << likeness_at(lane, position) % 64;
}

void gt_party_lanes_add(gt_party_lanes *lanes, const gt_party *party)
{
    gt_map lane_at = GT_MAP(size_t);
    size_t first = lanes->count;
    gt_vector_reserve(lanes, first + 1);
    for (size_t i = 0; i < (size_t)party->row.collectives; i++) {
        const gt_party_signature_row *signature = gt_party_signature(party, &party->kernels[i]);
        bool known = signature->channel != GT_NONE, added;
        size_t *at =
            gt_map_put(&lane_at, known ? signature->channel : signature->stream, known, &added);
        if (added) {
            *at = lanes->count;
            gt_vector_push(
                lanes, (gt_party_lane){party, .channel = signature->channel, .numbered = known});
        }
        party->kernels[i].lane = (uint32_t)*at;
        add_kernel(&lanes->items[*at], i);
    }
    gt_map_free(&lane_at);
}

/* Walks the kernels that two lanes have in common. */
typedef struct {
    const gt_alignment *alignment;
    size_t next[2];
    const gt_party_kernel *one, *other;
} pair_walk;

static bool next_pair(pair_walk *walk)
{
    const gt_party_lane *one = walk->alignment->one, *other = walk->alignment->other;
    while (walk->next[0] < one->at.count && walk->next[1] < other->at.count) {
        int order = gt_compare(gt_party_lane_key(one, walk->next[0]),
                               gt_party_lane_key(other, walk->next[1]) + walk->alignment->shift);
        walk->one = gt_party_lane_get(one, walk->next[0]);
        walk->other = gt_party_lane_get(other, walk->next[1]);
        walk->next[0] += order <= 0;
        walk->next[1] += order >= 0;
        if (order == 0)
            return true;
    }
    return false;
}

static bool has_one_clock(const gt_alignment *alignment)
{
    return alignment->one->party->trace == alignment->other->party->trace;
}

static bool is_by_number(const gt_alignment *alignment)
{
    return alignment->one->numbered && alignment->other->numbered && alignment->shift == 0;
}

static int64_t offset_of(const pair_walk *walk)
{
    return gt_party_kernel_end(walk->other) - gt_party_kernel_end(walk->one);
}

static int64_t slack_of(const pair_walk *walk)
{
    return GT_TOGETHER_NS +
           gt_min(walk->one->duration_ns, walk->other->duration_ns) / GT_TOGETHER_PART;
}

/* The sizes of a collective that is known by its number may differ between its ranks. */
static bool are_alike(const pair_walk *walk)
{
    const gt_alignment *alignment = walk->alignment;
    return is_by_number(alignment) || likeness_at(alignment->one, walk->next[0] - 1) ==
                                          likeness_at(alignment->other, walk->next[1] - 1);
}

gt_alignment gt_alignment_at(const gt_party_lane *one, size_t position, const gt_party_lane *other,
                             size_t other_position, int64_t most_ns)
{
    gt_alignment found = {
        one, other, gt_party_lane_key(one, position) - gt_party_lane_key(other, other_position),
        .error_ns = GT_NONE};
    pair_walk walk = {&found, {position, other_position}, NULL, NULL};
    gt_median offsets;
    gt_median_clear(&offsets);
    int64_t sum_ns = 0, before_ns = 0, ended_ns = 0, misses = 0, count = 0;
    for (; count < MOST_PROBED && next_pair(&walk); count++) {
        if (count == 0) {
            found.at_ns = ended_ns = gt_party_kernel_end(walk.one);
            before_ns = has_one_clock(&found) ? 0 : offset_of(&walk);
        }
        /* One pair that ends apart shows twice in the differences. */
        int64_t error_ns = llabs(offset_of(&walk) - before_ns), limit_ns = 2 * slack_of(&walk);
        before_ns = has_one_clock(&found) ? 0 : offset_of(&walk);
        misses += error_ns > limit_ns + (gt_party_kernel_end(walk.one) - ended_ns) / GT_DRIFT_PART;
        ended_ns = gt_party_kernel_end(walk.one);
        sum_ns += gt_min(error_ns, limit_ns);
        if (!are_alike(&walk) || misses > 2 * MOST_PROBED / APART_PART ||
            sum_ns / MOST_PROBED > most_ns)
            return found;
        found.slack_ns += slack_of(&walk);
        if (count < MOST_FOR_OFFSET)
            gt_median_add(&offsets, before_ns);
    }
    if (count == 0 || sum_ns / count > most_ns || 2 * misses > count)
        return found;
    found.error_ns = sum_ns / count;
    found.slack_ns /= count;
    found.offset_ns = gt_median_value(&offsets, 0);
    return found;
}

gt_alignment gt_alignment_by_number(const gt_party_lane *one, const gt_party_lane *other)
{
    gt_alignment equal = {one, other, .error_ns = GT_NONE};
    pair_walk walk = {.alignment = &equal};
    return is_by_number(&equal) && next_pair(&walk)
               ? gt_alignment_at(one, walk.next[0] - 1, other, walk.next[1] - 1, INT64_MAX)
               : equal;
}

static size_t nearest_end(const gt_party_lane *lane, int64_t time_ns)
{
    size_t low = 0, high = lane->at.count - 1;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        *(gt_party_kernel_end(gt_party_lane_get(lane, middle)) < time_ns ? &low : &high) = middle;
    }
    return llabs(gt_party_kernel_end(gt_party_lane_get(lane, low)) - time_ns) <=
                   llabs(gt_party_kernel_end(gt_party_lane_get(lane, high)) - time_ns)
               ? low
               : high;
}

gt_alignment gt_alignment_by_time(const gt_party_lane *one, const gt_party_lane *other,
                                  int64_t offset_ns)
{
    int64_t first_ns = gt_max(gt_party_kernel_end(gt_party_lane_get(one, 0)),
                              gt_party_kernel_end(gt_party_lane_get(other, 0)) - offset_ns);
    return gt_alignment_at(one, nearest_end(one, first_ns), other,
                           nearest_end(other, first_ns + offset_ns), INT64_MAX);
}

static size_t shorter_count(const gt_party_lane *one, const gt_party_lane *other)
{
    return one->at.count < other->at.count ? one->at.count : other->at.count;
}

gt_alignment gt_alignment_search(const gt_party_lane *one, const gt_party_lane *other)
{
    gt_alignment best = gt_alignment_at(one, 0, other, 0, INT64_MAX);
    size_t fewest = (size_t)gt_max(FEWEST_FOR_SHIFT, (int64_t)(shorter_count(one, other) + 1) / 2);
    for (size_t skipped = 1; skipped <= FURTHEST_SHIFT; skipped++)
        for (int side = 0; side < 2; side++) {
            if (skipped + fewest > (side ? other : one)->at.count || best.error_ns == 0)
                continue;
            gt_alignment tried = gt_alignment_at(one, side ? 0 : skipped, other, side ? skipped : 0,
                                                 gt_or(best.error_ns, INT64_MAX) - 1);
            best = tried.error_ns == GT_NONE ? best : tried;
        }
    return best;
}

static size_t fewest_pairs(const gt_alignment *alignment)
{
    size_t half = (shorter_count(alignment->one, alignment->other) + 1) / 2;
    if (is_by_number(alignment))
        return 1;
    if (has_one_clock(alignment))
        return half;
    bool same = alignment->shift == 0 && alignment->one->at.count == alignment->other->at.count;
    return (size_t)gt_max((int64_t)half, same ? FEWEST_FOR_OFFSET : FEWEST_FOR_SHIFT);
}

bool gt_alignment_holds(const gt_alignment *alignment, bool *apart)
{
    size_t most_misses = shorter_count(alignment->one, alignment->other) / APART_PART;
    size_t misses = 0, count = 0;
    int64_t offset_ns = alignment->offset_ns, known_ns = alignment->at_ns;
    pair_walk walk = {.alignment = alignment};
    for (; alignment->error_ns != GT_NONE && misses <= most_misses && next_pair(&walk); count++) {
        int64_t error_ns = offset_of(&walk) - offset_ns, end_ns = gt_party_kernel_end(walk.one);
        int64_t drift_ns = has_one_clock(alignment) ? 0 : llabs(end_ns - known_ns) / GT_DRIFT_PART;
        if (llabs(error_ns) > slack_of(&walk) + drift_ns || !are_alike(&walk)) {
            misses++;
            if (apart)
                apart[walk.next[0] - 1] = true;
            continue;
        }
        offset_ns += gt_max(-drift_ns, gt_min(drift_ns, error_ns));
        known_ns = end_ns;
    }
    return count >= fewest_pairs(alignment) && misses <= count / APART_PART;
}
