/* What the trace lacks, and the next command worth running. */
#include <stdlib.h>

#include "analyzer/report/report.h"
#include "analyzer/report/verdict.h"
#include "analyzer/session/coverage.h"
#include "common/path.h"
#include "common/text.h"
#include "common/vector.h"

typedef GT_VECTOR(char *) sentences;

static void add(sentences *list, const char *text)
{
    gt_text copy = {0};
    gt_text_add(&copy, "%s", text ? text : "");
    gt_vector_push(list, gt_text_take(&copy));
}

static sentences gather_notes(const gt_analysis *analysis)
{
    sentences list = {0};
    for (int64_t id = 1; id <= (int64_t)analysis->trace->notes.count; id++)
        add(&list, gt_trace_note(analysis->trace, id)->text);
    /* The verdict has said that there is nothing of CUDA to lack. */
    size_t caveats = gt_coverage_lacks_cuda(analysis->trace) ? 0 : analysis->caveats.count;
    for (int64_t id = 1; id <= (int64_t)caveats; id++)
        add(&list, ((const gt_caveat_row *)gt_rows_get(&analysis->caveats, id))->text);
    for (int64_t rank = 1; rank <= (int64_t)analysis->findings.count; rank++) {
        const gt_finding_row *finding = gt_analysis_finding(analysis, rank);
        if (finding->minor || finding->module == NULL || finding->file ||
            finding->offset == GT_NONE)
            continue;
        gt_text hint = {0};
        gt_text_add(&hint,
                    "%s has no line information, so its sites are offsets. Build it with -g, "
                    "which does not slow it, and do not strip it.",
                    gt_path_base(finding->module));
        gt_vector_push(&list, gt_text_take(&hint));
        break;
    }
    return list;
}

static void print_next(const gt_report *report, gt_printer *printer)
{
    const gt_analysis *analysis = report->analysis;
    const gt_finding_row *top = gt_analysis_finding(analysis, 1);
    const gt_kind *kind = gt_kind_find(top->kind);
    char *file = gt_text_shell_word(analysis->trace->name);
    gt_print(printer, "\nNext: ");
    if (gt_coverage_lacks_cuda(analysis->trace))
        gt_print(printer, "`gputrace query %s 'SELECT * FROM host_samples'` lists the samples.\n",
                 file);
    else if (gt_verdict_is_clear(analysis))
        gt_print(printer, "`gputrace check --write-rules %s` keeps it this way.\n", file);
    else if (kind && top->leading && kind->family == GT_FAMILY_MEMORY)
        gt_print(printer, "`gputrace graph --memory -o memory.svg %s` draws who owns the peak.\n",
                 file);
    else if (kind && top->hidden && analysis->trace->light)
        gt_print(printer, "`gputrace record` without --light tells what a fix would save.\n");
    else if (kind && top->leading)
        gt_print(printer, "`gputrace view %s` leads from each finding to the timeline.\n", file);
    else
        gt_print(printer, "`gputrace view %s` shows the timeline.\n", file);
    free(file);
}

static bool write_text(gt_report *report, gt_printer *printer)
{
    sentences notes = gather_notes(report->analysis);
    if (notes.count)
        gt_print(printer, "\nNotes:\n");
    for (size_t i = 0; i < notes.count; i++) {
        gt_print_paragraph(printer, 2, GT_STYLE_FAINT, "%s", notes.items[i]);
        free(notes.items[i]);
    }
    gt_vector_free(&notes);
    print_next(report, printer);
    return true;
}

static bool write_json(gt_report *report, gt_json *json)
{
    sentences notes = gather_notes(report->analysis);
    gt_json_begin_array(json, "notes");
    for (size_t i = 0; i < notes.count; i++) {
        gt_json_string(json, NULL, notes.items[i]);
        free(notes.items[i]);
    }
    gt_json_end_array(json);
    gt_vector_free(&notes);
    return true;
}

const gt_section gt_section_closing = {write_text, write_json};
