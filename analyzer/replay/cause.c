#include "analyzer/replay/cause.h"

#include <stdlib.h>
#include <string.h>

#include "analyzer/cuda/engine.h"
#include "common/alloc.h"

enum {
    OPEN_ALLOCATIONS = 16
};

typedef struct {
    int64_t cause, bytes;
    bool spare;
} open_allocation;

typedef struct {
    bool downloading; /* the last work that it queued was a copy to the host */
    int open_count;
    open_allocation open[OPEN_ALLOCATIONS]; /* its latest that are not yet freed */
} cause_thread;

typedef struct {
    gt_cause cause;
    int64_t freed, freed_by; /* an allocation's buffers that could be used again, and by what */
} cause_entry;

struct gt_causes {
    gt_run *run;
    const gt_ordering *ordering;
    GT_VECTOR(cause_entry) entries;
    gt_map ids;        /* by site and variant, and by call, type and kind */
    gt_map last_nodes; /* by cause and thread, for causes that need data */
    cause_thread *threads;
};

gt_causes *gt_causes_new(gt_run *run, const gt_ordering *ordering)
{
    gt_causes *causes = GT_NEW(gt_causes);
    causes->run = run;
    causes->ids = causes->last_nodes = GT_MAP(int64_t);
    causes->threads = gt_alloc(run->trace->threads.count + 1, sizeof *causes->threads);
    causes->ordering = ordering;
    gt_vector_push(&causes->entries, (cause_entry){0});
    return causes;
}

void gt_causes_free(gt_causes *causes)
{
    if (!causes)
        return;
    gt_vector_free(&causes->entries);
    gt_map_free(&causes->ids);
    gt_map_free(&causes->last_nodes);
    free(causes->threads);
    free(causes);
}

static int64_t find(gt_causes *causes, const gt_call *call, gt_cause_type type, gt_kind_id kind)
{
    const gt_finding *finding = type == GT_BY_WAIT && call->stall ? call->stall->finding : NULL;
    const gt_site *site =
        finding ? finding->site : gt_run_site(causes->run, call->row->thread, call->row->stack);
    uint64_t what = (uint64_t)call->row->api << 16 | (uint64_t)kind << 4 | type;
    const gt_wait_reason *reason = type == GT_BY_WAIT ? call->reason : NULL;
    const gt_advice *advice = reason ? reason->advice : NULL;
    int64_t *id = gt_map_put(&causes->ids, (reason ? reason->variant << 32 : 0) | site->id,
                             (int64_t)what, NULL);
    if (!*id) {
        *id = (int64_t)causes->entries.count;
        gt_cause cause = {.type = type,
                          .kind = kind,
                          .call = call->name,
                          .site = site,
                          .key = advice ? advice->cause : NULL,
                          .unavoidable = advice && advice->outlook != GT_REMOVABLE};
        gt_vector_push(&causes->entries, (cause_entry){.cause = cause});
    }
    if (finding)
        causes->entries.items[*id].cause.finding = finding->row.id;
    return *id;
}

static gt_blame blame_allocation(gt_causes *causes, const gt_call *call, cause_thread *thread)
{
    int64_t id = find(causes, call, GT_BY_ALLOCATION, GT_KIND_COUNT);
    cause_entry *maker = &causes->entries.items[id];
    bool spare = maker->freed > 0;
    maker->freed -= spare;
    if (thread->open_count == OPEN_ALLOCATIONS)
        memmove(thread->open, thread->open + 1,
                (size_t)--thread->open_count * sizeof(open_allocation));
    thread->open[thread->open_count++] = (open_allocation){id, call->row->bytes, spare};
    if (spare)
        causes->entries.items[maker->freed_by].cause.allocated_by = id;
    return (gt_blame){spare ? maker->freed_by : 0, spare};
}

/* Not every trace has addresses, so a free undoes the thread's latest allocation of its size.
 * Returns whether that allocation was spare. */
static bool undo_allocation(gt_causes *causes, const gt_call *call, cause_thread *thread,
                            int64_t cause)
{
    int64_t bytes = call->row->bytes;
    for (int i = thread->open_count - 1; i >= 0; i--) {
        open_allocation made = thread->open[i];
        if (bytes != GT_NONE && made.bytes != GT_NONE && bytes != made.bytes)
            continue;
        memmove(thread->open + i, thread->open + i + 1,
                (size_t)(--thread->open_count - i) * sizeof(open_allocation));
        causes->entries.items[made.cause].freed++;
        causes->entries.items[made.cause].freed_by = cause;
        return made.spare;
    }
    return false;
}

