#include "analyzer/memory/live.h"

#include "common/alloc.h"
#include "common/text.h"

/* Beyond this only a damaged trace goes, and sums could overflow. */
#define MOST_BYTES (INT64_C(1) << 52)
#define SMALLEST_BLOCK 512
/* A context's memory is released within this time of the moment stored as its end. */
#define TEARDOWN_NS INT64_C(1000000000)

const gt_site gt_live_earlier = {.id = -1, .place = -1, .line = GT_NONE, .offset = GT_NONE};

gt_space_kind gt_live_space_kind(int64_t memory_kind)
{
    switch (memory_kind) {
    case GT_MEMORY_DEVICE:
    case GT_MEMORY_ARRAY:
    case GT_MEMORY_STREAM_ORDERED:
    case GT_MEMORY_VIRTUAL:
        return GT_SPACE_DEVICE;
    case GT_MEMORY_PINNED:
    case GT_MEMORY_REGISTERED:
        return GT_SPACE_PINNED;
    case GT_MEMORY_MANAGED:
        return GT_SPACE_MANAGED;
    case GT_MEMORY_PIECE:
        return GT_SPACE_POOL;
    default:
        return GT_SPACE_NONE;
    }
}

int64_t gt_live_size(int64_t bytes)
{
    return gt_max(0, gt_min(bytes, MOST_BYTES));
}

static int later_first(const void *left, const void *right)
{
    const gt_process_end *a = left, *b = right;
    return gt_compare(b->time_ns, a->time_ns);
}

gt_live *gt_live_new(const gt_trace *trace)
{
    static const gt_usage unknown = {GT_NONE, GT_NONE, GT_NONE, GT_NONE};
    gt_live *live = GT_NEW(gt_live);
    live->trace = trace;
    live->imported = !gt_text_equal(gt_trace_meta(trace, "source"), "gputrace");
    live->regions = GT_MAP(int64_t);
    live->origins = gt_origins_new(trace);
    live->space_index = GT_MAP(gt_space *);
    live->blocks = GT_MAP(gt_block);
    live->pools = gt_alloc(trace->pools.count + 1, sizeof *live->pools);
    live->devices = gt_alloc(trace->devices.count + 1, sizeof *live->devices);
    for (size_t i = 0; i <= trace->pools.count; i++)
        live->pools[i] = (gt_live_pool){.usage = unknown, .limit_bytes = GT_NONE};
    for (size_t i = 0; i <= trace->devices.count; i++)
        live->devices[i].pools = live->devices[i].ordered.usage = unknown;
    for (int64_t id = 1; id <= (int64_t)trace->processes.count; id++)
        if (gt_trace_process(trace, id)->ended_ns != GT_NONE)
            gt_vector_push(&live->ends,
                           (gt_process_end){gt_trace_process(trace, id)->ended_ns, id});
    gt_vector_sort(&live->ends, later_first);
    return live;
}

void gt_live_free(gt_live *live)
{
    if (!live)
        return;
    for (size_t i = 0; i < live->spaces.count; i++)
        gt_space_free(live->spaces.items[i]);
    gt_vector_free(&live->spaces);
    gt_map_free(&live->space_index);
    gt_map_free(&live->blocks);
    gt_map_free(&live->regions);
    gt_vector_free(&live->ends);
    gt_vector_free(&live->busy_graph_pools);
    gt_origins_free(live->origins);
    free(live->pools);
    free(live->devices);
    free(live);
}

gt_live_pool *gt_live_pool_state(const gt_live *live, int64_t pool)
{
    return &live->pools[gt_known_id(&live->trace->pools, pool)];
}

gt_live_device *gt_live_device_state(const gt_live *live, int64_t device)
{
    return &live->devices[gt_known_id(&live->trace->devices, device)];
}

const gt_framework *gt_live_segment_framework(gt_live *live, const gt_memory_event_row *event,
                                              const gt_site *site)
{
    const gt_origin *origin = gt_origins_of_stack(live->origins, event->stack);
    if (origin->allocator || origin->library)
        return origin->allocator;
    if (!gt_framework_has_pool(site->framework))
        return NULL;
    int64_t innermost = gt_trace_stack(live->trace, event->stack)->frame;
    bool would_show = gt_live_space_kind(event->kind) == GT_SPACE_DEVICE &&
                      gt_trace_frame(live->trace, innermost)->module;
    return would_show && site->framework->pool.has_own_module ? NULL : site->framework;
}

