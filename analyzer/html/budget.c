#include "analyzer/html/budget.h"

#include <inttypes.h>

#include "analyzer/report/phrases.h"
#include "analyzer/report/step_list.h"
#include "common/units.h"

enum {
    FAULT_COLOURS = 5,
    MOST_COLUMNS = 300,
    FEWEST_STEPS = 3,
};

/* The lines that are shown, and then the rest as one. */
typedef GT_VECTOR(gt_budget_line) shown_lines;

static void add_colour(gt_text *html, const shown_lines *lines, size_t index)
{
    const gt_budget_line *line = &lines->items[index];
    size_t faults = 0;
    for (size_t i = 0; i < index; i++)
        faults += lines->items[i].finding != NULL;
    if (line->finding)
        gt_text_add(html, "fault%zu", faults % FAULT_COLOURS);
    else
        gt_text_add(html, "%s", gt_text_equal(line->row.cause, "gpu-work") ? "work" : "rest");
}

static void add_bar(gt_text *html, const shown_lines *lines, int64_t window_ns)
{
    gt_text_add(html, "<div class=\"bar\">");
    for (size_t i = 0; i < lines->count; i++) {
        const gt_budget_row *row = &lines->items[i].row;
        gt_text_add(html, "<i class=\"");
        add_colour(html, lines, i);
        gt_text_add(html, "\" style=\"width:%.3f%%\" title=\"",
                    100.0 * (double)row->ns / (double)window_ns);
        gt_html_text(html, row->text, GT_HTML_NAME);
        gt_text_add(html, "\">%s</i>",
                    row->ns >= window_ns / 10 ? GT_PERCENT(row->ns, window_ns) : "");
    }
    gt_text_add(html, "</div>\n");
}

static void add_table(gt_text *html, const shown_lines *lines, const gt_summary_row *summary,
                      int64_t last_link)
{
    int64_t steps = gt_report_by_step(summary) ? summary->window_steps : 1;
    gt_text_add(html, "<table class=\"budget\">\n");
    for (size_t i = 0; i < lines->count; i++) {
        const gt_budget_line *line = &lines->items[i];
        gt_text_add(html, "<tr data-ns=\"%" PRId64 "\"><td><i class=\"key ", line->row.ns);
        add_colour(html, lines, i);
        gt_text_add(html, "\"></i><td class=\"figure\">%s<td class=\"figure\">%s<td>",
                    GT_TIME(line->row.ns / steps), GT_PERCENT(line->row.ns, summary->window_ns));
        gt_html_text(html, line->row.text, GT_HTML_NAME);
        gt_text_add(html, "<td class=\"faint\">");
        gt_html_take(html, gt_budget_place(&line->row), GT_HTML_NAME);
        gt_text_add(html, "<td>");
        if (line->finding && line->finding->rank <= last_link)
            gt_text_add(html, "<a href=\"#finding-%" PRId64 "\">finding&nbsp;%s</a>",
                        line->finding->rank, GT_NUMBER(line->finding->rank));
        gt_text_add(html, "\n");
    }
    gt_text_add(html, "</table>\n");
}

static void add_step(gt_text *html, const gt_step_list *steps, int64_t step, int64_t top_ns)
{
    int64_t ns = gt_step_list_ns(steps, step);
    bool is_slow = gt_step_list_is_slow(steps, step);
    gt_step_share growth = is_slow ? gt_step_list_growth(steps, step) : (gt_step_share){0};
    gt_text_add(html, "<i class=\"%s\" style=\"height:%.1f%%\" title=\"step %s: %s",
                is_slow ? "fault0" : "work", 100.0 * (double)ns / (double)top_ns, GT_NUMBER(step),
                GT_TIME(ns));
    if (growth.line) {
        gt_text_add(html, "; %s more in ", GT_TIME(growth.ns));
        gt_html_text(html, growth.line->row.text, GT_HTML_NAME);
    }
    gt_text_add(html, "\"></i>");
}

/* Where there are more steps than columns, each column shows its slowest. */
static void add_steps(gt_text *html, const gt_step_list *steps)
{
    int64_t count = steps->count - steps->warm_up, top_ns = 1;
    int64_t columns = gt_min(count, MOST_COLUMNS);
    if (count < FEWEST_STEPS)
        return;
    for (int64_t step = steps->warm_up; step < steps->count; step++)
        top_ns = gt_max(top_ns, gt_step_list_ns(steps, step));
    gt_text_add(html, "<figure><div class=\"steps\">");
    for (int64_t column = 0, step = steps->warm_up; column < columns; column++) {
        int64_t slowest = step;
        for (; step < steps->warm_up + (column + 1) * count / columns; step++)
            if (gt_step_list_ns(steps, step) > gt_step_list_ns(steps, slowest))
                slowest = step;
        add_step(html, steps, slowest, top_ns);
    }
    gt_text_add(html, "</div><figcaption>Steps %s to %s; the slowest takes %s.",
                GT_NUMBER(steps->warm_up), GT_NUMBER(steps->count - 1), GT_TIME(top_ns));
    if (steps->slow)
        gt_text_add(html, " Slow ones are orange.");
    if (columns < count)
        gt_text_add(html, " Each bar is the slowest of about %s.",
                    GT_NUMBER((count + columns - 1) / columns));
    gt_text_add(html, "</figcaption></figure>\n");
}

void gt_html_budget_lines(gt_text *html, const gt_budget_lines *budget,
                          const gt_summary_row *summary, const gt_report_options *options,
                          bool links)
{
    if (options->filtered || !gt_budget_is_shown(summary))
        return;
    gt_budget_line rest = {.row = gt_budget_blank};
    size_t count = gt_budget_lines_shown(budget, summary, &rest.row.ns);
    shown_lines lines = {0};
    rest.row.text = "all else";
    rest.row.ns = 0;
    for (size_t i = 0; i < budget->lines.count; i++)
        if (i < count)
            gt_vector_push(&lines, budget->lines.items[i]);
        else
            rest.row.ns = gt_sum(rest.row.ns, budget->lines.items[i].row.ns);
    if (rest.row.ns > 0)
        gt_vector_push(&lines, rest);
    gt_text_add(html, "<h2>");
    gt_html_take(html, gt_budget_heading(summary), GT_HTML_PROSE);
    gt_text_add(html, "</h2>\n");
    add_bar(html, &lines, gt_max(1, summary->window_ns));
    add_table(html, &lines, summary, !links ? 0 : options->top ? options->top : INT64_MAX);
    gt_text_add(html, "<p class=\"faint\">");
    gt_html_take(html, gt_budget_tracer_note(summary), GT_HTML_PROSE);
    gt_text_add(html, "</p>\n");
    gt_vector_free(&lines);
}

bool gt_html_budget(gt_text *html, gt_report *report, bool links)
{
    if (report->options->filtered || !gt_budget_is_shown(report->analysis->summary))
        return true;
    gt_step_list steps;
    bool ok = gt_step_list_load(&steps, report->analysis, &report->error);
    if (ok) {
        gt_html_budget_lines(html, &steps.budget, steps.summary, report->options, links);
        add_steps(html, &steps);
    }
    gt_step_list_free(&steps);
    return ok;
}
