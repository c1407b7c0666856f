/* `alloc-churn` and `handle-churn`: what one line makes, destroys and makes again. They need only
 * calls, which every trace has. Time that a call spent waiting for the GPU belongs to its
 * wait, and is left out. */
#include "analyzer/passes/memory/memory.h"
#include "common/alloc.h"
#include "common/units.h"

enum {
    FEWEST_ALLOCATIONS = 20,
    FEWEST_HANDLES = 5,
    LEAST_COST_NS = 1000000,
    LEAST_SHARE = 50, /* one part in this many of the loop's time */
    /* A stream-ordered allocation takes this long only if its pool had to get memory. */
    SLOW_ORDERED_NS = 100000,
    /* A small buffer costs no more than a few launches, so it takes very many to matter. */
    CHEAP_NS = 100000,
    LEAST_CHEAP_COST_NS = 100000000,
};

typedef struct {
    const gt_site *site, *undo_site;
    const char *call;
    const gt_origin *origin; /* NULL for allocations */
    bool ordered;
    const gt_advice *advice; /* its framework's, for the frees */
    int64_t made, repeats;
    int64_t steps, last_step; /* in which it was made again */
    int64_t spare;            /* destroyed, and not yet made again */
    bool repeating;           /* the last one made took the place of one destroyed */
    int64_t making_ns, destroying_ns, blocked_ns, destroyed;
    int64_t exposed_ns; /* of a handle's time, that with no GPU work to hide behind */
    int64_t least_bytes, most_bytes;
    int64_t first_ns, loop_ns, last_ns, stack, process, device;
} cycle;

typedef struct {
    int64_t spent_ns, blocked_ns, end_ns;
    const gt_advice *advice;
    const gt_site *site;
} effort;

typedef struct {
    cycle *allocated;   /* last */
    int64_t allocation; /* the id of that call */
    int64_t free;       /* the id of the last call that frees */
    effort freeing;
    const gt_origin *entry; /* the making or destroying that the last call was part of */
    cycle *handle;
    int64_t end_ns;
} churn_thread;

typedef struct {
    gt_memory *memory;
    bool sees_blocks;
    int64_t busy_until_ns; /* of all the GPU work launched so far */
    churn_thread *threads;
    GT_VECTOR(cycle *) cycles;
    gt_map index;
    gt_map blocks;  /* the cycle of each live address */
    gt_map handles; /* the cycle that last made one, by process and library */
} churn;

static void *begin(gt_memory *memory)
{
    churn *state = GT_NEW(churn);
    state->memory = memory;
    state->sees_blocks = gt_trace_recorded(memory->trace, "allocations");
    state->threads = gt_alloc(memory->trace->threads.count + 1, sizeof(churn_thread));
    state->index = state->blocks = state->handles = GT_MAP(cycle *);
    return state;
}

static cycle *make(churn *state, const gt_call *call, const gt_origin *origin)
{
    const gt_site *site = gt_run_site(state->memory->run, call->row->thread, call->row->stack);
    bool added;
    cycle **slot = gt_map_put(&state->index, site->id,
                              origin ? (intptr_t)origin->entry : call->row->api, &added);
    if (added) {
        *slot = GT_NEW(cycle);
        **slot = (cycle){.site = site,
                         .call = origin ? origin->entry : call->name,
                         .origin = origin,
                         .ordered = call->type->role == GT_ROLE_ALLOCATE_ASYNC,
                         .least_bytes = INT64_MAX,
                         .most_bytes = GT_NONE,
                         .first_ns = call->start_ns};
        gt_vector_push(&state->cycles, *slot);
    }
    cycle *c = *slot;
    c->made++;
    c->repeating = c->spare > 0;
    if (!c->repeating)
        return c;
    c->spare--;
    if (!c->repeats++)
        c->loop_ns = call->start_ns;
    c->steps += state->memory->run->step > c->last_step;
    c->last_step = state->memory->run->step;
    c->stack = call->row->stack;
    c->process = call->process;
    c->device = call->device;
    return c;
}

static effort effort_of(const churn *state, const gt_call *call, int64_t from_ns)
{
    int64_t blocked_ns = call->stall ? call->stall->blocked_ns : 0;
    return (effort){gt_max(0, call->end_ns - from_ns - blocked_ns), blocked_ns, call->end_ns,
                    call->reason && call->reason->variant ? call->reason->advice : NULL,
                    gt_run_site(state->memory->run, call->row->thread, call->row->stack)};
}

