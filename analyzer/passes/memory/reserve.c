/* `unused-reserve`: a pool that holds far more than it ever hands out, and why it could not use
 * what it had; and a framework that takes a share of the GPU at start, whatever it needs. */
#include "analyzer/memory/free_pieces.h"
#include "analyzer/passes/memory/memory.h"
#include "common/alloc.h"
#include "common/units.h"

#define LEAST_UNUSED (INT64_C(1) << 30)

/* What one process's pools of one framework, or CUDA's own, took on one GPU. */
typedef struct {
    const gt_framework *framework;
    int64_t process, device;
    gt_block first, largest;
    gt_map by_owner;        /* owner_reserve */
    int64_t bytes;          /* ever taken */
    int64_t outgrown_bytes; /* in segments that were larger than all before them */
    /* The last time that it grew by a quarter while much was free. */
    int64_t probed_reserve, free_bytes, wanted_bytes;
    gt_free_pieces gaps;
} pool_history;

typedef struct {
    const gt_owner_stack *source;
    int64_t bytes, count;
} owner_reserve;

typedef struct {
    gt_memory *memory;
    GT_VECTOR(pool_history) histories;
} reserve_search;

static void *begin(gt_memory *memory)
{
    /* A range or an imported trace shows a part of a run, whose other parts may have used it all.
     */
    if (memory->run->options->range || memory->live->imported)
        return NULL;
    reserve_search *state = GT_NEW(reserve_search);
    state->memory = memory;
    return state;
}

static pool_history *find_history(const reserve_search *state, const gt_framework *framework,
                                  int64_t process, int64_t device)
{
    for (size_t i = 0; i < state->histories.count; i++) {
        pool_history *history = &state->histories.items[i];
        if (history->framework == framework && history->process == process &&
            history->device == device)
            return history;
    }
    return NULL;
}

static void probe_gaps(const gt_memory *memory, pool_history *history, const gt_block *block)
{
    for (int64_t id = 1; id <= (int64_t)memory->trace->pools.count; id++) {
        const gt_pool_row *pool = gt_trace_pool(memory->trace, id);
        const gt_usage *usage = &gt_live_pool_state(memory->live, id)->usage;
        int64_t reserved = gt_live_size(usage->reserved),
                unused = reserved - gt_live_size(usage->used);
        if (gt_framework_of_pool(pool->kind) != history->framework ||
            pool->process != history->process || pool->device != history->device ||
            unused < LEAST_UNUSED / 2 || reserved < history->probed_reserve / 4 * 5)
            continue;
        history->probed_reserve = reserved;
        history->free_bytes = unused;
        history->wanted_bytes = block->amount.bytes;
        history->gaps = gt_free_pieces_of(memory->live, pool, block);
    }
}

static void on_block(void *context, const gt_block *block, gt_block_change change, int64_t time_ns)
{
    (void)time_ns;
    reserve_search *state = context;
    const gt_owner *owner = block->source->owner;
    bool is_segment = owner->role == GT_OWNS_SEGMENTS && owner->space->kind == GT_SPACE_DEVICE;
    if (change != GT_BLOCK_MADE || (!is_segment && block->kind != GT_MEMORY_STREAM_ORDERED))
        return;
    const gt_framework *framework = is_segment ? owner->framework : NULL;
    pool_history *history =
        find_history(state, framework, block->source->process, owner->space->place);
    if (!history) {
        gt_vector_push(&state->histories,
                       (pool_history){framework, block->source->process, owner->space->place,
                                      *block, .by_owner = GT_MAP(owner_reserve)});
        history = gt_vector_last(&state->histories);
    }
    history->bytes = gt_sum(history->bytes, block->amount.bytes);
    if (block->amount.bytes > history->largest.amount.bytes) {
        history->outgrown_bytes = gt_sum(history->outgrown_bytes, block->amount.bytes);
        history->largest = *block;
    }
    owner_reserve *share = gt_map_put(&history->by_owner, owner->number, 0, NULL);
    *share =
        (owner_reserve){block->source, gt_sum(share->bytes, block->amount.bytes), share->count + 1};
    if (is_segment)
        probe_gaps(state->memory, history, block);
}

/* The line that made the pool grow most. */
static owner_reserve main_owner(const pool_history *history)
{
    owner_reserve most = {history->first.source, 0, 1};
    size_t position = 0;
    for (const owner_reserve *share;
         (share = gt_map_next(&history->by_owner, &position, NULL)) != NULL;)
        most = share->bytes > most.bytes ? *share : most;
    return most;
}

static gt_finding *add_finding(const gt_memory *memory, int64_t stack, const gt_site *site,
                               int64_t process, int64_t device, int64_t time_ns, int64_t bytes)
{
    gt_finding *finding =
        gt_findings_get(memory->run->findings, GT_KIND_UNUSED_RESERVE, NULL, site, device);
    gt_finding_occurs(finding, time_ns, bytes, stack, process);
    finding->row.bytes = gt_sum(finding->row.bytes, bytes);
    finding->row.device = gt_memory_ordinal(memory, device);
    return finding;
}

