/* The report's opening: what the trace is, and the verdict. */
#include "analyzer/report/report.h"

#include <stdlib.h>
#include <string.h>

#include "analyzer/findings/finding.h"
#include "common/alloc.h"
#include "common/path.h"
#include "common/text.h"
#include "common/units.h"

#define X(name) &gt_section_##name,
static const gt_section *const sections[] = {GT_SECTIONS(X) NULL};
#undef X

static bool is_script(const char *word, size_t length)
{
    return length > 3 && strncmp(word + length - 3, ".py", 3) == 0;
}

char *gt_report_program(const gt_trace *trace)
{
    const char *command = gt_trace_meta(trace, "command");
    gt_text word = {0};
    for (const char *at = command; at && *at; at += strspn(at, " ")) {
        size_t length = strcspn(at, " ");
        if (at == command || is_script(at, length)) {
            gt_text_free(&word);
            gt_text_add_bytes(&word, at, length);
        }
        if (is_script(at, length) || !gt_text_starts(gt_path_base(gt_text_string(&word)), "python"))
            break;
        at += length;
    }
    gt_text name = {0};
    gt_text_add(&name, "%s", gt_path_base(word.length ? word.data : trace->name));
    gt_text_free(&word);
    return gt_text_take(&name);
}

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

static void print_heading(const gt_analysis *analysis, gt_printer *printer)
{
    const gt_summary_row *summary = analysis->summary;
    char *program = gt_report_program(analysis->trace);
    gt_text line = {0};
    gt_text_add(&line, "%s: %s", program, GT_TIME(summary->duration_ns));
    if (analysis->options->range)
        gt_text_add(&line, " in \"%s\"", analysis->options->range);
    add_devices(&line, analysis->trace);
    if (analysis->trace->complete && summary->gpu_busy_ns != GT_NONE && summary->duration_ns > 0)
        gt_text_add(&line, ", GPU busy %s", GT_PERCENT(summary->gpu_busy_ns, summary->duration_ns));
    if (summary->steps > 1 && summary->step_name && analysis->options->range == NULL &&
        summary->failed_calls <= 0)
        gt_text_add(&line, "; %s steps took %s", GT_NUMBER(summary->steps),
                    GT_TIME(gt_summary_steps_ns(summary)));
    gt_print_styled(printer, GT_STYLE_STRONG, "%s\n", line.data);
    gt_text_free(&line);
    free(program);
}

static int64_t saved_at_startup(const gt_analysis *analysis)
{
    int64_t saving_ns = 0;
    for (int64_t rank = 1; rank <= (int64_t)analysis->findings.count; rank++) {
        const gt_finding_row *finding = gt_analysis_finding(analysis, rank);
        if (gt_report_group(finding) == GT_GROUP_STARTUP)
            saving_ns = gt_sum(saving_ns, finding->saving_ns);
    }
    return saving_ns;
}

/* In a short run most of the time is start-up, and a share of the whole would hide a saving that a
 * longer run makes in every step. */
char *gt_report_share(const gt_analysis *analysis, const gt_finding_row *finding)
{
    const gt_summary_row *summary = analysis->summary;
    int64_t saving_ns = finding ? finding->saving_ns : summary->saving_ns;
    int64_t steps_ns = gt_summary_steps_ns(summary);
    bool in_steps = finding ? !finding->startup : saved_at_startup(analysis) <= saving_ns / 10;
    if (in_steps && !analysis->options->range && summary->steps > 1 && summary->step_name &&
        steps_ns > saving_ns && steps_ns < summary->duration_ns / 2)
        return gt_format("%s of the steps", GT_PERCENT(saving_ns, steps_ns));
    return gt_strdup(GT_PERCENT(saving_ns, summary->duration_ns));
}

char *gt_report_total_saving(const gt_analysis *analysis)
{
    const gt_summary_row *summary = analysis->summary;
    if (summary->saving_low_ns != GT_NONE && summary->saving_high_ns > summary->saving_low_ns)
        return gt_format("%s to %s", GT_TIME(summary->saving_low_ns),
                         GT_TIME(summary->saving_high_ns));
    if (summary->saving_ns <= 0)
        return NULL;
    char *share = gt_report_share(analysis, NULL);
    char *saving = gt_format("about %s (%s)", GT_TIME(summary->saving_ns), share);
    free(share);
    return saving;
}

static void add_saving(gt_text *line, const gt_analysis *analysis, const char *what)
{
    char *saving = gt_report_total_saving(analysis);
    if (saving)
        gt_text_add(line, " Fixing %s would save %s.", what, saving);
    else if (analysis->summary->saving_ns == 0 && analysis->summary->stalls > 0)
        gt_text_add(line, " Fixing %s would save no time.", what);
    free(saving);
}

