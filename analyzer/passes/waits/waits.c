/* Turns the model's stalls into findings: how often, how long, for which work, and with which
 * advice. */
#include <inttypes.h>

#include "analyzer/attribution/symbol.h"
#include "analyzer/passes/pass.h"
#include "common/alloc.h"

/* The time that one finding spent on work of one name. */
typedef struct {
    int64_t blocked_ns;
    int64_t kind, name, stack; /* for a lock: no kind, and the holder's api as the name */
} awaited_work;

enum {
    /* A wait that has to happen once is the program's own doing if it recurs in this many steps. */
    RECURRING_STEPS = 3
};

static const char repeated_launch_fix[] =
    "the trace does not show why this launch waited. A full queue, or a profiler that empties its "
    "buffers, can hold one up; so does CUDA_LAUNCH_BLOCKING=1, if that is set.";

typedef struct {
    int64_t last_step, steps;
} recurrence;

typedef struct {
    gt_run *run;
    gt_map recurrences; /* by finding, for GT_UNAVOIDABLE_ONCE */
    gt_map awaited;     /* by finding, and name and kind */
} waits;

static void *begin(gt_run *run)
{
    const gt_trace *trace = run->trace;
    if (!gt_trace_recorded(trace, "calls") ||
        !(trace->light || gt_trace_recorded(trace, "gpu_ops")))
        return NULL;
    waits *state = GT_NEW(waits);
    *state = (waits){run, GT_MAP(recurrence), GT_MAP(awaited_work)};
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

static const char *title_of(gt_findings *findings, const gt_finding *finding, const gt_call *call)
{
    bool whole = call->stall->scope == GT_SCOPE_DEVICE;
    if (call->reason->advice && call->reason->advice->title)
        return call->reason->advice->title;
    if (call->stall->polled && finding->kind == GT_KIND_EXPLICIT_SYNC)
        return "a loop polls until the GPU is done";
    if (finding->kind == GT_KIND_DESTRUCTOR_SYNC && whole)
        return "a destructor waits for the whole GPU";
    if (finding->kind == GT_KIND_FREE_SYNC && finding->site->via)
        return "a library frees memory, which waits for the whole GPU";
    if (finding->kind == GT_KIND_PAGEABLE_COPY && call->reason->direction == GT_COPY_WITHIN_HOST)
        return "an async copy blocks because both sides are host memory";
    /* The user wrote no async copy, and pinning would not stop a read from waiting. */
    if (finding->kind == GT_KIND_PAGEABLE_COPY && finding->site->framework &&
        call->reason->direction == GT_COPY_TO_HOST)
        return "reading from the GPU waits for its work";
    if (finding->kind == GT_KIND_IMPLICIT_SYNC)
        return gt_findings_keep(findings, "%s waits for the %sGPU", call->name,
                                whole ? "whole " : "");
    return gt_kinds[finding->kind].title;
}

/* Where the calls of one finding differ, the advice is for the costliest. */
static void advise(gt_findings *findings, gt_finding *finding, const gt_call *call)
{
    const gt_advice *advice = call->reason->advice;
    finding->row.title = title_of(findings, finding, call);
    finding->row.fix = advice ? advice->fix : gt_kinds[finding->kind].fix;
    finding->cause = advice ? advice->cause : NULL;
    finding->unavoidable = advice && advice->outlook != GT_REMOVABLE;
}

static void name_library_line(gt_finding *finding, const gt_library_frame *at)
{
    if (!at->file)
        return;
    finding->row.library_file = at->file;
    finding->row.library_line = at->line;
    char *function = at->function && *at->function != '<' ? gt_symbol_as_call(at->function) : NULL;
    gt_finding_say(finding, "The library's line is %s:%" PRId64 "%s%s.", at->file, at->line,
                   function ? ", in " : "", function ? function : "");
    free(function);
}

static void count_steps(waits *state, gt_finding *finding)
{
    recurrence *seen = gt_map_put(&state->recurrences, finding->row.id, 0, NULL);
    seen->steps += state->run->step != seen->last_step;
    seen->last_step = state->run->step;
    finding->unavoidable = seen->steps < RECURRING_STEPS;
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
    if (row->count == 0)
        name_library_line(finding, &call->reason->at);
    if (row->count == 0 || (stall->blocked_ns > finding->worst_cost && !call->reason->variant &&
                            row->fix != repeated_launch_fix))
        advise(run->findings, finding, call);
    if (stall->repeats_launch && finding->kind == GT_KIND_IMPLICIT_SYNC)
        row->fix = repeated_launch_fix;
    if (call->reason->advice && call->reason->advice->outlook == GT_UNAVOIDABLE_ONCE)
        count_steps(state, finding);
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
    gt_map_free(&state->recurrences);
    free(state);
}

const gt_pass gt_pass_waits = {
    .begin = begin, .call = take_call, .finish = finish, .free = free_state};
