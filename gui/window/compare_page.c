/* Two runs side by side: their budgets and a typical step of each at one scale, and what `diff`
 * finds changed. A click on either run turns the other pages to that one. */
#include "analyzer/report/comparison.h"
#include "analyzer/report/time_comparison.h"
#include "common/alloc.h"
#include "common/text.h"
#include "gui/draw/budget.h"
#include "gui/draw/excerpt.h"
#include "gui/scene/step_details.h"
#include "gui/window/compare_tables.h"
#include "gui/window/plot.h"
#include "gui/window/widgets.h"

enum {
    MARGIN = 14,
    BAR_HEIGHT = 28,
    GAP = 4,
};

static const char *const side_names[] = {"Before", "After"};

typedef struct {
    gt_window *w;
    gt_scene_part *parts[2];
    int64_t divisors[2]; /* the steps of each, if both have them */
    gt_excerpt excerpts[2];
    gt_plot *plot; /* and the side, while a budget is being drawn */
    int side;
} compare_page;

static int64_t budget_ns(const compare_page *page, int side)
{
    return gt_max(0, page->parts[side]->analysis->summary->window_ns) / page->divisors[side];
}

static void add_line(void *context, gt_box box, int64_t line)
{
    compare_page *page = context;
    gt_plot_target(page->plot, box, 2 * line + page->side);
}

static void draw_budgets(void *data, gt_plot *plot, gt_painter *p)
{
    compare_page *page = data;
    double longest_ns = (double)gt_max(1, gt_max(budget_ns(page, 0), budget_ns(page, 1)));
    page->plot = plot;
    for (int side = 0; side < 2; side++) {
        const gt_step_list *steps = &page->parts[side]->steps;
        gt_box name = {6, side * (BAR_HEIGHT + GAP), GT_GUTTER - 16, BAR_HEIGHT};
        gt_box bar = {GT_GUTTER, name.y, p->bounds.width - GT_GUTTER, BAR_HEIGHT};
        gt_paint_text(p, name, GT_FONT_LARGE, p->theme->ink, side_names[side]);
        if (!gt_budget_is_shown(steps->summary)) {
            gt_paint_text(p, bar, GT_FONT_LARGE, p->theme->faint,
                          "It has no budget: CUDA calls failed, or no GPU work was recorded.");
            continue;
        }
        gt_paint_text_right(p, name, GT_FONT_LARGE, p->theme->ink, GT_TIME(budget_ns(page, side)));
        bar.width = MAX(1, (int)(bar.width * (double)budget_ns(page, side) / longest_ns));
        page->side = side;
        gt_draw_budget_bar(p, bar, &steps->budget, steps->summary->window_ns, page->divisors[side],
                           add_line, page);
        gt_paint_tell(p, "budget bar", side_names[side], bar);
    }
}

static const gt_budget_line *line_of(const compare_page *page, int64_t target)
{
    return &page->parts[target % 2]->steps.budget.lines.items[target / 2];
}

static char *describe_line(void *data, int64_t target)
{
    const compare_page *page = data;
    char *label = gt_budget_line_label(line_of(page, target));
    char *text = gt_format("%s\n%s", label,
                           GT_TIME(line_of(page, target)->row.ns / page->divisors[target % 2]));
    free(label);
    return text;
}

static void click_line(void *data, int64_t target)
{
    compare_page *page = data;
    gt_window_turn_to(page->w, (int)(target % 2));
    gt_window_go_to_line(page->w, page->parts[target % 2], line_of(page, target));
}

static int64_t length_of(const gt_excerpt *excerpt)
{
    return excerpt->span.end_ns - excerpt->span.start_ns;
}

static bool shows_steps(const compare_page *page)
{
    return page->parts[0]->steps.typical != GT_NONE && page->parts[1]->steps.typical != GT_NONE;
}

