/* `failed-alloc`, and the `fragmentation` or `padding` behind it. Each line's first refusal in each
 * process is explained, and the rest are counted. */
#include "analyzer/memory/refusal.h"
#include "analyzer/passes/memory/memory.h"
#include "common/alloc.h"
#include "common/units.h"

enum {
    OWNERS_SAID = 3,
    OWNERS_STORED = 20,
};

typedef struct {
    gt_memory *memory;
    gt_map retries; /* by process and GPU: how often in a row CUDA refused a framework's pool */
} refusals;

static void *begin(gt_memory *memory)
{
    refusals *state = GT_NEW(refusals);
    state->memory = memory;
    state->retries = GT_MAP(int64_t);
    return state;
}

static void say_request(gt_finding *finding, const gt_refusal *r, const gt_process_row *process,
                        bool one_of_many)
{
    gt_text line = {0};
    if (process->rank != GT_NONE)
        gt_text_add(&line, "Rank %s", GT_NUMBER(process->rank));
    else if (one_of_many && process->pid != GT_NONE)
        gt_text_add(&line, "Process %lld", (long long)process->pid);
    else
        gt_text_add(&line, "It");
    gt_text_add(&line, " asked for %s", GT_BYTES(r->asked_bytes));
    if (r->padded_bytes != r->asked_bytes)
        gt_text_add(&line, " (%s bytes, %s after alignment)", GT_NUMBER(r->asked_bytes),
                    GT_NUMBER(r->padded_bytes));
    if (r->asked_bytes != GT_NONE)
        gt_finding_say(finding, "%s.", gt_text_string(&line));
    gt_text_free(&line);
}

static void say_free_space(gt_finding *finding, const gt_refusal *r, int64_t ordinal)
{
    gt_text line = {0};
    if (r->pool_bytes != GT_NONE) {
        char *pool = gt_pool_label(r->pool);
        gt_text_add(&line, "Of %s in %s, %s%s free", GT_BYTES(r->pool_bytes), pool,
                    r->pool_free_bytes ? GT_BYTES(r->pool_free_bytes) : "nothing",
                    r->pool_free_bytes ? " were" : " was");
        if (r->gaps > 1)
            gt_text_add(&line, ", the largest piece %s", GT_BYTES(r->largest_free_bytes));
        if (r->limit == GT_LIMIT_POOL)
            gt_text_add(&line, ", and it may not grow beyond %s", GT_BYTES(r->limit_bytes));
        gt_text_add(&line, ". ");
        free(pool);
    }
    if (r->device_free_bytes != GT_NONE)
        gt_text_add(&line, "GPU %s had %s free of %s", GT_NUMBER(ordinal),
                    GT_BYTES(r->device_free_bytes), GT_BYTES(r->device_bytes));
    else if (r->device_bytes > 0)
        gt_text_add(&line, "GPU %s has %s; how much was free was not recorded", GT_NUMBER(ordinal),
                    GT_BYTES(r->device_bytes));
    if (r->others_bytes > 0)
        gt_text_add(&line, "; this process held %s, and others %s", GT_BYTES(r->own_bytes),
                    GT_BYTES(r->others_bytes));
    if (r->neighbour[0])
        gt_text_add(&line, " (%s)", r->neighbour);
    if (line.length)
        gt_finding_say(finding, "%s%s", line.data, gt_text_ends(line.data, ". ") ? "" : ".");
    gt_text_free(&line);
}

