#include "analyzer/run/run.h"

#include <string.h>

#include "analyzer/attribution/site_tracker.h"
#include "analyzer/cuda/ordering.h"
#include "analyzer/cuda/stalls.h"
#include "analyzer/run/wait_reason.h"
#include "analyzer/run/window.h"
#include "common/alloc.h"
#include "common/intern.h"
#include "common/median.h"

typedef struct {
    int64_t context; /* of its last call that named one */
} thread_state;

typedef struct {
    int64_t first_context;
} process_state;

struct gt_run_model {
    gt_options defaults;
    gt_selection selection;
    gt_steps *steps;
    gt_steady_steps steady;
    gt_median step_lengths; /* of the steps in the window */
    gt_stalls *stalls;
    const gt_call_type **types; /* by api */
    thread_state *threads;
    process_state *processes;
    gt_site_tracker *tracker;
    gt_wait_reasons *reasons;
    gt_map stall_findings;
    gt_intern caveats;
    gt_call call;
    const gt_site *call_site; /* of that call, once a pass has asked */
    gt_stall stall;
};

static bool find_spans(gt_run *run, gt_error *error)
{
    const gt_trace *trace = run->trace;
    gt_selection *selection = &run->model->selection;
    const char *wanted = run->options->range;
    if (wanted == NULL) {
        int64_t end_ns = gt_min(gt_or(gt_trace_meta_number(trace, "window_end_ns"), INT64_MAX),
                                trace->duration_ns);
        int64_t start_ns =
            gt_max(0, gt_min(gt_trace_meta_number(trace, "window_start_ns"), end_ns));
        gt_vector_push(&selection->all, (gt_span){start_ns, gt_max(start_ns, end_ns)});
    } else if (!gt_selection_find(selection, trace, wanted, error) ||
               !(selection->all.count || gt_range_missing(trace, wanted, error))) {
        return false;
    }
    run->summary.duration_ns = gt_spans_overlap(selection->all.items, selection->all.count,
                                                (gt_span){-GT_TIME_LIMIT, GT_TIME_LIMIT});
    return true;
}

static bool find_steps(gt_run *run, gt_error *error)
{
    gt_run_model *model = run->model;
    gt_steady_steps *steady = &model->steady;
    gt_summary_row *summary = &run->summary;
    model->steps = gt_steps_new(run->trace, run->sites, run->options->step,
                                run->options->range ? &model->selection.all : NULL, error);
    if (model->steps == NULL || !gt_steady_steps_find(steady, model->steps, run->trace, error))
        return false;
    run->window = run->options->range                ? GT_WINDOW_RANGE
                  : steady->first_step_ns != GT_NONE ? GT_WINDOW_STEPS
                                                     : GT_WINDOW_GPU_WORK;
    summary->window_kind = run->window;
    if (run->window == GT_WINDOW_RANGE)
        summary->window_ns = summary->duration_ns;
    if (steady->first_step_ns == GT_NONE)
        return true;
    summary->step_name = gt_steps_name(model->steps);
    summary->first_step_ns = steady->first_step_ns;
    summary->last_step_ns = steady->time.end_ns;
    if (run->window == GT_WINDOW_STEPS) {
        summary->warm_up_steps = steady->warm_up;
        summary->window_start_ns = steady->time.start_ns;
        summary->window_calls_ns = steady->calls.start_ns;
        summary->window_ns = steady->time.end_ns - steady->time.start_ns;
    }
    return true;
}

gt_run *gt_run_new(const gt_trace *trace, const gt_options *options, gt_inserter *out,
                   gt_error *error)
{
    gt_run *run = GT_NEW(gt_run);
    gt_run_model *model = GT_NEW(gt_run_model);
    options = options ? options : &model->defaults;
    *run = (gt_run){.trace = trace,
                    .options = options,
                    .sites = gt_sites_new(trace, options),
                    .findings = gt_findings_new(),
                    .summary = gt_summary_blank,
                    .out = out,
                    .model = model};
    run->tasks = gt_tasks_new(trace, run->sites);
    model->tracker = gt_site_tracker_new(trace, run->sites);
    model->reasons = gt_wait_reasons_new(trace, run->sites);
    model->stall_findings = GT_MAP(gt_finding *);
    model->threads = gt_alloc(trace->threads.count + 1, sizeof *model->threads);
    model->processes = gt_alloc(trace->processes.count + 1, sizeof *model->processes);
    model->types = gt_alloc(trace->apis.count + 1, sizeof(const gt_call_type *));
    for (size_t id = 0; id <= trace->apis.count; id++)
        model->types[id] = gt_calls_find(gt_trace_api(trace, (int64_t)id)->name);
    for (int64_t id = (int64_t)trace->contexts.count; id > 0; id--)
        model->processes[gt_trace_process(trace, gt_trace_context(trace, id)->process)->id]
            .first_context = id;
    run->summary.id = 1;
    if (!find_spans(run, error) || !find_steps(run, error)) {
        gt_run_free(run);
        return NULL;
    }
    gt_run_rewind(run);
    return run;
}

