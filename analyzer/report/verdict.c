#include "analyzer/report/verdict.h"

#include "analyzer/findings/ranking.h"
#include "analyzer/report/phrases.h"
#include "analyzer/report/report.h"
#include "analyzer/session/coverage.h"
#include "common/alloc.h"
#include "common/units.h"

static void add_devices(gt_text *line, const gt_trace *trace)
{
    const char *name = NULL;
    int64_t used = 0;
    for (int64_t device = 1; device <= (int64_t)trace->devices.count; device++) {
        int64_t context = (int64_t)trace->contexts.count;
        while (context > 0 && gt_trace_context(trace, context)->device != device)
            context--;
        const char *own = gt_trace_device(trace, device)->name;
        if (context > 0)
            name = used++ == 0 || gt_text_equal(name, own) ? own : NULL;
    }
    if (used > 1)
        gt_text_add(line, " on %s %s%s", GT_NUMBER(used), name ? "x " : "GPUs", name ? name : "");
    else if (name)
        gt_text_add(line, " on %s", name);
}

char *gt_verdict_steps(const gt_summary_row *summary, const char *range, const char *where,
                       bool complete)
{
    const char *whole = "it";
    gt_text line = {0};
    if (summary->failed_calls > 0 || summary->window_ns <= 0) {
        gt_text_add(&line, "%s", GT_TIME(summary->duration_ns));
        if (range)
            gt_text_add(&line, " in \"%s\"", range);
        gt_text_add(&line, "%s", where);
        return gt_text_take(&line);
    }
    if (range)
        gt_text_add(&line, "%s in \"%s\"%s", GT_TIME(summary->window_ns), range,
                    summary->window_steps > 1 ? ", " : "");
    if (summary->window_steps > (range ? 1 : 0)) {
        int64_t steps = range ? summary->window_steps : summary->steps;
        gt_text_add(&line, "%s step%s of %s", GT_NUMBER(steps), GT_PLURAL(steps),
                    GT_TIME(summary->step_ns));
        whole = gt_report_by_step(summary) ? "each" : steps > 1 ? "their time" : "it";
    } else if (!range) {
        gt_text_add(&line, "%s from its first GPU work to its last", GT_TIME(summary->window_ns));
    }
    gt_text_add(&line, "%s", where);
    if (summary->window_busy_ns != GT_NONE && complete)
        gt_text_add(&line, "; the GPU works for %s of %s",
                    GT_PERCENT(summary->window_busy_ns, summary->window_ns), whole);
    return gt_text_take(&line);
}

char *gt_verdict_window(const gt_analysis *analysis, const char *where)
{
    return gt_verdict_steps(analysis->summary, analysis->options->range, where,
                            analysis->trace->complete);
}

enum {
    MOST_NAMED = 4
};

typedef struct {
    int64_t count, ranks[MOST_NAMED];
} rank_list;

/* The findings that the text leads with. */
typedef struct {
    rank_list priced;   /* those whose fix saves time */
    rank_list unpriced; /* those that take time, for no known gain */
    int64_t unpriced_ns;
    const gt_finding_row *memory; /* the first that holds memory */
    int64_t leading, outside, faults, idle_explained;
    bool is_best_case;
    bool grows; /* however little so far */
} finding_counts;

static void add_rank(rank_list *list, int64_t rank)
{
    if (list->count++ < MOST_NAMED)
        list->ranks[list->count - 1] = rank;
}

