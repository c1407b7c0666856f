/* Stores each high-water mark with its owners, its layers and its pools, and finds `padding`. */
#include "analyzer/passes/memory/memory.h"
#include "common/alloc.h"
#include "common/units.h"

#define LEAST_POOL_PADDING (INT64_C(1) << 20)
#define LEAST_DRIVER_PADDING (INT64_C(64) << 20)
#define LEAST_SEGMENT (INT64_C(8) << 20)

enum {
    OWNERS_WITH_CALLERS = 20,
    CALLERS_LISTED = 3,
    MOST_REQUESTS = 64,
};

static const struct {
    const char *name, *label;
} layers[GT_LAYERS] = {
    [GT_LAYER_ALLOCATIONS] = {"allocations", "the program's allocations"},
    [GT_LAYER_WORKSPACES] = {"library_workspaces", "libraries' workspaces"},
    [GT_LAYER_CONTEXT] = {"context", "the CUDA context"},
    [GT_LAYER_MODULES] = {"modules", "loaded code and its variables"},
    [GT_LAYER_KERNEL_STACKS] = {"kernel_stacks", "kernel stacks and heap"},
    [GT_LAYER_OBJECTS] = {"streams_and_graphs", "streams and graphs"},
    [GT_LAYER_POOL_RESERVE] = {"pool_reserve", "reserved by stream-ordered pools, but unused"},
    [GT_LAYER_ROUNDING] = {"rounding", "rounding"},
    [GT_LAYER_TRACER] = {"tracer", "gputrace itself"},
    [GT_LAYER_UNEXPLAINED] = {"unexplained", "unexplained"},
};

static const gt_owner_stack *largest_stack(const gt_owner *owner, gt_moment moment)
{
    const gt_space *space = owner->space;
    const gt_owner_stack *largest = NULL;
    int64_t most = -1;
    for (size_t i = 0; i < space->stacks.count; i++) {
        const gt_owner_stack *source = space->stacks.items[i];
        int64_t bytes = gt_amount_at(&source->held, space, moment).bytes;
        if (source->owner == owner && bytes > most) {
            largest = source;
            most = bytes;
        }
    }
    return largest;
}

void gt_memory_find_padding(const gt_memory *memory, const gt_share *share, gt_moment moment,
                            int64_t time_ns)
{
    const gt_amount *amount = &share->amount;
    const gt_owner_stack *source = largest_stack(share->owner, moment);
    gt_finding *finding = gt_memory_finding(memory, GT_KIND_PADDING, share->owner);
    if (finding->row.count || !source || amount->count < 1)
        return;
    bool in_pool = share->role == GT_OWNS_PIECES || share->role == GT_OWNS_TENSORS;
    int64_t lost = in_pool ? amount->padding : amount->rounding;
    int64_t asked = amount->bytes - (in_pool ? lost : 0);
    gt_finding_occurs(finding, time_ns, lost, source->stack, source->process);
    finding->row.count = amount->count;
    finding->row.bytes = lost;
    gt_finding_say(finding, "%s %s%s asked for %s and took %s: %s became %s on average.",
                   GT_NUMBER(amount->count), gt_owner_noun(share->owner), GT_PLURAL(amount->count),
                   GT_BYTES(asked), GT_BYTES(asked + lost), GT_BYTES(asked / amount->count),
                   GT_BYTES((asked + lost) / amount->count));
    if (in_pool)
        return;
    finding->row.title = "the driver rounds each buffer up to whole 2 MiB pages";
    finding->row.fix =
        "allocate one buffer and divide it, or use cudaMallocAsync, whose pool packs "
        "them.";
}

/* Padding is a problem when it is a quarter of the memory. Its owners have a tenth of it or more.
 */
