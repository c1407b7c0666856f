#include "analyzer/report/job.h"

#include <inttypes.h>
#include <string.h>

#include "analyzer/report/findings.h"
#include "analyzer/report/hang.h"
#include "analyzer/report/job_differences.h"
#include "analyzer/report/phrases.h"
#include "analyzer/report/ranks.h"
#include "analyzer/report/verdict.h"
#include "analyzer/session/summary_file.h"
#include "common/alloc.h"
#include "common/units.h"

enum {
    MOST_NAMED = 4
};

static bool describe(gt_member *member, const gt_analysis *analysis, const void *context)
{
    const gt_job_report *whole = context;
    char *program = gt_report_program(analysis->trace);
    member->program = gt_intern_keep(&member->strings, program);
    free(program);
    for (int64_t id = 1; id <= (int64_t)analysis->caveats.count; id++) {
        const gt_caveat_row *caveat = gt_rows_get(&analysis->caveats, id);
        if (!gt_text_starts(caveat->text, GT_DOUBT_OF_TRACE))
            gt_vector_push(&member->notes, gt_intern_keep(&member->strings, caveat->text));
    }
    if (!whole->as_json)
        return true;
    size_t size;
    FILE *out = open_memstream(&member->report, &size);
    if (out == NULL)
        return gt_error_set(&member->error, "out of memory");
    gt_report report = {.analysis = analysis, .options = whole->shown};
    gt_json *json = gt_json_open(out, false);
    bool ok = gt_report_json(&report, json, NULL);
    gt_json_close(json);
    fclose(out);
    member->report[strcspn(member->report, "\n")] = '\0';
    member->error = report.error;
    return ok;
}

static void add_up(gt_job_report *whole)
{
    gt_summary_row *total = &whole->total;
    *total = gt_summary_blank;
    whole->dropped = whole->unmatched = GT_NONE;
    whole->fullest = whole->slowest = whole->job.members;
    for (size_t i = 0; i < whole->job.parties.count; i++)
        gt_vector_push(&whole->ranks, whole->job.parties.items[i].row);
    for (const gt_member *member = whole->job.members;
         member < whole->job.members + whole->job.count; member++) {
        const gt_summary_row *own = &member->summary;
        total->duration_ns = gt_max(total->duration_ns, own->duration_ns);
        total->calls = gt_sum(total->calls, own->calls);
        total->kernels = gt_sum(total->kernels, own->kernels);
        total->kernel_ns = gt_sum(total->kernel_ns, own->kernel_ns);
        total->stalls = gt_sum(total->stalls, own->stalls);
        total->blocked_ns = gt_sum(total->blocked_ns, own->blocked_ns);
        total->to_device_bytes = gt_sum(total->to_device_bytes, own->to_device_bytes);
        total->to_host_bytes = gt_sum(total->to_host_bytes, own->to_host_bytes);
        total->saving_ns = gt_max(total->saving_ns, own->saving_ns);
        whole->dropped = gt_sum(whole->dropped, member->dropped);
        whole->unmatched = gt_sum(whole->unmatched, member->unmatched);
        whole->incomplete += !member->complete;
        if (member->peak_bytes > whole->fullest->peak_bytes)
            whole->fullest = member;
        if (own->blocked_ns > whole->slowest->summary.blocked_ns)
            whole->slowest = member;
    }
}

static bool is_priced(const gt_job_report *whole)
{
    return whole->window.summary.window_saving_ns != GT_NONE;
}

static void print_headline(const gt_job_report *whole, gt_printer *printer)
{
    const gt_job *job = &whole->job;
    char *where = gt_format(" on %zu %s", job->count, gt_job_members_noun(job));
    char *window = whole->window.summary.window_ns > 0
                       ? gt_verdict_steps(&whole->window.summary, job->options->range, where,
                                          whole->incomplete == 0)
                       : gt_format("%zu %s, the longest %s", job->count, gt_job_members_noun(job),
                                   GT_TIME(whole->total.duration_ns));
    gt_print_styled(printer, GT_STYLE_STRONG, "%s: %s\n",
                    gt_job_is_one_program(job) ? job->members->program : "Job", window);
    free(window);
    free(where);
}

static void print_gains(const gt_job_report *whole, gt_printer *printer)
{
    const gt_summary_row *total = &whole->total;
    const gt_job_window *window = &whole->window;
    gt_rows findings = {&gt_finding_table, window->findings.items, window->findings.count};
    char *gains = is_priced(whole) ? gt_verdict_gains(&window->summary, &findings) : NULL;
    if (gains && *gains) {
        gt_print_paragraph(printer, 0, GT_STYLE_PLAIN, "%s", gains);
    } else {
        if (total->stalls > 0)
            gt_print(printer, "Hidden waits blocked their CPUs for %s in all.",
                     GT_TIME(total->blocked_ns));
        else
            gt_print(printer, total->stalls == 0 ? "No hidden waits." : "Waits were not recorded.");
        if (total->saving_ns > 0 && !is_priced(whole))
            gt_print(printer, " Fixes would save one of them up to %s.", GT_TIME(total->saving_ns));
        gt_print(printer, "\n");
    }
    free(gains);
}

