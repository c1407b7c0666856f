/* Finds work on the legacy stream that keeps blocking streams from overlapping.
 *
 * Such work first waits for every blocking stream, and then holds them all. One stream beside the
 * legacy one is usually a single chain of work that happens to be spelled two ways, so what counts
 * is the time that could have overlapped: of the streams on either side, or of a long kernel. */
#include <stdlib.h>

#include "analyzer/attribution/symbol.h"
#include "analyzer/cuda/ordering.h"
#include "analyzer/passes/pass.h"
#include "analyzer/replay/call_log.h"
#include "common/alloc.h"
#include "common/units.h"

enum {
    /* The overlap lost must be at least this part of the time of all GPU work. */
    WORTHWHILE_PART = 20,
    /* And an operation must have been held for longer than a launch takes anyway. */
    HELD_NS = 10000,
};

/* The legacy stream's latest work, and what it waited for. */
typedef struct {
    gt_finding *finding; /* NULL if it waited for nothing that it need not have */
    int64_t time_ns, stack, process;
    int64_t end_ns;
    int64_t after_stream, after_ns; /* the blocking stream, and how long its work had left */
    bool counted;
} barrier;

typedef struct {
    int64_t stream, end_ns, busy_ns; /* the blocking work that ends last, since the last barrier */
    bool filling;
    barrier barrier;
} legacy_context;

typedef struct {
    int64_t name; /* of an operation that serialized the streams; 0 if it has none */
    int64_t streams[8];
    int stream_count;
} legacy_evidence;

typedef struct {
    gt_run *run;
    gt_demands *demands;
    gt_ordering *ordering;
    legacy_context *contexts;
    gt_map evidence; /* by finding */
    int64_t work_ns;
} legacy;

static void *begin(gt_run *run)
{
    gt_ordering *ordering = gt_ordering_new(run->trace);
    if (!gt_ordering_has_blocking_streams(ordering) || !gt_call_log_is_possible(run->trace)) {
        gt_ordering_free(ordering);
        return NULL;
    }
    legacy *state = GT_NEW(legacy);
    state->run = run;
    state->ordering = ordering;
    state->demands = gt_demands_new(run->trace, run->options);
    state->contexts = gt_alloc(run->trace->contexts.count + 1, sizeof *state->contexts);
    state->evidence = GT_MAP(legacy_evidence);
    return state;
}

static void note_stream(legacy *state, const gt_finding *finding, int64_t stream)
{
    legacy_evidence *seen = gt_map_put(&state->evidence, finding->row.id, 0, NULL);
    for (int i = 0; i < seen->stream_count; i++)
        if (seen->streams[i] == stream)
            return;
    if (seen->stream_count < (int)GT_COUNT(seen->streams))
        seen->streams[seen->stream_count++] = stream;
}

static void count_loss(legacy *state, barrier *cause, int64_t stream, int64_t lost_ns)
{
    gt_finding *finding = cause->finding;
    if (!cause->counted)
        gt_finding_occurs(finding, cause->time_ns, lost_ns, cause->stack, cause->process);
    cause->counted = true;
    finding->row.cost_ns = gt_sum(finding->row.cost_ns, lost_ns);
    note_stream(state, finding, cause->after_stream);
    note_stream(state, finding, stream);
}

/* `op` is NULL for an event, which is ordered like work that takes no time. */
static void on_legacy(legacy *state, legacy_context *context, const gt_call *call,
                      const gt_gpu_op_row *op)
{
    barrier *last = &context->barrier;
    int64_t left_ns = gt_min(context->end_ns - call->end_ns, context->busy_ns);
    int64_t end_ns = op ? gt_op_end(op) : gt_max(context->end_ns, last->end_ns);
    bool waited = left_ns > HELD_NS && (!op || op->start_ns >= context->end_ns - HELD_NS);
    if (waited && call->selected && call->row->id && !call->stall) {
        const gt_site *site = gt_run_site(state->run, call->row->thread, call->row->stack);
        gt_finding *finding =
            gt_findings_get(state->run->findings, GT_KIND_LEGACY_STREAM, call->name, site, 0);
        *last = (barrier){finding, call->start_ns,  call->row->stack, call->process,
                          end_ns,  context->stream, left_ns,          false};
        ((legacy_evidence *)gt_map_put(&state->evidence, finding->row.id, 0, NULL))->name =
            op ? op->name : 0;
        bool fills = op && gt_demands_of(state->demands, op).share == GT_WHOLE_ENGINE;
        if (op && op->kind == GT_OP_KERNEL && op->duration_ns > HELD_NS && !fills &&
            !context->filling)
            count_loss(state, last, last->after_stream, gt_min(left_ns, op->duration_ns));
    } else if (context->busy_ns) {
        last->finding = NULL;
    }
    last->end_ns = gt_max(last->end_ns, end_ns);
    context->busy_ns = 0;
}

