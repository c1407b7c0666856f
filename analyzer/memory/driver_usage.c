#include "analyzer/memory/driver_usage.h"

#include <string.h>

#include "common/alloc.h"

/* The driver keeps a few pages after their blocks are freed. */
#define KEPT_PAGES (4 * GT_DRIVER_PAGE)
/* A GPU's use exceeds its processes' by less than this, and any context takes more. */
#define LEAST_NEIGHBOUR (INT64_C(32) << 20)

/* What allocations should make the driver hold. */
typedef struct {
    int64_t allocations, workspaces, rounding;
    int64_t ordered; /* the part of the first two that lies in CUDA's pools */
    int64_t
        reserve; /* what those pools hold beyond it; a graph's pool has less until it is launched */
    int64_t small; /* the part of the first three that is in blocks which share pages */
    int64_t own;   /* and the part that is not a library's */
} expected_usage;

typedef struct {
    int64_t process, device;
    expected_usage now, read; /* `read` goes with `reported` */
    expected_usage freeing;   /* released by a call that lasts until freeing_ns */
    int64_t freeing_ns;
    int64_t small_peak;
    int64_t heap_bytes; /* set, and not yet seen in a reading */
    int64_t reported, device_used;
    int64_t layers[GT_LAYERS]; /* for rounding, only what `read` did not expect */
    bool known, blind, bracketed, has_ordered;
} process_usage;

typedef struct {
    GT_VECTOR(process_usage *) processes;
    gt_breakdown peak;
    gt_breakdown timed; /* a timer's, which counts unless a call turns out to have been under way */
    int64_t risen_ns;   /* of the last allocation that no reading has followed, or GT_NONE */
    int64_t free_bytes, used_bytes, traced_bytes; /* at the last reading */
} gpu_usage;

struct gt_driver_usage {
    const gt_live *live;
    bool chained;
    gpu_usage *gpus;
    gt_map processes;
    GT_VECTOR(int64_t) cuda_pools;
};

gt_driver_usage *gt_driver_usage_new(const gt_live *live, bool chained)
{
    const gt_trace *trace = live->trace;
    gt_driver_usage *driver = GT_NEW(gt_driver_usage);
    driver->live = live;
    driver->chained = chained;
    driver->processes = GT_MAP(process_usage *);
    driver->gpus = gt_alloc(trace->devices.count + 1, sizeof(gpu_usage));
    for (gpu_usage *g = driver->gpus; g <= driver->gpus + trace->devices.count; g++)
        g->peak.time_ns = g->timed.time_ns = g->risen_ns = g->free_bytes = g->used_bytes = GT_NONE;
    for (int64_t id = 1; id <= (int64_t)trace->pools.count; id++)
        if (gt_trace_pool(trace, id)->kind == GT_POOL_CUDA)
            gt_vector_push(&driver->cuda_pools, id);
    return driver;
}

void gt_driver_usage_free(gt_driver_usage *driver)
{
    for (gpu_usage *g = driver->gpus; g <= driver->gpus + driver->live->trace->devices.count; g++) {
        for (size_t i = 0; i < g->processes.count; i++)
            free(g->processes.items[i]);
        gt_vector_free(&g->processes);
    }
    gt_vector_free(&driver->cuda_pools);
    gt_map_free(&driver->processes);
    free(driver->gpus);
    free(driver);
}

static process_usage *find_process(gt_driver_usage *driver, int64_t process, int64_t device)
{
    bool added;
    process = gt_known_id(&driver->live->trace->processes, process);
    process_usage **slot = gt_map_put(&driver->processes, process, device, &added);
    if (added) {
        *slot = GT_NEW(process_usage);
        **slot = (process_usage){
            .process = process, .device = device, .freeing_ns = GT_NONE, .device_used = GT_NONE};
        gt_vector_push(&driver->gpus[device].processes, *slot);
    }
    return *slot;
}

static int64_t total(expected_usage held)
{
    return held.allocations + held.workspaces + held.rounding + held.reserve;
}

static void add_expected(expected_usage *sum, expected_usage part, int64_t sign)
{
    sum->allocations += sign * part.allocations;
    sum->workspaces += sign * part.workspaces;
    sum->rounding += sign * part.rounding;
    sum->ordered += sign * part.ordered;
    sum->small += sign * part.small;
    sum->own += sign * part.own;
}

