/* Logs each GPU operation under the stack that launched it, for the flame graph of GPU time. A
 * launch that has no stack is put under the ranges that were open. */
#include "analyzer/passes/flame_log.h"
#include "analyzer/passes/pass.h"
#include "common/alloc.h"

typedef struct {
    gt_run *run;
    gt_flame_log *log;
    const char **stems; /* by string: a range's name without its serial number */
} gpu_stacks;

static void *begin(gt_run *run)
{
    const gt_trace *trace = run->trace;
    if (run->out == NULL || trace->light || !gt_trace_recorded(trace, "gpu_ops"))
        return NULL;
    gpu_stacks *state = GT_NEW(gpu_stacks);
    *state = (gpu_stacks){run, gt_flame_log_new(run, GT_FLAME_LOG_WORK),
                          gt_alloc(trace->strings.count + 1, sizeof *state->stems)};
    return state;
}

static int64_t path_of_ranges(gpu_stacks *state, int64_t thread)
{
    gt_run *run = state->run;
    size_t count;
    const gt_time_range_row *ranges = gt_run_ranges(run, thread, &count);
    int64_t path = 0;
    for (size_t i = 0; i < count; i++) {
        const char *name = gt_trace_text(run->trace, ranges[i].name);
        const char **stem = &state->stems[gt_rows_id(&run->trace->strings, ranges[i].name)];
        if (name == NULL)
            continue;
        if (*stem == NULL)
            *stem = gt_findings_keep(run->findings, "%.*s", (int)gt_range_stem(name), name);
        gt_flame_path_row *added;
        path = gt_flame_log_path(state->log, path, GT_FLAME_RANGE, (intptr_t)*stem, &added);
        if (added)
            added->name = *stem;
    }
    return path;
}

static void on_call(void *pass, const gt_call *call)
{
    gpu_stacks *state = pass;
    gt_run *run = state->run;
    if (call->op_count == 0)
        return;
    const gt_call_row *row = call->row;
    const gt_site *site = gt_run_site(run, row->thread, row->stack);
    int64_t launch =
        site->file || site->module
            ? gt_flame_log_stack(state->log, 0, site, row->stack)
            : gt_flame_log_stack(state->log, path_of_ranges(state, row->thread), NULL, row->stack);
    bool outside = !gt_run_in_window(run, call);
    for (const gt_gpu_op_row *op = call->ops; op < call->ops + call->op_count; op++) {
        if (!gt_op_is_timed(op))
            continue;
        bool is_kernel = op->kind == GT_OP_KERNEL;
        int64_t name =
            is_kernel ? gt_rows_id(&run->trace->strings, op->name) : op->kind == GT_OP_COPY;
        gt_flame_path_row *added;
        int64_t path =
            gt_flame_log_path(state->log, launch, is_kernel ? GT_FLAME_KERNEL : GT_FLAME_COPY,
                              name * 2 + outside, &added);
        if (added) {
            added->name = is_kernel ? gt_trace_text(run->trace, name)
                          : name    ? "(copy)"
                                    : "(memset)";
            added->outside = outside;
        }
        gt_flame_log_add(state->log, path, (gt_span){op->start_ns, gt_op_end(op)});
    }
}

static void finish(void *pass)
{
    gt_flame_log_finish(((gpu_stacks *)pass)->log);
}

static void free_state(void *pass)
{
    gpu_stacks *state = pass;
    gt_flame_log_free(state->log);
    free((void *)state->stems);
    free(state);
}

const gt_pass gt_pass_gpu_stacks = {
    .begin = begin, .call = on_call, .finish = finish, .free = free_state};
