#include "analyzer/memory/ledger.h"

#include <string.h>

#include "common/alloc.h"

/* The driver keeps a few pages after their blocks are freed. */
#define KEPT_PAGES (4 * GT_DRIVER_PAGE)
/* A GPU's use exceeds its processes' by less than this, and any context takes more. */
#define LEAST_NEIGHBOUR (INT64_C(32) << 20)

/* What allocations should make the driver charge. */
typedef struct {
    int64_t allocations, workspaces, rounding;
    int64_t ordered; /* the part of the first two that lies in CUDA's pools */
    int64_t
        reserve; /* what those pools hold beyond it; a graph's pool has less until it is launched */
    int64_t small; /* the part of the first three that is in blocks which share pages */
    int64_t own;   /* and the part that is not a library's */
} holding;

typedef struct {
    int64_t process, device;
    holding now, read; /* `read` goes with `charged` */
    holding freeing;   /* released by a call that lasts until freeing_ns */
    int64_t freeing_ns;
    int64_t small_peak;
    int64_t charged, device_used;
    int64_t booked[GT_CHARGES]; /* for rounding, only what `read` did not expect */
    bool known, blind, bracketed, has_ordered;
} account;

typedef struct {
    GT_VECTOR(account *) accounts;
    gt_bill peak;
    gt_bill glimpse;  /* a timer's, which counts unless a call turns out to have been under way */
    int64_t risen_ns; /* of the last allocation that no reading has followed, or GT_NONE */
    int64_t free_bytes, used_bytes, billed_bytes; /* at the last reading */
} gpu;

struct gt_ledger {
    const gt_live *live;
    bool chained;
    gpu *gpus;
    gt_map accounts;
    GT_VECTOR(int64_t) cuda_pools;
};

gt_ledger *gt_ledger_new(const gt_live *live, bool chained)
{
    const gt_trace *trace = live->trace;
    gt_ledger *ledger = GT_NEW(gt_ledger);
    ledger->live = live;
    ledger->chained = chained;
    ledger->accounts = GT_MAP(account *);
    ledger->gpus = gt_alloc(trace->devices.count + 1, sizeof(gpu));
    for (gpu *g = ledger->gpus; g <= ledger->gpus + trace->devices.count; g++)
        g->peak.time_ns = g->glimpse.time_ns = g->risen_ns = g->free_bytes = g->used_bytes =
            GT_NONE;
    for (int64_t id = 1; id <= (int64_t)trace->pools.count; id++)
        if (gt_trace_pool(trace, id)->kind == GT_POOL_CUDA)
            gt_vector_push(&ledger->cuda_pools, id);
    return ledger;
}

void gt_ledger_free(gt_ledger *ledger)
{
    for (gpu *g = ledger->gpus; g <= ledger->gpus + ledger->live->trace->devices.count; g++) {
        for (size_t i = 0; i < g->accounts.count; i++)
            free(g->accounts.items[i]);
        gt_vector_free(&g->accounts);
    }
    gt_vector_free(&ledger->cuda_pools);
    gt_map_free(&ledger->accounts);
    free(ledger->gpus);
    free(ledger);
}

static account *find_account(gt_ledger *ledger, int64_t process, int64_t device)
{
    bool added;
    process = gt_known_id(&ledger->live->trace->processes, process);
    account **slot = gt_map_put(&ledger->accounts, process, device, &added);
    if (added) {
        *slot = GT_NEW(account);
        **slot = (account){
            .process = process, .device = device, .freeing_ns = GT_NONE, .device_used = GT_NONE};
        gt_vector_push(&ledger->gpus[device].accounts, *slot);
    }
    return *slot;
}

static int64_t total(holding held)
{
    return held.allocations + held.workspaces + held.rounding + held.reserve;
}