static void on_blocking(legacy *state, legacy_context *context, const gt_call *call,
                        const gt_gpu_op_row *op)
{
    barrier *last = &context->barrier;
    gt_demand demand = gt_demands_of(state->demands, op);
    bool fills = demand.engine == GT_ENGINE_COMPUTE && demand.share == GT_WHOLE_ENGINE;
    int64_t held_ns = last->end_ns - call->end_ns;
    if (last->finding && last->after_ns > 0 && op->stream != last->after_stream &&
        held_ns > HELD_NS && op->start_ns >= last->end_ns - HELD_NS &&
        !(fills && context->filling)) {
        int64_t lost_ns = gt_min(gt_min(held_ns, last->after_ns), op->duration_ns);
        last->after_ns -= lost_ns;
        count_loss(state, last, op->stream, lost_ns);
    }
    context->busy_ns = gt_sum(context->busy_ns, op->duration_ns);
    if (gt_op_end(op) >= context->end_ns) {
        context->stream = op->stream;
        context->end_ns = gt_op_end(op);
        context->filling = fills;
    }
}

static legacy_context *context_of(legacy *state, int64_t stream)
{
    return &state->contexts[gt_trace_stream_context(state->run->trace, stream)->id];
}

static void on_call(void *pass, const gt_call *call)
{
    legacy *state = pass;
    if (call->type->role == GT_ROLE_EVENT_RECORD && !call->row->depth &&
        gt_ordering_stream(state->ordering, call->row->stream)->is_legacy)
        on_legacy(state, context_of(state, call->row->stream), call, NULL);
    for (const gt_gpu_op_row *op = call->ops; op < call->ops + call->op_count; op++) {
        if (!gt_op_is_timed(op))
            continue;
        if (call->selected)
            state->work_ns = gt_sum(state->work_ns, op->duration_ns);
        /* A graph orders its own nodes, whatever streams they are said to run on. */
        if (op->graph_node > 0)
            continue;
        const gt_stream_order *order = gt_ordering_stream(state->ordering, op->stream);
        if (order->is_legacy)
            on_legacy(state, context_of(state, op->stream), call, op);
        else if (order->is_blocking)
            on_blocking(state, context_of(state, op->stream), call, op);
    }
}

static void describe(const legacy *state, gt_finding *finding, const legacy_evidence *seen)
{
    char *name = gt_symbol_short(gt_trace_text(state->run->trace, seen->name));
    bool more = seen->stream_count == GT_COUNT(seen->streams);
    gt_finding_say(finding,
                   "%s runs on the legacy stream, so it waited for %s%d blocking stream%s and then "
                   "held %s.",
                   name ? name : finding->row.call, more ? "at least " : "", seen->stream_count,
                   GT_PLURAL(seen->stream_count), seen->stream_count == 1 ? "it" : "them");
    free(name);
    finding->row.gpu_idle_ns = 0;
    /* Of the streams that run one after another, one has to run anyway. */
    if (seen->stream_count > 1)
        finding->row.cost_ns -= finding->row.cost_ns / seen->stream_count;
}

static void finish(void *pass)
{
    legacy *state = pass;
    int64_t key[2];
    size_t position = 0;
    for (const legacy_evidence *seen;
         (seen = gt_map_next(&state->evidence, &position, key)) != NULL;) {
        gt_finding *finding = gt_findings_at(state->run->findings, key[0]);
        if (finding->row.cost_ns < state->work_ns / WORTHWHILE_PART)
            finding->row.count = 0;
        else
            describe(state, finding, seen);
    }
}

static void free_legacy(void *pass)
{
    legacy *state = pass;
    gt_demands_free(state->demands);
    gt_ordering_free(state->ordering);
    gt_map_free(&state->evidence);
    free(state->contexts);
    free(state);
}

const gt_pass gt_pass_legacy = {
    .begin = begin, .call = on_call, .finish = finish, .free = free_legacy};
