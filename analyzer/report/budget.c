#include "analyzer/report/budget.h"

#include <string.h>

#include "analyzer/findings/ranking.h"
#include "analyzer/report/phrases.h"
#include "analyzer/report/report.h"
#include "common/alloc.h"
#include "common/units.h"

enum {
    MOST_ROWS_SHOWN = 8,
    /* The text mentions the tracer's cost from this part of the window on. */
    TRACER_PART = 10,
};

static int by_time(const void *a, const void *b)
{
    const gt_budget_row *left = a, *right = b;
    return left->ns != right->ns ? gt_compare(right->ns, left->ns)
                                 : gt_compare(left->id, right->id);
}

/* A finding has one row, with the words of its longest and with its own kind and site. */
static void join_by_finding(gt_budget_lines *budget)
{
    gt_map first_at = GT_MAP(size_t);
    size_t kept = 0;
    for (size_t i = 0; i < budget->lines.count; i++) {
        gt_budget_line line = budget->lines.items[i];
        const gt_finding_row *finding = line.finding;
        bool added = true;
        size_t *first = finding ? gt_map_put(&first_at, finding->id, 0, &added) : NULL;
        if (!added) {
            budget->lines.items[*first].row.ns =
                gt_sum(budget->lines.items[*first].row.ns, line.row.ns);
            continue;
        }
        if (finding) {
            *first = kept;
            line.row.cause = finding->kind;
            line.row.function = finding->function;
            line.row.file = finding->file;
            line.row.line = finding->line;
            line.row.module = finding->module;
            line.row.offset = finding->offset;
        }
        budget->lines.items[kept++] = line;
    }
    budget->lines.count = kept;
    gt_map_free(&first_at);
    gt_vector_sort(&budget->lines, by_time);
}

/* `shown_as` has the finding that each is shown under, by id. */
static void index_lines(gt_budget_lines *budget, const gt_map *shown_as)
{
    gt_map line_of_finding = GT_MAP(size_t);
    for (size_t i = 0; i < budget->lines.count; i++) {
        const gt_budget_line *line = &budget->lines.items[i];
        *(size_t *)(line->finding ? gt_map_put(&line_of_finding, line->finding->id, 0, NULL)
                                  : gt_map_put(&budget->line_of, line->row.id, 0, NULL)) = i;
    }
    for (int64_t id = 1; id <= (int64_t)budget->stored.count; id++) {
        const gt_budget_row *row = gt_rows_get(&budget->stored, id);
        const gt_finding_row **finding = gt_map_find(shown_as, row->finding, 0);
        const size_t *line = finding ? gt_map_find(&line_of_finding, (*finding)->id, 0) : NULL;
        if (line)
            *(size_t *)gt_map_put(&budget->line_of, row->id, 0, NULL) = *line;
    }
    gt_map_free(&line_of_finding);
}

/* Without GPU work in the trace, all of a window is unexplained. */
static void make_lines(gt_budget_lines *budget, const gt_rows *rows, const gt_rows *findings,
                       const gt_summary_row *summary)
{
    gt_map shown_as = GT_MAP(const gt_finding_row *);
    for (int64_t rank = 1; rank <= (int64_t)findings->count; rank++) {
        const gt_finding_row *row = gt_rows_get(findings, rank);
        *(const gt_finding_row **)gt_map_put(&shown_as, row->id, 0, NULL) =
            gt_rows_get(findings, gt_or(row->part_of, rank));
    }
    for (int64_t id = 1; id <= (int64_t)rows->count; id++) {
        const gt_budget_row *row = gt_rows_get(rows, id);
        const gt_finding_row **finding = gt_map_find(&shown_as, row->finding, 0);
        gt_budget_line line = {*row, finding ? *finding : NULL};
        line.row.ns = gt_max(0, gt_min(row->ns, GT_TIME_LIMIT));
        gt_vector_push(&budget->lines, line);
    }
    if (rows->count == 0 && summary->window_ns > 0) {
        gt_budget_line all = {.row = gt_budget_blank};
        all.row.cause = all.row.text = "unexplained";
        all.row.ns = summary->window_ns;
        gt_vector_push(&budget->lines, all);
    }
    gt_vector_sort(&budget->lines, by_time);
    join_by_finding(budget);
    index_lines(budget, &shown_as);
    gt_map_free(&shown_as);
}