int64_t gt_live_requester(const gt_trace *trace, gt_sites *sites, const gt_memory_event_row *event)
{
    if (event->kind != GT_MEMORY_PIECE ||
        gt_trace_pool(trace, event->pool)->kind != GT_POOL_ANNOUNCED)
        return event->stack;
    const gt_stack_row *row = gt_trace_stack(trace, event->stack);
    while (row->caller > 0 && row->caller < row->id) {
        const char *function = gt_trace_text(trace, gt_trace_frame(trace, row->frame)->function);
        if (!gt_text_starts(function, "gputrace_") && !gt_text_starts(function, "nvtx"))
            return gt_sites_user_stack(sites, row->caller) ? row->caller : event->stack;
        row = gt_trace_stack(trace, row->caller);
    }
    return event->stack;
}

gt_space *gt_live_space(const gt_live *live, gt_space_kind kind, int64_t place)
{
    gt_space **space = gt_map_find(&live->space_index, kind, place);
    return space ? *space : NULL;
}

/* A framework's tensors share their GPU's space, so that they can own its peak. */
static gt_space_kind locate(const gt_live *live, const gt_memory_event_row *event, int64_t *place)
{
    gt_space_kind kind = gt_live_space_kind(event->kind);
    const gt_pool_row *pool = gt_trace_pool(live->trace, event->pool);
    int64_t device = event->device;
    if (kind == GT_SPACE_POOL && gt_framework_of_pool(pool->kind) && pool->device) {
        kind = GT_SPACE_DEVICE;
        device = pool->device;
    }
    *place = kind == GT_SPACE_DEVICE ? gt_known_id(&live->trace->devices, device)
             : kind == GT_SPACE_POOL ? gt_known_id(&live->trace->pools, event->pool)
                                     : 0;
    return kind;
}

gt_space *gt_live_space_of(const gt_live *live, const gt_memory_event_row *event)
{
    int64_t place;
    gt_space_kind kind = locate(live, event, &place);
    return gt_live_space(live, kind, place);
}

static gt_owner describe_owner(gt_live *live, const gt_memory_event_row *event, const gt_site *site,
                               gt_space_kind kind)
{
    gt_owner owner = {.site = site, .via = site->via, .role = GT_OWNS_BUFFERS};
    if (event->kind == GT_MEMORY_PIECE) {
        owner.framework = gt_framework_of_pool(gt_trace_pool(live->trace, event->pool)->kind);
        owner.role = kind == GT_SPACE_DEVICE ? GT_OWNS_TENSORS : GT_OWNS_PIECES;
        return owner;
    }
    const gt_origin *origin = gt_origins_of_stack(live->origins, event->stack);
    owner.framework = gt_live_segment_framework(live, event, site);
    if (owner.framework) {
        /* Here the framework leaves the pooling to CUDA. */
        owner.role = event->kind == GT_MEMORY_STREAM_ORDERED ? GT_OWNS_BUFFERS : GT_OWNS_SEGMENTS;
    } else if (origin->library) {
        owner.role = GT_OWNS_WORKSPACE;
        owner.library = origin->library;
        owner.via = origin->entry;
    }
    return owner;
}

static gt_owner_stack *find_stack(gt_live *live, const gt_memory_event_row *event,
                                  const gt_site *site)
{
    int64_t place;
    gt_space_kind kind = locate(live, event, &place);
    bool added;
    gt_space **space = gt_map_put(&live->space_index, kind, place, &added);
    if (added) {
        *space = gt_space_new(kind, place);
        gt_vector_push(&live->spaces, *space);
    }
    gt_owner owner = describe_owner(live, event, site, kind);
    gt_owner_stack like = {
        .index = live->stack_count, .site = site, .stack = event->stack, .process = event->process};
    gt_owner_stack *source = gt_space_owner_stack(*space, &like, &owner, &added);
    live->stack_count += added;
    return source;
}

static void observe_usage(gt_usage *usage)
{
    usage->used_peak = gt_max(usage->used_peak, usage->used);
    usage->reserved_peak = gt_max(usage->reserved_peak, usage->reserved);
}

