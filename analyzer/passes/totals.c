/* Counts calls and kernels, and says what the trace as a whole lacks. */
#include "analyzer/passes/pass.h"
#include "common/alloc.h"
#include "common/units.h"

static void say_what_is_lacking(gt_run *run)
{
    const gt_trace *trace = run->trace;
    int64_t dropped = gt_trace_counter(trace, "dropped");
    int64_t unmatched = gt_trace_counter(trace, "unmatched");
    int64_t impossible = gt_trace_counter(trace, "impossible");
    if (trace->light)
        gt_run_caveat(run, "This is a --light trace, without GPU work: a wait is a call that took "
                           "too long for its own work, and counts in full. Savings, overlap and "
                           "idle contexts are left out.");
    else if (!gt_trace_recorded(trace, "gpu_ops"))
        gt_run_caveat(run, "GPU work was not recorded, so no wait can be shown.");
    if (!gt_trace_recorded(trace, "calls"))
        gt_run_caveat(run, "CUDA calls were not recorded, so no wait can be shown.");
    else if (!gt_trace_recorded(trace, "stacks") && !gt_trace_recorded(trace, "python_stacks"))
        gt_run_caveat(run,
                      "Stacks were not recorded, so a site is the enclosing range or operator, "
                      "if there is one. `gputrace record` gives lines.");
    if (dropped > 0)
        gt_run_caveat(run, "%s record%s never reached the trace, so waits may be missing.",
                      GT_NUMBER(dropped), GT_PLURAL(dropped));
    if (unmatched > 0)
        gt_run_caveat(run, "The call that launched it is missing for %s GPU operation%s.",
                      GT_NUMBER(unmatched), GT_PLURAL(unmatched));
    if (impossible > 0)
        gt_run_caveat(run, "Costs leave out %s record%s with zero or backward times.",
                      GT_NUMBER(impossible), GT_PLURAL(impossible));
}

typedef struct {
    int64_t count;
    gt_finding *waits;
} site_calls;

typedef struct {
    gt_run *run;
    int64_t lost_launches;
    gt_map calls; /* of those that can wait, by site, reason and api */
} totals;

static void *begin(gt_run *run)
{
    say_what_is_lacking(run);
    if (gt_trace_recorded(run->trace, "calls"))
        run->summary.calls = 0;
    if (gt_trace_recorded(run->trace, "gpu_ops"))
        run->summary.kernels = run->summary.kernel_ns = 0;
    totals *state = GT_NEW(totals);
    state->run = run;
    state->calls = GT_MAP(site_calls);
    return state;
}

/* A graph may be empty, so its launch proves nothing. */
static bool lost_its_kernel(const gt_call *call)
{
    const gt_call_row *row = call->row;
    return call->type->role == GT_ROLE_LAUNCH && call->op_count == 0 && row->depth == 0 &&
           row->flags == 0 && row->result <= 0 && !gt_text_contains(call->name, "Graph");
}

static void count_at_site(totals *state, const gt_call *call)
{
    gt_role role = call->type->role;
    if (call->row->depth > 0 || role == GT_ROLE_LAUNCH || role == GT_ROLE_QUERY ||
        (call->type->scope == GT_SCOPE_NOTHING && role != GT_ROLE_COPY_ASYNC))
        return;
    const gt_site *site = gt_run_site(state->run, call->row->thread, call->row->stack);
    site_calls *calls =
        gt_map_put(&state->calls, (call->reason ? call->reason->variant << 32 : 0) | site->id,
                   call->row->api, NULL);
    calls->count++;
    if (call->stall && call->stall->finding)
        calls->waits = call->stall->finding;
}

static void count_call(void *opaque, const gt_call *call)
{
    totals *state = opaque;
    gt_summary_row *summary = &state->run->summary;
    if (!call->selected)
        return;
    count_at_site(state, call);
    state->lost_launches += lost_its_kernel(call);
    if (call->row->id)
        summary->calls = gt_sum(summary->calls, 1);
    for (size_t i = 0; i < call->op_count; i++) {
        if (call->ops[i].kind != GT_OP_KERNEL)
            continue;
        summary->kernels = gt_sum(summary->kernels, 1);
        summary->kernel_ns = gt_sum(summary->kernel_ns, gt_max(0, call->ops[i].duration_ns));
    }
}

static void finish(void *opaque)
{
    const totals *state = opaque;
    size_t position = 0;
    for (const site_calls *calls; (calls = gt_map_next(&state->calls, &position, NULL)) != NULL;)
        if (calls->waits)
            calls->waits->row.calls = gt_sum(calls->waits->row.calls, calls->count);
    if (state->lost_launches && gt_trace_recorded(state->run->trace, "gpu_ops"))
        gt_run_caveat(
            state->run,
            "The kernel of %s launch%s was not recorded, so the GPU was busier than shown.",
            GT_NUMBER(state->lost_launches), state->lost_launches == 1 ? "" : "es");
}

static void free_totals(void *opaque)
{
    gt_map_free(&((totals *)opaque)->calls);
    free(opaque);
}

const gt_pass gt_pass_totals = {
    .begin = begin, .call = count_call, .finish = finish, .free = free_totals};