static void add_holding(holding *sum, holding part, int64_t sign)
{
    sum->allocations += sign * part.allocations;
    sum->workspaces += sign * part.workspaces;
    sum->rounding += sign * part.rounding;
    sum->ordered += sign * part.ordered;
    sum->small += sign * part.small;
    sum->own += sign * part.own;
}

/* GT_NONE if the trace does not name them. */
static int64_t reserved_by_pools(const gt_ledger *ledger, const account *a)
{
    int64_t reserved = GT_NONE;
    for (size_t i = 0; i < ledger->cuda_pools.count; i++) {
        const gt_pool_row *pool = gt_trace_pool(ledger->live->trace, ledger->cuda_pools.items[i]);
        if (pool->process == a->process && pool->device == a->device)
            reserved = gt_sum(
                reserved, gt_live_size(gt_live_pool_state(ledger->live, pool->id)->usage.reserved));
    }
    return reserved;
}

static holding with_reserve(const gt_ledger *ledger, const account *a, holding held)
{
    held.reserve = gt_live_size(gt_or(reserved_by_pools(ledger, a), held.ordered)) - held.ordered;
    return held;
}

/* Small blocks come out of the spare room in pages that are already charged, while that lasts.
 * Returns how much of their change is taken up that way. */
static int64_t absorbed(const account *a, holding held)
{
    int64_t change = held.small - a->read.small;
    int64_t lacking = change - gt_max(0, a->booked[GT_CHARGE_ROUNDING]);
    int64_t pages = lacking > 0 ? (lacking + GT_DRIVER_PAGE - 1) / GT_DRIVER_PAGE : 0;
    return change - pages * GT_DRIVER_PAGE;
}

static void add_to_bill(const gt_ledger *ledger, const account *a, holding held, gt_bill *bill)
{
    int64_t parts[GT_CHARGES];
    memcpy(parts, a->booked, sizeof parts);
    parts[GT_CHARGE_ALLOCATIONS] = held.allocations + gt_min(0, held.reserve);
    parts[GT_CHARGE_WORKSPACES] = held.workspaces;
    parts[GT_CHARGE_POOL_RESERVE] = gt_max(0, held.reserve);
    /* What came about in allocation calls is rounding only as far as whole pages can explain it. */
    int64_t extra = gt_sum(a->booked[GT_CHARGE_ROUNDING], held.rounding - absorbed(a, held));
    if (a->has_ordered && extra > held.rounding && reserved_by_pools(ledger, a) == GT_NONE) {
        parts[GT_CHARGE_POOL_RESERVE] += extra - held.rounding;
        extra = held.rounding;
    }
    parts[GT_CHARGE_ROUNDING] =
        gt_max(0, gt_min(extra, held.rounding + a->small_peak + KEPT_PAGES));
    parts[GT_CHARGE_UNEXPLAINED] += extra - parts[GT_CHARGE_ROUNDING];
    for (int i = 0; i < GT_CHARGES; i++) {
        bill->parts[i] = gt_sum(bill->parts[i], parts[i]);
        bill->bytes = gt_sum(bill->bytes, parts[i]);
    }
    bill->blind |= a->blind || !a->known;
}

/* `reader`, which may be NULL, is billed as at its last reading, and the others as they are now. */
static gt_bill bill_gpu(const gt_ledger *ledger, const gpu *g, const account *reader,
                        int64_t time_ns)
{
    gt_bill bill = {.time_ns = GT_NONE, .free_bytes = GT_NONE, .others_bytes = GT_NONE};
    for (size_t i = 0; i < g->accounts.count; i++) {
        const account *a = g->accounts.items[i];
        if (gt_or(gt_trace_process(ledger->live->trace, a->process)->ended_ns, time_ns) < time_ns)
            continue;
        add_to_bill(ledger, a, a == reader ? a->read : with_reserve(ledger, a, a->now), &bill);
        if (a->known)
            bill.time_ns = time_ns;
    }
    return bill;
}