/* Sets one of a pool's figures, and keeps its device's sum of them up to date. */
static void set_figure(int64_t *figure, int64_t *sum, int64_t bytes)
{
    if (bytes == GT_NONE)
        return;
    bytes = gt_live_size(bytes);
    *sum = gt_sum(*sum, bytes - gt_or(*figure, 0));
    *figure = bytes;
}

static void update_pool(gt_live *live, gt_live_pool *pool, int64_t device, int64_t reserved,
                        bool observed)
{
    gt_usage *sum = &gt_live_device_state(live, device)->pools;
    set_figure(&pool->usage.used, &sum->used,
               gt_max(pool->counted_bytes + pool->earlier_bytes, pool->sampled_bytes));
    set_figure(&pool->usage.reserved, &sum->reserved, reserved);
    if (observed) {
        observe_usage(&pool->usage);
        observe_usage(sum);
    }
}

static void count_in_pool(gt_live *live, const gt_block *block, int64_t bytes, bool observed)
{
    const gt_pool_row *row = gt_trace_pool(live->trace, block->pool);
    gt_live_pool *pool = gt_live_pool_state(live, block->pool);
    int64_t device = row->device, reserved = GT_NONE;
    if (block->kind == GT_MEMORY_STREAM_ORDERED && !row->id) {
        device = block->source->owner->space->place;
        pool = &gt_live_device_state(live, device)->ordered;
    }
    if (row->kind == GT_POOL_ANNOUNCED && !pool->has_pieces) {
        reserved = row->bytes;
        *(int64_t *)gt_map_put(&live->regions, row->address, row->process, NULL) = row->id;
    }
    pool->counted_bytes += bytes;
    pool->has_pieces |= block->kind == GT_MEMORY_PIECE;
    if (bytes < 0 && block != &pool->graphs)
        pool->sampled_bytes = gt_max(0, pool->sampled_bytes + bytes);
    update_pool(live, pool, device, reserved, observed);
}

static void close_pool(gt_live *live, int64_t id)
{
    gt_live_pool *pool = gt_live_pool_state(live, id);
    pool->sampled_bytes = 0;
    if (pool->usage.reserved != GT_NONE)
        update_pool(live, pool, gt_trace_pool(live->trace, id)->device, 0, false);
}

static void count_block(gt_live *live, const gt_block *block, gt_block_change change,
                        int64_t time_ns, bool observed)
{
    int64_t sign = change == GT_BLOCK_MADE ? 1 : -1;
    gt_space_change(block->source, block->amount, sign);
    live->total_bytes += sign * block->amount.bytes;
    /* What a context leaves behind goes all at once: the levels in between never existed. */
    if (observed && change != GT_BLOCK_ABANDONED)
        gt_space_observe(block->source->owner->space, time_ns);
    if (block->kind == GT_MEMORY_PIECE || block->kind == GT_MEMORY_STREAM_ORDERED) {
        count_in_pool(live, block, sign * block->amount.bytes, observed);
    } else if (sign < 0) {
        const int64_t *region = gt_map_find(&live->regions, block->address, block->source->process);
        if (region)
            close_pool(live, *region);
    }
    if (live->listener)
        live->listener(live->context, block, change, time_ns);
}

static int64_t expected_rounding(int64_t kind, int64_t bytes)
{
    if (kind != GT_MEMORY_DEVICE && kind != GT_MEMORY_ARRAY)
        return 0;
    int64_t unit = bytes > GT_DRIVER_PAGE / 2 ? GT_DRIVER_PAGE : SMALLEST_BLOCK;
    return (unit - bytes % unit) % unit;
}

static gt_block new_block(gt_live *live, const gt_memory_event_row *event, const gt_site *site)
{
    int64_t bytes = gt_min(gt_live_size(event->bytes), MOST_BYTES - live->total_bytes);
    int64_t asked = gt_live_size(gt_or(event->requested_bytes, bytes));
    return (gt_block){
        .source = find_stack(live, event, site),
        .amount = {bytes, 1, gt_max(0, bytes - asked), expected_rounding(event->kind, bytes)},
        .address = event->address,
        .time_ns = event->time_ns,
        .kind = event->kind,
        .pool = event->pool};
}

static bool is_graph_pool(const gt_live *live, int64_t id)
{
    const gt_pool_row *pool = gt_trace_pool(live->trace, id);
    return pool->kind == GT_POOL_CUDA && gt_text_equal(pool->name, GT_GRAPH_POOL_NAME);
}