static gt_blame blame_wait(gt_causes *causes, const gt_call *call, gt_kind_id kind, int64_t thread,
                           int64_t node)
{
    gt_blame blame = {.cause = find(causes, call, GT_BY_WAIT, kind)};
    gt_cause *cause = &causes->entries.items[blame.cause].cause;
    gt_role role = call->type->role;
    bool reads = role == GT_ROLE_SYNCHRONIZE || role == GT_ROLE_COPY || role == GT_ROLE_COPY_ASYNC;
    if (kind == GT_KIND_EXPLICIT_SYNC || (reads && causes->threads[thread].downloading)) {
        bool first;
        *(int64_t *)gt_map_put(&causes->last_nodes, blame.cause, thread, &first) = node;
        cause->needs_data = true;
        cause->repeats |= !first;
    }
    if (role == GT_ROLE_FREE)
        blame.spare = undo_allocation(causes, call, &causes->threads[thread], blame.cause);
    /* Loading code earlier takes as long, but no longer within the range. */
    if (kind == GT_KIND_LAZY_LOAD)
        blame.spare = causes->run->options->range != NULL;
    return blame;
}

static bool uses_legacy_stream(const gt_causes *causes, const gt_call *call)
{
    if (!gt_ordering_has_blocking_streams(causes->ordering) ||
        (!call->op_count && call->type->role != GT_ROLE_EVENT_RECORD))
        return false;
    int64_t stream = call->op_count == 1 ? call->ops->stream : call->stream;
    return gt_ordering_stream(causes->ordering, stream)->is_legacy;
}

static bool gains_from_pinning(const gt_call *call)
{
    return call->op_count && gt_op_gains_from_pinning(call->ops);
}

static gt_blame blame_call(gt_causes *causes, const gt_call *call, int64_t thread, int64_t node)
{
    gt_kind_id kind = call->stall                       ? call->stall->kind
                      : call->scope != GT_SCOPE_NOTHING ? gt_run_hazard(causes->run, call)
                                                        : GT_KIND_COUNT;
    if (kind != GT_KIND_COUNT && kind != GT_KIND_QUEUE_FULL)
        return blame_wait(causes, call, kind, thread, node);
    if (call->type->role == GT_ROLE_ALLOCATE)
        return blame_allocation(causes, call, &causes->threads[thread]);
    if (call->type->role == GT_ROLE_STREAM_WAIT)
        return (gt_blame){.cause = find(causes, call, GT_BY_EVENT, GT_KIND_COUNT)};
    if (uses_legacy_stream(causes, call))
        return (gt_blame){.cause = find(causes, call, GT_BY_LEGACY, GT_KIND_COUNT)};
    if (gains_from_pinning(call))
        return (gt_blame){.cause = find(causes, call, GT_BY_COPY, GT_KIND_COUNT)};
    return (gt_blame){0};
}

gt_blame gt_causes_blame(gt_causes *causes, const gt_call *call, int64_t thread, int64_t node)
{
    if (call->op_count) {
        const gt_gpu_op_row *op = &call->ops[call->op_count - 1];
        causes->threads[thread].downloading =
            op->kind == GT_OP_COPY && gt_memory_is_host(op->target);
    }
    if (!call->selected || !call->row->id)
        return (gt_blame){0};
    gt_blame blame = blame_call(causes, call, thread, node);
    if (blame.cause) {
        gt_cause *cause = &causes->entries.items[blame.cause].cause;
        cause->first_node = cause->last_node ? cause->first_node : node;
        cause->last_node = node;
        cause->pins |= gains_from_pinning(call);
    }
    return blame;
}

int64_t gt_causes_count(const gt_causes *causes)
{
    return (int64_t)causes->entries.count - 1;
}

const gt_cause *gt_causes_at(const gt_causes *causes, int64_t id)
{
    return &causes->entries.items[id].cause;
}

bool gt_causes_is_fixable(const gt_causes *causes, int64_t id)
{
    const gt_cause *cause = gt_causes_at(causes, id);
    const gt_finding *finding = gt_findings_at(causes->run->findings, cause->finding);
    return !(finding ? finding->unavoidable : cause->unavoidable);
}

bool gt_causes_must_wait(const gt_causes *causes, int64_t id, int64_t thread, int64_t node)
{
    const int64_t *last =
        gt_causes_at(causes, id)->needs_data ? gt_map_find(&causes->last_nodes, id, thread) : NULL;
    return last && *last == node;
}