/* GT_NONE if the trace does not name them. */
static int64_t reserved_by_pools(const gt_driver_usage *driver, const process_usage *a)
{
    int64_t reserved = GT_NONE;
    for (size_t i = 0; i < driver->cuda_pools.count; i++) {
        const gt_pool_row *pool = gt_trace_pool(driver->live->trace, driver->cuda_pools.items[i]);
        if (pool->process == a->process && pool->device == a->device)
            reserved = gt_sum(
                reserved, gt_live_size(gt_live_pool_state(driver->live, pool->id)->usage.reserved));
    }
    return reserved;
}

static expected_usage with_reserve(const gt_driver_usage *driver, const process_usage *a,
                                   expected_usage held)
{
    held.reserve = gt_live_size(gt_or(reserved_by_pools(driver, a), held.ordered)) - held.ordered;
    return held;
}

/* Small blocks come out of the free part of pages that the driver already holds, while that lasts.
 * Returns how much of their change is taken up that way. */
static int64_t absorbed(const process_usage *a, expected_usage held)
{
    int64_t change = held.small - a->read.small;
    int64_t lacking = change - gt_max(0, a->layers[GT_LAYER_ROUNDING]);
    int64_t pages = lacking > 0 ? (lacking + GT_DRIVER_PAGE - 1) / GT_DRIVER_PAGE : 0;
    return change - pages * GT_DRIVER_PAGE;
}

/* The driver gives some memory back later than the call that released it. That is taken off the
 * layers that do so, the likeliest first. */
static void settle_deficit(int64_t parts[GT_LAYERS])
{
    static const gt_layer order[] = {
        GT_LAYER_ROUNDING, GT_LAYER_OBJECTS,       GT_LAYER_POOL_RESERVE,
        GT_LAYER_MODULES,  GT_LAYER_KERNEL_STACKS, GT_LAYER_CONTEXT,
        GT_LAYER_TRACER,   GT_LAYER_WORKSPACES,    GT_LAYER_ALLOCATIONS};
    for (size_t i = 0; i < GT_COUNT(order) && parts[GT_LAYER_UNEXPLAINED] < 0; i++) {
        int64_t taken = gt_max(0, gt_min(parts[order[i]], -parts[GT_LAYER_UNEXPLAINED]));
        parts[order[i]] -= taken;
        parts[GT_LAYER_UNEXPLAINED] += taken;
    }
}

static void add_to_breakdown(const gt_driver_usage *driver, const process_usage *a,
                             expected_usage held, gt_breakdown *breakdown)
{
    int64_t parts[GT_LAYERS];
    memcpy(parts, a->layers, sizeof parts);
    parts[GT_LAYER_ALLOCATIONS] = held.allocations + gt_min(0, held.reserve);
    parts[GT_LAYER_WORKSPACES] = held.workspaces;
    parts[GT_LAYER_POOL_RESERVE] = gt_max(0, held.reserve);
    /* What came about in allocation calls is rounding only as far as whole pages can explain it. */
    int64_t extra = gt_sum(a->layers[GT_LAYER_ROUNDING], held.rounding - absorbed(a, held));
    if (a->has_ordered && extra > held.rounding && reserved_by_pools(driver, a) == GT_NONE) {
        parts[GT_LAYER_POOL_RESERVE] += extra - held.rounding;
        extra = held.rounding;
    }
    parts[GT_LAYER_ROUNDING] = gt_max(0, gt_min(extra, held.rounding + a->small_peak + KEPT_PAGES));
    parts[GT_LAYER_UNEXPLAINED] += extra - parts[GT_LAYER_ROUNDING];
    settle_deficit(parts);
    for (int i = 0; i < GT_LAYERS; i++) {
        breakdown->parts[i] = gt_sum(breakdown->parts[i], parts[i]);
        breakdown->bytes = gt_sum(breakdown->bytes, parts[i]);
    }
    breakdown->blind |= a->blind || !a->known;
}

/* `reader`, which may be NULL, is counted as at its last reading, and the others as they are now.
 */
