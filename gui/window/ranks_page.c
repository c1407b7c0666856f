/* The page of a job: who is late and why, a heat map of ranks by steps, and the report's table of
 * ranks. A click on a cell or a row leads to its worst collective on the timeline. */
#include <math.h>

#include "analyzer/report/rank_steps.h"
#include "common/alloc.h"
#include "common/text.h"
#include "gui/scene/collectives.h"
#include "gui/window/grid.h"
#include "gui/window/plot.h"
#include "gui/window/widgets.h"

enum {
    MARGIN = 14,
    PAD = 6,
    TOTAL_WIDTH = 82,
    OTHERS_WAIT_COLUMN = 4,
    AXIS_HEIGHT = 40, /* the steps' numbers and the key */
    MOST_ROW_HEIGHT = 26,
    LEAST_ROW_HEIGHT = 2,
    NAMED_ROW_HEIGHT = 13,
    WANTED_MAP_HEIGHT = 400,
    MOST_TABLE_ROWS = 8,
    KEY_WIDTH = 120,
    /* The hottest colour stands for this part of a column at least, so that noise stays pale. */
    LEAST_SCALE_PART = 10,
};

typedef struct {
    gt_window *w;
    const gt_judgement *ranks;
    gt_rank_steps map;
    gt_rank_measure measure;
    GtkWidget *plot;
} ranks_page;

static const gt_rank_cell *cell_at(const ranks_page *page, size_t party, size_t column)
{
    return gt_rank_steps_cell(&page->map, party, column, page->measure);
}

static int64_t hottest_ns(const ranks_page *page)
{
    gt_span first = page->map.columns.items->span;
    int64_t most_ns = gt_max(1, (first.end_ns - first.start_ns) / LEAST_SCALE_PART);
    for (size_t party = 0; party < page->ranks->party_count; party++)
        for (size_t column = 0; column < page->map.columns.count; column++)
            most_ns = gt_max(most_ns, cell_at(page, party, column)->ns);
    return most_ns;
}

static gt_colour heat(const ranks_page *page, const gt_theme *theme, double share)
{
    return gt_colour_mix(theme->heading,
                         page->measure == GT_RANK_WAITS ? theme->collective : theme->alarm,
                         (unsigned)lround(256 * share));
}

static gt_box column_box(const ranks_page *page, gt_box row, size_t column)
{
    size_t count = page->map.columns.count;
    int left = (int)((size_t)row.width * column / count);
    return (gt_box){row.x + left, row.y, (int)((size_t)row.width * (column + 1) / count) - left,
                    row.height};
}

static char *name_of(const gt_party *party)
{
    return gt_shown_format("%s%s", party->row.label, party->row.late ? ", late" : "");
}

static void draw_rank(const ranks_page *page, gt_plot *plot, gt_painter *p, gt_box row, size_t at,
                      int64_t most_ns)
{
    const gt_party *party = &page->ranks->parties[at];
    int64_t total_ns = 0;
    for (size_t column = 0; column < page->map.columns.count; column++) {
        gt_box box = column_box(page, row, column);
        int64_t ns = cell_at(page, at, column)->ns;
        gt_plot_target(plot, box, (int64_t)(at * page->map.columns.count + column));
        box.width -= box.width > 4;
        box.height -= box.height > 4;
        gt_paint_fill(p, box, heat(page, p->theme, (double)ns / (double)most_ns));
        if (ns > most_ns / 2)
            gt_paint_tell(p, "hot", party->row.label, box);
        total_ns = gt_sum(total_ns, ns);
    }
    if (row.height < NAMED_ROW_HEIGHT && !party->row.late)
        return;
    gt_box line = {PAD, row.y + row.height / 2 - GT_ROW_HEIGHT / 2, row.x - 2 * PAD, GT_ROW_HEIGHT};
    gt_font font = party->row.late ? GT_FONT_BOLD : GT_FONT_PLAIN;
    gt_colour ink = party->row.late ? p->theme->alarm : p->theme->ink;
    char *name = name_of(party);
    gt_paint_text(p, line, font, ink, name);
    free(name);
    gt_paint_text_right(p, (gt_box){row.x + row.width, line.y, TOTAL_WIDTH - PAD, line.height},
                        font, ink, party->row.matched ? GT_TIME(total_ns) : "unmatched");
}