void gt_run_rewind(gt_run *run)
{
    gt_run_model *model = run->model;
    gt_stalls_free(model->stalls);
    model->stalls = gt_stalls_new(run->trace);
    for (size_t id = 0; id <= run->trace->threads.count; id++)
        model->threads[id].context = 0;
    gt_wait_reasons_rewind(model->reasons);
    gt_site_tracker_rewind(model->tracker);
    gt_steps_rewind(model->steps);
    gt_median_clear(&model->step_lengths);
    run->summary.window_steps = GT_NONE;
    run->now_ns = run->step = 0;
    run->ended_step = NULL;
}

void gt_run_free(gt_run *run)
{
    if (run == NULL)
        return;
    gt_run_model *model = run->model;
    gt_stalls_free(model->stalls);
    gt_selection_free(&model->selection);
    gt_steps_free(model->steps);
    gt_site_tracker_free(model->tracker);
    gt_wait_reasons_free(model->reasons);
    gt_map_free(&model->stall_findings);
    gt_intern_free(&model->caveats);
    free(model->threads);
    free(model->processes);
    free((void *)model->types);
    free(model);
    gt_findings_free(run->findings);
    gt_tasks_free(run->tasks);
    gt_sites_free(run->sites);
    free(run);
}

static thread_state *thread_of(const gt_run *run, int64_t thread)
{
    return &run->model->threads[gt_trace_thread(run->trace, thread)->id];
}

static process_state *process_of(const gt_run *run, int64_t process)
{
    return &run->model->processes[gt_trace_process(run->trace, process)->id];
}

const gt_time_range_row *gt_run_ranges(gt_run *run, int64_t thread, size_t *count)
{
    return gt_site_tracker_ranges(run->model->tracker, thread, count);
}

const char *gt_run_range_name(gt_run *run, int64_t thread)
{
    size_t count;
    const gt_time_range_row *ranges = gt_run_ranges(run, thread, &count);
    while (count-- > 0)
        if (gt_range_is_nvtx(&ranges[count]))
            return gt_trace_text(run->trace, ranges[count].name);
    return NULL;
}

const gt_site *gt_run_site(gt_run *run, int64_t thread, int64_t stack)
{
    gt_run_model *model = run->model;
    const gt_call_row *row = model->call.row;
    if (row == NULL || row->thread != thread || row->stack != stack)
        return gt_site_tracker_site(model->tracker, thread, stack);
    if (model->call_site == NULL)
        model->call_site = gt_site_tracker_site(model->tracker, thread, stack);
    return model->call_site;
}

static gt_kind_id kind_at(gt_kind_id mechanism, const gt_site *site)
{
    if (site->in_destructor)
        return GT_KIND_DESTRUCTOR_SYNC;
    if (mechanism == GT_KIND_EXPLICIT_SYNC && site->in_library && !site->asks_to_wait)
        return GT_KIND_LIBRARY_SYNC;
    return mechanism;
}

gt_kind_id gt_run_hazard(gt_run *run, const gt_call *call)
{
    if (call->stall)
        return call->stall->kind;
    if (call->scope == GT_SCOPE_NOTHING || call->type->role == GT_ROLE_QUERY)
        return GT_KIND_COUNT;
    return kind_at(gt_stalls_mechanism(call),
                   gt_run_site(run, call->row->thread, call->row->stack));
}

static void fill_in(gt_run *run, gt_call *call)
{
    const gt_trace *trace = run->trace;
    const gt_call_row *row = call->row;
    const gt_gpu_op_row *op = call->op_count ? call->ops : &gt_gpu_op_blank;
    thread_state *thread = thread_of(run, row->thread);
    call->stream = gt_trace_stream(trace, row->stream ? row->stream : op->stream)->id;
    call->context = row->context ? row->context : gt_trace_stream(trace, call->stream)->context;
    call->process = gt_trace_thread(trace, row->thread)->process;
    if (call->process == 0)
        call->process = gt_trace_context(trace, call->context)->process;
    if (call->context == 0)
        call->context =
            thread->context ? thread->context : process_of(run, call->process)->first_context;
    else if (row->thread)
        thread->context = call->context;
    call->process = gt_trace_process(trace, call->process)->id;
    call->context = gt_trace_context(trace, call->context)->id;
    call->device = gt_trace_device(trace, gt_trace_context(trace, call->context)->device)->id;
    call->source =
        row->source && (row->source != GT_MEMORY_HOST || !op->source) ? row->source : op->source;
    call->target =
        row->target && (row->target != GT_MEMORY_HOST || !op->target) ? row->target : op->target;
    call->scope = gt_ordering_scope(call);
    call->selected = gt_run_selects(run, call->process, call->start_ns);
}

