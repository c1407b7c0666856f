#include "gui/window/grid.h"

#include <math.h>

#include "common/alloc.h"
#include "common/text.h"
#include "gui/window/plot.h"
#include "gui/window/widgets.h"

enum {
    ROW = GT_GRID_ROW_HEIGHT,
    PAD = 7, /* on either side of a cell */
    SWATCH = 12,
    BAR = 44,
    ARROW = 11,
    ROWS_MEASURED = 100,
};

typedef struct {
    gt_window *w;
    const gt_grid_kind *kind;
    gt_sheet sheet;
    char *empty;
    GtkWidget *plot, *scrollbar;
    GtkAdjustment *scroll;        /* in rows */
    int natural[GT_MOST_COLUMNS]; /* widths, once they are measured */
    bool measured, has_swatches;
    int64_t current; /* the position of the row that keys act on, or -1 */
} grid;

static grid *grid_of(GtkWidget *widget)
{
    return g_object_get_data(G_OBJECT(widget), "grid");
}

static gt_row_traits traits_at(const grid *g, int64_t position)
{
    return g->kind->traits && position >= 0 && (size_t)position < g->sheet.order.count
               ? g->kind->traits(g->sheet.data, g->sheet.order.items[position])
               : (gt_row_traits){0};
}

/* Rows from all over the sheet stand for the others. A column with no text takes no room. */
static void measure(grid *g, gt_painter *p)
{
    const gt_sheet *sheet = &g->sheet;
    size_t count = MIN(sheet->rows, 2 * (size_t)ROWS_MEASURED);
    for (int at = 0; at < GT_MOST_COLUMNS; at++) {
        const gt_sheet_column *column = &sheet->columns[at];
        int width = 0;
        for (size_t i = 0; column->title && i < count; i++) {
            size_t row = i < ROWS_MEASURED ? i : (sheet->rows - 1) * (i + 1) / count;
            char *text = gt_sheet_text(sheet, row, at);
            width = MAX(width, gt_text_width(p, GT_FONT_LARGE, text));
            free(text);
        }
        width += column->type == GT_CELL_SHARE ? BAR + PAD : 0;
        g->natural[at] =
            column->title && (width || count < sheet->rows)
                ? MAX(width, gt_text_width(p, GT_FONT_BOLD, column->title) + ARROW) + 2 * PAD
                : 0;
    }
    g->has_swatches = traits_at(g, 0).swatch != 0;
    g->measured = true;
}

/* Where the room is short, the widest columns of text give way, and remarks twice as soon. */
static void fit_widths(const grid *g, int room, int *widths)
{
    int sum = 0, last_text = -1;
    for (int most = room; most == room || (sum > room && most > 0); most -= 8) {
        sum = 0;
        for (int at = 0; at < GT_MOST_COLUMNS; at++) {
            gt_cell_type type = g->sheet.columns[at].type;
            int limit = type == GT_CELL_TEXT ? most : type == GT_CELL_REMARK ? most / 2 : INT_MAX;
            sum += widths[at] = MIN(g->natural[at], limit);
            last_text = widths[at] && gt_cell_is_text(type) ? at : last_text;
        }
    }
    if (last_text >= 0 && sum < room)
        widths[last_text] += room - sum;
}

static void draw_headings(grid *g, gt_plot *plot, gt_painter *p, int x, const int *widths)
{
    const gt_theme *theme = p->theme;
    gt_paint_fill(p, (gt_box){0, 0, p->bounds.width, ROW}, theme->margin);
    gt_paint_fill(p, (gt_box){0, ROW - 1, p->bounds.width, 1}, theme->rule);
    for (int at = 0; at < GT_MOST_COLUMNS; x += widths[at++]) {
        const gt_sheet_column *column = &g->sheet.columns[at];
        if (widths[at] == 0)
            continue;
        gt_box cell = {x, 0, widths[at], ROW}, box = gt_box_inset(cell, PAD, 0);
        bool sorted = at == g->sheet.sorted_by, left = gt_cell_is_text(column->type);
        int width = MIN(box.width, gt_text_width(p, GT_FONT_BOLD, column->title));
        box = (gt_box){left ? box.x : box.x + box.width - width, 0, width, ROW};
        gt_paint_text(p, box, GT_FONT_BOLD, sorted ? theme->ink : theme->faint, column->title);
        if (sorted)
            gt_paint_text(p, (gt_box){left ? box.x + width + 3 : box.x - ARROW, 0, 2 * ARROW, ROW},
                          GT_FONT_SMALL, theme->ink, g->sheet.descending ? "▾" : "▴");
        gt_paint_tell(p, "heading", column->title, cell);
        gt_plot_target(plot, cell, -1 - at);
    }
}