static void draw_axis(const ranks_page *page, gt_painter *p, gt_box line, int64_t most_ns)
{
    int free_from = 0;
    for (size_t i = 0; i < page->map.columns.count; i++) {
        const gt_rank_column *column = &page->map.columns.items[i];
        gt_box box = column_box(page, line, i);
        if (column->part || box.x < free_from)
            continue;
        char *text = column->first_step == GT_NONE
                         ? gt_format("the window, in %s parts", GT_NUMBER(column->parts))
                     : column->parts > 1
                         ? gt_format("step %s, in %s parts", GT_NUMBER(column->first_step),
                                     GT_NUMBER(column->parts))
                         : gt_format("%s%s", i ? "" : "step ", GT_NUMBER(column->first_step));
        box.width = line.x + line.width + TOTAL_WIDTH - box.x;
        free_from = box.x + 16 + gt_paint_text(p, box, GT_FONT_SMALL, p->theme->faint, text);
        free(text);
    }
    gt_box key = {line.x + line.width - KEY_WIDTH, line.y + line.height + 4, KEY_WIDTH, 10};
    for (int x = 0; x < KEY_WIDTH; x++)
        gt_paint_fill(p, (gt_box){key.x + x, key.y, 1, key.height},
                      heat(page, p->theme, (double)x / (KEY_WIDTH - 1)));
    gt_box words = {line.x, key.y - 4, key.x - line.x - 6, 18};
    gt_paint_text_right(p, words, GT_FONT_SMALL, p->theme->faint, "in a cell: 0");
    gt_paint_text(p, (gt_box){key.x + KEY_WIDTH + 6, words.y, TOTAL_WIDTH, words.height},
                  GT_FONT_SMALL, p->theme->faint, GT_TIME(most_ns));
}

static int row_height(const ranks_page *page)
{
    return CLAMP(WANTED_MAP_HEIGHT / MAX(1, (int)page->ranks->party_count), LEAST_ROW_HEIGHT,
                 MOST_ROW_HEIGHT);
}

static void draw_map(void *data, gt_plot *plot, gt_painter *p)
{
    const ranks_page *page = data;
    int names = 0;
    for (size_t i = 0; i < page->ranks->party_count; i++) {
        char *name = name_of(&page->ranks->parties[i]);
        names = MAX(names, gt_text_width(p, GT_FONT_BOLD, name) + 3 * PAD);
        free(name);
    }
    names = MIN(names, p->bounds.width / 4);
    int64_t most_ns = hottest_ns(page);
    gt_box row = {names, 4, MAX(1, p->bounds.width - names - TOTAL_WIDTH), row_height(page)};
    for (size_t i = 0; i < page->ranks->party_count; i++, row.y += row.height)
        draw_rank(page, plot, p, row, i, most_ns);
    draw_axis(page, p, (gt_box){row.x, row.y, row.width, 18}, most_ns);
}

static char *describe_cell(void *data, int64_t target)
{
    const ranks_page *page = data;
    size_t party = (size_t)target / page->map.columns.count;
    size_t column = (size_t)target % page->map.columns.count;
    char *when = gt_rank_column_label(&page->map.columns.items[column]);
    char *where = gt_shown_format("%s in %s", page->ranks->parties[party].row.label, when);
    char *text =
        gt_format("%s\nThe others wait %s for it\nIt waits %s", where,
                  GT_TIME(gt_rank_steps_cell(&page->map, party, column, GT_RANK_HOLDS_UP)->ns),
                  GT_TIME(gt_rank_steps_cell(&page->map, party, column, GT_RANK_WAITS)->ns));
    free(where);
    free(when);
    return text;
}

/* To the worst collective of a party's columns or, if they have no time, to their span. */
static void go_to(ranks_page *page, size_t party, size_t first, size_t last)
{
    const gt_scene *scene = page->w->view->scene;
    const gt_rank_cell *worst = cell_at(page, party, first);
    for (size_t column = first; column <= last; column++)
        if (cell_at(page, party, column)->worst_ns > worst->worst_ns)
            worst = cell_at(page, party, column);
    gt_event event =
        worst->ns ? gt_event_of_kernel(scene, &page->ranks->parties[party], worst->worst_kernel)
                  : (gt_event){0};
    int64_t offset_ns = gt_part_of_party(scene, page->ranks->parties)->timeline->offset_ns;
    if (event.track) {
        gt_view_select_event(page->w->view, &event);
        gt_window_go_to_selection(page->w);
    } else {
        gt_window_go_to_span(page->w, page->map.columns.items[first].span.start_ns + offset_ns,
                             page->map.columns.items[last].span.end_ns + offset_ns);
    }
}

static void on_cell(void *data, int64_t target)
{
    ranks_page *page = data;
    size_t column = (size_t)target % page->map.columns.count;
    go_to(page, (size_t)target / page->map.columns.count, column, column);
}

static void on_row(void *data, size_t row)
{
    ranks_page *page = data;
    go_to(page, row, 0, page->map.columns.count - 1);
}

static void on_measure(void *data, int choice)
{
    ranks_page *page = data;
    page->measure = (gt_rank_measure)choice;
    gt_plot_redraw(page->plot);
}

static const gt_sheet_column table_columns[] = {
    {"Busy", GT_CELL_TIME},         {"Idle", GT_CELL_TIME},        {"Exposed", GT_CELL_TIME},
    {"It waits", GT_CELL_TIME},     {"Others wait", GT_CELL_TIME}, {"Came last", GT_CELL_COUNT},
    {"Collectives", GT_CELL_COUNT}, {"Rank", GT_CELL_TEXT}};