static int64_t allocated(const gt_bill *bill)
{
    return gt_sum(bill->parts[GT_CHARGE_ALLOCATIONS], bill->parts[GT_CHARGE_WORKSPACES]);
}

static void consider(gpu *g, gt_bill bill)
{
    if (bill.time_ns == GT_NONE)
        return;
    if (g->free_bytes != GT_NONE)
        bill.free_bytes = gt_live_size(gt_sum(g->free_bytes + g->billed_bytes, -bill.bytes));
    if (g->used_bytes != GT_NONE && !bill.blind) {
        int64_t others = g->used_bytes - g->billed_bytes;
        bill.others_bytes = others < LEAST_NEIGHBOUR ? 0 : others;
    }
    /* A projection can be a page out, so it must be clearly higher than a reading to replace it. */
    int64_t margin = bill.projected && !g->peak.projected ? GT_DRIVER_PAGE : 0;
    bool fuller = allocated(&bill) > allocated(&g->peak);
    bill.projected &=
        g->peak.time_ns == GT_NONE || g->peak.projected || bill.bytes != g->peak.bytes;
    if (g->peak.time_ns == GT_NONE || bill.bytes > gt_sum(g->peak.bytes, margin) ||
        (bill.bytes == g->peak.bytes && (fuller || (g->peak.projected && !bill.projected))))
        g->peak = bill;
}

static void project(const gt_ledger *ledger, gpu *g, int64_t time_ns)
{
    gt_bill bill = bill_gpu(ledger, g, NULL, time_ns);
    bill.projected = true;
    consider(g, bill);
}

/* Before the level falls, what no reading of the chain has seen must be counted. */
static void count_unseen(const gt_ledger *ledger, gpu *g)
{
    if (g->risen_ns != GT_NONE)
        project(ledger, g, g->risen_ns);
    consider(g, g->glimpse);
    g->risen_ns = g->glimpse.time_ns = GT_NONE;
}

void gt_ledger_count(gt_ledger *ledger, const gt_block *block, gt_block_change change,
                     int64_t time_ns, int64_t settled_ns, bool observed)
{
    const gt_owner *owner = block->holder->owner;
    if (gt_live_layer(block->kind) != GT_LAYER_DEVICE)
        return;
    gpu *g = &ledger->gpus[owner->gauge->place];
    account *a = find_account(ledger, block->holder->process, owner->gauge->place);
    int64_t bytes = block->amount.bytes, sign = change == GT_BLOCK_MADE ? 1 : -1;
    bool ordered = block->kind == GT_MEMORY_STREAM_ORDERED;
    holding part = {.rounding = block->amount.rounding, .ordered = ordered ? bytes : 0};
    *(owner->role == GT_OWNS_WORKSPACE ? &part.workspaces : &part.allocations) = bytes;
    part.small = !ordered && bytes <= GT_DRIVER_PAGE / 2 ? bytes + part.rounding : 0;
    part.own = owner->role == GT_OWNS_WORKSPACE ? 0 : bytes + part.rounding;

    if (sign > 0) {
        g->glimpse.time_ns = GT_NONE;
        /* A pool may hand out what it already has, which only its samples would show. */
        if (observed && (!ordered || reserved_by_pools(ledger, a) != GT_NONE))
            g->risen_ns = time_ns;
    } else {
        count_unseen(ledger, g);
        if (time_ns > a->freeing_ns)
            a->freeing = (holding){0};
        if (settled_ns > time_ns) {
            add_holding(&a->freeing, part, 1);
            a->freeing_ns = gt_max(a->freeing_ns, settled_ns);
        }
    }
    add_holding(&a->now, part, sign);
    a->has_ordered |= ordered;
    a->small_peak = gt_max(a->small_peak, a->now.small);
}

