/* The report's section on where the GPU's own time goes, and its JSON on a step as a CUDA graph. */
#include "analyzer/report/phrases.h"
#include "analyzer/report/report.h"
#include "analyzer/report/top.h"
#include "common/units.h"

enum {
    MOST_LINES = 4,
    MOST_OPERATORS = 3,
    /* The GPU's own time is worth a look from this part of the window on. */
    BUSY_PART = 2,
};

/* A whole model often runs under one line. Says nothing unless the costliest all have names. */
static bool write_operators(gt_report *report, gt_printer *printer)
{
    gt_top top;
    gt_text list = {0};
    bool ok = gt_top_of_gpu(&top, report->analysis, GT_TOP_OPERATOR, &report->error);
    size_t named = 0;
    for (; named < MOST_OPERATORS && named < top.entries.count; named++) {
        const gt_top_entry *entry = &top.entries.items[named];
        if (!entry->label)
            break;
        gt_text_add(&list, "%s%s in %s%s", named ? ", " : "",
                    GT_PERCENT(entry->row.ns, top.total_ns), entry->label,
                    entry->row.backward ? " (backward)" : "");
    }
    if (named == MOST_OPERATORS)
        gt_print_paragraph(printer, 2, GT_STYLE_PLAIN, "By operator: %s.", list.data);
    gt_text_free(&list);
    gt_top_free(&top);
    return ok;
}

static bool write_text(gt_report *report, gt_printer *printer)
{
    const gt_summary_row *summary = report->analysis->summary;
    if (report->options->filtered || summary->failed_calls > 0 ||
        summary->window_busy_ns <= gt_max(0, summary->window_ns) / BUSY_PART)
        return true;
    gt_top top;
    bool ok = gt_top_of_gpu(&top, report->analysis, GT_TOP_LINE, &report->error);
    /* Without stacks or ranges, all has one line. */
    if (ok && top.entries.count && top.entries.items->label == NULL) {
        gt_top_free(&top);
        ok = gt_top_of_gpu(&top, report->analysis, GT_TOP_KERNEL, &report->error);
    }
    int64_t most = 0;
    while (most < MOST_LINES && most < (int64_t)top.entries.count &&
           top.entries.items[most].row.ns > top.total_ns / 20)
        most++;
    if (ok && top.entries.count) {
        gt_print_styled(printer, GT_STYLE_STRONG, "\nWhere the GPU's own time goes%s\n",
                        gt_report_by_step(summary) ? " in a step" : "");
        gt_top_print(&top, summary, gt_max(1, most), printer);
        ok = write_operators(report, printer);
    }
    gt_top_free(&top);
    return ok;
}

static bool write_blockers(gt_report *report, gt_json *json)
{
    gt_rows rows;
    if (report->analysis->summary->capture_blockers == GT_NONE) {
        gt_json_string(json, "capture_blockers", NULL);
        return true;
    }
    if (!gt_rows_load(&rows, report->analysis->derived, &gt_capture_blocker_table, "ORDER BY id",
                      &report->error))
        return false;
    gt_json_begin_array(json, "capture_blockers");
    for (int64_t id = 1; id <= (int64_t)rows.count; id++) {
        const gt_capture_blocker_row *row = gt_rows_get(&rows, id);
        gt_json_begin_object(json, NULL);
        gt_json_string(json, "reason", row->reason);
        gt_json_string(json, "call", row->call);
        gt_report_site_json(json, "site", row->function, row->file, row->line, row->module,
                            row->offset);
        gt_json_number(json, "steps", row->steps);
        gt_json_end_object(json);
    }
    gt_json_end_array(json);
    gt_rows_free(&rows);
    return true;
}

static bool write_json(gt_report *report, gt_json *json)
{
    gt_top top;
    bool ok = gt_top_of_gpu(&top, report->analysis, GT_TOP_PURPOSE, &report->error);
    if (ok && report->analysis->summary->window_busy_ns == GT_NONE)
        gt_json_string(json, "gpu_lines", NULL);
    else if (ok)
        gt_top_json(&top, "gpu_lines", INT64_MAX, json);
    gt_top_free(&top);
    return ok && write_blockers(report, json);
}

const gt_section gt_section_gpu_lines = {write_text, write_json};