static gt_breakdown break_down_gpu(const gt_driver_usage *driver, const gpu_usage *g,
                                   const process_usage *reader, int64_t time_ns)
{
    gt_breakdown breakdown = {.time_ns = GT_NONE, .free_bytes = GT_NONE, .others_bytes = GT_NONE};
    for (size_t i = 0; i < g->processes.count; i++) {
        const process_usage *a = g->processes.items[i];
        if (gt_or(gt_trace_process(driver->live->trace, a->process)->ended_ns, time_ns) < time_ns)
            continue;
        add_to_breakdown(driver, a, a == reader ? a->read : with_reserve(driver, a, a->now),
                         &breakdown);
        if (a->known)
            breakdown.time_ns = time_ns;
    }
    return breakdown;
}

static int64_t allocated(const gt_breakdown *breakdown)
{
    return gt_sum(breakdown->parts[GT_LAYER_ALLOCATIONS], breakdown->parts[GT_LAYER_WORKSPACES]);
}

static void consider(gpu_usage *g, gt_breakdown breakdown)
{
    if (breakdown.time_ns == GT_NONE)
        return;
    if (g->free_bytes != GT_NONE)
        breakdown.free_bytes =
            gt_live_size(gt_sum(g->free_bytes + g->traced_bytes, -breakdown.bytes));
    if (g->used_bytes != GT_NONE && !breakdown.blind) {
        int64_t others = g->used_bytes - g->traced_bytes;
        breakdown.others_bytes = others < LEAST_NEIGHBOUR ? 0 : others;
    }
    /* A projection can be a page out, so it must be clearly higher than a reading to replace it. */
    int64_t margin = breakdown.projected && !g->peak.projected ? GT_DRIVER_PAGE : 0;
    bool fuller = allocated(&breakdown) > allocated(&g->peak);
    breakdown.projected &=
        g->peak.time_ns == GT_NONE || g->peak.projected || breakdown.bytes != g->peak.bytes;
    if (g->peak.time_ns == GT_NONE || breakdown.bytes > gt_sum(g->peak.bytes, margin) ||
        (breakdown.bytes == g->peak.bytes &&
         (fuller || (g->peak.projected && !breakdown.projected))))
        g->peak = breakdown;
}

static void project(const gt_driver_usage *driver, gpu_usage *g, int64_t time_ns)
{
    gt_breakdown breakdown = break_down_gpu(driver, g, NULL, time_ns);
    breakdown.projected = true;
    consider(g, breakdown);
}

/* Before the level falls, what no reading of the chain has seen must be counted. */
static void count_unseen(const gt_driver_usage *driver, gpu_usage *g)
{
    if (g->risen_ns != GT_NONE)
        project(driver, g, g->risen_ns);
    consider(g, g->timed);
    g->risen_ns = g->timed.time_ns = GT_NONE;
}

void gt_driver_usage_count(gt_driver_usage *driver, const gt_block *block, gt_block_change change,
                           int64_t time_ns, int64_t settled_ns, bool observed)
{
    const gt_owner *owner = block->source->owner;
    if (gt_live_space_kind(block->kind) != GT_SPACE_DEVICE)
        return;
    gpu_usage *g = &driver->gpus[owner->space->place];
    process_usage *a = find_process(driver, block->source->process, owner->space->place);
    int64_t bytes = block->amount.bytes, sign = change == GT_BLOCK_MADE ? 1 : -1;
    bool ordered = block->kind == GT_MEMORY_STREAM_ORDERED;
    expected_usage part = {.rounding = block->amount.rounding, .ordered = ordered ? bytes : 0};
    *(owner->role == GT_OWNS_WORKSPACE ? &part.workspaces : &part.allocations) = bytes;
    part.small = !ordered && bytes <= GT_DRIVER_PAGE / 2 ? bytes + part.rounding : 0;
    part.own = owner->role == GT_OWNS_WORKSPACE ? 0 : bytes + part.rounding;

    if (sign > 0) {
        g->timed.time_ns = GT_NONE;
        /* A pool may hand out what it already has, which only its samples would show. */
        if (observed && (!ordered || reserved_by_pools(driver, a) != GT_NONE))
            g->risen_ns = time_ns;
    } else {
        count_unseen(driver, g);
        if (time_ns > a->freeing_ns)
            a->freeing = (expected_usage){0};
        if (settled_ns > time_ns) {
            add_expected(&a->freeing, part, 1);
            a->freeing_ns = gt_max(a->freeing_ns, settled_ns);
        }
    }
    add_expected(&a->now, part, sign);
    a->has_ordered |= ordered;
    a->small_peak = gt_max(a->small_peak, a->now.small);
}

