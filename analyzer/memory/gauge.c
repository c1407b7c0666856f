#include "analyzer/memory/gauge.h"

#include "common/alloc.h"
#include "common/text.h"

enum {
    SPARE_CRESTS = 1024
};

gt_gauge *gt_gauge_new(gt_layer layer, int64_t place)
{
    gt_gauge *gauge = GT_NEW(gt_gauge);
    gauge->layer = layer;
    gauge->place = place;
    gauge->peak_ns = gauge->outer.peak_ns = gauge->inner.peak_ns = GT_NONE;
    gauge->owner_index = GT_MAP(gt_owner *);
    gauge->holder_index = GT_MAP(gt_holder *);
    return gauge;
}

void gt_gauge_free(gt_gauge *gauge)
{
    for (size_t i = 0; i < gauge->owners.count; i++)
        free(gauge->owners.items[i]);
    for (size_t i = 0; i < gauge->holders.count; i++)
        free(gauge->holders.items[i]);
    gt_vector_free(&gauge->owners);
    gt_vector_free(&gauge->holders);
    gt_vector_free(&gauge->outer.crests);
    gt_vector_free(&gauge->inner.crests);
    gt_map_free(&gauge->owner_index);
    gt_map_free(&gauge->holder_index);
    free(gauge);
}

static int64_t with_role(int64_t number, const gt_owner *owner)
{
    return (number * GT_MOST_FRAMEWORKS + gt_framework_index(owner->framework)) * GT_OWNS_UNUSED +
           owner->role;
}

static gt_owner *find_owner(gt_gauge *gauge, const gt_owner *like)
{
    bool added;
    gt_owner **slot = gt_map_put(&gauge->owner_index, with_role(like->site->place, like),
                                 (intptr_t)like->library, &added);
    if (!added) {
        if (!gt_text_equal((*slot)->via, like->via))
            (*slot)->via = NULL;
        return *slot;
    }
    gt_owner *owner = *slot = GT_NEW(gt_owner);
    *owner = *like;
    owner->gauge = gauge;
    gt_vector_push(&gauge->owners, owner);
    owner->number = (int64_t)gauge->owners.count;
    const gt_level *level = gt_owner_level(owner);
    owner->without = (gt_crest){level->sequence, level->peak_bytes, level->peak_ns};
    return owner;
}

gt_holder *gt_gauge_holder(gt_gauge *gauge, const gt_holder *like, const gt_owner *owner,
                           bool *added)
{
    int64_t where = (int64_t)((uint64_t)like->stack << 24 ^ (uint64_t)like->process);
    gt_holder **slot =
        gt_map_put(&gauge->holder_index, with_role(like->site->id, owner), where, added);
    if (*added) {
        *slot = GT_NEW(gt_holder);
        **slot = *like;
        (*slot)->owner = find_owner(gauge, owner);
        gt_vector_push(&gauge->holders, *slot);
    }
    return *slot;
}

/* The owner's bytes have not changed since its sequence, so the others were highest when the
 * whole level was: at the first crest after that. */
gt_crest gt_owner_peak_without(const gt_owner *owner)
{
    const gt_level *level = gt_owner_level(owner);
    size_t low = 0, high = level->crests.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (level->crests.items[middle].sequence <= owner->without.sequence)
            low = middle + 1;
        else
            high = middle;
    }
    gt_crest without = owner->without;
    if (low < level->crests.count &&
        level->crests.items[low].bytes - owner->tally.now.bytes > without.bytes) {
        without = level->crests.items[low];
        without.bytes -= owner->tally.now.bytes;
    }
    without.sequence = level->sequence;
    return without;
}

static void add(gt_tally *tally, const gt_gauge *gauge, gt_amount amount, int64_t sign)
{
    if (tally->epoch != gauge->epoch) {
        tally->at_peak = tally->now;
        tally->epoch = gauge->epoch;
    }
    gt_amount_add(&tally->now, amount, sign);
}

void gt_gauge_change(gt_holder *holder, gt_amount amount, int64_t sign)
{
    gt_owner *owner = holder->owner;
    gt_gauge *gauge = owner->gauge;
    owner->without = gt_owner_peak_without(owner);
    add(&owner->tally, gauge, amount, sign);
    add(&holder->tally, gauge, amount, sign);
    (owner->role == GT_OWNS_TENSORS ? &gauge->inner : &gauge->outer)->bytes += sign * amount.bytes;
}