static gt_charge charge_of(int64_t cause)
{
    switch (cause) {
    case GT_SINCE_TRACER:
        return GT_CHARGE_TRACER;
    case GT_SINCE_CUDA_START:
    case GT_SINCE_CONTEXT:
        return GT_CHARGE_CONTEXT;
    case GT_SINCE_MODULE:
    case GT_SINCE_FIRST_USE:
        return GT_CHARGE_MODULES;
    case GT_SINCE_LIMIT:
        return GT_CHARGE_KERNEL_STACKS;
    case GT_SINCE_ALLOCATION:
        return GT_CHARGE_ROUNDING;
    case GT_SINCE_OBJECT:
        return GT_CHARGE_OBJECTS;
    default:
        return GT_CHARGE_UNEXPLAINED;
    }
}

/* No cause can give back more than it took. A context takes its code and stacks with it. */
static void book(account *a, gt_charge charge, int64_t bytes)
{
    a->booked[charge] = gt_sum(a->booked[charge], bytes);
    if (charge == GT_CHARGE_ROUNDING || charge == GT_CHARGE_UNEXPLAINED)
        return;
    for (int other = GT_CHARGE_MODULES; charge == GT_CHARGE_CONTEXT && other <= GT_CHARGE_OBJECTS;
         other++) {
        int64_t moved = gt_min(a->booked[other], gt_max(0, -a->booked[charge]));
        a->booked[other] -= moved;
        a->booked[charge] += moved;
    }
    if (a->booked[charge] < 0) {
        a->booked[GT_CHARGE_UNEXPLAINED] += a->booked[charge];
        a->booked[charge] = 0;
    }
}

/* Where NVML does not know the process, the whole GPU's change across a call stands in for its
 * own. Between calls, a change may as well be another process's. */
static int64_t charged_now(const account *a, const gt_reading_row *reading, int64_t expected)
{
    if (reading->process_bytes != GT_NONE)
        return gt_live_size(reading->process_bytes);
    if (reading->device_used_bytes == GT_NONE || reading->cause == GT_NONE)
        return GT_NONE;
    bool across_call = a->bracketed && reading->occasion == GT_READING_AFTER;
    if (across_call)
        return gt_live_size(a->charged + gt_live_size(reading->device_used_bytes) - a->device_used);
    return gt_live_size(a->charged + expected);
}

static gt_ledger_change extend_chain(gt_ledger *ledger, account *a, const gt_reading_row *reading)
{
    holding held = a->now;
    if (reading->occasion != GT_READING_AFTER && reading->time_ns <= a->freeing_ns)
        add_holding(&held, a->freeing, 1);
    else if (reading->occasion == GT_READING_AFTER)
        a->freeing = (holding){0};
    held = with_reserve(ledger, a, held);
    int64_t taken_up = absorbed(a, held), expected = total(held) - total(a->read) - taken_up;
    int64_t charged = charged_now(a, reading, expected);
    if (charged == GT_NONE)
        return (gt_ledger_change){GT_NONE, 0, 0};

    int64_t tracer = gt_or(reading->tracer_device_bytes, a->booked[GT_CHARGE_TRACER]);
    gt_ledger_change change = {charged - a->charged,
                               held.own + held.reserve - a->read.own - a->read.reserve,
                               gt_min(gt_live_size(tracer), charged) - a->booked[GT_CHARGE_TRACER]};
    a->booked[GT_CHARGE_TRACER] += change.tracer_bytes;
    int64_t rest = change.bytes - change.tracer_bytes - expected;
    /* Which pages small blocks take and give back is only a guess, and the reading corrects it. */
    int64_t pages = held.small - a->read.small - taken_up,
            emptied = a->read.small > held.small
                          ? gt_max(0, a->booked[GT_CHARGE_ROUNDING] - taken_up)
                          : 0;
    int64_t corrected = gt_max(gt_min(0, rest), -(pages + emptied));
    book(a, GT_CHARGE_ROUNDING, corrected - taken_up);
    book(a, charge_of(reading->cause), rest - corrected);
    if (charged == 0 && total(held) == 0) {
        memset(a->booked, 0, sizeof a->booked);
        a->small_peak = 0;
    }
    a->charged = charged;
    a->read = held;
    a->blind = reading->process_bytes == GT_NONE;
    a->known |= charged > 0;
    a->device_used = gt_live_size(reading->device_used_bytes);
    a->bracketed = reading->device_used_bytes != GT_NONE;
    return change;
}

