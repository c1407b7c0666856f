/* Gives each sampled stack its user's line, for the view host_samples, and finds the import that
 * takes most of start-up. */
#include "analyzer/attribution/host_threads.h"
#include "analyzer/passes/pass.h"
#include "common/alloc.h"

typedef struct {
    gt_run *run;
    gt_host_threads threads;
    int64_t main_thread; /* of the process that first used CUDA, or else of the first */
    bool *seen;          /* by stack */
    gt_map imports;      /* by package: the time */
} sample_lines;

static void *begin(gt_run *run)
{
    const gt_trace *trace = run->trace;
    if (trace->host_threads.count == 0)
        return NULL;
    sample_lines *state = GT_NEW(sample_lines);
    state->run = run;
    gt_host_threads_join(&state->threads, trace);
    state->main_thread = trace->processes.count ? state->threads.main_of[1] : 1;
    state->seen = gt_alloc(trace->stacks.count + 1, sizeof *state->seen);
    state->imports = GT_MAP(int64_t);
    return state;
}

static void take_import(sample_lines *state, const gt_host_sample_row *sample)
{
    gt_summary_row *summary = &state->run->summary;
    int64_t end_ns = gt_min(gt_sample_end(sample), gt_or(summary->first_step_ns, INT64_MAX));
    const char *package = gt_tasks_imported(state->run->tasks, sample->stack);
    if (package == NULL || end_ns <= sample->start_ns)
        return;
    int64_t *ns = gt_map_put(&state->imports, (intptr_t)package, 0, NULL);
    *ns = gt_sum(*ns, end_ns - sample->start_ns);
    if (*ns > summary->import_ns) {
        summary->import_ns = *ns;
        summary->import_name = package;
    }
}

static void on_sample(void *pass, const gt_host_sample_row *sample)
{
    sample_lines *state = pass;
    gt_run *run = state->run;
    int64_t stack = gt_rows_id(&run->trace->stacks, sample->stack);
    int64_t thread = gt_rows_id(&run->trace->host_threads, sample->thread);
    if (thread && state->threads.sampled[thread].same == state->main_thread)
        take_import(state, sample);
    if (stack == 0 || state->seen[stack] || run->out == NULL)
        return;
    state->seen[stack] = true;
    const gt_site *site = gt_sites_of_stack(run->sites, stack);
    if (gt_site_is_known(site))
        gt_inserter_add(run->out, &gt_sample_line_table,
                        &(gt_sample_line_row){stack, site->function, site->file, site->line});
}

static void free_state(void *pass)
{
    sample_lines *state = pass;
    gt_host_threads_free(&state->threads);
    gt_map_free(&state->imports);
    free(state->seen);
    free(state);
}

const gt_pass gt_pass_sample_lines = {.begin = begin, .host_sample = on_sample, .free = free_state};