static void observe_level(gt_level *level, int64_t time_ns)
{
    gt_crest crest = {++level->sequence, level->bytes, time_ns};
    while (level->crests.count && gt_vector_last(&level->crests)->bytes <= level->bytes)
        level->crests.count--;
    gt_vector_push(&level->crests, crest);
    if (level->bytes > level->peak_bytes) {
        level->peak_bytes = level->bytes;
        level->peak_ns = time_ns;
    }
}

/* Keeps the crests from growing with the length of a run whose level keeps falling. */
static void fold_crests(gt_gauge *gauge)
{
    for (size_t i = 0; i < gauge->owners.count; i++)
        gauge->owners.items[i]->without = gt_owner_peak_without(gauge->owners.items[i]);
    gauge->outer.crests.count = gauge->inner.crests.count = 0;
}

void gt_gauge_observe(gt_gauge *gauge, int64_t time_ns)
{
    if (gauge->outer.bytes > gauge->outer.peak_bytes ||
        (gauge->outer.bytes == gauge->outer.peak_bytes &&
         gauge->inner.bytes > gauge->inner_at_peak)) {
        gauge->epoch++;
        gauge->peak_ns = time_ns;
        gauge->inner_at_peak = gauge->inner.bytes;
    }
    if (gauge->outer.crests.count + gauge->inner.crests.count > gauge->owners.count + SPARE_CRESTS)
        fold_crests(gauge);
    observe_level(&gauge->outer, time_ns);
    observe_level(&gauge->inner, time_ns);
}

gt_amount gt_tally_amount(const gt_tally *tally, const gt_gauge *gauge, gt_moment moment)
{
    return moment == GT_AT_PEAK && tally->epoch == gauge->epoch ? tally->at_peak : tally->now;
}

static int larger_first(const void *left, const void *right)
{
    const gt_share *a = left, *b = right;
    int order = gt_compare(b->amount.bytes, a->amount.bytes);
    return order ? order : gt_compare(a->owner->number, b->owner->number);
}

typedef struct {
    gt_share segments;
    int64_t tensor_bytes;
    bool opened; /* its tensors stand in place of its segments */
} framework_pool;

static void weigh_pools(const gt_gauge *gauge, gt_moment moment,
                        framework_pool pools[GT_MOST_FRAMEWORKS])
{
    for (size_t i = 0; i < gauge->owners.count; i++) {
        const gt_owner *owner = gauge->owners.items[i];
        framework_pool *pool = &pools[gt_framework_index(owner->framework)];
        int64_t bytes = gt_tally_amount(&owner->tally, gauge, moment).bytes;
        if (owner->role == GT_OWNS_TENSORS) {
            pool->tensor_bytes += bytes;
            pool->opened = true;
        } else if (owner->role == GT_OWNS_SEGMENTS) {
            pool->segments.owner = owner;
            pool->segments.amount.bytes += bytes;
        }
    }
    /* Tensors that do not fit in the segments lie in memory that is counted under another name,
     * unless the trace has no allocations at all. */
    for (int i = 0; i < GT_MOST_FRAMEWORKS; i++)
        if (pools[i].tensor_bytes > pools[i].segments.amount.bytes && gauge->outer.peak_bytes > 0)
            pools[i].opened = false;
}

gt_shares gt_gauge_shares(const gt_gauge *gauge, gt_moment moment)
{
    framework_pool pools[GT_MOST_FRAMEWORKS] = {0};
    weigh_pools(gauge, moment, pools);
    gt_shares shares = {0};
    for (size_t i = 0; i < gauge->owners.count; i++) {
        const gt_owner *owner = gauge->owners.items[i];
        gt_amount amount = gt_tally_amount(&owner->tally, gauge, moment);
        gt_owner_role hidden =
            pools[gt_framework_index(owner->framework)].opened ? GT_OWNS_SEGMENTS : GT_OWNS_TENSORS;
        if (amount.bytes > 0 && owner->role != hidden)
            gt_vector_push(&shares, (gt_share){owner, owner->role, amount});
    }
    for (int i = 0; i < GT_MOST_FRAMEWORKS; i++) {
        gt_share unused = pools[i].segments;
        unused.role = GT_OWNS_UNUSED;
        unused.amount.bytes -= pools[i].tensor_bytes;
        if (pools[i].opened && unused.amount.bytes > 0)
            gt_vector_push(&shares, unused);
    }
    gt_vector_sort(&shares, larger_first);
    return shares;
}