static void find_padding(const gt_memory *memory, const gt_space *space, const gt_shares *shares)
{
    gt_amount pooled = {0}, plain = {0};
    for (size_t i = 0; i < shares->count; i++) {
        const gt_share *share = &shares->items[i];
        bool in_pool = share->role == GT_OWNS_PIECES || share->role == GT_OWNS_TENSORS;
        gt_amount_add(in_pool ? &pooled : &plain, share->amount, 1);
    }
    const gt_breakdown *breakdown = gt_driver_usage_peak(memory->driver, space->place);
    bool pool_pads = pooled.padding >= gt_max(LEAST_POOL_PADDING, pooled.bytes / 4);
    /* The rounding of each block is only expected, so a reading must bear it out. */
    bool driver_pads = space->kind == GT_SPACE_DEVICE && breakdown->time_ns != GT_NONE &&
                       plain.rounding >= gt_max(LEAST_DRIVER_PADDING, plain.bytes / 3) &&
                       breakdown->parts[GT_LAYER_ROUNDING] >= plain.rounding / 10 * 9;
    for (size_t i = 0; i < shares->count; i++) {
        const gt_share *share = &shares->items[i];
        if (share->role == GT_OWNS_BUFFERS
                ? driver_pads && share->amount.rounding >= plain.rounding / 10
                : pool_pads && share->amount.padding >= pooled.padding / 10)
            gt_memory_find_padding(memory, share, GT_AT_PEAK, space->peak_ns);
    }
}

typedef struct {
    const gt_frame_row *frame;
    int64_t bytes;
} caller_share;

static int larger_first(const void *left, const void *right)
{
    const caller_share *a = left, *b = right;
    int order = gt_compare(b->bytes, a->bytes);
    return order ? order : gt_compare(a->frame->id, b->frame->id);
}

/* "a.cu:3 (1.00 GiB), b.cu:9 (12.0 MiB)", or NULL unless several lines call the owner's. */
static char *list_callers(const gt_memory *memory, const gt_owner *owner)
{
    const gt_space *space = owner->space;
    GT_VECTOR(caller_share) callers = {0};
    gt_map places = GT_MAP(size_t);
    gt_vector_reserve(&callers, 1); /* clang-tidy cannot tell that the first place is `added` */
    for (size_t i = 0; i < space->stacks.count; i++) {
        const gt_owner_stack *source = space->stacks.items[i];
        const gt_frame_row *frame =
            gt_memory_caller(memory, source->owner == owner ? source->stack : 0);
        if (!frame->id)
            continue;
        bool added;
        size_t *place = gt_map_put(&places, frame->file, frame->line, &added);
        if (added) {
            *place = callers.count;
            gt_vector_push(&callers, (caller_share){frame, 0});
        }
        callers.items[*place].bytes += gt_amount_at(&source->held, space, GT_AT_PEAK).bytes;
    }
    gt_vector_sort(&callers, larger_first);
    gt_text list = {0};
    for (size_t i = 0; callers.count > 1 && i < callers.count && i <= CALLERS_LISTED &&
                       callers.items[i].bytes > 0;
         i++) {
        char *place = gt_memory_caller_place(memory, callers.items[i].frame);
        if (i < CALLERS_LISTED)
            gt_text_add(&list, "%s%s (%s)", i ? ", " : "", place, GT_BYTES(callers.items[i].bytes));
        else
            gt_text_add(&list, " and others");
        free(place);
    }
    gt_vector_free(&callers);
    gt_map_free(&places);
    return list.data;
}

static void store_owners(const gt_memory *memory, const gt_space *space, const gt_shares *shares,
                         int64_t peak)
{
    int64_t *rows = gt_alloc(space->owners.count + 1, sizeof *rows);
    for (size_t i = 0; i < shares->count; i++) {
        const gt_share *share = &shares->items[i];
        gt_memory_owner_row row = gt_memory_owner_blank;
        row.moment = "peak";
        row.peak = peak;
        /* A segment serves the whole program, so without this line another would have asked. */
        if (share->role != GT_OWNS_UNUSED && share->role != GT_OWNS_SEGMENTS &&
            share->owner->site != &gt_live_earlier) {
            gt_local_peak next = gt_owner_peak_without(share->owner);
            row.lowers_bytes = gt_owner_level(share->owner)->peak_bytes - next.bytes;
            if (row.lowers_bytes < share->amount.bytes && next.bytes > 0)
                row.next_peak_ns = next.time_ns;
        }
        char *callers = i < OWNERS_WITH_CALLERS && share->role != GT_OWNS_UNUSED
                            ? list_callers(memory, share->owner)
                            : NULL;
        row.callers = callers;
        int64_t id = gt_memory_store_share(memory, row, share);
        free(callers);
        if (share->role != GT_OWNS_UNUSED)
            rows[share->owner->number] = id;
    }
    for (size_t i = 0; i < space->stacks.count; i++) {
        const gt_owner_stack *source = space->stacks.items[i];
        gt_amount amount = gt_amount_at(&source->held, space, GT_AT_PEAK);
        gt_memory_stack_row row = {0, rows[source->owner->number], source->stack, amount.bytes,
                                   amount.count};
        if (row.owner && row.bytes > 0)
            gt_inserter_add(memory->run->out, &gt_memory_stack_table, &row);
    }
    free(rows);
}