static void print_verdict(const gt_job_report *whole, gt_printer *printer)
{
    const gt_job *job = &whole->job;
    print_headline(whole, printer);
    print_gains(whole, printer);
    if (job->judgement.doubt)
        gt_print_paragraph(printer, 0, GT_STYLE_PROBLEM, "%s", job->judgement.doubt);
    gt_job_differences_print(job, printer);
    for (size_t i = 0, named = 0; i < job->count && named < MOST_NAMED; i++)
        if (!job->members[i].complete && ++named)
            gt_print_styled(printer, GT_STYLE_PROBLEM, "%s is incomplete.\n",
                            job->members[i].label);
    if (whole->incomplete > MOST_NAMED)
        gt_print(printer, "So are %" PRId64 " more.\n", whole->incomplete - MOST_NAMED);
}

static void print_notes(const gt_job *job, gt_printer *printer)
{
    gt_intern printed = {0};
    for (const gt_member *member = job->members; member < job->members + job->count; member++)
        for (size_t i = 0; i < member->notes.count && printed.entries.count < MOST_NAMED; i++) {
            size_t before = printed.entries.count;
            if ((size_t)gt_intern_string(&printed, member->notes.items[i]) <= before)
                continue;
            if (before == 0)
                gt_print(printer, "\nNotes:\n");
            gt_print_paragraph(printer, 2, GT_STYLE_FAINT, "%s: %s", member->label,
                               member->notes.items[i]);
        }
    gt_intern_free(&printed);
}

void gt_job_report_print_verdict(const gt_job_report *whole, gt_printer *printer)
{
    print_verdict(whole, printer);
    gt_hangs_print(&whole->job.members->standings, whole->job.count, sizeof(gt_member), printer);
}

void gt_job_report_print_ranks(const gt_job_report *whole, gt_printer *printer)
{
    if (!whole->shown->filtered)
        gt_ranks_print(whole->ranks.items, whole->ranks.count, printer);
}

void gt_job_report_print_findings(const gt_job_report *whole, gt_printer *printer)
{
    gt_finding_row *rows = gt_alloc(whole->findings.count + 1, sizeof *rows);
    for (size_t i = 0; i < whole->findings.count; i++) {
        rows[i] = whole->window.findings.items[i];
        rows[i].detail = gt_job_finding_detail(&whole->job, &whole->findings.items[i]);
    }
    gt_report_findings_text(rows, whole->findings.count,
                            is_priced(whole) ? &whole->window.summary : NULL, whole->shown,
                            printer);
    for (size_t i = 0; i < whole->findings.count; i++)
        free((char *)rows[i].detail);
    free(rows);
}

void gt_job_report_print_closing(const gt_job_report *whole, gt_printer *printer)
{
    print_notes(&whole->job, printer);
    char *file = gt_text_shell_word(
        (whole->findings.count ? whole->findings.items->worst.member : whole->slowest)->path);
    gt_print(printer, "\nNext: `gputrace analyze %s` looks at one of them alone.\n", file);
    free(file);
}

static bool print_text(const gt_job_report *whole, gt_report *fullest, gt_printer *printer)
{
    gt_job_report_print_verdict(whole, printer);
    if (!whole->shown->filtered && gt_budget_is_shown(&whole->window.summary))
        gt_budget_print(&whole->budget, &whole->window.summary, printer);
    gt_job_report_print_ranks(whole, printer);
    gt_job_report_print_findings(whole, printer);
    if (whole->fullest->peak_bytes > 0) {
        gt_print(printer, "\nThe highest memory peak is that of %s.\n", whole->fullest->label);
        if (!gt_section_memory.text(fullest, printer))
            return false;
    }
    gt_job_report_print_closing(whole, printer);
    return true;
}

static void write_totals(const gt_job_report *whole, gt_json *json)
{
    const gt_summary_row *total = &whole->total;
    gt_json_begin_object(json, "trace");
    gt_json_string(json, "source", whole->job.members->source);
    gt_json_bool(json, "complete", whole->incomplete == 0);
    gt_json_number(json, "duration_ns", total->duration_ns);
    gt_json_number(json, "calls", total->calls);
    gt_json_number(json, "kernels", total->kernels);
    gt_json_number(json, "kernel_ns", total->kernel_ns);
    gt_json_number(json, "dropped", whole->dropped);
    gt_json_number(json, "unmatched", whole->unmatched);
    gt_json_end_object(json);
    gt_json_begin_object(json, "total");
    gt_json_number(json, "stalls", total->stalls);
    gt_json_number(json, "blocked_ns", total->blocked_ns);
    gt_json_number(json, "saving_ns", total->saving_ns);
    gt_json_end_object(json);
    gt_json_begin_object(json, "migrations");
    gt_json_number(json, "to_device_bytes", total->to_device_bytes);
    gt_json_number(json, "to_host_bytes", total->to_host_bytes);
    gt_json_end_object(json);
}