static void blame(gt_run *run, gt_call *call, gt_stall *stall)
{
    const gt_site *site = gt_run_site(run, call->row->thread, call->row->stack);
    stall->kind = kind_at(stall->kind, site);
    call->reason = gt_wait_reasons_find(run->model->reasons, call, site, stall->kind);
    if (!call->selected)
        return;
    int64_t api = gt_trace_api(run->trace, call->row->api)->id;
    gt_finding **finding =
        gt_map_put(&run->model->stall_findings, call->reason->variant << 32 | site->id,
                   api * GT_KIND_COUNT + stall->kind, NULL);
    /* A full queue stops whichever launch comes next, so what lies under the line is no matter. */
    if (*finding == NULL && stall->kind == GT_KIND_QUEUE_FULL)
        site =
            gt_sites_move(run->sites, NULL, NULL, site->file || site->module ? site : NULL, NULL);
    if (*finding == NULL)
        *finding =
            gt_findings_get(run->findings, stall->kind, call->name, site, call->reason->variant);
    stall->finding = *finding;
}

static const gt_call *take_call(gt_run *run, const gt_feed_item *item)
{
    gt_run_model *model = run->model;
    const gt_call_row *row = item->call ? item->call : &gt_call_blank;
    const gt_api_row *api = gt_trace_api(run->trace, row->api);
    gt_call *call = &model->call;
    *call = (gt_call){row,
                      api->name ? api->name : "",
                      model->types[api->id],
                      item->time_ns,
                      item->time_ns + gt_max(0, row->duration_ns),
                      .ops = item->ops,
                      .op_count = item->op_count};
    fill_in(run, call);
    if (row->depth > 0 && call->op_count == 0)
        return call;
    if (gt_stalls_judge(model->stalls, call, &model->stall) && row->depth == 0) {
        blame(run, call, &model->stall);
        call->stall = &model->stall;
    } else if (row->depth == 0 && call->scope != GT_SCOPE_NOTHING &&
               call->type->role != GT_ROLE_QUERY) {
        const gt_site *site = gt_run_site(run, row->thread, row->stack);
        call->reason = gt_wait_reasons_find(model->reasons, call, site,
                                            kind_at(gt_stalls_mechanism(call), site));
    }
    gt_wait_reasons_advance(model->reasons, call);
    return call;
}

/* With --range, a step counts only if all its calls lie within. */
static void count_step(gt_run *run, const gt_step *step)
{
    gt_run_model *model = run->model;
    const gt_span_list *selected = &model->selection.all;
    gt_span time = step->time;
    int64_t length_ns = time.end_ns - time.start_ns;
    if (run->window == GT_WINDOW_RANGE) {
        length_ns = gt_spans_overlap(selected->items, selected->count, time);
        if (length_ns == 0 || gt_spans_overlap(selected->items, selected->count, step->calls) <
                                  step->calls.end_ns - step->calls.start_ns)
            return;
    } else if (step->number <= model->steady.warm_up) {
        return;
    }
    run->summary.window_steps = gt_sum(run->summary.window_steps, 1);
    gt_median_add(&model->step_lengths, length_ns);
}

void gt_run_end(gt_run *run)
{
    run->model->call.row = NULL;
    if (run->step == 0)
        return;
    run->ended_step = gt_steps_current(run->model->steps);
    count_step(run, run->ended_step);
    run->summary.steps = run->step;
    run->summary.step_ns = gt_median_value(&run->model->step_lengths, GT_NONE);
}

const gt_call *gt_run_advance(gt_run *run, const gt_feed_item *item)
{
    run->now_ns = item->time_ns;
    run->model->call.row = NULL;
    run->model->call_site = NULL;
    run->ended_step = gt_steps_advance(run->model->steps, item);
    if (run->ended_step)
        count_step(run, run->ended_step);
    run->step = gt_steps_current(run->model->steps)->number;
    gt_site_tracker_advance(run->model->tracker, item);
    return item->type == GT_FEED_CALL ? take_call(run, item) : NULL;
}

const gt_call_row *gt_run_lock_holder(const gt_run *run)
{
    return gt_stalls_holder(run->model->stalls);
}

bool gt_run_selects(const gt_run *run, int64_t process, int64_t time_ns)
{
    return run->options->range == NULL ||
           gt_selection_holds(&run->model->selection, process, time_ns);
}

const gt_span *gt_run_spans(const gt_run *run, size_t *count)
{
    *count = run->model->selection.all.count;
    return run->model->selection.all.items;
}

const gt_span *gt_run_window(const gt_run *run, size_t *count)
{
    if (run->window != GT_WINDOW_STEPS)
        return gt_run_spans(run, count);
    *count = 1;
    return &run->model->steady.time;
}

gt_span gt_run_window_calls(const gt_run *run)
{
    return run->window == GT_WINDOW_STEPS ? run->model->steady.calls
                                          : (gt_span){-GT_TIME_LIMIT, GT_TIME_LIMIT};
}

void gt_run_caveat(gt_run *run, const char *format, ...)
{
    gt_text text = {0};
    va_list arguments;
    va_start(arguments, format);
    gt_text_add_list(&text, format, arguments);
    va_end(arguments);
    bool added;
    gt_caveat_row row = {.text = gt_text_string(&text)};
    gt_intern_bytes(&run->model->caveats, row.text, text.length, &added);
    if (added && run->out)
        gt_inserter_add(run->out, &gt_caveat_table, &row);
    gt_text_free(&text);
}

void gt_run_fail(gt_run *run, const gt_error *error)
{
    if (!run->failed)
        run->error = *error;
    run->failed = true;
}