static gt_cell table_cell(void *data, size_t row, int column)
{
    const gt_party *party = &((const ranks_page *)data)->ranks->parties[row];
    const gt_party_row *r = &party->row;
    const int64_t numbers[] = {r->work_ns,          r->idle_ns,      r->exposed_ns, r->waited_ns,
                               r->others_waited_ns, r->arrived_last, r->collectives};
    return (size_t)column < GT_COUNT(numbers) ? (gt_cell){.number = numbers[column]}
                                              : (gt_cell){.text = name_of(party)};
}

static gt_row_traits table_traits(void *data, size_t row)
{
    return (gt_row_traits){.alarming = ((const ranks_page *)data)->ranks->parties[row].row.late};
}

static void add_paragraph(GtkWidget *box, const char *text, const char *style)
{
    char *shown = text && *text ? gt_text_printable(text, GT_KEEP_NEWLINES) : NULL;
    if (shown)
        gt_widget_add(box, gt_widget_paragraph(g_strchomp(shown), style), false);
    free(shown);
}

static void add_verdict(GtkWidget *box, const gt_scene *scene)
{
    const gt_finding_row *late = NULL;
    for (size_t i = 0; i < scene->findings.count && scene->ranks->finding.count; i++)
        if (gt_finding_kind(scene->findings.items[i].row) == &gt_kinds[GT_KIND_STRAGGLER] &&
            (scene->parts.count == 1 || scene->findings.items[i].row->id == 0))
            late = scene->findings.items[i].row;
    char *title = late ? gt_finding_title(late) : gt_strdup("No rank is named as late");
    char *fix = late && late->fix ? gt_format("Fix: %s", late->fix) : NULL;
    add_paragraph(box, title, "verdict");
    add_paragraph(box, late ? late->detail : NULL, NULL);
    add_paragraph(box, scene->ranks->doubt, NULL);
    add_paragraph(box, fix, "fix");
    free(fix);
    free(title);
}

static void free_page(void *state)
{
    gt_rank_steps_free(&((ranks_page *)state)->map);
    free(state);
}

static gt_rank_steps make_map(const gt_scene *scene)
{
    const gt_scene_part *first = gt_part_of_party(scene, scene->ranks->parties);
    int64_t *offsets = gt_alloc(scene->members.count, sizeof *offsets);
    for (size_t i = 0; i < scene->members.count; i++)
        offsets[i] = scene->members.items[i]->timeline->offset_ns - first->timeline->offset_ns;
    gt_rank_steps map =
        gt_rank_steps_make(scene->ranks, &first->steps, gt_part_window(first), offsets);
    free(offsets);
    return map;
}

static GtkWidget *build(gt_window *w)
{
    static const gt_plot_kind map_kind = {
        .draw = draw_map, .describe = describe_cell, .click = on_cell};
    static const gt_grid_kind table_kind = {"rank", table_cell, table_traits, on_row};
    const gt_scene *scene = w->view->scene;
    ranks_page *page = GT_NEW(ranks_page);
    *page = (ranks_page){w, scene->ranks, .map = make_map(scene)};
    GtkWidget *box = gt_widget_box(GTK_ORIENTATION_VERTICAL, 4, MARGIN);
    add_verdict(box, scene);
    page->plot = gt_plot_new(w, "Ranks by steps", &map_kind, page);
    GtkWidget *heading = gt_widget_heading(
        box, "Ranks by steps", "in the window; nobody is blamed for a group's first collective");
    gtk_box_pack_end(GTK_BOX(heading),
                     gt_widget_choices((const char *[]){"The others wait for it", "It waits", NULL},
                                       on_measure, page),
                     FALSE, FALSE, 0);
    gtk_widget_set_size_request(page->plot, -1,
                                row_height(page) * (int)page->ranks->party_count + AXIS_HEIGHT);
    gt_widget_add(box, page->plot, false);
    gt_widget_heading(box, "The GPUs and their collectives", "over the whole trace");
    GtkWidget *grid = gt_widget_add(box, gt_grid_new(w, &table_kind, page), true);
    gt_grid_fill(grid, table_columns, GT_COUNT(table_columns), page->ranks->party_count, NULL);
    gt_grid_sort(grid, OTHERS_WAIT_COLUMN, true);
    gt_grid_fit_rows(gt_widget_styled(grid, "framed"), MOST_TABLE_ROWS);
    return gt_page_keep(gt_widget_sheet(box), page, free_page);
}

static bool applies(const gt_window *w)
{
    return w->view && w->view->scene->ranks;
}

const gt_page gt_page_ranks = {
    .name = "ranks", .title = "Ranks", .applies = applies, .build = build};
