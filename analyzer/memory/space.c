#include "analyzer/memory/space.h"

#include "common/alloc.h"
#include "common/text.h"

enum {
    SPARE_LOCAL_PEAKS = 1024
};

gt_space *gt_space_new(gt_space_kind kind, int64_t place)
{
    gt_space *space = GT_NEW(gt_space);
    space->kind = kind;
    space->place = place;
    space->peak_ns = space->allocated.peak_ns = space->tensors.peak_ns = GT_NONE;
    space->owner_index = GT_MAP(gt_owner *);
    space->stack_index = GT_MAP(gt_owner_stack *);
    return space;
}

void gt_space_free(gt_space *space)
{
    for (size_t i = 0; i < space->owners.count; i++)
        free(space->owners.items[i]);
    for (size_t i = 0; i < space->stacks.count; i++)
        free(space->stacks.items[i]);
    gt_vector_free(&space->owners);
    gt_vector_free(&space->stacks);
    gt_vector_free(&space->allocated.local_peaks);
    gt_vector_free(&space->tensors.local_peaks);
    gt_map_free(&space->owner_index);
    gt_map_free(&space->stack_index);
    free(space);
}

static int64_t with_role(int64_t number, const gt_owner *owner)
{
    return (number * GT_MOST_FRAMEWORKS + gt_framework_index(owner->framework)) * GT_OWNS_UNUSED +
           owner->role;
}

static gt_owner *find_owner(gt_space *space, const gt_owner *like)
{
    bool added;
    gt_owner **slot = gt_map_put(&space->owner_index, with_role(like->site->place, like),
                                 (intptr_t)like->library, &added);
    if (!added) {
        if (!gt_text_equal((*slot)->via, like->via))
            (*slot)->via = NULL;
        return *slot;
    }
    gt_owner *owner = *slot = GT_NEW(gt_owner);
    *owner = *like;
    owner->space = space;
    gt_vector_push(&space->owners, owner);
    owner->number = (int64_t)space->owners.count;
    const gt_level *level = gt_owner_level(owner);
    owner->without = (gt_local_peak){level->sequence, level->peak_bytes, level->peak_ns};
    return owner;
}

gt_owner_stack *gt_space_owner_stack(gt_space *space, const gt_owner_stack *like,
                                     const gt_owner *owner, bool *added)
{
    int64_t where = (int64_t)((uint64_t)like->stack << 24 ^ (uint64_t)like->process);
    gt_owner_stack **slot =
        gt_map_put(&space->stack_index, with_role(like->site->id, owner), where, added);
    if (*added) {
        *slot = GT_NEW(gt_owner_stack);
        **slot = *like;
        (*slot)->owner = find_owner(space, owner);
        gt_vector_push(&space->stacks, *slot);
    }
    return *slot;
}

/* The owner's bytes have not changed since its sequence, so the others were highest when the
 * whole level was: at the first local_peak after that. */
gt_local_peak gt_owner_peak_without(const gt_owner *owner)
{
    const gt_level *level = gt_owner_level(owner);
    size_t low = 0, high = level->local_peaks.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (level->local_peaks.items[middle].sequence <= owner->without.sequence)
            low = middle + 1;
        else
            high = middle;
    }
    gt_local_peak without = owner->without;
    if (low < level->local_peaks.count &&
        level->local_peaks.items[low].bytes - owner->held.now.bytes > without.bytes) {
        without = level->local_peaks.items[low];
        without.bytes -= owner->held.now.bytes;
    }
    without.sequence = level->sequence;
    return without;
}

static void add(gt_tracked_amount *held, const gt_space *space, gt_amount amount, int64_t sign)
{
    if (held->peak_number != space->peak_number) {
        held->at_peak = held->now;
        held->peak_number = space->peak_number;
    }
    gt_amount_add(&held->now, amount, sign);
}

void gt_space_change(gt_owner_stack *source, gt_amount amount, int64_t sign)
{
    gt_owner *owner = source->owner;
    gt_space *space = owner->space;
    owner->without = gt_owner_peak_without(owner);
    add(&owner->held, space, amount, sign);
    add(&source->held, space, amount, sign);
    (owner->role == GT_OWNS_TENSORS ? &space->tensors : &space->allocated)->bytes +=
        sign * amount.bytes;
}