static void draw_bar(grid *g, gt_painter *p, gt_box box, size_t row, int column, gt_colour colour)
{
    gt_cell cell = g->sheet.cell(g->sheet.data, row, column);
    double share = cell.whole > 0 ? CLAMP((double)cell.number / (double)cell.whole, 0, 1) : 0;
    gt_box bar = {box.x, box.y + ROW / 2 - 4, BAR, 8};
    gt_paint_fill(p, bar, p->theme->heading);
    bar.width = (int)ceil(share * BAR);
    gt_paint_fill(p, bar, colour);
    free(cell.text);
}

/* Its target is twice its position, plus 1 if a text had to be shortened. */
static void draw_row(grid *g, gt_plot *plot, gt_painter *p, int64_t position, gt_box line, int x,
                     const int *widths)
{
    const gt_theme *theme = p->theme;
    size_t row = g->sheet.order.items[position];
    gt_row_traits traits = traits_at(g, position);
    bool shortened = false;
    gt_text all = {0};
    if (position == g->current)
        gt_paint_fill(p, line, gt_colour_mix(theme->paper, theme->accent, 50));
    gt_paint_fill(p, (gt_box){0, line.y + ROW - 1, line.width, 1}, theme->grid);
    if (traits.swatch)
        gt_paint_fill(p, (gt_box){PAD, line.y + (ROW - SWATCH) / 2, SWATCH, SWATCH}, traits.swatch);
    for (int at = 0; at < GT_MOST_COLUMNS; x += widths[at++]) {
        gt_cell_type type = g->sheet.columns[at].type;
        if (g->sheet.columns[at].title == NULL)
            continue;
        char *text = gt_sheet_text(&g->sheet, row, at);
        gt_box box = {x + PAD, line.y, widths[at] - 2 * PAD, ROW - 1};
        gt_colour ink = type == GT_CELL_REMARK ? theme->faint
                        : traits.alarming      ? theme->alarm
                                               : theme->ink;
        if (type == GT_CELL_SHARE)
            draw_bar(g, p, box, row, at, traits.swatch ? traits.swatch : theme->kernels[0]);
        if (gt_cell_is_text(type))
            gt_paint_text(p, box, GT_FONT_LARGE, ink, text);
        else
            gt_paint_text_right(p, (gt_box){x, box.y, box.width + PAD, box.height}, GT_FONT_LARGE,
                                ink, text);
        shortened |= *text && gt_text_width(p, GT_FONT_LARGE, text) > box.width;
        gt_text_add(&all, "%s%s", all.data ? "\t" : "", text);
        free(text);
    }
    gt_paint_tell(p, g->kind->name, gt_text_string(&all), line);
    gt_plot_target(plot, line, 2 * position + shortened);
    gt_text_free(&all);
}

static void draw(void *data, gt_plot *plot, gt_painter *p)
{
    grid *g = data;
    int widths[GT_MOST_COLUMNS];
    if (!g->measured)
        measure(g, p);
    int left = g->has_swatches ? SWATCH + PAD : 0;
    fit_widths(g, p->bounds.width - left, widths);
    if (g->sheet.rows)
        draw_headings(g, plot, p, left, widths);
    int64_t position = llround(gtk_adjustment_get_value(g->scroll));
    for (int y = ROW; y < p->bounds.height && position < (int64_t)g->sheet.order.count; y += ROW)
        draw_row(g, plot, p, position++, (gt_box){0, y, p->bounds.width, ROW}, left, widths);
    if (g->sheet.order.count == 0)
        gt_paint_text(p, (gt_box){PAD, g->sheet.rows ? ROW : 0, p->bounds.width - 2 * PAD, ROW},
                      GT_FONT_LARGE, p->theme->faint,
                      g->sheet.rows ? "No row matches the search." : g->empty);
}

static char *describe(void *data, int64_t target)
{
    const grid *g = data;
    gt_text text = {0};
    for (int at = 0; target >= 0 && target % 2 && at < GT_MOST_COLUMNS; at++) {
        const gt_sheet_column *column = &g->sheet.columns[at];
        char *cell = column->title && gt_cell_is_text(column->type)
                         ? gt_sheet_text(&g->sheet, g->sheet.order.items[target / 2], at)
                         : NULL;
        if (cell && *cell)
            gt_text_add(&text, "%s%s", text.length ? "\n" : "", cell);
        free(cell);
    }
    return text.data;
}

static void update_scroll(grid *g)
{
    gt_plot_scroll_range(g->scrollbar, (double)g->sheet.order.count,
                         MAX(1, gtk_widget_get_allocated_height(g->plot) / ROW - 1));
}

static void rearranged(grid *g)
{
    g->current = -1;
    gtk_adjustment_set_value(g->scroll, 0);
    update_scroll(g);
    gt_plot_redraw(g->plot);
}

static void sort(grid *g, int column, bool descending)
{
    g->sheet.sorted_by = column;
    g->sheet.descending = descending;
    gt_sheet_arrange(&g->sheet);
    rearranged(g);
}

