/* The flame graph, with its root at the top. A click on a frame widens it to the whole page; a
 * click on one that is so already, or that has nothing under it, goes to its occurrences. */
#include <math.h>

#include "analyzer/flame/flame.h"
#include "common/alloc.h"
#include "common/text.h"
#include "gui/window/plot.h"
#include "gui/window/widgets.h"

enum {
    ROW = 22,
    PAD = 4,
    WEIGHTS = GT_FLAME_PEAK_BYTES + 1, /* the others take a reading of the whole trace */
};

typedef struct {
    gt_window *w;
    GtkWidget *plot, *scrollbar, *search, *footer, *limit;
    GtkAdjustment *scroll; /* in rows */
    gt_flame_query query;
    gt_scene_part *part; /* that the graph is of; NULL while there is none */
    gt_flame flame;
    char *problem; /* why there is nothing to draw, or NULL */
    size_t focus;  /* the node that takes the whole width */
    bool *matches; /* by node; NULL without a search */
    int64_t matched;
} flame_page;

static gt_figure amount_of(const flame_page *page, int64_t weight)
{
    return gt_flame_scales[page->query.weight].is_bytes ? gt_units_bytes(weight)
                                                        : gt_units_time(weight);
}

static gt_colour colour_of(const gt_theme *theme, const gt_flame_node *node)
{
    switch (node->part) {
    case GT_FLAME_CAUSE:
        return theme->idle;
    case GT_FLAME_RANGE:
        return theme->ranges[0];
    case GT_FLAME_USER:
        return theme->hidden_wait;
    case GT_FLAME_KERNEL:
        return theme->kernels[0];
    case GT_FLAME_COPY:
        return theme->copy;
    case GT_FLAME_LIBRARY:
        return gt_colour_mix(theme->paper, theme->other_call, 190);
    default:
        return theme->heading;
    }
}

/* A kernel that lacks the room loses its namespaces first. */
static const char *name_within(gt_painter *p, const gt_flame_node *node, int width)
{
    const char *last = node->part == GT_FLAME_KERNEL ? g_strrstr(node->name, "::") : NULL;
    return last && gt_text_width(p, GT_FONT_PLAIN, node->name) > width ? last + 2 : node->name;
}

static void draw_frame(flame_page *page, gt_plot *plot, gt_painter *p, size_t index, gt_box box)
{
    const gt_flame_node *node = &page->flame.nodes.items[index];
    bool dimmed = page->matches ? !page->matches[index] : index < page->focus;
    gt_colour colour = page->matches && !dimmed ? p->theme->migration : colour_of(p->theme, node);
    colour = dimmed ? gt_colour_mix(p->theme->paper, colour, 80) : colour;
    gt_paint_fill(p, (gt_box){box.x, box.y, MAX(1, box.width - 1), ROW - 1}, colour);
    gt_plot_target(plot, box, (int64_t)index);
    gt_box room = {box.x + PAD, box.y, box.width - 2 * PAD, ROW - 1};
    if (room.width < 3 * PAD)
        return;
    gt_colour ink = dimmed ? p->theme->faint : gt_colour_ink(colour);
    gt_figure amount = amount_of(page, node->total);
    int used = gt_paint_text(p, room, node->part == GT_FLAME_USER ? GT_FONT_BOLD : GT_FONT_PLAIN,
                             ink, name_within(p, node, room.width));
    if (used + 3 * PAD + gt_text_width(p, GT_FONT_PLAIN, amount.text) < room.width)
        gt_paint_text_right(p, room, GT_FONT_PLAIN, ink, amount.text);
    if (p->witness) {
        char *text = gt_format("%s\t%s", node->name, amount.text);
        gt_paint_tell(p, "flame", text, box);
        free(text);
    }
}