static finding_counts count_findings(const gt_summary_row *summary, const gt_rows *findings)
{
    finding_counts counts = {0};
    for (int64_t rank = 1; rank <= (int64_t)findings->count; rank++) {
        const gt_finding_row *row = gt_rows_get(findings, rank);
        const gt_kind *kind = gt_kind_find(row->kind);
        counts.grows |= !row->information &&
                        (kind == &gt_kinds[GT_KIND_LEAK] || kind == &gt_kinds[GT_KIND_GROWTH]);
        counts.faults += !row->information;
        counts.idle_explained += row->budget_ns > 0 && !row->minor;
        if (row->part_of != GT_NONE || row->minor)
            continue;
        counts.outside += !row->leading && !row->information;
        if (!row->leading)
            continue;
        counts.leading++;
        int64_t taken_ns = row->budget_ns;
        /* A kernel seems to work while its pages move. */
        if (kind && kind->family == GT_FAMILY_MANAGED && summary->window_ns > 0)
            taken_ns =
                gt_max(taken_ns, gt_finding_window_part(row, summary, gt_max(0, row->cost_ns)));
        if (!counts.memory && kind && kind->weight == GT_WEIGHT_FAULT &&
            gt_kind_holds_memory((gt_kind_id)(kind - gt_kinds)) && row->bytes > 0)
            counts.memory = row;
        if (!row->information && gt_max(row->window_saving_ns, row->window_saving_high_ns) > 0) {
            add_rank(&counts.priced, rank);
            counts.is_best_case |= gt_report_is_best_case(row);
        } else if (taken_ns > gt_max(0, summary->window_ns) / GT_MINOR_PART &&
                   (row->information || row->window_saving_ns == GT_NONE)) {
            add_rank(&counts.unpriced, rank);
            counts.unpriced_ns = gt_min(gt_sum(counts.unpriced_ns, taken_ns), summary->window_ns);
        }
    }
    return counts;
}

static bool is_whole(const gt_analysis *analysis)
{
    const gt_kind *waits = &gt_kinds[GT_KIND_IMPLICIT_SYNC];
    char *doubt = gt_coverage_incomplete(analysis->trace);
    doubt = doubt ? doubt : gt_coverage_gap(analysis, waits);
    bool whole = doubt == NULL && gt_coverage_has_records(analysis, waits);
    free(doubt);
    return whole;
}

static bool is_busy(const gt_summary_row *summary)
{
    return summary->window_ns > 0 && summary->window_busy_ns > summary->window_ns / 4 * 3;
}

bool gt_verdict_is_clear(const gt_analysis *analysis)
{
    finding_counts counts = count_findings(analysis->summary, &analysis->findings);
    return counts.leading + counts.outside == 0 && !counts.grows && is_whole(analysis) &&
           is_busy(analysis->summary) && analysis->summary->unmatched_collectives <= 0 &&
           gt_trace_meta_number(analysis->trace, "exit_status") <= 0;
}

static void add_findings(gt_text *line, const rank_list *list, int64_t of)
{
    if (list->count > MOST_NAMED || (list->count == of && of > 2)) {
        gt_text_add(line, list->count == of ? "the %s findings" : "%s of the findings",
                    GT_NUMBER(list->count));
        return;
    }
    gt_text_add(line, "finding%s ", GT_PLURAL(list->count));
    for (int64_t i = 0; i < list->count; i++)
        gt_text_add(line, "%s%s",
                    i == 0                ? ""
                    : i + 1 < list->count ? ", "
                                          : " and ",
                    GT_NUMBER(list->ranks[i]));
}

static void add_saving(gt_text *line, const gt_summary_row *summary, const finding_counts *counts)
{
    char *saving = gt_report_saving(summary, NULL);
    if (saving == NULL)
        return;
    gt_text_add(line, "Fixing ");
    add_findings(line, &counts->priced, counts->leading);
    int64_t step_ns =
        summary->step_ns - (int64_t)((double)summary->step_ns * (double)summary->window_saving_ns /
                                     (double)summary->window_ns);
    if (gt_report_by_step(summary) && summary->window_saving_low_ns == GT_NONE)
        gt_text_add(line, " would bring a step to about %s (%s less)", GT_TIME(step_ns),
                    GT_PERCENT(summary->window_saving_ns, summary->window_ns));
    else
        gt_text_add(line, " would save %s", saving);
    gt_text_add(line, "%s. ", counts->is_best_case ? " at best" : "");
    free(saving);
}