static gt_layer layer_of(int64_t cause)
{
    switch (cause) {
    case GT_SINCE_TRACER:
        return GT_LAYER_TRACER;
    case GT_SINCE_CUDA_START:
    case GT_SINCE_CONTEXT:
        return GT_LAYER_CONTEXT;
    case GT_SINCE_MODULE:
    case GT_SINCE_FIRST_USE:
        return GT_LAYER_MODULES;
    case GT_SINCE_LIMIT:
        return GT_LAYER_KERNEL_STACKS;
    case GT_SINCE_ALLOCATION:
        return GT_LAYER_ROUNDING;
    case GT_SINCE_OBJECT:
        return GT_LAYER_OBJECTS;
    default:
        return GT_LAYER_UNEXPLAINED;
    }
}

/* No cause can give back more than it took. A context takes its code and stacks with it. */
static void add_to_layer(process_usage *a, gt_layer layer, int64_t bytes)
{
    a->layers[layer] = gt_sum(a->layers[layer], bytes);
    if (layer == GT_LAYER_ROUNDING || layer == GT_LAYER_UNEXPLAINED)
        return;
    for (int other = GT_LAYER_MODULES; layer == GT_LAYER_CONTEXT && other <= GT_LAYER_OBJECTS;
         other++) {
        int64_t moved = gt_min(a->layers[other], gt_max(0, -a->layers[layer]));
        a->layers[other] -= moved;
        a->layers[layer] += moved;
    }
    if (a->layers[layer] < 0) {
        a->layers[GT_LAYER_UNEXPLAINED] += a->layers[layer];
        a->layers[layer] = 0;
    }
}

/* Where NVML does not know the process, the whole GPU's change across a call stands in for its
 * own. Between calls, a change may as well be another process's. */
static int64_t reported_now(const process_usage *a, const gt_reading_row *reading, int64_t expected)
{
    if (reading->process_bytes != GT_NONE)
        return gt_live_size(reading->process_bytes);
    if (reading->device_used_bytes == GT_NONE || reading->cause == GT_NONE)
        return GT_NONE;
    bool across_call = a->bracketed && reading->occasion == GT_READING_AFTER;
    if (across_call)
        return gt_live_size(a->reported + gt_live_size(reading->device_used_bytes) -
                            a->device_used);
    return gt_live_size(a->reported + expected);
}

static gt_driver_usage_change extend_chain(gt_driver_usage *driver, process_usage *a,
                                           const gt_reading_row *reading)
{
    expected_usage held = a->now;
    if (reading->occasion != GT_READING_AFTER && reading->time_ns <= a->freeing_ns)
        add_expected(&held, a->freeing, 1);
    else if (reading->occasion == GT_READING_AFTER)
        a->freeing = (expected_usage){0};
    held = with_reserve(driver, a, held);
    int64_t taken_up = absorbed(a, held), expected = total(held) - total(a->read) - taken_up;
    int64_t reported = reported_now(a, reading, expected);
    if (reported == GT_NONE)
        return (gt_driver_usage_change){.bytes = GT_NONE};

    int64_t tracer = gt_or(reading->tracer_device_bytes, a->layers[GT_LAYER_TRACER]);
    gt_driver_usage_change change = {
        reported - a->reported, held.own + held.reserve - a->read.own - a->read.reserve,
        gt_min(gt_live_size(tracer), reported) - a->layers[GT_LAYER_TRACER], 0};
    a->layers[GT_LAYER_TRACER] += change.tracer_bytes;
    int64_t rest = change.bytes - change.tracer_bytes - expected;
    /* Which pages small blocks take and give back is only a guess, and the reading corrects it. */
    int64_t pages = held.small - a->read.small - taken_up,
            emptied =
                a->read.small > held.small ? gt_max(0, a->layers[GT_LAYER_ROUNDING] - taken_up) : 0;
    int64_t corrected = gt_max(gt_min(0, rest), -(pages + emptied));
    add_to_layer(a, GT_LAYER_ROUNDING, corrected - taken_up);
    gt_layer layer = layer_of(reading->cause);
    if ((layer == GT_LAYER_MODULES || layer == GT_LAYER_KERNEL_STACKS) && rest >= a->heap_bytes) {
        change.heap_bytes = a->heap_bytes;
        a->heap_bytes = 0;
    }
    add_to_layer(a, GT_LAYER_KERNEL_STACKS, change.heap_bytes);
    add_to_layer(a, layer, rest - corrected - change.heap_bytes);
    if (reported == 0 && total(held) == 0) {
        memset(a->layers, 0, sizeof a->layers);
        a->small_peak = 0;
    }
    a->reported = reported;
    a->read = held;
    a->blind = reading->process_bytes == GT_NONE;
    a->known |= reported > 0;
    a->device_used = gt_live_size(reading->device_used_bytes);
    a->bracketed = reading->device_used_bytes != GT_NONE;
    return change;
}