/* Makes the graphs' block the difference between the pool's use and its other blocks. */
static void resize_graphs(gt_live *live, int64_t id, int64_t time_ns, bool observed)
{
    gt_live_pool *pool = gt_live_pool_state(live, id);
    gt_block *block = &pool->graphs;
    int64_t others = pool->counted_bytes - block->amount.bytes;
    int64_t bytes =
        gt_min(gt_live_size(pool->graphs_used_bytes - others), MOST_BYTES - live->total_bytes);
    if (!pool->largest_node || bytes == block->amount.bytes)
        return;
    if (block->amount.bytes)
        count_block(live, block, GT_BLOCK_FREED, time_ns, observed);
    gt_owner_stack like = *pool->largest_node;
    gt_space *space = like.owner->space;
    like.index = live->stack_count;
    like.held = (gt_tracked_amount){0};
    bool added;
    *block = (gt_block){gt_space_owner_stack(space, &like,
                                             &(gt_owner){.site = like.site, .role = GT_OWNS_GRAPHS},
                                             &added),
                        {.bytes = bytes, .count = 1},
                        .time_ns = time_ns,
                        .kind = GT_MEMORY_STREAM_ORDERED,
                        .pool = id};
    live->stack_count += added;
    if (bytes)
        count_block(live, block, GT_BLOCK_MADE, time_ns, observed);
}

/* When a graph ends is not in the memory events. Its memory is taken to be back in the pool by the
 * time that its process allocates anything else. */
static void release_graphs(gt_live *live, int64_t process, int64_t time_ns, bool observed)
{
    size_t kept = 0;
    for (size_t i = 0; i < live->busy_graph_pools.count; i++) {
        int64_t id = live->busy_graph_pools.items[i];
        if (gt_trace_pool(live->trace, id)->process != process) {
            live->busy_graph_pools.items[kept++] = id;
            continue;
        }
        gt_live_pool_state(live, id)->graphs_used_bytes = 0;
        resize_graphs(live, id, time_ns, observed);
    }
    live->busy_graph_pools.count = kept;
}

static void note_graph_node(gt_live *live, const gt_block *block)
{
    gt_live_pool *pool = gt_live_pool_state(live, block->pool);
    if (is_graph_pool(live, block->pool) && block->amount.bytes > pool->largest_node_bytes) {
        pool->largest_node_bytes = block->amount.bytes;
        pool->largest_node = block->source;
    }
}

static void set_earlier(gt_live *live, int64_t id, int64_t bytes, int64_t time_ns, bool observed)
{
    gt_live_pool *pool = gt_live_pool_state(live, id);
    const gt_pool_row *row = gt_trace_pool(live->trace, id);
    bytes = gt_live_size(bytes);
    if (bytes == pool->earlier_bytes)
        return;
    gt_memory_event_row like = {.kind = GT_MEMORY_PIECE, .process = row->process, .pool = id};
    if (!pool->earlier)
        pool->earlier = find_stack(live, &like, &gt_live_earlier);
    gt_space_change(pool->earlier, (gt_amount){.bytes = bytes - pool->earlier_bytes}, 1);
    pool->earlier_bytes = bytes;
    if (observed)
        gt_space_observe(pool->earlier->owner->space, time_ns);
    update_pool(live, pool, row->device, GT_NONE, observed);
}

static void end_process(gt_live *live, gt_process_end end)
{
    typedef struct {
        int64_t key[2];
        gt_block block;
    } keyed_block;
    GT_VECTOR(keyed_block) left = {0};
    size_t position = 0;
    int64_t key[2];
    for (const gt_block *block; (block = gt_map_next(&live->blocks, &position, key)) != NULL;)
        if (block->source->process == end.process)
            gt_vector_push(&left, (keyed_block){{key[0], key[1]}, *block});
    for (size_t i = 0; i < left.count; i++) {
        gt_map_remove(&live->blocks, left.items[i].key[0], left.items[i].key[1]);
        count_block(live, &left.items[i].block, GT_BLOCK_ABANDONED, end.time_ns, false);
    }
    gt_vector_free(&left);
    release_graphs(live, end.process, end.time_ns, false);
    for (int64_t id = 1; id <= (int64_t)live->trace->pools.count; id++)
        if (gt_trace_pool(live->trace, id)->process == end.process) {
            set_earlier(live, id, 0, end.time_ns, false);
            close_pool(live, id);
        }
}