static void draw_excerpts(void *data, gt_plot *plot, gt_painter *p)
{
    const compare_page *page = data;
    int64_t width_ns = gt_max(length_of(&page->excerpts[0]), length_of(&page->excerpts[1]));
    int top = 0;
    for (int side = 0; side < 2; side++) {
        const gt_excerpt *excerpt = &page->excerpts[side];
        const gt_scene_part *part = page->parts[side];
        char *step = shows_steps(page) ? gt_step_title(&part->steps, part->steps.typical)
                                       : gt_strdup(GT_TIME(length_of(excerpt)));
        char *title = gt_format("%s  ·  %s  ·  %s%s", side_names[side], part->title, step,
                                excerpt->has_more_streams ? "  ·  only the busiest streams" : "");
        gt_box box = {0, top, p->bounds.width, GT_ROW_HEIGHT};
        gt_paint_fill(p, box, p->theme->heading);
        gt_paint_text(p, gt_box_inset(box, 6, 0), GT_FONT_BOLD, p->theme->ink, title);
        gt_draw_excerpt(p, excerpt, top + GT_ROW_HEIGHT, width_ns);
        box.height += excerpt->row_count * GT_ROW_HEIGHT;
        gt_paint_tell(p, "excerpt", title, box);
        gt_plot_target(plot, box, side);
        top += box.height;
        free(title);
        free(step);
    }
    gt_draw_excerpt_ruler(p, top, width_ns);
}

static void click_excerpt(void *data, int64_t side)
{
    compare_page *page = data;
    gt_window_turn_to(page->w, (int)side);
    gt_window_go_to_stretch(page->w, page->parts[side], page->excerpts[side].span);
}

static void add_verdict(GtkWidget *box, const compare_page *page, const gt_finding_pairs *pairs)
{
    const gt_analysis *before = page->parts[0]->analysis, *after = page->parts[1]->analysis;
    gt_measure measure = gt_comparison_headline(before, after);
    char *change = gt_measure_change(&measure), *counts = gt_finding_pairs_counts(pairs);
    const char *doubt = gt_comparison_doubt(before, after);
    char *headline = gt_format("%s: %s → %s%s%s", measure.label, GT_TIME(measure.values[0]),
                               GT_TIME(measure.values[1]), *change ? ", " : "", change);
    char *rest = gt_format("%s → %s: %s. %s", page->parts[0]->title, page->parts[1]->title, counts,
                           doubt ? doubt : "");
    gt_widget_add(box, gt_widget_paragraph(headline, "verdict"), false);
    gt_widget_add(box, gt_widget_paragraph(rest, NULL), false);
    free(rest);
    free(headline);
    free(counts);
    free(change);
}

static void add_plot(GtkWidget *box, compare_page *page, const char *heading,
                     const gt_plot_kind *kind, int height)
{
    gt_widget_heading(box, heading, NULL);
    gtk_widget_set_size_request(
        gt_widget_add(box, gt_plot_new(page->w, heading, kind, page), false), 2 * GT_GUTTER,
        height);
}

static GtkWidget *build(gt_window *w)
{
    static const gt_plot_kind budgets = {.draw = draw_budgets, describe_line, click_line};
    static const gt_plot_kind excerpts = {.draw = draw_excerpts, .click = click_excerpt};
    compare_page *page = GT_NEW(compare_page);
    page->w = w;
    for (int side = 0; side < 2; side++)
        page->parts[side] = w->compared[side]->scene->parts.items[0];
    const gt_analysis *before = page->parts[0]->analysis, *after = page->parts[1]->analysis;
    bool by_step = gt_time_comparison_by_step(before, after);
    for (int side = 0; side < 2; side++) {
        const gt_step_list *steps = &page->parts[side]->steps;
        page->divisors[side] = by_step ? steps->summary->window_steps : 1;
        page->excerpts[side] = gt_excerpt_of(
            w->compared[side], shows_steps(page) ? gt_step_list_span(steps, steps->typical)
                                                 : gt_part_window(page->parts[side]));
    }
    GtkWidget *box = gt_widget_box(GTK_ORIENTATION_VERTICAL, 4, MARGIN);
    gt_finding_pairs pairs = gt_finding_pairs_of(before, after);
    add_verdict(box, page, &pairs);
    add_plot(box, page, by_step ? "Where the mean step goes" : "Where the time goes", &budgets,
             2 * BAR_HEIGHT + GAP);
    add_plot(box, page, shows_steps(page) ? "A typical step of each" : "The GPU's work in each",
             &excerpts,
             (page->excerpts[0].row_count + page->excerpts[1].row_count + 3) * GT_ROW_HEIGHT);
    gt_widget_add(
        box, gt_widget_columns(gt_compare_findings_new(w, pairs), gt_compare_changes_new(w), 4, 3),
        true);
    return gt_page_keep(gt_widget_sheet(box), page, free);
}

static bool applies(const gt_window *w)
{
    return w->compared[0] != NULL;
}

const gt_page gt_page_compare = {
    .name = "compare", .title = "Compare", .applies = applies, .build = build};