/* Returns the topic of the advice. */
static const char *say_why(gt_finding *finding, const pool_history *history)
{
    const gt_free_pieces *gaps = &history->gaps;
    if (history->first.kind == GT_MEMORY_VIRTUAL) {
        gt_finding_say(
            finding,
            "Its segments can grow, but each stream and each CUDA graph has segments of its own.");
        return "unused-reserve/streams";
    }
    if (!history->probed_reserve || gaps->count == GT_NONE)
        return "unused-reserve/pieces";
    if (gaps->largest_bytes >= history->wanted_bytes) {
        gt_finding_say(finding,
                       "It took %s more from CUDA while a piece of %s was free. A free piece "
                       "serves only the stream or the CUDA graph that it was made for.",
                       GT_BYTES(history->wanted_bytes), GT_BYTES(gaps->largest_bytes));
        return "unused-reserve/streams";
    }
    bool outgrown = history->outgrown_bytes >= history->bytes / 4;
    gt_finding_say(finding, "%s: it needed %s while %s were free in %s pieces, the largest %s.",
                   outgrown ? "The requests keep getting larger, and segments cannot be joined"
                            : "Its free memory is in pieces too small",
                   GT_BYTES(history->wanted_bytes), GT_BYTES(history->free_bytes),
                   GT_NUMBER(gaps->count), GT_BYTES(gaps->largest_bytes));
    return outgrown ? "unused-reserve/sizes" : "unused-reserve/pieces";
}

static void check_pool(const reserve_search *state, const gt_pool_row *pool)
{
    const gt_memory *memory = state->memory;
    const gt_usage *usage = &gt_live_pool_state(memory->live, pool->id)->usage;
    int64_t unused = usage->reserved_peak - usage->used_peak;
    if (usage->reserved_peak == GT_NONE || usage->used_peak <= 0 || unused <= usage->used_peak ||
        unused < LEAST_UNUSED)
        return;
    const gt_framework *framework = gt_framework_of_pool(pool->kind);
    const pool_history *history = pool->kind == GT_POOL_ANNOUNCED
                                      ? NULL
                                      : find_history(state, framework, pool->process, pool->device);
    const gt_owner_stack *source = history ? main_owner(history).source : NULL;
    gt_finding *finding =
        add_finding(memory, source ? source->stack : pool->stack,
                    source ? source->site : gt_sites_of_stack(memory->run->sites, pool->stack),
                    pool->process, pool->device, history ? history->largest.time_ns : 0, unused);
    if (finding->row.count > 1)
        return;
    char *label = gt_pool_label(pool);
    finding->row.title =
        gt_findings_keep(memory->run->findings, "%s reserves far more than it uses", label);
    free(label);
    gt_finding_say(finding, "It reserved %s, and at most %s were in use.",
                   GT_BYTES(usage->reserved_peak), GT_BYTES(usage->used_peak));
    if (framework && history) {
        gt_finding_say(finding, "This line made it grow %s times, by %s in all.",
                       GT_NUMBER(main_owner(history).count), GT_BYTES(main_owner(history).bytes));
        finding->row.fix = gt_framework_fix(framework, say_why(finding, history), finding->row.fix);
    } else if (pool->kind == GT_POOL_ANNOUNCED) {
        finding->row.fix = "make the segment smaller.";
    } else if (!framework) {
        finding->row.fix = "lower the pool's cudaMemPoolAttrReleaseThreshold, or call "
                           "cudaMemPoolTrimTo; for graphs, cudaDeviceGraphMemTrim.";
    }
}

/* A pool that grows on demand doubles, so its segments are powers of two. */
static void check_preallocation(const gt_memory *memory, const pool_history *history)
{
    const gt_block *first = &history->first;
    int64_t bytes = first->amount.bytes,
            size = gt_trace_device(memory->trace, history->device)->memory_bytes;
    if (!history->framework || !history->framework->pool.preallocates || bytes < LEAST_UNUSED ||
        (bytes & (bytes - 1)) == 0)
        return;
    gt_finding *finding = add_finding(memory, first->source->stack, first->source->site,
                                      history->process, history->device, first->time_ns, bytes);
    if (finding->row.count > 1)
        return;
    /* It is meant for a program that has the GPU to itself, and a long job may well fill it. */
    if (memory->run->summary.steps > 0)
        finding->weight = GT_WEIGHT_INFORMATION;
    finding->row.title =
        gt_findings_keep(memory->run->findings, "%s preallocates its pool, whatever it needs",
                         history->framework->name);
    if (size > 0)
        gt_finding_say(
            finding,
            "Its first use of the GPU took %s, %s of it, and that is what nvidia-smi shows.",
            GT_BYTES(bytes), GT_PERCENT(bytes, size));
    gt_finding_say(finding, "How much of that was used is not recorded.");
    finding->row.fix =
        gt_framework_fix(history->framework, "unused-reserve/preallocation", finding->row.fix);
}

static void finish(void *context)
{
    const reserve_search *state = context;
    for (int64_t id = 1; id <= (int64_t)state->memory->trace->pools.count; id++)
        check_pool(state, gt_trace_pool(state->memory->trace, id));
    for (size_t i = 0; i < state->histories.count; i++)
        check_preallocation(state->memory, &state->histories.items[i]);
}

static void free_part(void *context)
{
    reserve_search *state = context;
    for (size_t i = 0; i < state->histories.count; i++)
        gt_map_free(&state->histories.items[i].by_owner);
    gt_vector_free(&state->histories);
    free(state);
}

const gt_memory_part gt_memory_reserve = {
    .begin = begin, .block = on_block, .finish = finish, .free = free_part};