/* What is narrower than a pixel is left out with all under it, so the cost follows the pixels. */
static void draw(void *data, gt_plot *plot, gt_painter *p)
{
    flame_page *page = data;
    if (page->problem) {
        gt_paint_text(p, (gt_box){3 * PAD, PAD, p->bounds.width - 6 * PAD, ROW}, GT_FONT_LARGE,
                      p->theme->faint, page->problem);
        return;
    }
    const gt_flame_node *nodes = page->flame.nodes.items, *focus = &nodes[page->focus];
    double width = p->bounds.width, scale = width / (double)gt_max(1, focus->total);
    int first_row = (int)lround(gtk_adjustment_get_value(page->scroll));
    for (size_t i = 0; i < page->flame.nodes.count;) {
        double left = fmax(0, (double)(nodes[i].offset - focus->offset) * scale);
        double right = fmin(
            width, ((double)(nodes[i].offset - focus->offset) + (double)nodes[i].total) * scale);
        int y = (nodes[i].depth - first_row) * ROW;
        if (right - left < 1 || y >= p->bounds.height) {
            i = nodes[i].end;
            continue;
        }
        if (y >= 0)
            draw_frame(page, plot, p, i,
                       (gt_box){(int)lround(left), y, (int)(lround(right) - lround(left)), ROW});
        i++;
    }
}

static char *describe(void *data, int64_t index)
{
    const flame_page *page = data;
    const gt_flame_node *nodes = page->flame.nodes.items, *node = &nodes[index];
    char *name = gt_shown(node->name);
    gt_text text = {0};
    gt_text_add(&text, "%s\n%s (%s)", name, amount_of(page, node->total).text,
                GT_PERCENT(node->total, nodes->total));
    if (node->count > 0)
        gt_text_add(&text, ", %s×", GT_NUMBER(node->count));
    free(name);
    return gt_text_take(&text);
}

static void update(flame_page *page)
{
    const gt_flame_node *nodes = page->flame.nodes.items;
    int deepest = 0, rows = MAX(1, gtk_widget_get_allocated_height(page->plot) / ROW);
    for (size_t i = page->focus; !page->problem && i < nodes[page->focus].end; i++)
        deepest = MAX(deepest, nodes[i].depth);
    gt_plot_scroll_range(page->scrollbar, deepest + 1, rows);
    gt_plot_redraw(page->plot);
}

static void update_footer(flame_page *page)
{
    char *text =
        page->problem ? gt_strdup("")
        : page->matches
            ? gt_format("The matches hold %s (%s).", amount_of(page, page->matched).text,
                        GT_PERCENT(page->matched, page->flame.nodes.items->total))
            : gt_strdup("Your code is orange. A click widens a frame, and a second click goes to "
                        "its occurrences.");
    gtk_label_set_text(GTK_LABEL(page->footer), text);
    free(text);
}

static void on_search(flame_page *page)
{
    char *wanted = g_utf8_casefold(gtk_entry_get_text(GTK_ENTRY(page->search)), -1);
    size_t count = page->flame.nodes.count, counted_until = 0;
    free(page->matches);
    page->matches = *wanted && !page->problem ? gt_alloc(count, sizeof *page->matches) : NULL;
    page->matched = 0;
    for (size_t i = 1; page->matches && i < count; i++) {
        const gt_flame_node *node = &page->flame.nodes.items[i];
        char *name = g_utf8_casefold(node->name, -1);
        page->matches[i] = strstr(name, wanted) != NULL;
        if (page->matches[i] && i >= counted_until) {
            page->matched = gt_sum(page->matched, node->total);
            counted_until = node->end;
        }
        g_free(name);
    }
    g_free(wanted);
    update_footer(page);
    gt_plot_redraw(page->plot);
}

static void go_to_peak(flame_page *page, const gt_flame_node *node)
{
    const gt_rows *peaks = &page->part->memory_peaks;
    for (int64_t id = 1; id <= (int64_t)peaks->count; id++) {
        const gt_memory_peak_row *peak = gt_rows_get(peaks, id);
        if (gt_text_equal(peak->kind, "device") && peak->at_ns == node->first_ns) {
            gt_window_go_to_peak(page->w, page->part, peak);
            return;
        }
    }
}

static void click(void *data, int64_t index)
{
    flame_page *page = data;
    const gt_flame_node *node = &page->flame.nodes.items[index];
    if ((size_t)index != page->focus && node->end > (size_t)index + 1) {
        page->focus = (size_t)index;
        update(page);
    } else if (gt_flame_scales[page->query.weight].is_timed) {
        gt_walk_follow(page->w, page->part, gt_flame_occurrences(&page->flame, node), node->name,
                       node->count);
    } else {
        go_to_peak(page, node);
    }
}

static void show_menu(void *data, int64_t index, const GdkEvent *event)
{
    flame_page *page = data;
    const gt_flame_node *node = &page->flame.nodes.items[index];
    gt_editor_popup(page->w, event, node->file, node->line, NULL);
}