/* Only what making it once would save is counted. */
static void spend(cycle *c, int64_t *total_ns, effort e)
{
    if (!c->repeating)
        return;
    if (total_ns == &c->destroying_ns)
        c->undo_site = e.site;
    *total_ns = gt_sum(*total_ns, e.spent_ns);
    c->blocked_ns = gt_sum(c->blocked_ns, e.blocked_ns);
    c->last_ns = gt_max(c->last_ns, e.end_ns);
}

static void on_allocation(churn *state, churn_thread *thread, const gt_call *call)
{
    cycle *c = thread->allocated = make(state, call, NULL);
    thread->allocation = call->row->id;
    spend(c, &c->making_ns, effort_of(state, call, call->start_ns));
}

static void count_free(cycle *c, effort e)
{
    if (!c || c->destroyed == c->made)
        return;
    c->spare++;
    c->destroyed++;
    c->advice = e.advice;
    spend(c, &c->destroying_ns, e);
}

/* Without memory events, a free is taken to be of what its thread allocated last. */
static void on_free(const churn *state, churn_thread *thread, const gt_call *call)
{
    thread->free = call->row->id;
    thread->freeing = effort_of(state, call, call->start_ns);
    if (!state->sees_blocks)
        count_free(thread->allocated, thread->freeing);
}

static void on_block(void *context, const gt_block *block, gt_block_change change, int64_t time_ns)
{
    (void)time_ns;
    churn *state = context;
    if (block->kind == GT_MEMORY_PIECE)
        return;
    const gt_memory_event_row *event = state->memory->event;
    const churn_thread *thread =
        event && event->call
            ? &state->threads[gt_known_id(&state->memory->trace->threads, event->thread)]
            : NULL;
    int64_t process = block->source->process;
    if (change != GT_BLOCK_MADE) {
        cycle **found = gt_map_find(&state->blocks, block->address, process);
        if (found && thread && event->call == thread->free)
            count_free(*found, thread->freeing);
        gt_map_remove(&state->blocks, block->address, process);
    } else if (thread && event->call == thread->allocation) {
        cycle *c = thread->allocated;
        *(cycle **)gt_map_put(&state->blocks, block->address, process, NULL) = c;
        c->least_bytes = gt_min(c->least_bytes, block->amount.bytes);
        c->most_bytes = gt_max(c->most_bytes, block->amount.bytes);
    }
}

/* The library's function is not traced, so it is taken to last from its first call to its last. */
static void on_handle(churn *state, churn_thread *thread, const gt_call *call,
                      const gt_origin *origin)
{
    bool creates = origin->action == GT_HANDLE_CREATE;
    bool continues = thread->entry && thread->entry->entry == origin->entry;
    if (!continues) {
        cycle **last = gt_map_put(&state->handles, call->process, (intptr_t)origin->library, NULL);
        if (creates)
            *last = make(state, call, origin);
        else if (*last)
            (*last)->spare = 1;
        thread->handle = *last;
    }
    cycle *c = thread->handle;
    effort e = effort_of(state, call, continues ? thread->end_ns : call->start_ns);
    if (c)
        spend(c, creates ? &c->making_ns : &c->destroying_ns, e);
    if (c && c->repeating)
        c->exposed_ns =
            gt_sum(c->exposed_ns, gt_max(0, gt_min(e.spent_ns, e.end_ns - state->busy_until_ns)));
    thread->entry = origin;
    thread->end_ns = call->end_ns;
}

static void on_call(void *context, const gt_call *call)
{
    churn *state = context;
    const gt_call_row *row = call->row;
    if (row->depth > 0 || !row->id || !call->selected)
        return;
    churn_thread *thread =
        &state->threads[gt_known_id(&state->memory->trace->threads, row->thread)];
    if (call->op_count && gt_op_is_timed(&call->ops[call->op_count - 1]))
        state->busy_until_ns =
            gt_max(state->busy_until_ns, gt_op_end(&call->ops[call->op_count - 1]));
    const gt_origin *origin = gt_origins_of_stack(state->memory->live->origins, row->stack);
    if (origin->action != GT_HANDLE_USE) {
        on_handle(state, thread, call, origin);
        return;
    }
    gt_role role = call->type->role;
    if (thread->entry && gt_memory_leaves(state->memory, call, thread->entry))
        thread->entry = NULL;
    if (row->result > 0 || row->flags & GT_CALL_CAPTURED)
        return;
    if (role == GT_ROLE_ALLOCATE || role == GT_ROLE_ALLOCATE_ASYNC)
        on_allocation(state, thread, call);
    else if (role == GT_ROLE_FREE || role == GT_ROLE_FREE_ASYNC)
        on_free(state, thread, call);
}