static void write_findings(const gt_job_report *whole, gt_json *json)
{
    int64_t left = whole->shown->top ? whole->shown->top : INT64_MAX;
    gt_json_begin_array(json, "findings");
    for (size_t i = 0; left && i < whole->findings.count; i++) {
        const gt_merged *merged = &whole->findings.items[i];
        gt_finding_row row = merged->row;
        if (!gt_report_shows(whole->shown, &row))
            continue;
        left--;
        char *detail = gt_job_finding_detail(&whole->job, merged);
        row.detail = detail;
        if (is_priced(whole))
            row.window_saving_ns = whole->window.findings.items[i].window_saving_ns;
        gt_json_begin_object(json, NULL);
        gt_report_finding_json(&row, json);
        gt_json_begin_array(json, "members");
        for (size_t part = 0; part < merged->parts.count; part++)
            gt_json_number(json, NULL, merged->parts.items[part].member - whole->job.members);
        gt_json_end_array(json);
        gt_json_end_object(json);
        free(detail);
    }
    gt_json_end_array(json);
}

static void write_members(const gt_job_report *whole, gt_json *json)
{
    gt_json_begin_array(json, "members");
    for (const gt_member *member = whole->job.members;
         member < whole->job.members + whole->job.count; member++) {
        gt_json_begin_object(json, NULL);
        gt_json_string(json, "file", member->path);
        gt_json_number(json, "rank", member->rank);
        gt_json_decimal(json, "report", member->report);
        gt_json_end_object(json);
    }
    gt_json_end_array(json);
}

static bool write_json(const gt_job_report *whole, gt_report *fullest, FILE *out)
{
    gt_json *json = gt_json_open(out, true);
    gt_json_begin_object(json, NULL);
    gt_json_number(json, "format", GT_REPORT_FORMAT);
    write_totals(whole, json);
    gt_hangs_json(&whole->job.members->standings, whole->job.count, sizeof(gt_member), json);
    if (whole->window.summary.window_ns > 0) {
        gt_verdict_json(&whole->window.summary, false, json);
        gt_budget_json(&whole->budget, json);
    }
    if (whole->ranks.count)
        gt_ranks_json(whole->ranks.items, whole->ranks.count, json);
    write_findings(whole, json);
    bool ok = gt_section_memory.json(fullest, json);
    write_members(whole, json);
    gt_job_differences_json(&whole->job, json);
    gt_json_end_object(json);
    gt_json_close(json);
    return ok;
}

bool gt_job_report_open(gt_job_report *whole, char *const *paths, size_t count,
                        const gt_options *options, const gt_report_options *shown, bool as_json,
                        gt_error *error)
{
    *whole = (gt_job_report){.shown = shown, .as_json = as_json};
    gt_progress progress = gt_progress_terminal();
    if (!gt_job_open(&whole->job, paths, count, options, &(gt_job_visitor){describe, whole},
                     &progress, error))
        return false;
    add_up(whole);
    whole->findings = gt_merged_findings(&whole->job);
    whole->window = gt_job_window_make(&whole->job, &whole->findings);
    whole->budget = gt_budget_lines_of_job(&whole->window);
    return true;
}

void gt_job_report_close(gt_job_report *whole)
{
    gt_budget_lines_free(&whole->budget);
    gt_job_window_free(&whole->window);
    gt_merged_free(&whole->findings);
    gt_vector_free(&whole->ranks);
    gt_job_close(&whole->job);
}

bool gt_report_job(char *const *paths, size_t count, const gt_options *options,
                   const gt_report_options *shown, bool as_json, FILE *out, gt_error *error)
{
    gt_job_report whole;
    gt_progress progress = gt_progress_terminal();
    gt_analysis *analysis = NULL;
    if (gt_job_report_open(&whole, paths, count, options, shown, as_json, error))
        analysis = gt_summary_file_or_trace(whole.fullest->path, options, &progress, error);
    gt_report fullest = {.analysis = analysis, .options = shown};
    gt_printer printer = gt_printer_for(out);
    bool ok = analysis && (as_json ? write_json(&whole, &fullest, out)
                                   : print_text(&whole, &fullest, &printer));
    if (analysis && !ok)
        *error = fullest.error;
    gt_analysis_close(analysis);
    gt_job_report_close(&whole);
    return ok;
}