static void add_gains(gt_text *line, const gt_summary_row *summary, const finding_counts *counts)
{
    gt_text saving = {0};
    add_saving(&saving, summary, counts);
    bool cost_leads = counts->unpriced.ranks[0] < counts->priced.ranks[0];
    gt_text_add(line, "%s", cost_leads ? "" : gt_text_string(&saving));
    if (counts->unpriced.count) {
        char *cost = gt_report_window_time(summary, counts->unpriced_ns);
        gt_text_add(line, "The GPU loses %s to ", cost);
        add_findings(line, &counts->unpriced, counts->leading);
        gt_text_add(line, ". ");
        free(cost);
    }
    gt_text_add(line, "%s", cost_leads ? gt_text_string(&saving) : "");
    gt_text_free(&saving);
}

char *gt_verdict_gains(const gt_summary_row *summary, const gt_rows *findings)
{
    finding_counts counts = count_findings(summary, findings);
    gt_text line = {0};
    add_gains(&line, summary, &counts);
    if (line.length)
        line.data[--line.length] = '\0';
    return gt_text_take(&line);
}

/* What is left to say when no finding has a share of the time. */
static void add_outcome(gt_text *line, const gt_analysis *analysis, const finding_counts *counts)
{
    const gt_summary_row *summary = analysis->summary;
    if (gt_coverage_lacks_cuda(analysis->trace))
        gt_text_add(line, "No CUDA call was made, so the trace holds only samples of the CPU.");
    else if (summary->stalls == GT_NONE)
        gt_text_add(line, "Waits were not recorded.");
    else if (summary->calls == 0 && analysis->trace->open_calls.count == 0)
        gt_text_add(line, "No CUDA call was %s%s.", summary->kernels > 0 ? "recorded" : "made",
                    analysis->options->range ? " there" : "");
    else if (gt_verdict_is_clear(analysis))
        gt_text_add(line, counts->faults ? "Nothing is worth fixing: each finding is minor."
                                         : "No hidden waits, and nothing else to fix.");
    else if (summary->stalls > 0)
        gt_text_add(line, "Hidden waits blocked the CPU for %s%s.", GT_TIME(summary->blocked_ns),
                    summary->window_saving_ns != 0            ? ""
                    : summary->window_kind == GT_WINDOW_STEPS ? ", but cost the steps little"
                                                              : ", but cost little");
    else
        gt_text_add(line, "No hidden waits%s.", is_whole(analysis) ? "" : " in what was recorded");
    if (summary->window_gpus == 0 && summary->calls > 0)
        gt_text_add(line, " No GPU work was recorded%s.", analysis->options->range ? " there" : "");
    else if (summary->window_busy_ns > 0 && !is_busy(summary) && is_whole(analysis) &&
             counts->idle_explained == 0)
        gt_text_add(line, " No finding explains why the GPU idles.");
    else if (summary->unmatched_collectives > 0)
        gt_text_add(line, " Whether a rank is late shows only with the traces of all ranks.");
}

static void add_memory(gt_text *line, const gt_finding_row *finding)
{
    gt_text_add(line, "Finding %s takes %s of memory. ", GT_NUMBER(finding->rank),
                GT_BYTES(finding->bytes));
}