static const char *allocation_fix(const cycle *c)
{
    if (c->ordered)
        return "raise the pool's cudaMemPoolAttrReleaseThreshold, so that it keeps its memory "
               "across synchronizations.";
    /* What stops the frees stops the allocations too. */
    if (c->advice && c->advice->outlook == GT_REMOVABLE)
        return c->advice->fix;
    return gt_framework_fix(
        c->site->framework, "alloc-churn",
        gt_text_contains(c->call, "Host")
            ? "pin one staging buffer before the loop, and reuse it."
            : "allocate it once before the loop, or use cudaMallocAsync and cudaFreeAsync.");
}

static void describe(gt_findings *findings, gt_finding *finding, const cycle *c)
{
    gt_text what = {0};
    if (c->origin)
        gt_text_add(&what, "A %s %s", c->origin->library, c->origin->object);
    else if (c->most_bytes == GT_NONE)
        gt_text_add(&what, "A buffer");
    else if (c->least_bytes == c->most_bytes)
        gt_text_add(&what, "A buffer of %s", GT_BYTES(c->most_bytes));
    else
        gt_text_add(&what, "A buffer of %s to %s", GT_BYTES(c->least_bytes),
                    GT_BYTES(c->most_bytes));
    gt_finding_say(
        finding, "%s takes %s to make and %s to destroy each time: %s of the loop.", what.data,
        GT_TIME(c->making_ns / c->repeats), GT_TIME(c->destroying_ns / c->repeats),
        GT_PERCENT(gt_min(finding->row.cost_ns, c->last_ns - c->loop_ns), c->last_ns - c->loop_ns));
    gt_text_free(&what);
    finding->row.fix = c->origin ? gt_findings_keep(findings,
                                                    "make the %s once, before the loop, "
                                                    "and keep it for each later use.",
                                                    c->origin->object)
                                 : allocation_fix(c);
}

static bool matters(const cycle *c, int64_t cost_ns)
{
    if (c->repeats + 1 < (c->origin ? FEWEST_HANDLES : FEWEST_ALLOCATIONS) ||
        cost_ns < gt_max(LEAST_COST_NS, (c->last_ns - c->loop_ns) / LEAST_SHARE))
        return false;
    if (c->origin)
        return true;
    bool shares_pages = c->most_bytes != GT_NONE && c->most_bytes <= GT_DRIVER_PAGE / 2 &&
                        !gt_text_contains(c->call, "Host");
    /* Without stacks, only steps show that it is one buffer in a loop, and not many different. */
    if (!c->stack && c->steps < FEWEST_ALLOCATIONS / 2)
        return false;
    if (c->ordered
            ? c->making_ns / c->repeats < SLOW_ORDERED_NS
            : (shares_pages || cost_ns / c->repeats < CHEAP_NS) && cost_ns < LEAST_CHEAP_COST_NS)
        return false;
    /* Where the frees mostly wait, their finding already names the line and has the same fix. */
    return c->blocked_ns < cost_ns;
}

static void finish(void *context)
{
    const churn *state = context;
    gt_findings *findings = state->memory->run->findings;
    for (size_t i = 0; i < state->cycles.count; i++) {
        const cycle *c = state->cycles.items[i];
        int64_t cost_ns = gt_sum(c->making_ns, c->destroying_ns);
        if (!matters(c, cost_ns))
            continue;
        gt_finding *finding =
            gt_findings_get(findings, c->origin ? GT_KIND_HANDLE_CHURN : GT_KIND_ALLOC_CHURN,
                            gt_text_equal(c->call, c->site->via) ? NULL : c->call, c->site, 0);
        gt_finding_occurs(finding, c->loop_ns, 1, c->stack, c->process);
        finding->undo_site = c->undo_site;
        finding->row.first_ns = c->first_ns;
        finding->row.last_ns = c->last_ns;
        finding->row.count = c->made;
        finding->row.cost_ns = cost_ns;
        finding->row.bytes = c->most_bytes;
        finding->row.device = gt_memory_ordinal(state->memory, c->device);
        /* Replay prices allocations, but does not know a library's own time. */
        if (c->origin && gt_trace_recorded(state->memory->trace, "gpu_ops"))
            finding->row.saving_ns = gt_min(c->exposed_ns, c->last_ns - c->loop_ns);
        describe(findings, finding, c);
    }
}

static void free_part(void *context)
{
    churn *state = context;
    for (size_t i = 0; i < state->cycles.count; i++)
        free(state->cycles.items[i]);
    gt_vector_free(&state->cycles);
    gt_map_free(&state->index);
    gt_map_free(&state->blocks);
    gt_map_free(&state->handles);
    free(state->threads);
    free(state);
}

const gt_memory_part gt_memory_churn = {
    .begin = begin, .call = on_call, .block = on_block, .finish = finish, .free = free_part};
