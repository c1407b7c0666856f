#include "collector/inject/unwind.h"

#include <stdlib.h>
#include <unwind.h>

/* These functions read other functions' frames on purpose. */
#define READS_STACK __attribute__((no_sanitize("address", "thread")))

enum {
    DISTANCE_BITS = 16,
    DISTANCE_MASK = (1 << DISTANCE_BITS) - 1
};

struct unwinding {
    uintptr_t base, limit;
    struct gt_native_stack *stack;
};

static _Unwind_Reason_Code visit(struct _Unwind_Context *context, void *argument)
{
    struct unwinding *walk = argument;
    struct gt_native_stack *stack = walk->stack;
    struct gt_native_frame frame = {_Unwind_GetIP(context),
                                    _Unwind_GetCFA(context) - sizeof(uintptr_t)};
    if (!frame.address)
        return _URC_END_OF_STACK;
    if (!stack->count && frame.place <= walk->base)
        return _URC_NO_REASON;
    if (stack->count && stack->frames[stack->count - 1].place < walk->limit &&
        walk->limit < frame.place) {
        stack->end = frame.place;
        return _URC_END_OF_STACK;
    }
    if (stack->count == GT_MAX_NATIVE_FRAMES) {
        stack->truncated = true;
        return _URC_END_OF_STACK;
    }
    stack->frames[stack->count++] = frame;
    return _URC_NO_REASON;
}

void gt_unwind_walk(const void *base, uintptr_t limit, struct gt_native_stack *stack)
{
    stack->count = 0;
    stack->end = 0;
    stack->truncated = false;
    _Unwind_Backtrace(visit, &(struct unwinding){(uintptr_t)base, limit, stack});
}

/* Where a search ended: `step` was expected at `place`, and `before` is the place before it. */
struct dead_end {
    const uint64_t *step;
    const uintptr_t *before, *place;
};

/* The branch for a stack that holds `found` where `step` expected something else. A frame that
 * uses alloca moves the return address, and leaves junk in its place: those branches have 0. */
static uint64_t branch_key(const void *step, uintptr_t found)
{
    return gt_hash_mix((uintptr_t)step, found);
}

static struct gt_trail *branch(const struct gt_trails *trails, const void *step, uintptr_t found)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    return (struct gt_trail *)gt_hash_table_get(&trails->branches, branch_key(step, found));
}

READS_STACK static inline struct gt_trail *search(const struct gt_trails *trails, const void *base,
                                                  struct dead_end *end)
{
    struct gt_trail *trail = branch(trails, NULL, (uintptr_t)base);
    while (trail) {
        const uint64_t *step = trail->steps, *last = step + trail->count;
        const uintptr_t *place = trail->from;
        for (; step < last; step++) {
            place += *step & DISTANCE_MASK;
            if (*place != *step >> DISTANCE_BITS)
                break;
        }
        if (step == last)
            return trail;
        *end = (struct dead_end){step, place - (*step & DISTANCE_MASK), place};
        trail = branch(trails, step, *place);
        if (!trail)
            trail = branch(trails, step, 0);
    }
    return NULL;
}

READS_STACK struct gt_trail *gt_unwind_recognise(const struct gt_trails *trails, const void *base)
{
    struct dead_end end;
    return search(trails, base, &end);
}

READS_STACK static bool is_plain(const void *base, const struct gt_native_stack *stack)
{
    uintptr_t before = (uintptr_t)base;
    for (unsigned i = 0; i < stack->count; i++) {
        struct gt_native_frame frame = stack->frames[i];
        if (frame.place <= before || frame.place % sizeof before ||
            (frame.place - before) / sizeof before > DISTANCE_MASK ||
            frame.address >> (64 - DISTANCE_BITS) ||
            *(const uintptr_t *)frame.place != frame.address)
            return false;
        before = frame.place;
    }
    return stack->count > 0;
}

READS_STACK struct gt_trail *gt_unwind_remember(struct gt_trails *trails, const void *base,
                                                const struct gt_native_stack *stack)
{
    struct dead_end end = {0};
    if (!is_plain(base, stack) || search(trails, base, &end))
        return NULL;
    uint64_t key = end.step ? branch_key(end.step, 0) : branch_key(NULL, (uintptr_t)base);
    unsigned first = 0;
    for (unsigned i = 1; i < stack->count; i++)
        if (stack->frames[i - 1].place == (uintptr_t)end.before &&
            stack->frames[i].place == (uintptr_t)end.place) {
            first = i;
            key = branch_key(end.step, stack->frames[i].address);
        }
    size_t size = sizeof(struct gt_trail) + (stack->count - first) * sizeof(uint64_t);
    struct gt_trail *trail = malloc(size);
    if (!trail || !gt_hash_table_put(&trails->branches, key, (uintptr_t)trail)) {
        free(trail);
        return NULL;
    }
    *trail = (struct gt_trail){
        .older = trails->newest, .count = stack->count - first, .from = first ? end.before : base};
    uintptr_t before = (uintptr_t)trail->from;
    for (unsigned i = first; i < stack->count; before = stack->frames[i++].place)
        trail->steps[i - first] = stack->frames[i].address << DISTANCE_BITS |
                                  (stack->frames[i].place - before) / sizeof before;
    trails->newest = trail;
    trails->bytes += size;
    return trail;
}

void gt_unwind_free(struct gt_trails *trails)
{
    while (trails->newest) {
        struct gt_trail *trail = trails->newest;
        trails->newest = trail->older;
        free(trail);
    }
    gt_hash_table_free(&trails->branches);
    trails->bytes = 0;
}