static void take_timer_reading(const gt_driver_usage *driver, gpu_usage *g, const process_usage *a,
                               const gt_reading_row *reading)
{
    if (reading->process_bytes == GT_NONE || !a->known || reading->time_ns <= a->freeing_ns)
        return;
    int64_t expected =
        a->reported + total(with_reserve(driver, a, a->now)) - total(a->read) - absorbed(a, a->now);
    int64_t excess = gt_live_size(reading->process_bytes) - expected;
    if (excess <= GT_DRIVER_PAGE)
        return;
    gt_breakdown breakdown = break_down_gpu(driver, g, NULL, reading->time_ns);
    breakdown.bytes = gt_sum(breakdown.bytes, excess);
    breakdown.parts[GT_LAYER_UNEXPLAINED] = gt_sum(breakdown.parts[GT_LAYER_UNEXPLAINED], excess);
    if (g->timed.time_ns == GT_NONE || breakdown.bytes > g->timed.bytes)
        g->timed = breakdown;
}

gt_driver_usage_change gt_driver_usage_read(gt_driver_usage *driver, const gt_reading_row *reading,
                                            bool observed)
{
    gt_driver_usage_change change = {.bytes = GT_NONE};
    int64_t device = gt_known_id(&driver->live->trace->devices, reading->device);
    if (!device || !reading->process)
        return change;
    gpu_usage *g = &driver->gpus[device];
    process_usage *a = find_process(driver, reading->process, device);
    if (driver->chained && reading->cause == GT_NONE) {
        if (observed)
            take_timer_reading(driver, g, a, reading);
        return change;
    }
    change = extend_chain(driver, a, reading);
    if (change.bytes == GT_NONE)
        return change;
    if (reading->cause == GT_SINCE_NOTHING)
        consider(g, g->timed);
    g->risen_ns = g->timed.time_ns = GT_NONE;

    gt_breakdown breakdown = break_down_gpu(driver, g, a, reading->time_ns);
    if (reading->device_used_bytes != GT_NONE) {
        g->used_bytes = gt_live_size(reading->device_used_bytes);
        g->free_bytes = reading->device_free_bytes == GT_NONE
                            ? GT_NONE
                            : gt_live_size(reading->device_free_bytes);
        g->traced_bytes = gt_live_size(breakdown.bytes);
    }
    if (observed)
        consider(g, breakdown);
    return change;
}

void gt_driver_usage_expect_heap(gt_driver_usage *driver, int64_t process, int64_t device,
                                 int64_t bytes)
{
    find_process(driver, process, gt_known_id(&driver->live->trace->devices, device))->heap_bytes =
        gt_live_size(bytes);
}

void gt_driver_usage_observe(gt_driver_usage *driver, int64_t time_ns)
{
    for (size_t i = 1; i <= driver->live->trace->devices.count; i++)
        project(driver, &driver->gpus[i], time_ns);
}

void gt_driver_usage_finish(gt_driver_usage *driver)
{
    for (size_t i = 1; i <= driver->live->trace->devices.count; i++)
        count_unseen(driver, &driver->gpus[i]);
}

const gt_breakdown *gt_driver_usage_peak(const gt_driver_usage *driver, int64_t device)
{
    return &driver->gpus[gt_known_id(&driver->live->trace->devices, device)].peak;
}

gt_breakdown gt_driver_usage_now(const gt_driver_usage *driver, int64_t process, int64_t device)
{
    process_usage **slot = gt_map_find(&driver->processes, process, device);
    gt_breakdown breakdown = {.time_ns = GT_NONE, .free_bytes = GT_NONE, .others_bytes = GT_NONE};
    if (slot && (*slot)->known)
        add_to_breakdown(driver, *slot, with_reserve(driver, *slot, (*slot)->now), &breakdown);
    else
        breakdown.bytes = GT_NONE;
    return breakdown;
}
