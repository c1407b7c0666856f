#include "gui/window/time_sections.h"

#include "analyzer/report/phrases.h"
#include "common/alloc.h"
#include "common/text.h"
#include "gui/draw/budget.h"
#include "gui/scene/step_details.h"
#include "gui/window/grid.h"
#include "gui/window/plot.h"
#include "gui/window/widgets.h"

enum {
    BAR_HEIGHT = 30,
    MOST_LINES = 9, /* of the budget, in view at once */
};

typedef struct {
    gt_window *w;
    gt_scene_part *part;
    const gt_step_list *steps;
    size_t shown;    /* of the budget's lines; one more row has the others */
    int64_t rest_ns; /* their time */
    int64_t divisor; /* the number of steps, if the budget is given for one */
} time_section;

/* It lasts as long as the heading. */
static time_section *section_new(GtkWidget *heading, gt_window *w, gt_scene_part *part)
{
    const gt_summary_row *summary = part->analysis->summary;
    time_section *section = GT_NEW(time_section);
    *section = (time_section){w, part, &part->steps,
                              .divisor = gt_report_by_step(summary) ? summary->window_steps : 1};
    section->shown = gt_budget_lines_shown(&part->steps.budget, summary, &section->rest_ns);
    g_object_set_data_full(G_OBJECT(heading), "section", section, free);
    return section;
}

static const gt_budget_line *line_of(const time_section *section, size_t row)
{
    return row < section->shown ? &section->steps->budget.lines.items[row] : NULL;
}

static gt_cell budget_cell(void *data, size_t row, int column)
{
    const time_section *section = data;
    const gt_budget_line *line = line_of(section, row);
    int64_t ns = line ? line->row.ns : section->rest_ns;
    const gt_listed *finding =
        line ? gt_scene_listed(section->w->view->scene, line->finding) : NULL;
    return column == 0   ? (gt_cell){.number = ns / section->divisor}
           : column == 1 ? (gt_cell){.number = ns, .whole = section->steps->summary->window_ns}
           : column == 2 ? (gt_cell){.text = gt_strdup(line ? line->row.text : "all else")}
           : column == 3 ? (gt_cell){.text = line ? gt_budget_place(&line->row) : NULL}
           : finding     ? (gt_cell){.number = finding->number}
                         : (gt_cell){.number = GT_NONE, .text = gt_strdup("")};
}

static gt_row_traits budget_traits(void *data, size_t row)
{
    const time_section *section = data;
    const gt_budget_line *line = line_of(section, row);
    const gt_budget_row *stored = line ? &line->row : &gt_budget_blank;
    return (gt_row_traits){gt_budget_colour(section->w->theme, stored->cause), .file = stored->file,
                           .line = stored->line};
}

static void go_to_line(void *data, size_t row)
{
    time_section *section = data;
    const gt_budget_lines *budget = &section->steps->budget;
    gt_window_go_to_line(section->w, section->part, &budget->lines.items[row]);
}

static void draw_bar(void *data, gt_plot *plot, gt_painter *p)
{
    const time_section *section = data;
    gt_draw_budget_bar(p, p->bounds, &section->steps->budget, section->steps->summary->window_ns,
                       section->divisor, gt_plot_add_target, plot);
}

static char *describe_line(void *data, int64_t index)
{
    const time_section *section = data;
    const gt_budget_line *line = &section->steps->budget.lines.items[index];
    char *label = gt_budget_line_label(line);
    char *time = gt_report_window_time(section->steps->summary, line->row.ns);
    char *text = gt_format("%s\n%s", label, time);
    free(time);
    free(label);
    return text;
}

static void click_line(void *data, int64_t index)
{
    go_to_line(data, (size_t)index);
}