static gt_span span_of(const flame_page *page)
{
    return gt_flame_scales[page->query.weight].is_timed ? gt_extent_span(page->w) : (gt_span){0};
}

static void fill(flame_page *page)
{
    static const char *const nothing[WEIGHTS] = {
        [GT_FLAME_GPU_TIME] = "The GPU ran nothing here.",
        [GT_FLAME_STARVED_TIME] = "No idle time here lies in the report's window.",
        [GT_FLAME_PEAK_BYTES] = "Nothing was allocated on a GPU."};
    gt_error error;
    gt_flame_free(&page->flame);
    free(page->problem);
    page->part = gt_extent_part(page->w);
    page->query.span = span_of(page);
    page->focus = 0;
    bool built = gt_flame_build(&page->flame, page->part->analysis, page->query, &error);
    page->problem = !built                ? gt_shown(error.message)
                    : page->flame.missing ? gt_format("The trace %s.", page->flame.missing)
                    : page->flame.nodes.items->total <= 0 ? gt_strdup(nothing[page->query.weight])
                                                          : NULL;
    gtk_widget_set_sensitive(page->limit, gt_flame_scales[page->query.weight].is_timed);
    gtk_adjustment_set_value(page->scroll, 0);
    update(page);
    on_search(page);
}

static void shown(void *state)
{
    flame_page *page = state;
    gt_span span = span_of(page), had = page->query.span;
    if (page->part != gt_extent_part(page->w) || span.start_ns != had.start_ns ||
        span.end_ns != had.end_ns)
        fill(page);
}

static void on_weight(void *data, int weight)
{
    ((flame_page *)data)->query.weight = (gt_flame_weight)weight;
    fill(data);
}

static void on_all_frames(GtkToggleButton *button, flame_page *page)
{
    page->query.all_frames = gtk_toggle_button_get_active(button);
    fill(page);
}

static void free_page(void *state)
{
    flame_page *page = state;
    gt_flame_free(&page->flame);
    free(page->problem);
    free(page->matches);
    free(page);
}

static GtkWidget *build(gt_window *w)
{
    static const gt_plot_kind kind = {draw, describe, click, show_menu};
    const char *titles[WEIGHTS + 1] = {0};
    for (int weight = 0; weight < WEIGHTS; weight++)
        titles[weight] = gt_flame_scales[weight].title;
    flame_page *page = GT_NEW(flame_page);
    page->w = w;
    GtkWidget *box = gt_widget_box(GTK_ORIENTATION_VERTICAL, 0, 0);
    GtkWidget *bar = gt_widget_toolbar(box);
    gt_widget_add(bar, gt_widget_choices(titles, on_weight, page), false);
    page->limit = gt_widget_add(bar, gt_extent_limit_chooser_new(w), false);
    gt_widget_add(bar, gt_extent_part_chooser_new(w), false);
    GtkWidget *all = gt_widget_add(bar, gtk_toggle_button_new_with_label("All frames"), false);
    g_object_set(all, "tooltip-text", "Also the frames inside libraries", "focus-on-click", FALSE,
                 NULL);
    g_signal_connect(all, "toggled", G_CALLBACK(on_all_frames), page);
    page->search = gt_widget_search(bar, "Search the frames");
    g_signal_connect_swapped(page->search, "changed", G_CALLBACK(on_search), page);
    GtkWidget *graph = gt_widget_add(
        box, gt_widget_styled(gt_widget_box(GTK_ORIENTATION_HORIZONTAL, 0, 0), "grid"), true);
    page->plot = gt_widget_add(graph, gt_plot_new(w, "Flame graph", &kind, page), true);
    page->scroll = gtk_adjustment_new(0, 0, 0, 1, 1, 1);
    page->scrollbar = gt_widget_add(graph, gt_plot_scrollbar(page->plot, page->scroll), false);
    g_signal_connect_swapped(page->plot, "size-allocate", G_CALLBACK(update), page);
    page->footer = gt_widget_add(box, gt_widget_line("", "footer", PANGO_ELLIPSIZE_END), false);
    page->problem = gt_strdup("");
    return gt_page_keep(box, page, free_page);
}

static GtkWidget *search_entry(void *state)
{
    return ((flame_page *)state)->search;
}

const gt_page gt_page_flame = {.name = "flame",
                               .title = "Flame graph",
                               .build = build,
                               .shown = shown,
                               .search_entry = search_entry};