/* Says where the owners are a pool, or may be one, whose inside is unknown. */
static char *note_closed_pool(const gt_memory *memory, const gt_space *space,
                              const gt_shares *shares)
{
    if (space->kind != GT_SPACE_DEVICE || !shares->count || memory->live->imported)
        return NULL;
    const gt_share *first = &shares->items[0];
    if (first->role == GT_OWNS_SEGMENTS)
        return gt_format(
            "These are segments of %s's pool. Which %ss held them was not recorded%s.",
            first->owner->framework->name, first->owner->framework->pool.noun,
            first->owner->framework->pool.kind ? "; `gputrace record --pools` records it" : "");
    /* A program with an allocator of its own seldom asks CUDA. */
    bool may_be_pool = space->allocated.sequence <= MOST_REQUESTS &&
                       first->role == GT_OWNS_BUFFERS && first->amount.count == 1 &&
                       first->amount.bytes >= LEAST_SEGMENT &&
                       first->amount.bytes > space->allocated.peak_bytes / 3 * 2;
    if (!may_be_pool ||
        gt_live_device_state(memory->live, space->place)->pools.used_peak != GT_NONE)
        return NULL;
    char *place = gt_owner_place(first->owner->site);
    char *note = gt_format("If an allocator divides up the %s at %s, its inside was not recorded. "
                           "To record it, announce it with gputrace.h or NVTX's memory extension.",
                           GT_BYTES(first->amount.bytes), place);
    free(place);
    return note;
}

/* `space` may be NULL. */
static int64_t store_peak(const gt_memory *memory, const gt_space *space, gt_memory_peak_row row)
{
    gt_shares shares = {0};
    char *note = NULL;
    if (space && space->peak_ns != GT_NONE) {
        shares = gt_space_shares(space, GT_AT_PEAK);
        row.note = note = note_closed_pool(memory, space, &shares);
        row.at_ns = space->peak_ns;
        if (space->allocated.peak_bytes > 0)
            row.bytes = space->allocated.peak_bytes;
    }
    memory->run->summary.peak_bytes = gt_max(memory->run->summary.peak_bytes, row.bytes);
    int64_t id = gt_inserter_add(memory->run->out, &gt_memory_peak_table, &row);
    if (shares.count) {
        store_owners(memory, space, &shares, id);
        find_padding(memory, space, &shares);
    }
    free(note);
    gt_vector_free(&shares);
    return id;
}

static gt_memory_peak_row blank_peak(const gt_memory *memory, gt_space_kind kind)
{
    gt_memory_peak_row row = gt_memory_peak_blank;
    row.kind = gt_memory_space_name(kind);
    row.bytes = gt_trace_recorded(memory->trace, "allocations") ? 0 : GT_NONE;
    return row;
}

static bool has_context(const gt_trace *trace, int64_t device)
{
    for (int64_t id = 1; id <= (int64_t)trace->contexts.count; id++)
        if (gt_trace_context(trace, id)->device == device)
            return true;
    return false;
}