static void take_glimpse(const gt_ledger *ledger, gpu *g, const account *a,
                         const gt_reading_row *reading)
{
    if (reading->process_bytes == GT_NONE || !a->known || reading->time_ns <= a->freeing_ns)
        return;
    int64_t expected =
        a->charged + total(with_reserve(ledger, a, a->now)) - total(a->read) - absorbed(a, a->now);
    int64_t excess = gt_live_size(reading->process_bytes) - expected;
    if (excess <= GT_DRIVER_PAGE)
        return;
    gt_bill bill = bill_gpu(ledger, g, NULL, reading->time_ns);
    bill.bytes = gt_sum(bill.bytes, excess);
    bill.parts[GT_CHARGE_UNEXPLAINED] = gt_sum(bill.parts[GT_CHARGE_UNEXPLAINED], excess);
    if (g->glimpse.time_ns == GT_NONE || bill.bytes > g->glimpse.bytes)
        g->glimpse = bill;
}

gt_ledger_change gt_ledger_read(gt_ledger *ledger, const gt_reading_row *reading, bool observed)
{
    gt_ledger_change change = {GT_NONE, 0, 0};
    int64_t device = gt_known_id(&ledger->live->trace->devices, reading->device);
    if (!device || !reading->process)
        return change;
    gpu *g = &ledger->gpus[device];
    account *a = find_account(ledger, reading->process, device);
    if (ledger->chained && reading->cause == GT_NONE) {
        if (observed)
            take_glimpse(ledger, g, a, reading);
        return change;
    }
    change = extend_chain(ledger, a, reading);
    if (change.bytes == GT_NONE)
        return change;
    if (reading->cause == GT_SINCE_NOTHING)
        consider(g, g->glimpse);
    g->risen_ns = g->glimpse.time_ns = GT_NONE;

    gt_bill bill = bill_gpu(ledger, g, a, reading->time_ns);
    if (reading->device_used_bytes != GT_NONE) {
        g->used_bytes = gt_live_size(reading->device_used_bytes);
        g->free_bytes = reading->device_free_bytes == GT_NONE
                            ? GT_NONE
                            : gt_live_size(reading->device_free_bytes);
        g->billed_bytes = gt_live_size(bill.bytes);
    }
    if (observed)
        consider(g, bill);
    return change;
}

void gt_ledger_observe(gt_ledger *ledger, int64_t time_ns)
{
    for (size_t i = 1; i <= ledger->live->trace->devices.count; i++)
        project(ledger, &ledger->gpus[i], time_ns);
}

void gt_ledger_finish(gt_ledger *ledger)
{
    for (size_t i = 1; i <= ledger->live->trace->devices.count; i++)
        count_unseen(ledger, &ledger->gpus[i]);
}

const gt_bill *gt_ledger_peak(const gt_ledger *ledger, int64_t device)
{
    return &ledger->gpus[gt_known_id(&ledger->live->trace->devices, device)].peak;
}

gt_bill gt_ledger_bill(const gt_ledger *ledger, int64_t process, int64_t device)
{
    account **slot = gt_map_find(&ledger->accounts, process, device);
    gt_bill bill = {.time_ns = GT_NONE, .free_bytes = GT_NONE, .others_bytes = GT_NONE};
    if (slot && (*slot)->known)
        add_to_bill(ledger, *slot, with_reserve(ledger, *slot, (*slot)->now), &bill);
    else
        bill.bytes = GT_NONE;
    return bill;
}