bool gt_budget_lines_load(gt_budget_lines *budget, const gt_analysis *analysis, gt_error *error)
{
    *budget = (gt_budget_lines){.line_of = GT_MAP(size_t)};
    if (!gt_rows_load(&budget->stored, analysis->derived, &gt_budget_table, "ORDER BY id", error))
        return false;
    make_lines(budget, &budget->stored, &analysis->findings, analysis->summary);
    return true;
}

gt_budget_lines gt_budget_lines_of_job(const gt_job_window *window)
{
    gt_budget_lines budget = {.line_of = GT_MAP(size_t)};
    make_lines(&budget, &(gt_rows){&gt_budget_table, window->budget.items, window->budget.count},
               &(gt_rows){&gt_finding_table, window->findings.items, window->findings.count},
               &window->summary);
    return budget;
}

void gt_budget_lines_free(gt_budget_lines *budget)
{
    gt_vector_free(&budget->lines);
    gt_map_free(&budget->line_of);
    gt_rows_free(&budget->stored);
}

const gt_budget_line *gt_budget_lines_find(const gt_budget_lines *budget, int64_t id)
{
    const size_t *index = gt_map_find(&budget->line_of, id, 0);
    return index ? &budget->lines.items[*index] : NULL;
}

char *gt_budget_place(const gt_budget_row *row)
{
    char *site = row->function || row->file || row->module
                     ? gt_site_label(row->function, row->file, row->line, row->module, row->offset)
                     : NULL;
    char *from = row->from_function || row->from_file || row->from_module
                     ? gt_site_label(row->from_function, row->from_file, row->from_line,
                                     row->from_module, row->from_offset)
                     : NULL;
    bool same_file = row->file && gt_text_equal(row->file, row->from_file) && row->line != GT_NONE;
    char *place = from && site && strcmp(from, site) != 0
                      ? gt_format("from %s to %s", from, same_file ? strrchr(site, ':') + 1 : site)
                  : from && !site ? gt_format("after %s", from)
                                  : gt_strdup(site ? site : "");
    free(from);
    free(site);
    return place;
}

static void print_line(const gt_summary_row *summary, const gt_budget_line *line, int widths[2],
                       gt_printer *printer)
{
    char *place = gt_budget_place(&line->row);
    int64_t steps = gt_report_by_step(summary) ? summary->window_steps : 1;
    gt_text text = {0};
    gt_text_add(&text, "%9s %4s  %-*s  %-*s", GT_TIME(line->row.ns / steps),
                GT_PERCENT(line->row.ns, summary->window_ns), widths[0], line->row.text, widths[1],
                place);
    if (line->finding && !line->finding->minor)
        gt_text_add(&text, "  finding %s", GT_NUMBER(line->finding->rank));
    while (text.data[text.length - 1] == ' ')
        text.length--;
    gt_print(printer, "%.*s\n", (int)text.length, text.data);
    gt_text_free(&text);
    free(place);
}

size_t gt_budget_lines_shown(const gt_budget_lines *budget, const gt_summary_row *summary,
                             int64_t *rest_ns)
{
    size_t shown = 0;
    *rest_ns = 0;
    for (size_t i = 0; i < budget->lines.count; i++) {
        int64_t part = i < MOST_ROWS_SHOWN ? GT_MINOR_PART : GT_LARGE_ROW_PART;
        if (shown < i || budget->lines.items[i].row.ns < summary->window_ns / part)
            *rest_ns = gt_sum(*rest_ns, budget->lines.items[i].row.ns);
        else
            shown++;
    }
    return shown;
}

bool gt_budget_is_shown(const gt_summary_row *summary)
{
    return summary->failed_calls <= 0 && gt_summary_uses_gpu(summary);
}