static void advise(gt_finding *finding, const gt_refusal *r)
{
    static const struct {
        const char *title, *fix;
    } advice[] = {
        [GT_LIMIT_UNKNOWN] = {"an allocation failed",
                              "check the size asked for, and any limit set through MPS, MIG or "
                              "the pool."},
        [GT_LIMIT_SEGMENT] = {"an allocation failed because its segment is full, not the GPU",
                              "make the segment larger, or keep less in it."},
        [GT_LIMIT_POOL] = {"an allocation failed at its pool's limit",
                           "raise the pool's limit, or hold less at this point."},
        [GT_LIMIT_DEVICE] = {"an allocation failed because the GPU is full",
                             "free the largest owners before this point, or work in smaller "
                             "batches."},
        [GT_LIMIT_OTHER_PROCESS] = {"an allocation failed because other processes hold the memory",
                                    "give each process a GPU of its own with CUDA_VISIBLE_DEVICES, "
                                    "or limit what the others take."},
        [GT_LIMIT_HOST] = {"host memory could not be pinned",
                           "pin less at a time: stage copies through a few reused buffers."},
    };
    finding->row.title = advice[r->limit].title;
    finding->row.fix = advice[r->limit].fix;
    if (r->limit == GT_LIMIT_DEVICE && r->padded_bytes > r->device_bytes && r->device_bytes > 0) {
        finding->row.title = "an allocation is larger than the whole GPU";
        finding->row.fix = "check how the size is computed, or split the work into parts that fit.";
    } else if (r->limit == GT_LIMIT_POOL) {
        finding->row.fix = gt_framework_fix(gt_framework_of_pool(r->pool->kind),
                                            "failed-alloc/pool-limit", finding->row.fix);
    } else if (r->limit == GT_LIMIT_SEGMENT && r->fragmented) {
        finding->row.title = "an allocation failed because its segment has no gap large enough";
    } else if (r->limit == GT_LIMIT_SEGMENT && r->largest_free_bytes >= r->padded_bytes) {
        finding->row.title = "a segment refused an allocation that it had room for";
        finding->row.fix =
            "check the allocator's own rules: its headers, size classes and alignment.";
    } else if (r->limit == GT_LIMIT_SEGMENT && r->device_free_bytes < r->padded_bytes) {
        finding->row.title = "an allocation failed because its segment is full";
    }
}

static void blame_idle_pool(gt_finding *finding, const gt_refusal *r)
{
    if (!r->idle_pool || r->padded_bytes > r->device_free_bytes + r->idle_pool_bytes)
        return;
    char *pool = gt_pool_label(r->idle_pool);
    gt_finding_say(finding,
                   "It would have fitted but for %s that %s had reserved and was not using.",
                   GT_BYTES(r->idle_pool_bytes), pool);
    free(pool);
    finding->row.fix = gt_framework_fix(
        gt_framework_of_pool(r->idle_pool->kind), "failed-alloc/idle-pool",
        r->idle_pool->kind == GT_POOL_CUDA ? "synchronize and call cudaMemPoolTrimTo first, or "
                                             "take this from the pool too, with cudaMallocAsync."
                                           : "make that segment smaller, or take this from it.");
}

static int64_t store(const gt_memory *memory, const gt_refusal *r, const gt_memory_event_row *event,
                     const gt_site *site)
{
    const gt_process_row *process = gt_trace_process(memory->trace, event->process);
    gt_memory_refusal_row row = {
        .at_ns = event->time_ns,
        .pid = process->pid,
        .rank = process->rank,
        .device = gt_memory_ordinal(memory, r->device),
        .function = site->function,
        .file = site->file,
        .line = site->line,
        .limit_name = gt_limit_name(r->limit),
        .limit_bytes = r->limit_bytes,
        .asked_bytes = r->asked_bytes,
        .padded_bytes = r->padded_bytes,
        .free_bytes = r->pool->id ? r->pool_free_bytes : r->device_free_bytes,
        .largest_free_bytes = r->largest_free_bytes,
        .device_free_bytes = r->device_free_bytes,
        .others_bytes = r->others_bytes,
    };
    return gt_inserter_add(memory->run->out, &gt_memory_refusal_table, &row);
}

static void tell_owners(const gt_memory *memory, gt_finding *finding, const gt_shares *shares,
                        int64_t refusal)
{
    gt_memory_owner_row row = gt_memory_owner_blank;
    row.moment = "refusal";
    row.refusal = refusal;
    for (size_t i = 0; i < shares->count && i < OWNERS_STORED; i++) {
        gt_memory_store_share(memory, row, &shares->items[i]);
        if (i >= OWNERS_SAID || shares->items[i].amount.bytes < shares->items->amount.bytes / 20)
            continue;
        char *label = gt_share_label(&shares->items[i]);
        gt_finding_say(finding, "%s %s: %s.", i ? "Next, with" : "The largest owner then, with",
                       GT_BYTES(shares->items[i].amount.bytes), label);
        free(label);
    }
}

