#include "gui/window/plot.h"

#include "common/alloc.h"

enum {
    WHEEL_ROWS = 3
};

typedef struct {
    gt_box box;
    int64_t id;
} plot_target;

struct gt_plot {
    gt_window *w;
    GtkWidget *widget;
    const gt_plot_kind *kind;
    void *data;
    cairo_surface_t *image;
    gt_box drawn;          /* the image's size; empty if it is out of date */
    const gt_theme *theme; /* likewise */
    GT_VECTOR(plot_target) targets;
    int pointer_x, pointer_y; /* negative while it is elsewhere */
    bool pressed;
};

void gt_plot_target(gt_plot *plot, gt_box box, int64_t target)
{
    gt_vector_push(&plot->targets, (plot_target){box, target});
}

void gt_plot_add_target(void *plot, gt_box box, int64_t target)
{
    gt_plot_target(plot, box, target);
}

static const plot_target *target_at(const gt_plot *plot, int x, int y)
{
    for (size_t i = plot->targets.count; i-- > 0;) {
        gt_box box = plot->targets.items[i].box;
        if (x >= box.x && x < box.x + box.width && y >= box.y && y < box.y + box.height)
            return &plot->targets.items[i];
    }
    return NULL;
}

static const plot_target *pointed(const gt_plot *plot)
{
    return target_at(plot, plot->pointer_x, plot->pointer_y);
}

static void paint(gt_plot *plot, gt_box all)
{
    gt_window *w = plot->w;
    gt_painter painter = gt_paint_begin(plot->image, all, w->theme, gt_canvas_letters(&w->canvas));
    gt_probe_watch(w->probe, plot->widget, &painter);
    gt_paint_fill(&painter, all, w->theme->paper);
    plot->targets.count = 0;
    plot->drawn = all;
    plot->theme = w->theme;
    plot->kind->draw(plot->data, plot, &painter);
    gt_paint_end(&painter);
}

static gboolean on_draw(GtkWidget *widget, cairo_t *cr, gt_plot *plot)
{
    gt_box all = {0, 0, gtk_widget_get_allocated_width(widget),
                  gtk_widget_get_allocated_height(widget)};
    if (!gt_canvas_fit_image(widget, &plot->image))
        return TRUE;
    if (all.width != plot->drawn.width || all.height != plot->drawn.height ||
        plot->theme != plot->w->theme)
        paint(plot, all);
    cairo_set_source_surface(cr, plot->image, 0, 0);
    cairo_paint(cr);
    const plot_target *target = pointed(plot);
    if (target) {
        double ink = plot->theme->dark;
        cairo_rectangle(cr, target->box.x, target->box.y, target->box.width, target->box.height);
        cairo_set_source_rgba(cr, ink, ink, ink, 0.12);
        cairo_fill(cr);
    }
    return TRUE;
}

static void redraw_target(gt_plot *plot, const plot_target *target)
{
    if (target)
        gtk_widget_queue_draw_area(plot->widget, target->box.x, target->box.y, target->box.width,
                                   target->box.height);
}

static void point_at(gt_plot *plot, int x, int y)
{
    const plot_target *before = pointed(plot), *now = target_at(plot, x, y);
    plot->pointer_x = x;
    plot->pointer_y = y;
    if (now == before)
        return;
    redraw_target(plot, before);
    redraw_target(plot, now);
    GdkCursor *hand = now && plot->kind->click
                          ? gdk_cursor_new_from_name(gdk_display_get_default(), "pointer")
                          : NULL;
    gdk_window_set_cursor(gtk_widget_get_window(plot->widget), hand);
    g_clear_object(&hand);
}

static gboolean on_pointer(gt_plot *plot, GdkEvent *event)
{
    bool primary = event->type != GDK_MOTION_NOTIFY && event->type != GDK_LEAVE_NOTIFY &&
                   event->button.button == GDK_BUTTON_PRIMARY;
    double x = -1, y = -1;
    if (event->type != GDK_LEAVE_NOTIFY)
        gdk_event_get_coords(event, &x, &y);
    point_at(plot, (int)x, (int)y);
    bool clicked = primary && event->type == GDK_BUTTON_RELEASE && plot->pressed;
    if (primary)
        plot->pressed = event->type != GDK_BUTTON_RELEASE;
    if (clicked && pointed(plot) && plot->kind->click)
        plot->kind->click(plot->data, pointed(plot)->id);
    else if (gdk_event_triggers_context_menu(event) && pointed(plot) && plot->kind->menu)
        plot->kind->menu(plot->data, pointed(plot)->id, event);
    return FALSE;
}