char *gt_verdict_sentences(const gt_analysis *analysis)
{
    const gt_summary_row *summary = analysis->summary;
    finding_counts counts = count_findings(analysis->summary, &analysis->findings);
    gt_text line = {0};
    int64_t status = gt_trace_meta_number(analysis->trace, "exit_status");
    if (status > 0)
        gt_text_add(&line, "The program failed, with exit status %s. ", GT_NUMBER(status));
    const gt_finding_row *top = gt_analysis_finding(analysis, 1);
    if (gt_kind_find(top->kind) == &gt_kinds[GT_KIND_FAILED_ALLOC] && top->leading)
        gt_text_add(&line, "An allocation failed. ");
    if (counts.memory == top)
        add_memory(&line, top);
    if (summary->failed_calls > 0)
        gt_text_add(&line, "%s CUDA call%s failed. No saving is given for a run that went wrong.",
                    GT_NUMBER(summary->failed_calls), GT_PLURAL(summary->failed_calls));
    else if (counts.priced.count + counts.unpriced.count > 0)
        add_gains(&line, summary, &counts);
    else
        add_outcome(&line, analysis, &counts);
    gt_text_add(&line, "%s", gt_text_ends(line.data, " ") ? "" : " ");
    if (top->forecast_step_ns > 0 && top->leading && summary->capture_blockers == 0)
        gt_text_add(&line, "As a CUDA graph a step would take about %s. ",
                    GT_TIME(top->forecast_step_ns));
    if (counts.memory && counts.memory != top)
        add_memory(&line, counts.memory);
    else if (counts.grows && !counts.memory)
        gt_text_add(&line, "Memory grows, though little so far: --all shows where.");
    while (line.length && line.data[line.length - 1] == ' ')
        line.data[--line.length] = '\0';
    return gt_text_take(&line);
}

char *gt_verdict_headline(const gt_analysis *analysis)
{
    gt_text where = {0};
    add_devices(&where, analysis->trace);
    char *program = gt_report_program(analysis->trace);
    char *window = gt_verdict_window(analysis, gt_text_string(&where));
    char *headline = gt_format("%s: %s", program, window);
    free(window);
    free(program);
    gt_text_free(&where);
    return headline;
}

static bool write_text(gt_report *report, gt_printer *printer)
{
    char *headline = gt_verdict_headline(report->analysis);
    char *sentences = gt_verdict_sentences(report->analysis);
    gt_print_styled(printer, GT_STYLE_STRONG, "%s\n", headline);
    gt_print_paragraph(printer, 0, GT_STYLE_PLAIN, "%s", sentences);
    free(sentences);
    free(headline);
    return true;
}

void gt_verdict_json(const gt_summary_row *summary, bool is_clear, gt_json *json)
{
    static const char *const kinds[] = {[GT_WINDOW_RANGE] = "range",
                                        [GT_WINDOW_STEPS] = "steps",
                                        [GT_WINDOW_GPU_WORK] = "gpu-work"};
    gt_json_begin_object(json, "window");
    gt_json_string(json, "kind",
                   (uint64_t)summary->window_kind < GT_COUNT(kinds) ? kinds[summary->window_kind]
                                                                    : NULL);
    gt_json_number(json, "start_ns", summary->window_start_ns);
    gt_json_number(json, "duration_ns", summary->window_ns);
    gt_json_number(json, "steps", summary->window_steps);
    gt_json_number(json, "warm_up_steps", summary->warm_up_steps);
    gt_json_number(json, "step_ns", summary->step_ns);
    gt_json_number(json, "step_launches", summary->step_launches);
    gt_json_number(json, "forecast_step_ns", summary->forecast_step_ns);
    gt_json_number(json, "gpu_busy_ns", summary->window_busy_ns);
    gt_json_number(json, "saving_ns", summary->window_saving_ns);
    gt_json_number(json, "saving_low_ns", summary->window_saving_low_ns);
    gt_json_number(json, "saving_high_ns", summary->window_saving_high_ns);
    gt_json_number(json, "tracer_ns", summary->tracer_ns);
    gt_json_bool(json, "all_clear", is_clear);
    gt_json_end_object(json);
}

static bool write_json(gt_report *report, gt_json *json)
{
    gt_verdict_json(report->analysis->summary, gt_verdict_is_clear(report->analysis), json);
    return true;
}

const gt_section gt_section_verdict = {write_text, write_json};
