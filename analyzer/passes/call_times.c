/* Logs each of the program's own CUDA calls under its name and line, for the table of calls. */
#include "analyzer/passes/flame_log.h"
#include "analyzer/passes/pass.h"
#include "common/alloc.h"

typedef struct {
    gt_run *run;
    gt_flame_log *log;
} call_times;

static void *begin(gt_run *run)
{
    if (run->out == NULL || !gt_trace_recorded(run->trace, "calls"))
        return NULL;
    call_times *state = GT_NEW(call_times);
    *state = (call_times){run, gt_flame_log_new(run, GT_FLAME_LOG_CALLS)};
    return state;
}

static void on_call(void *pass, const gt_call *call)
{
    call_times *state = pass;
    gt_run *run = state->run;
    const gt_call_row *row = call->row;
    if (row->id == 0 || row->depth > 0)
        return;
    const gt_site *site = gt_run_site(run, row->thread, row->stack);
    bool outside = !gt_run_in_window(run, call);
    int64_t key = (site->file ? site->place : 0) << 32 | gt_rows_id(&run->trace->apis, row->api);
    gt_flame_path_row *added;
    int64_t path = gt_flame_log_path(state->log, 0, GT_FLAME_LIBRARY, key * 2 + outside, &added);
    if (added) {
        added->name = call->name;
        added->file = site->file;
        added->line = site->file ? site->line : GT_NONE;
        added->outside = outside;
    }
    gt_flame_log_add(state->log, path, (gt_span){call->start_ns, call->end_ns});
}

static void finish(void *pass)
{
    gt_flame_log_finish(((call_times *)pass)->log);
}

static void free_state(void *pass)
{
    gt_flame_log_free(((call_times *)pass)->log);
    free(pass);
}

const gt_pass gt_pass_call_times = {
    .begin = begin, .call = on_call, .finish = finish, .free = free_state};
