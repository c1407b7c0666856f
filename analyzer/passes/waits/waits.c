/* Turns the model's stalls into findings: how often, how long, and for which work. */

#include "analyzer/attribution/symbol.h"
#include "analyzer/passes/pass.h"
#include "analyzer/passes/waits/advice.h"
#include "common/alloc.h"

/* The time that one finding spent on work of one name. */
typedef struct {
    int64_t blocked_ns;
    int64_t kind, name, stack; /* for a lock: no kind, and the holder's api as the name */
} awaited_work;

typedef struct {
    gt_run *run;
    gt_map awaited; /* by finding, and name and kind */
} waits;

static void *begin(gt_run *run)
{
    const gt_trace *trace = run->trace;
    if (!gt_trace_recorded(trace, "calls") ||
        !(trace->light || gt_trace_recorded(trace, "gpu_ops")))
        return NULL;
    waits *state = GT_NEW(waits);
    *state = (waits){run, GT_MAP(awaited_work)};
    run->summary.stalls = run->summary.blocked_ns = 0;
    return state;
}

static void note_awaited(waits *state, const gt_stall *stall)
{
    awaited_work seen = {0, stall->shown.kind, stall->shown.name, stall->shown.stack};
    if (stall->holder) {
        const gt_call_row *holder = gt_run_lock_holder(state->run);
        seen = (awaited_work){.name = holder->api, .stack = holder->stack};
    } else if (seen.kind == 0) {
        return;
    }
    bool added;
    awaited_work *kept = gt_map_put(&state->awaited, stall->finding->row.id * 4 + (seen.kind & 3),
                                    seen.name, &added);
    if (added)
        *kept = seen;
    kept->blocked_ns = gt_sum(kept->blocked_ns, stall->blocked_ns);
}

static void take_call(void *opaque, const gt_call *call)
{
    waits *state = opaque;
    gt_run *run = state->run;
    const gt_stall *stall = call->stall;
    if (stall == NULL || stall->finding == NULL)
        return;
    gt_finding *finding = stall->finding;
    gt_finding_row *row = &finding->row;
    if (row->count == 0 || (stall->repeats_launch && finding->kind == GT_KIND_IMPLICIT_SYNC))
        gt_advice_give(run->findings, finding, call);
    if (stall->blocked_ns > finding->worst_cost && call->device)
        row->device = gt_trace_device(run->trace, call->device)->ordinal;
    gt_finding_occurs(finding, stall->start_ns, stall->blocked_ns, call->row->stack, call->process);
    row->blocked_ns = gt_sum(row->blocked_ns, stall->blocked_ns);
    if (call->type->role == GT_ROLE_COPY || call->type->role == GT_ROLE_COPY_ASYNC)
        row->bytes = gt_sum(row->bytes,
                            gt_or(call->row->bytes, call->op_count ? call->ops[0].bytes : GT_NONE));
    if (row->hidden) {
        run->summary.stalls++;
        run->summary.blocked_ns = gt_sum(run->summary.blocked_ns, stall->blocked_ns);
    }
    note_awaited(state, stall);
    gt_stall_row stored = {call->row->id,
                           stall->start_ns,
                           call->end_ns - stall->start_ns,
                           stall->blocked_ns,
                           row->id,
                           call->row->thread,
                           gt_run_range_name(run, call->row->thread),
                           stall->shown.kind ? stall->shown.launch : GT_NONE,
                           stall->shown.kind ? stall->shown.sequence : GT_NONE};
    if (run->out)
        gt_inserter_add(run->out, &gt_stall_table, &stored);
}

static void name_awaited(gt_run *run, gt_finding *finding, const awaited_work *longest)
{
    const gt_trace *trace = run->trace;
    const gt_site *site = gt_sites_of_stack(run->sites, longest->stack);
    char *kernel = gt_symbol_short(gt_trace_text(trace, longest->name));
    const char *api = gt_trace_api(trace, longest->name)->name;
    if (longest->kind == 0)
        finding->row.waited_for =
            gt_findings_keep(run->findings, "another thread's %s", api ? api : "call");
    else if (longest->kind == GT_OP_KERNEL)
        finding->row.waited_for =
            gt_findings_keep(run->findings, "%s", kernel ? kernel : "a kernel");
    else
        finding->row.waited_for = longest->kind == GT_OP_COPY ? "a copy" : "a memset";
    finding->row.waited_file = site->file;
    finding->row.waited_line = site->line;
    free(kernel);
}

static void finish(void *opaque)
{
    waits *state = opaque;
    gt_run *run = state->run;
    size_t count = gt_findings_count(run->findings), position = 0;
    awaited_work *longest = gt_alloc(count + 1, sizeof *longest);
    int64_t key[2];
    for (const awaited_work *one; (one = gt_map_next(&state->awaited, &position, key)) != NULL;)
        if (one->blocked_ns > longest[key[0] / 4].blocked_ns)
            longest[key[0] / 4] = *one;
    for (size_t id = 1; id <= count; id++)
        if (longest[id].blocked_ns > 0)
            name_awaited(run, gt_findings_at(run->findings, (int64_t)id), &longest[id]);
    free(longest);
}

static void free_state(void *opaque)
{
    waits *state = opaque;
    gt_map_free(&state->awaited);
    free(state);
}

const gt_pass gt_pass_waits = {
    .begin = begin, .call = take_call, .finish = finish, .free = free_state};