static void find_fragmentation(const gt_memory *memory, const gt_refusal *r,
                               const gt_memory_event_row *event, const gt_site *site)
{
    gt_finding *finding =
        gt_findings_get(memory->run->findings, GT_KIND_FRAGMENTATION, NULL, site, event->process);
    gt_finding_occurs(finding, event->time_ns, 0, event->stack, event->process);
    finding->row.device = gt_memory_ordinal(memory, r->device);
    finding->row.bytes = r->pool_free_bytes;
    char *pool = gt_pool_label(r->pool);
    gt_finding_say(finding,
                   "%s were free in %s, in %s pieces. The largest had %s, and %s were needed.",
                   GT_BYTES(r->pool_free_bytes), pool, GT_NUMBER(r->gaps),
                   GT_BYTES(r->largest_free_bytes), GT_BYTES(r->padded_bytes));
    free(pool);
    finding->row.fix = gt_framework_fix(
        gt_framework_of_pool(r->pool->kind), "fragmentation",
        "allocate what lives long first or from a pool of its own, so that freed pieces "
        "join.");
}

/* Padding is to blame if the request would have fitted without it. */
static void find_padding(const gt_memory *memory, const gt_refusal *r, const gt_shares *shares,
                         int64_t time_ns)
{
    int64_t padding = 0;
    for (size_t i = 0; i < shares->count; i++)
        padding += shares->items[i].amount.padding;
    if (r->limit != GT_LIMIT_SEGMENT || r->pool_free_bytes == GT_NONE ||
        r->pool_free_bytes >= r->padded_bytes || r->pool_free_bytes + padding < r->asked_bytes ||
        padding < r->pool_bytes / 20)
        return;
    for (size_t i = 0; i < shares->count; i++)
        if (shares->items[i].amount.padding > padding / 10)
            gt_memory_find_padding(memory, &shares->items[i], GT_NOW, time_ns);
}

static void report(gt_memory *memory, const gt_memory_event_row *event, const char *call,
                   const gt_site *site)
{
    gt_finding *finding =
        gt_findings_get(memory->run->findings, GT_KIND_FAILED_ALLOC, call, site,
                        2 * gt_known_id(&memory->trace->processes, event->process));
    gt_finding_occurs(finding, event->time_ns, 0, event->stack, event->process);
    if (finding->row.count > 1)
        return;
    gt_refusal r;
    gt_error error;
    if (!gt_refusal_explain(&r, memory->live, event, &error)) {
        gt_run_fail(memory->run, &error);
        return;
    }
    finding->row.bytes = r.asked_bytes;
    finding->row.device = gt_memory_ordinal(memory, r.device);
    say_request(finding, &r, gt_trace_process(memory->trace, event->process),
                memory->trace->processes.count > 1);
    say_free_space(finding, &r, finding->row.device);
    advise(finding, &r);
    blame_idle_pool(finding, &r);
    bool has_other_cause =
        r.padded_bytes > r.device_bytes ||
        (r.idle_pool && r.padded_bytes <= r.device_free_bytes + r.idle_pool_bytes);
    if ((r.limit == GT_LIMIT_DEVICE || r.limit == GT_LIMIT_POOL) && !has_other_cause)
        memory->out_of_memory = finding;
    const gt_space *space = gt_live_space_of(memory->live, event);
    gt_shares shares = space ? gt_space_shares(space, GT_NOW) : (gt_shares){0};
    tell_owners(memory, finding, &shares, store(memory, &r, event, site));
    if (r.fragmented)
        find_fragmentation(memory, &r, event, site);
    find_padding(memory, &r, &shares, event->time_ns);
    gt_vector_free(&shares);
}

static bool sees_inside(const gt_memory *memory, int64_t process, const gt_framework *framework)
{
    for (int64_t id = 1; id <= (int64_t)memory->trace->pools.count; id++) {
        const gt_pool_row *pool = gt_trace_pool(memory->trace, id);
        if (pool->process == process && gt_framework_of_pool(pool->kind) == framework)
            return true;
    }
    return false;
}