static void move_to(grid *g, int64_t position)
{
    g->current = gt_min(gt_max(0, position), (int64_t)g->sheet.order.count - 1);
    gtk_adjustment_clamp_page(g->scroll, (double)g->current, (double)g->current + 1);
    gt_plot_redraw(g->plot);
}

static void activate(grid *g)
{
    if (g->kind->activate && g->current >= 0)
        g->kind->activate(g->sheet.data, g->sheet.order.items[g->current]);
}

static void click(void *data, int64_t target)
{
    grid *g = data;
    int column = (int)(-1 - target);
    gtk_widget_grab_focus(g->plot);
    if (target < 0) {
        sort(g, column,
             column == g->sheet.sorted_by ? !g->sheet.descending
                                          : !gt_cell_is_text(g->sheet.columns[column].type));
        return;
    }
    move_to(g, target / 2);
    activate(g);
}

static gboolean on_key(grid *g, GdkEventKey *event)
{
    int64_t page = (int64_t)gtk_adjustment_get_page_size(g->scroll);
    guint key = event->keyval;
    if (key == GDK_KEY_Return || key == GDK_KEY_KP_Enter)
        activate(g);
    else if (key == GDK_KEY_Up || key == GDK_KEY_Down)
        move_to(g, g->current + (key == GDK_KEY_Up ? -1 : 1));
    else if (key == GDK_KEY_Page_Up || key == GDK_KEY_Page_Down)
        move_to(g, g->current + (key == GDK_KEY_Page_Up ? -page : page));
    else if (key == GDK_KEY_Home || key == GDK_KEY_End)
        move_to(g, key == GDK_KEY_Home ? 0 : INT64_MAX);
    else
        return FALSE;
    return TRUE;
}

static char *csv_of(void *data)
{
    return gt_sheet_csv(&((const grid *)data)->sheet);
}

static void show_menu(void *data, int64_t target, const GdkEvent *event)
{
    grid *g = data;
    gtk_widget_grab_focus(g->plot);
    if (target >= 0)
        move_to(g, target / 2);
    gt_row_traits traits = traits_at(g, target >= 0 ? g->current : -1);
    gt_editor_popup(g->w, event, traits.file, traits.line, "Copy the table as CSV");
}

static void free_grid(void *data)
{
    grid *g = data;
    gt_sheet_free(&g->sheet);
    free(g->empty);
    free(g);
}

GtkWidget *gt_grid_new(gt_window *w, const gt_grid_kind *kind, void *data)
{
    static const gt_plot_kind plot_kind = {draw, describe, click, show_menu};
    grid *g = GT_NEW(grid);
    *g = (grid){
        w, kind, {.cell = kind->cell, .data = data, .sorted_by = -1}, gt_strdup(""), .current = -1};
    GtkWidget *box = gt_widget_styled(gt_widget_box(GTK_ORIENTATION_HORIZONTAL, 0, 0), "grid");
    g_object_set_data_full(G_OBJECT(box), "grid", g, free_grid);
    g->plot = gt_widget_add(box, gt_plot_new(w, kind->name, &plot_kind, g), true);
    g->scroll = gtk_adjustment_new(0, 0, 0, 1, 1, 1);
    g->scrollbar = gt_widget_add(box, gt_plot_scrollbar(g->plot, g->scroll), false);
    gtk_widget_set_size_request(g->plot, 200, 3 * ROW);
    gtk_widget_set_can_focus(g->plot, TRUE);
    gt_widget_set_copier(g->plot, csv_of, g);
    g_signal_connect_swapped(g->plot, "size-allocate", G_CALLBACK(update_scroll), g);
    g_signal_connect_swapped(g->plot, "key-press-event", G_CALLBACK(on_key), g);
    return box;
}

void gt_grid_fill(GtkWidget *widget, const gt_sheet_column *columns, size_t column_count,
                  size_t rows, const char *empty)
{
    grid *g = grid_of(widget);
    for (size_t at = 0; at < GT_MOST_COLUMNS; at++)
        g->sheet.columns[at] = at < column_count ? columns[at] : (gt_sheet_column){0};
    g->sheet.rows = rows;
    free(g->empty);
    g->empty = gt_shown(empty);
    g->measured = false;
    sort(g, g->sheet.sorted_by, g->sheet.descending);
}

void gt_grid_sort(GtkWidget *widget, int column, bool descending)
{
    sort(grid_of(widget), column, descending);
}

void gt_grid_search(GtkWidget *widget, const char *text)
{
    gt_sheet_search(&grid_of(widget)->sheet, text);
    rearranged(grid_of(widget));
}

void gt_grid_fit_rows(GtkWidget *widget, size_t most)
{
    grid *g = grid_of(widget);
    gtk_widget_set_size_request(g->plot, 200, (int)(MIN(most, g->sheet.rows) + 1) * ROW);
}

const gt_sheet *gt_grid_sheet(GtkWidget *widget)
{
    return &grid_of(widget)->sheet;
}