static void print_verdict(const gt_analysis *analysis, gt_printer *printer)
{
    const gt_summary_row *summary = analysis->summary;
    int64_t others = 0;
    for (int64_t rank = 1; rank <= (int64_t)analysis->findings.count; rank++)
        others += !gt_analysis_finding(analysis, rank)->hidden &&
                  !gt_analysis_finding(analysis, rank)->information;
    gt_text line = {0};
    int64_t status = gt_trace_meta_number(analysis->trace, "exit_status");
    if (status > 0)
        gt_text_add(&line, "The program failed, with exit status %s. ", GT_NUMBER(status));
    if (summary->failed_calls > 0)
        gt_text_add(&line, "%s CUDA call%s failed. No saving is given for a run that went wrong.",
                    GT_NUMBER(summary->failed_calls), GT_PLURAL(summary->failed_calls));
    else if (summary->stalls > 0)
        gt_text_add(&line, "Hidden waits blocked the CPU for %s.", GT_TIME(summary->blocked_ns));
    else if (summary->stalls == GT_NONE)
        gt_text_add(&line, "Waits were not recorded.");
    else if (summary->calls == 0 && analysis->trace->open_calls.count == 0)
        gt_text_add(&line, "No CUDA call was made%s.", analysis->options->range ? " there" : "");
    else if (others || status > 0 || !analysis->trace->complete)
        gt_text_add(&line, "No hidden waits%s.",
                    analysis->trace->complete ? "" : " in what was recorded");
    else
        gt_text_add(&line, "No hidden waits, and nothing else to fix.");
    add_saving(&line, analysis, others ? "all that is listed" : "them");
    gt_print_paragraph(printer, 0, GT_STYLE_PLAIN, "%s", line.data);
    gt_text_free(&line);
}

bool gt_report_text(gt_report *report, gt_printer *printer)
{
    print_heading(report->analysis, printer);
    print_verdict(report->analysis, printer);
    for (const gt_section *const *section = sections; *section; section++)
        if ((*section)->text && !(*section)->text(report, printer))
            return false;
    return true;
}

static void write_totals(const gt_analysis *analysis, gt_json *json)
{
    const gt_trace *trace = analysis->trace;
    const gt_summary_row *summary = analysis->summary;
    gt_json_begin_object(json, "trace");
    gt_json_string(json, "file", trace->name);
    gt_json_string(json, "source", gt_trace_meta(trace, "source"));
    gt_json_bool(json, "complete", trace->complete);
    gt_json_bool(json, "light", trace->light);
    gt_json_number(json, "duration_ns", summary->duration_ns);
    gt_json_number(json, "calls", summary->calls);
    gt_json_number(json, "failed_calls", summary->failed_calls);
    gt_json_number(json, "exit_status", gt_trace_meta_number(trace, "exit_status"));
    gt_json_number(json, "kernels", summary->kernels);
    gt_json_number(json, "kernel_ns", summary->kernel_ns);
    gt_json_number(json, "gpu_busy_ns", summary->gpu_busy_ns);
    gt_json_number(json, "dropped", gt_trace_counter(trace, "dropped"));
    gt_json_number(json, "unmatched", gt_trace_counter(trace, "unmatched"));
    gt_json_number(json, "impossible", gt_trace_counter(trace, "impossible"));
    gt_json_number(json, "steps", summary->steps);
    gt_json_string(json, "step_name", summary->step_name);
    gt_json_number(json, "first_step_ns", summary->first_step_ns);
    gt_json_end_object(json);
    gt_json_begin_object(json, "total");
    gt_json_number(json, "stalls", summary->stalls);
    gt_json_number(json, "blocked_ns", summary->blocked_ns);
    gt_json_number(json, "saving_ns", summary->saving_ns);
    gt_json_number(json, "saving_low_ns", summary->saving_low_ns);
    gt_json_number(json, "saving_high_ns", summary->saving_high_ns);
    gt_json_end_object(json);
}

bool gt_report_json(gt_report *report, gt_json *json, const char *key)
{
    bool ok = true;
    gt_json_begin_object(json, key);
    gt_json_number(json, "format", GT_REPORT_FORMAT);
    write_totals(report->analysis, json);
    for (const gt_section *const *section = sections; ok && *section; section++)
        ok = (*section)->json == NULL || (*section)->json(report, json);
    gt_json_end_object(json);
    return ok;
}