static void store_device(const gt_memory *memory, int64_t device)
{
    const gt_space *space = gt_live_space(memory->live, GT_SPACE_DEVICE, device);
    const gt_usage *pools = &gt_live_device_state(memory->live, device)->pools;
    const gt_breakdown *breakdown = gt_driver_usage_peak(memory->driver, device);
    if (!space && (!device || (breakdown->time_ns == GT_NONE && pools->used_peak == GT_NONE &&
                               !has_context(memory->trace, device))))
        return;
    gt_memory_peak_row row = blank_peak(memory, GT_SPACE_DEVICE);
    row.device = gt_memory_ordinal(memory, device);
    row.device_bytes = gt_trace_device(memory->trace, device)->memory_bytes;
    row.pool_used_bytes = pools->used_peak;
    row.pool_reserved_bytes = pools->reserved_peak;
    if (breakdown->time_ns != GT_NONE) {
        row.driver_bytes = breakdown->bytes;
        row.driver_at_ns = breakdown->time_ns;
        row.driver_estimated = breakdown->projected || breakdown->blind;
        row.free_bytes = breakdown->free_bytes;
        row.others_bytes = breakdown->others_bytes;
    }
    int64_t peak = store_peak(memory, space, row);
    for (int i = 0; breakdown->time_ns != GT_NONE && i < GT_LAYERS; i++) {
        bool unknown = breakdown->blind && i == GT_LAYER_UNEXPLAINED && breakdown->parts[i] == 0;
        gt_inserter_add(memory->run->out, &gt_memory_layer_table,
                        &(gt_memory_layer_row){0, peak, layers[i].name, layers[i].label,
                                               unknown ? GT_NONE : breakdown->parts[i]});
    }
    if (breakdown->time_ns != GT_NONE && !memory->chained)
        gt_run_caveat(memory->run, "Memory was read only on a timer, so the context and loaded "
                                   "code count as unexplained.");
    else if (breakdown->time_ns != GT_NONE && breakdown->blind)
        gt_run_caveat(memory->run,
                      "NVML did not list the process, as happens in containers. What nvidia-smi "
                      "would show is worked out from the whole GPU's use around each call.");
}

static void store_pool(const gt_memory *memory, const gt_pool_row *pool, const gt_live_pool *state,
                       int64_t device)
{
    const gt_framework *framework = gt_framework_of_pool(pool->kind);
    if (state->usage.used_peak <= 0 && state->usage.reserved_peak <= 0)
        return;
    gt_memory_pool_row row = gt_memory_pool_blank;
    char *label = gt_pool_label(pool);
    row.kind = framework                         ? framework->pool.key
               : pool->kind == GT_POOL_ANNOUNCED ? "announced"
                                                 : "cuda";
    row.label = label;
    row.name = pool->name;
    row.pid = gt_trace_process(memory->trace, pool->process)->pid;
    row.device = gt_memory_ordinal(memory, device);
    row.used_bytes = state->usage.used_peak;
    row.reserved_bytes = state->usage.reserved_peak;
    row.limit_bytes = gt_or(state->limit_bytes, pool->bytes > 0 ? pool->bytes : GT_NONE);
    const gt_space *space = pool->id ? gt_live_space(memory->live, GT_SPACE_POOL, pool->id) : NULL;
    if (space) {
        gt_memory_peak_row peak = blank_peak(memory, GT_SPACE_POOL);
        peak.device = row.device;
        row.peak = store_peak(memory, space, peak);
    }
    gt_inserter_add(memory->run->out, &gt_memory_pool_table, &row);
    free(label);
}

static void finish(void *state)
{
    const gt_memory *memory = state;
    const gt_trace *trace = memory->trace;
    for (int64_t device = 0; device <= (int64_t)trace->devices.count; device++) {
        store_device(memory, device);
        store_pool(memory, &gt_pool_blank, &gt_live_device_state(memory->live, device)->ordered,
                   device);
    }
    for (gt_space_kind kind = GT_SPACE_PINNED; kind <= GT_SPACE_MANAGED; kind++)
        store_peak(memory, gt_live_space(memory->live, kind, 0), blank_peak(memory, kind));
    for (int64_t id = 1; id <= (int64_t)trace->pools.count; id++)
        store_pool(memory, gt_trace_pool(trace, id), gt_live_pool_state(memory->live, id),
                   gt_trace_pool(trace, id)->device);
    if (!gt_trace_recorded(trace, "allocations") && (trace->pools.count || !memory->live->imported))
        gt_run_caveat(memory->run, "Allocations through CUDA were not recorded, so their peak and "
                                   "their leaks are not known.");
}

static void *begin(gt_memory *memory)
{
    return memory;
}

static void keep(void *state)
{
    (void)state;
}

const gt_memory_part gt_memory_peak = {.begin = begin, .finish = finish, .free = keep};
