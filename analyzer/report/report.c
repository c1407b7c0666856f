#include "analyzer/report/report.h"

#define X(name) &gt_section_##name,
static const gt_section *const sections[] = {GT_SECTIONS(X) NULL};
#undef X

bool gt_report_text(gt_report *report, gt_printer *printer)
{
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
