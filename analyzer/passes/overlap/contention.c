/* Finds streams that cannot overlap because their work needs the whole of one engine: kernels that
 * fill the GPU, and copies in one direction. Nothing is wrong, but more streams will not help.
 *
 * The GPU takes such work in an order of its own, often one stream's whole queue first. So the
 * evidence is that work was queued behind another stream's, and that little overlapped in all. */
#include <stdlib.h>

#include "analyzer/attribution/symbol.h"
#include "analyzer/passes/pass.h"
#include "analyzer/replay/call_log.h"
#include "common/alloc.h"
#include "common/units.h"

enum {
    /* A finding needs this many operations, which make up this part of the time of all GPU work. */
    LEAST_COUNT = 4,
    WORTHWHILE_PART = 4,
    /* At most this part of that time may have overlapped: a kernel that fills the GPU still lets
     * the next one start on its last blocks. */
    OVERLAP_PART = 4,
    /* Above the variants that overlap.c uses. */
    FIRST_VARIANT = 100,
};

static const struct {
    const char *title, *fix;
} words[] = {
    {"copies do not overlap because they share a copy engine",
     "more streams will not help. Copy less, or overlap the copies with kernels or with copies the "
     "other way."},
    {"streams do not overlap because each kernel fills the GPU",
     "more streams will not help: the GPU is already full. Only faster kernels will."},
};

/* The last operation to be launched that takes the whole engine. */
typedef struct {
    int64_t stream, end_ns, duration_ns;
} holder;

typedef struct {
    gt_finding *finding; /* at the first such launch, which stands for all */
    int64_t stack, name, queued_ns;
} contention_evidence;

typedef struct {
    gt_run *run;
    gt_demands *demands;
    holder (*holders)[GT_ENGINES]; /* by context */
    bool *used;                    /* by device */
    contention_evidence evidence[GT_ENGINES];
    int64_t work_ns;
} contention;

static void *begin(gt_run *run)
{
    const gt_trace *trace = run->trace;
    if (trace->streams.count < 2 || !gt_call_log_is_possible(trace))
        return NULL;
    contention *state = GT_NEW(contention);
    state->run = run;
    state->demands = gt_demands_new(trace, run->options);
    state->holders = gt_alloc(trace->contexts.count + 1, sizeof *state->holders);
    state->used = gt_alloc(trace->devices.count + 1, sizeof *state->used);
    return state;
}

static void count(contention *state, gt_engine engine, const gt_call *call, int64_t name,
                  int64_t queued_ns)
{
    gt_run *run = state->run;
    contention_evidence *seen = &state->evidence[engine];
    if (!seen->finding) {
        const gt_site *site = gt_run_site(run, call->row->thread, call->row->stack);
        *seen = (contention_evidence){gt_findings_get(run->findings, GT_KIND_NO_OVERLAP, call->name,
                                                      site, FIRST_VARIANT + engine),
                                      call->row->stack, name, 0};
    }
    seen->queued_ns = gt_sum(seen->queued_ns, queued_ns);
    gt_finding_occurs(seen->finding, call->start_ns, queued_ns, seen->stack, call->process);
}

static void on_call(void *pass, const gt_call *call)
{
    contention *state = pass;
    const gt_trace *trace = state->run->trace;
    for (const gt_gpu_op_row *op = call->ops; op < call->ops + call->op_count; op++) {
        if (!gt_op_is_timed(op))
            continue;
        const gt_context_row *context = gt_trace_stream_context(trace, op->stream);
        state->used[gt_trace_device(trace, context->device)->id] = true;
        if (!call->selected)
            continue;
        state->work_ns = gt_sum(state->work_ns, op->duration_ns);
        gt_demand demand = gt_demands_of(state->demands, op);
        if (demand.share < GT_WHOLE_ENGINE || demand.guessed || demand.collective ||
            op->graph_node > 0 || !call->row->id)
            continue;
        holder *last = &state->holders[context->id][demand.engine];
        if (last->stream && last->stream != op->stream && last->end_ns > call->end_ns)
            count(state, demand.engine, call, op->name, gt_min(op->duration_ns, last->duration_ns));
        *last = (holder){op->stream, gt_op_end(op), op->duration_ns};
    }
}

static void describe(const contention *state, gt_engine engine)
{
    const contention_evidence *seen = &state->evidence[engine];
    gt_finding *finding = seen->finding;
    char *name = gt_symbol_short(gt_trace_text(state->run->trace, seen->name));
    finding->weight = GT_WEIGHT_INFORMATION;
    finding->row.title = words[engine == GT_ENGINE_COMPUTE].title;
    finding->row.fix = words[engine == GT_ENGINE_COMPUTE].fix;
    finding->row.saving_ns = finding->row.gpu_idle_ns = 0;
    if (engine == GT_ENGINE_COMPUTE)
        gt_finding_say(
            finding,
            "%s of work, such as %s, was queued in time but found no room beside another "
            "stream's.",
            GT_TIME(seen->queued_ns), name ? name : finding->row.call);
    else
        gt_finding_say(finding,
                       "%s of copies to the %s were queued in time, but copies in one direction go "
                       "one after another.",
                       GT_TIME(seen->queued_ns), engine == GT_ENGINE_UPLOAD ? "GPU" : "host");
    free(name);
}

/* The idle pass has finished, so the summary has the time for which the GPUs were busy. */
static void finish(void *pass)
{
    contention *state = pass;
    int64_t gpus = 0;
    for (size_t i = 0; i <= state->run->trace->devices.count; i++)
        gpus += state->used[i];
    int64_t each_ns = state->work_ns / gt_max(gpus, 1);
    bool overlapped = each_ns - gt_max(state->run->summary.gpu_busy_ns, 0) > each_ns / OVERLAP_PART;
    for (gt_engine engine = GT_ENGINE_COMPUTE; engine < GT_ENGINES; engine++) {
        const contention_evidence *seen = &state->evidence[engine];
        if (!seen->finding)
            continue;
        if (overlapped || seen->finding->row.count < LEAST_COUNT ||
            seen->queued_ns < state->work_ns / WORTHWHILE_PART)
            seen->finding->row.count = 0;
        else
            describe(state, engine);
    }
}

static void free_contention(void *pass)
{
    contention *state = pass;
    gt_demands_free(state->demands);
    free(state->holders);
    free(state->used);
    free(state);
}

const gt_pass gt_pass_contention = {
    .begin = begin, .call = on_call, .finish = finish, .free = free_contention};
