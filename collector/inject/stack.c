#include "collector/inject/stack.h"

#include "collector/inject/modules.h"
#include "collector/inject/python.h"
#include "collector/inject/shared.h"

#include <stdlib.h>
#include <string.h>

/* Past these, a thread's cache starts again. */
enum {
    MAX_TRAIL_BYTES = 8 << 20,
    MAX_PYTHON_STACKS = 1 << 17
};

_Static_assert(GT_MAX_NATIVE_FRAMES + GT_MAX_PYTHON_FRAMES <= GT_WIRE_MAX_FRAMES, "frames fit");

static _Atomic uint64_t unloads;

/* Too big for the stack of a thread that is not ours. */
struct workspace {
    struct gt_native_stack native;
    struct gt_python_stack python;
};

void gt_stack_notice_unloads(void)
{
    uint64_t now = gt_modules_changes().unloads;
    if (unloads != now)
        unloads = now;
}

void gt_stack_cache_free(struct gt_stack_cache *cache)
{
    gt_unwind_free(&cache->whole);
    gt_unwind_free(&cache->inner);
    gt_hash_table_free(&cache->with_python);
}

static void merge(const struct workspace *work, struct gt_wire_stack *stack)
{
    const struct gt_native_stack *native = &work->native;
    const struct gt_python_stack *python = &work->python;
    unsigned next = 0;
    for (unsigned i = 0; i < native->count; i++) {
        uintptr_t low = native->frames[i].place;
        uintptr_t high = i + 1 < native->count ? native->frames[i + 1].place : native->end;
        unsigned first = next;
        while (next < python->count && low < python->frames[next].anchor &&
               python->frames[next].anchor < high)
            stack->frames[stack->count++] = python->frames[next++].frame;
        if (next == first)
            stack->frames[stack->count++].address = native->frames[i].address;
    }
    while (next < python->count)
        stack->frames[stack->count++] = python->frames[next++].frame;
    stack->truncated = native->truncated || python->truncated;
}

static uint32_t define(const struct workspace *work)
{
    struct gt_wire_stack *stack = calloc(
        1, sizeof *stack + (work->native.count + work->python.count) * sizeof *stack->frames);
    if (!stack)
        return 0;
    merge(work, stack);
    unsigned ours = work->native.count ? gt_modules_locate(stack->frames, stack->count) : 0;
    stack->count -= ours;
    size_t bytes = stack->count * sizeof *stack->frames;
    memmove(stack->frames, stack->frames + ours, bytes);
    uint32_t id = 0;
    if (stack->count)
        id = gt_shared_define(GT_WIRE_STACK, gt_hash_bytes(0, stack->frames, bytes), stack,
                              sizeof *stack + bytes, NULL);
    free(stack);
    return id;
}

/* `trails` is one of the cache's two sets, or NULL for no native frames. `trail` is what it
 * recognised, or NULL. */
__attribute__((noinline)) static uint32_t learn(struct gt_stack_cache *cache,
                                                struct gt_trails *trails, const void *base,
                                                struct gt_trail *trail, uint64_t python_hash)
{
    struct workspace *work = malloc(sizeof *work);
    if (!work)
        return 0;
    gt_python_walk(&work->python);
    work->native.count = 0;
    work->native.truncated = false;
    if (trails) {
        bool stops_at_python = trails == &cache->inner && work->python.count;
        gt_unwind_walk(base, stops_at_python ? work->python.frames[0].anchor : 0, &work->native);
        if (!trail)
            trail = gt_unwind_remember(trails, base, &work->native);
    }
    uint32_t id = define(work);
    free(work);
    if (id && python_hash && (trail || !trails))
        gt_hash_table_put(&cache->with_python, gt_hash_mix(python_hash, (uintptr_t)trail), id);
    else if (trail && !python_hash)
        trail->stack = id;
    if ((trails && trails->bytes > MAX_TRAIL_BYTES) || cache->with_python.count > MAX_PYTHON_STACKS)
        gt_stack_cache_free(cache);
    return id;
}

/* Its frame is the base of every trail, so it must stay a real frame while `learn` runs. */
__attribute__((noinline)) uint32_t gt_stack_capture(struct gt_stack_cache *cache,
                                                    enum gt_stack_detail detail)
{
    if (detail == GT_STACK_FULL)
        gt_stack_notice_unloads();
    uint64_t unloads_now = atomic_load_explicit(&unloads, memory_order_relaxed);
    if (cache->unloads != unloads_now) {
        gt_stack_cache_free(cache);
        cache->unloads = unloads_now;
    }
    uint64_t python_hash = gt_python_hash();
    struct gt_trails *trails = !python_hash || detail == GT_STACK_FULL ? &cache->whole
                               : detail == GT_STACK_BRIEF              ? &cache->inner
                                                                       : NULL;
    const void *base = __builtin_frame_address(0);
    struct gt_trail *trail = trails ? gt_unwind_recognise(trails, base) : NULL;
    volatile uint32_t id = 0;
    if (python_hash && (trail || !trails))
        id = (uint32_t)gt_hash_table_get(&cache->with_python,
                                         gt_hash_mix(python_hash, (uintptr_t)trail));
    else if (trail)
        id = trail->stack;
    if (!id)
        id = learn(cache, trails, base, trail, python_hash);
    return id;
}

uint32_t gt_stack_of_instruction(uintptr_t address)
{
    struct {
        struct gt_wire_head head;
        uint32_t id, count, truncated;
        struct gt_wire_frame frame;
    } stack = {.count = 1, .truncated = 1, .frame.address = address + 1};
    _Static_assert(sizeof stack == sizeof(struct gt_wire_stack) + sizeof stack.frame, "one frame");
    gt_modules_locate(&stack.frame, 1);
    return gt_shared_define(GT_WIRE_STACK, gt_hash_bytes(0, &stack.frame, sizeof stack.frame),
                            &stack, sizeof stack, NULL);
}