void gt_budget_section_add(GtkWidget *box, gt_window *w, gt_scene_part *part)
{
    static const gt_plot_kind bar = {.draw = draw_bar, describe_line, click_line};
    static const gt_grid_kind table = {"budget", budget_cell, budget_traits, go_to_line};
    static const gt_sheet_column columns[] = {{"Time", GT_CELL_TIME},
                                              {"Share", GT_CELL_SHARE},
                                              {"What", GT_CELL_TEXT},
                                              {"Where", GT_CELL_TEXT},
                                              {"Finding", GT_CELL_COUNT}};
    const gt_summary_row *summary = part->analysis->summary;
    if (!gt_budget_is_shown(summary)) {
        gt_widget_heading(box, "Where the time goes",
                          summary->failed_calls > 0 ? "not given for a run that went wrong"
                                                    : "no GPU work was recorded");
        return;
    }
    char *heading = gt_budget_heading(summary), *note = gt_budget_tracer_note(summary);
    time_section *section = section_new(gt_widget_heading(box, heading, note), w, part);
    gtk_widget_set_size_request(gt_widget_add(box, gt_plot_new(w, heading, &bar, section), false),
                                -1, BAR_HEIGHT);
    GtkWidget *grid = gt_widget_add(box, gt_grid_new(w, &table, section), false);
    gt_grid_fill(grid, columns, GT_COUNT(columns),
                 section->shown + (section->shown < part->steps.budget.lines.count), NULL);
    gt_grid_fit_rows(gt_widget_styled(grid, "framed"), MOST_LINES);
    free(note);
    free(heading);
}

static gt_cell step_cell(void *data, size_t row, int column)
{
    const gt_step_list *steps = ((const time_section *)data)->steps;
    int64_t step = (int64_t)row;
    if (column == 3)
        return (gt_cell){.text = gt_step_reason(steps, step)};
    if (column != 1)
        return (gt_cell){.number = column == 0 ? step : gt_step_list_ns(steps, step)};
    /* Three digits would not tell the steps of a long run apart. */
    int64_t start_ns = gt_step_list_span(steps, step).start_ns;
    return (gt_cell){.number = start_ns, .text = gt_format("%.4f s", (double)start_ns / 1e9)};
}

static gt_row_traits step_traits(void *data, size_t row)
{
    const gt_step_list *steps = ((const time_section *)data)->steps;
    return (gt_row_traits){.alarming = gt_step_list_is_slow(steps, (int64_t)row)};
}

static void click_step(void *data, int64_t step)
{
    time_section *section = data;
    gt_window_go_to_step(section->w, section->part, step);
}

static void go_to_step(void *data, size_t row)
{
    click_step(data, (int64_t)row);
}

static void draw_chart(void *data, gt_plot *plot, gt_painter *p)
{
    gt_draw_steps(p, gt_box_inset(p->bounds, 4, 2), ((const time_section *)data)->steps,
                  gt_plot_add_target, plot);
}

static char *describe_step(void *data, int64_t step)
{
    const gt_step_list *steps = ((const time_section *)data)->steps;
    char *title = gt_step_title(steps, step), *reason = gt_step_reason(steps, step);
    char *text = gt_format("%s%s%s", title, *reason ? "\n" : "", reason);
    free(reason);
    free(title);
    return text;
}

void gt_steps_section_add(GtkWidget *box, gt_window *w, gt_scene_part *part)
{
    static const gt_plot_kind chart = {.draw = draw_chart, describe_step, click_step};
    static const gt_grid_kind table = {"step row", step_cell, step_traits, go_to_step};
    static const gt_sheet_column columns[] = {{"Step", GT_CELL_COUNT},
                                              {"Starts", GT_CELL_TIME},
                                              {"Takes", GT_CELL_TIME},
                                              {"Why", GT_CELL_TEXT}};
    const gt_step_list *steps = &part->steps;
    if (steps->count == 0) {
        gt_widget_heading(box, "Steps", "none were found; a repeated NVTX range marks them");
        return;
    }
    gt_text note = {0};
    gt_text_add(&note, "%s in all", GT_NUMBER(steps->count));
    if (steps->warm_up)
        gt_text_add(&note, ", with %s of warm-up", GT_NUMBER(steps->warm_up));
    if (steps->slow)
        gt_text_add(&note, "; ▼ %s take%s over twice the median", GT_NUMBER(steps->slow),
                    steps->slow == 1 ? "s" : "");
    time_section *section = section_new(gt_widget_heading(box, "Steps", note.data), w, part);
    gtk_widget_set_size_request(gt_widget_add(box, gt_plot_new(w, "Steps", &chart, section), false),
                                -1, CLAMP(w->first_size.height / 6, 90, 200));
    GtkWidget *grid = gt_widget_add(box, gt_grid_new(w, &table, section), true);
    gt_grid_fill(gt_widget_styled(grid, "framed"), columns, GT_COUNT(columns), (size_t)steps->count,
                 NULL);
    gt_grid_sort(grid, steps->slow ? 2 : 0, steps->slow > 0);
    gt_text_free(&note);
}