char *gt_budget_heading(const gt_summary_row *summary)
{
    return gt_report_by_step(summary) ? gt_strdup("Where a step goes")
           : summary->window_steps > 1
               ? gt_format("Where the %s of %s uneven steps go", GT_TIME(summary->window_ns),
                           GT_NUMBER(summary->window_steps))
               : gt_strdup("Where the time goes");
}

char *gt_budget_tracer_note(const gt_summary_row *summary)
{
    if (summary->tracer_ns <= summary->window_ns / TRACER_PART)
        return NULL;
    char *time = gt_report_window_time(summary, gt_min(summary->tracer_ns, summary->window_ns));
    char *note = gt_format("Tracing itself adds about %s to that.", time);
    free(time);
    return note;
}

static void print_table(const gt_summary_row *summary, const gt_budget_lines *budget,
                        gt_printer *printer)
{
    const gt_budget_line *lines = budget->lines.items;
    gt_budget_line rest = {.row = gt_budget_blank};
    int widths[2] = {0, 0};
    size_t shown = gt_budget_lines_shown(budget, summary, &rest.row.ns);
    for (size_t i = 0; i < shown; i++) {
        char *place = gt_budget_place(&lines[i].row);
        widths[0] = (int)gt_max(widths[0], (int64_t)strlen(lines[i].row.text));
        widths[1] = (int)gt_min(48, gt_max(widths[1], (int64_t)strlen(place)));
        free(place);
    }
    for (size_t i = 0; i < shown; i++)
        print_line(summary, &lines[i], widths, printer);
    rest.row.text = "all else";
    if (rest.row.ns >= summary->window_ns / GT_MINOR_PART / 2 && shown < budget->lines.count)
        print_line(summary, &rest, widths, printer);
}

void gt_budget_print(const gt_budget_lines *budget, const gt_summary_row *summary,
                     gt_printer *printer)
{
    char *heading = gt_budget_heading(summary), *note = gt_budget_tracer_note(summary);
    gt_print_styled(printer, GT_STYLE_STRONG, "\n%s\n", heading);
    print_table(summary, budget, printer);
    if (note)
        gt_print_paragraph(printer, 2, GT_STYLE_FAINT, "%s", note);
    free(note);
    free(heading);
}

static bool write_text(gt_report *report, gt_printer *printer)
{
    const gt_summary_row *summary = report->analysis->summary;
    gt_budget_lines budget;
    if (report->options->filtered || !gt_budget_is_shown(summary))
        return true;
    if (!gt_budget_lines_load(&budget, report->analysis, &report->error))
        return false;
    gt_budget_print(&budget, summary, printer);
    gt_budget_lines_free(&budget);
    return true;
}

void gt_budget_json(const gt_budget_lines *budget, gt_json *json)
{
    gt_json_begin_array(json, "budget");
    for (size_t i = 0; i < budget->lines.count; i++) {
        const gt_budget_line *line = &budget->lines.items[i];
        const gt_budget_row *row = &line->row;
        gt_json_begin_object(json, NULL);
        gt_json_string(json, "cause", row->cause);
        gt_json_number(json, "ns", row->ns);
        gt_report_site_json(json, "site", row->function, row->file, row->line, row->module,
                            row->offset);
        gt_report_site_json(json, "from_site", row->from_function, row->from_file, row->from_line,
                            row->from_module, row->from_offset);
        gt_json_number(json, "finding", line->finding ? line->finding->rank : GT_NONE);
        gt_json_string(json, "text", row->text);
        gt_json_end_object(json);
    }
    gt_json_end_array(json);
}

static bool write_json(gt_report *report, gt_json *json)
{
    gt_budget_lines budget;
    if (!gt_budget_lines_load(&budget, report->analysis, &report->error))
        return false;
    gt_budget_json(&budget, json);
    gt_budget_lines_free(&budget);
    return true;
}

const gt_section gt_section_budget = {write_text, write_json};