void gt_live_advance(gt_live *live, int64_t time_ns)
{
    while (live->ends.count && gt_vector_last(&live->ends)->time_ns < time_ns)
        end_process(live, live->ends.items[--live->ends.count]);
}

static gt_block_change manner_of_release(const gt_live *live, const gt_memory_event_row *event)
{
    if (event->action != GT_MEMORY_RELEASED || event->kind == GT_MEMORY_PIECE || event->call ||
        event->stack || live->imported)
        return GT_BLOCK_FREED;
    int64_t destroyed_ns = gt_trace_context(live->trace, event->context)->destroyed_ns;
    bool with_context = destroyed_ns != GT_NONE && event->time_ns >= destroyed_ns - TEARDOWN_NS;
    return with_context ? GT_BLOCK_ABANDONED : GT_BLOCK_FREED;
}

void gt_live_apply(gt_live *live, const gt_memory_event_row *event, const gt_site *site,
                   bool observed)
{
    gt_live_advance(live, event->time_ns);
    bool allocated = event->action == GT_MEMORY_ALLOCATED;
    if (allocated ? !gt_live_space_kind(event->kind) : event->action != GT_MEMORY_RELEASED)
        return;
    uint64_t pool = event->kind == GT_MEMORY_PIECE ? (uint64_t)event->pool + 1 : 0;
    int64_t scope = (int64_t)(pool << 24 ^ (uint64_t)event->process);

    /* An allocation at a live address shows that a release was lost. A release of an unknown one
     * frees what was allocated before the trace began. */
    const gt_block *found = gt_map_find(&live->blocks, event->address, scope);
    if (found) {
        gt_block block = *found;
        gt_map_remove(&live->blocks, event->address, scope);
        count_block(live, &block, manner_of_release(live, event), event->time_ns, observed);
    } else if (!allocated && event->kind == GT_MEMORY_PIECE) {
        int64_t bytes = gt_live_pool_state(live, event->pool)->earlier_bytes;
        set_earlier(live, event->pool, bytes - gt_live_size(event->bytes), event->time_ns,
                    observed);
    }
    if (allocated) {
        release_graphs(live, event->process, event->time_ns, observed);
        gt_block block = new_block(live, event, site);
        note_graph_node(live, &block);
        *(gt_block *)gt_map_put(&live->blocks, event->address, scope, NULL) = block;
        count_block(live, &block, GT_BLOCK_MADE, event->time_ns, observed);
    }
}

/* An imported trace starts in the middle of a run, and its samples follow their pieces. In a
 * recording a sample may come just before the piece that it includes. */
void gt_live_sample(gt_live *live, const gt_pool_sample_row *sample, bool observed)
{
    gt_live_advance(live, sample->time_ns);
    const gt_pool_row *row = gt_trace_pool(live->trace, sample->pool);
    gt_live_pool *pool = gt_live_pool_state(live, sample->pool);
    pool->limit_bytes = sample->limit_bytes > 0 ? gt_live_size(sample->limit_bytes) : GT_NONE;
    if (!live->imported || !gt_framework_of_pool(row->kind))
        pool->sampled_bytes = gt_live_size(sample->used_bytes);
    else if (sample->used_bytes != GT_NONE)
        set_earlier(live, sample->pool, gt_live_size(sample->used_bytes) - pool->counted_bytes,
                    sample->time_ns, observed);
    update_pool(live, pool, row->device, sample->reserved_bytes, observed);
    if (is_graph_pool(live, sample->pool)) {
        if (!pool->graphs_used_bytes && sample->used_bytes > 0)
            gt_vector_push(&live->busy_graph_pools, sample->pool);
        pool->graphs_used_bytes = gt_live_size(sample->used_bytes);
        resize_graphs(live, sample->pool, sample->time_ns, observed);
    }
}

void gt_live_observe(gt_live *live, int64_t time_ns)
{
    gt_live_advance(live, time_ns);
    for (size_t i = 0; i < live->spaces.count; i++)
        gt_space_observe(live->spaces.items[i], time_ns);
    for (size_t i = 0; i <= live->trace->pools.count; i++)
        observe_usage(&live->pools[i].usage);
    for (size_t i = 0; i <= live->trace->devices.count; i++) {
        observe_usage(&live->devices[i].pools);
        observe_usage(&live->devices[i].ordered.usage);
    }
}