static gboolean on_tooltip(gt_plot *plot, int x, int y, gboolean by_keys, GtkTooltip *tooltip)
{
    const plot_target *target = by_keys ? NULL : target_at(plot, x, y);
    char *text = target ? plot->kind->describe(plot->data, target->id) : NULL;
    if (text == NULL)
        return FALSE;
    gt_box box = target->box;
    gtk_tooltip_set_text(tooltip, text);
    gtk_tooltip_set_tip_area(tooltip, &(GdkRectangle){box.x, box.y, box.width, box.height});
    free(text);
    return TRUE;
}

void gt_plot_redraw(GtkWidget *widget)
{
    gt_plot *plot = g_object_get_data(G_OBJECT(widget), "plot");
    plot->drawn = (gt_box){0};
    plot->targets.count = 0;
    gtk_widget_queue_draw(widget);
}

static bool is_scrollable(GtkAdjustment *adjustment)
{
    return gtk_adjustment_get_upper(adjustment) > gtk_adjustment_get_page_size(adjustment);
}

static gboolean on_wheel(GtkAdjustment *adjustment, GdkEventScroll *event)
{
    double turns = event->direction == GDK_SCROLL_SMOOTH ? event->delta_y
                   : event->direction == GDK_SCROLL_UP   ? -1
                                                         : event->direction == GDK_SCROLL_DOWN;
    gtk_adjustment_set_value(adjustment, gtk_adjustment_get_value(adjustment) + turns * WHEEL_ROWS);
    /* Where there is nothing to scroll, the page around it may have. */
    return is_scrollable(adjustment);
}

GtkWidget *gt_plot_scrollbar(GtkWidget *widget, GtkAdjustment *adjustment)
{
    gtk_widget_add_events(widget, GDK_SCROLL_MASK | GDK_SMOOTH_SCROLL_MASK);
    g_signal_connect_object(widget, "scroll-event", G_CALLBACK(on_wheel), adjustment,
                            G_CONNECT_SWAPPED);
    g_signal_connect_object(adjustment, "value-changed", G_CALLBACK(gt_plot_redraw), widget,
                            G_CONNECT_SWAPPED);
    GtkWidget *scrollbar = gtk_scrollbar_new(GTK_ORIENTATION_VERTICAL, adjustment);
    gtk_widget_set_no_show_all(scrollbar, TRUE);
    return scrollbar;
}

static gboolean show_if_needed(GtkWidget *row, GdkFrameClock *clock, void *scrollbar)
{
    (void)row, (void)clock;
    GtkAdjustment *adjustment = gtk_range_get_adjustment(scrollbar);
    gtk_widget_set_visible(scrollbar, is_scrollable(adjustment));
    return G_SOURCE_REMOVE;
}

void gt_plot_scroll_range(GtkWidget *scrollbar, double rows, double in_view)
{
    GtkAdjustment *adjustment = gtk_range_get_adjustment(GTK_RANGE(scrollbar));
    gtk_adjustment_configure(adjustment,
                             MAX(0, MIN(gtk_adjustment_get_value(adjustment), rows - in_view)), 0,
                             rows, 1, in_view, in_view);
    /* This may be called during a layout, which cannot change then. */
    if (is_scrollable(adjustment) != gtk_widget_get_visible(scrollbar))
        gtk_widget_add_tick_callback(gtk_widget_get_parent(scrollbar), show_if_needed,
                                     g_object_ref(scrollbar), g_object_unref);
}

static void free_plot(void *data)
{
    gt_plot *plot = data;
    cairo_surface_destroy(plot->image);
    gt_vector_free(&plot->targets);
    free(plot);
}

GtkWidget *gt_plot_new(gt_window *w, const char *name, const gt_plot_kind *kind, void *data)
{
    static const char *const signals[] = {"motion-notify-event", "leave-notify-event",
                                          "button-press-event", "button-release-event"};
    GtkWidget *widget = gtk_drawing_area_new();
    gt_plot *plot = GT_NEW(gt_plot);
    *plot = (gt_plot){w, widget, kind, data, .pointer_x = -1, .pointer_y = -1};
    g_object_set_data_full(G_OBJECT(widget), "plot", plot, free_plot);
    atk_object_set_name(gtk_widget_get_accessible(widget), name);
    gtk_widget_add_events(widget, GDK_POINTER_MOTION_MASK | GDK_LEAVE_NOTIFY_MASK |
                                      GDK_BUTTON_PRESS_MASK | GDK_BUTTON_RELEASE_MASK);
    g_signal_connect(widget, "draw", G_CALLBACK(on_draw), plot);
    g_signal_connect(widget, "notify::scale-factor", G_CALLBACK(gt_plot_redraw), NULL);
    for (size_t i = 0; i < GT_COUNT(signals); i++)
        g_signal_connect_swapped(widget, signals[i], G_CALLBACK(on_pointer), plot);
    gtk_widget_set_has_tooltip(widget, kind->describe != NULL);
    g_signal_connect_swapped(widget, "query-tooltip", G_CALLBACK(on_tooltip), plot);
    return widget;
}