static void observe_level(gt_level *level, int64_t time_ns)
{
    gt_local_peak local_peak = {++level->sequence, level->bytes, time_ns};
    while (level->local_peaks.count && gt_vector_last(&level->local_peaks)->bytes <= level->bytes)
        level->local_peaks.count--;
    gt_vector_push(&level->local_peaks, local_peak);
    if (level->bytes > level->peak_bytes) {
        level->peak_bytes = level->bytes;
        level->peak_ns = time_ns;
    }
}

/* Keeps the local_peaks from growing with the length of a run whose level keeps falling. */
static void fold_local_peaks(gt_space *space)
{
    for (size_t i = 0; i < space->owners.count; i++)
        space->owners.items[i]->without = gt_owner_peak_without(space->owners.items[i]);
    space->allocated.local_peaks.count = space->tensors.local_peaks.count = 0;
}

void gt_space_observe(gt_space *space, int64_t time_ns)
{
    if (space->allocated.bytes > space->allocated.peak_bytes ||
        (space->allocated.bytes == space->allocated.peak_bytes &&
         space->tensors.bytes > space->tensors_at_peak)) {
        space->peak_number++;
        space->peak_ns = time_ns;
        space->tensors_at_peak = space->tensors.bytes;
    }
    if (space->allocated.local_peaks.count + space->tensors.local_peaks.count >
        space->owners.count + SPARE_LOCAL_PEAKS)
        fold_local_peaks(space);
    observe_level(&space->allocated, time_ns);
    observe_level(&space->tensors, time_ns);
}

gt_amount gt_amount_at(const gt_tracked_amount *held, const gt_space *space, gt_moment moment)
{
    return moment == GT_AT_PEAK && held->peak_number == space->peak_number ? held->at_peak
                                                                           : held->now;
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

static void sum_pools(const gt_space *space, gt_moment moment,
                      framework_pool pools[GT_MOST_FRAMEWORKS])
{
    for (size_t i = 0; i < space->owners.count; i++) {
        const gt_owner *owner = space->owners.items[i];
        framework_pool *pool = &pools[gt_framework_index(owner->framework)];
        int64_t bytes = gt_amount_at(&owner->held, space, moment).bytes;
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
        if (pools[i].tensor_bytes > pools[i].segments.amount.bytes &&
            space->allocated.peak_bytes > 0)
            pools[i].opened = false;
}

static gt_shares shares_from(const gt_space *space, gt_moment moment, int64_t least_bytes)
{
    framework_pool pools[GT_MOST_FRAMEWORKS] = {0};
    sum_pools(space, moment, pools);
    gt_shares shares = {0};
    for (size_t i = 0; i < space->owners.count; i++) {
        const gt_owner *owner = space->owners.items[i];
        gt_amount amount = gt_amount_at(&owner->held, space, moment);
        gt_owner_role hidden =
            pools[gt_framework_index(owner->framework)].opened ? GT_OWNS_SEGMENTS : GT_OWNS_TENSORS;
        if (amount.bytes >= least_bytes && owner->role != hidden)
            gt_vector_push(&shares, (gt_share){owner, owner->role, amount});
    }
    for (int i = 0; i < GT_MOST_FRAMEWORKS; i++) {
        gt_share unused = pools[i].segments;
        unused.role = GT_OWNS_UNUSED;
        unused.amount.bytes -= pools[i].tensor_bytes;
        if (pools[i].opened && unused.owner && unused.amount.bytes >= least_bytes)
            gt_vector_push(&shares, unused);
    }
    gt_vector_sort(&shares, larger_first);
    return shares;
}

gt_shares gt_space_shares(const gt_space *space, gt_moment moment)
{
    return shares_from(space, moment, 1);
}

gt_shares gt_space_all_shares(const gt_space *space)
{
    return shares_from(space, GT_AT_PEAK, 0);
}