/* A pool that CUDA refuses empties its cache and tries again; JAX's goes on with smaller sizes. It
 * has failed only when it says so itself or, where it cannot, when the second try fails too. */
static void refuse(refusals *state, const gt_memory_event_row *event, const char *call)
{
    gt_memory *memory = state->memory;
    const gt_site *site = gt_run_site(memory->run, event->thread, event->stack);
    const gt_framework *framework = event->kind == GT_MEMORY_PIECE
                                        ? NULL
                                        : gt_live_segment_framework(memory->live, event, site);
    if (framework && gt_live_space_kind(event->kind) == GT_SPACE_DEVICE) {
        int64_t *tries = gt_map_put(&state->retries, event->process, event->device, NULL);
        if (++*tries < 2 || framework->pool.asks_for_less ||
            sees_inside(memory, event->process, framework))
            return;
    }
    gt_map_remove(&state->retries, event->process, event->device);
    if (gt_run_selects(memory->run, event->process, event->time_ns))
        report(memory, event, call, site);
}

static void on_refusal(void *context, const gt_memory_event_row *event)
{
    refusals *state = context;
    const gt_last_call *call = gt_memory_last_call(state->memory, event->thread);
    bool by_call = event->call && event->call == call->id;
    if (gt_refusal_is_out_of_memory(event, call))
        refuse(state, event, by_call ? call->name : NULL);
}

/* Other profilers keep a call's result, but have no record of a failed allocation. */
static void on_call(void *context, const gt_call *call)
{
    refusals *state = context;
    const gt_call_row *row = call->row;
    gt_role role = call->type->role;
    if (row->result != GT_OUT_OF_MEMORY || row->depth > 0 || !state->memory->live->imported ||
        (role != GT_ROLE_ALLOCATE && role != GT_ROLE_ALLOCATE_ASYNC))
        return;
    gt_memory_event_row event = gt_memory_event_blank;
    event.time_ns = call->start_ns;
    event.kind = gt_text_contains(call->name, "Host")      ? GT_MEMORY_PINNED
                 : gt_text_contains(call->name, "Managed") ? GT_MEMORY_MANAGED
                                                           : GT_MEMORY_DEVICE;
    event.process = call->process;
    event.thread = row->thread;
    event.device = call->device;
    event.bytes = row->bytes;
    event.stack = row->stack;
    refuse(state, &event, call->name);
}

static void on_block(void *context, const gt_block *block, gt_block_change change, int64_t time_ns)
{
    refusals *state = context;
    const gt_owner_stack *source = block->source;
    const gt_owner *owner = source->owner;
    if (!state->retries.count || change != GT_BLOCK_MADE || owner->role != GT_OWNS_SEGMENTS ||
        !gt_map_remove(&state->retries, source->process, owner->space->place) ||
        !gt_run_selects(state->memory->run, source->process, time_ns))
        return;
    gt_finding *finding =
        gt_findings_get(state->memory->run->findings, GT_KIND_FAILED_ALLOC, NULL, owner->site, 1);
    gt_finding_occurs(finding, time_ns, block->amount.bytes, source->stack, source->process);
    finding->row.bytes = gt_max(finding->row.bytes, block->amount.bytes);
    finding->row.device = gt_memory_ordinal(state->memory, owner->space->place);
    if (finding->row.count > 1)
        return;
    finding->weight = GT_WEIGHT_INFORMATION;
    finding->row.title = "the GPU was full, but the allocation succeeded when tried again";
    gt_finding_say(finding, "%s's pool had to give back its cache or ask for less. Nothing failed.",
                   owner->framework->name);
    finding->row.fix =
        "lower the peak if this happens in every step: each retry waits for the GPU.";
}

static void free_part(void *context)
{
    refusals *state = context;
    gt_map_free(&state->retries);
    free(state);
}

const gt_memory_part gt_memory_refusal = {
    .begin = begin, .call = on_call, .block = on_block, .refusal = on_refusal, .free = free_part};
