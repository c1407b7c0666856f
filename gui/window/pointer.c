/* What the mouse and the touchpad do on the timeline. */
#include <math.h>

#include "common/alloc.h"
#include "gui/window/window.h"

#define WHEEL_ZOOM 1.35
#define WHEEL_PAN 80.0 /* pixels */
#define DRAG_START 4.0

enum {
    LONGEST_TIP = 90 /* characters of a title */
};

static void set_cursor(gt_window *w, const char *name)
{
    GdkWindow *window = gtk_widget_get_window(w->canvas.widget);
    if (g_strcmp0(g_object_get_data(G_OBJECT(window), "cursor-name"), name) == 0)
        return;
    g_object_set_data_full(G_OBJECT(window), "cursor-name", g_strdup(name), g_free);
    GdkCursor *cursor =
        name ? gdk_cursor_new_from_name(gdk_window_get_display(window), name) : NULL;
    gdk_window_set_cursor(window, cursor);
    g_clear_object(&cursor);
}

static void go_to_overview(gt_window *w, double x)
{
    gt_viewport whole = gt_view_whole(w->view);
    gt_viewport_centre(&w->view->goal, gt_viewport_time(&whole, x - GT_GUTTER));
}

static void scroll_to(gt_pane *pane, double y)
{
    double share = (y - pane->top) / fmax(1, pane->height);
    gt_view_scroll(pane, (int)(CLAMP(share, 0, 1) * pane->layout.height) - pane->height / 2 -
                             pane->scroll);
}

static gboolean on_press(GtkWidget *widget, GdkEventButton *event, gt_window *w)
{
    if (w->view == NULL || event->button == GDK_BUTTON_SECONDARY)
        return FALSE;
    gtk_widget_grab_focus(widget);
    gt_hit hit = gt_view_hit(w->view, event->x, event->y);
    if (event->type != GDK_BUTTON_PRESS) {
        if (event->type == GDK_2BUTTON_PRESS && hit.event.track) {
            w->canvas.drag.hit = (gt_hit){0};
            gt_view_frame(w->view);
            gt_canvas_glide(w);
        }
        return TRUE;
    }
    w->canvas.drag.hit = hit;
    w->canvas.drag.x = event->x;
    w->canvas.drag.y = event->y;
    w->canvas.drag.moved = false;
    w->canvas.drag.measures =
        hit.zone == GT_ZONE_RULER || (hit.zone == GT_ZONE_TRACKS && event->state & GDK_SHIFT_MASK);
    if (hit.zone == GT_ZONE_OVERVIEW) {
        go_to_overview(w, event->x);
        gt_canvas_glide(w);
    }
    return TRUE;
}

static void drag_to(gt_window *w, double x, double y)
{
    gt_view *view = w->view;
    const gt_hit *start = &w->canvas.drag.hit;
    if (w->canvas.drag.measures) {
        gt_view_select_range(view, start->time_ns, gt_viewport_time(&view->shown, x - GT_GUTTER));
    } else if (start->zone == GT_ZONE_OVERVIEW) {
        go_to_overview(w, x);
    } else if (start->zone == GT_ZONE_SCROLLBAR) {
        scroll_to(start->pane, y);
    } else if (start->zone == GT_ZONE_GUTTER && start->row && start->pane == &view->recorded) {
        gt_layout *layout = &view->recorded.layout;
        gt_hit over = gt_view_hit(view, x, y);
        view->dragged = gt_layout_named(layout, start->row);
        view->drop = over.pane == start->pane
                         ? gt_layout_sibling_over(layout, view->dragged, over.row)
                         : NULL;
        set_cursor(w, "grabbing");
    } else {
        if (start->zone == GT_ZONE_TRACKS)
            gt_viewport_pan(&view->goal, w->canvas.drag.x - x);
        gt_view_scroll(start->pane, (int)w->canvas.drag.y - (int)y);
        set_cursor(w, "grabbing");
    }
    w->canvas.drag.x = x;
    w->canvas.drag.y = y;
    w->canvas.drag.moved = true;
    w->canvas.framed = false;
    gt_canvas_jump(w);
}

static gboolean on_motion(GtkWidget *widget, GdkEventMotion *event, gt_window *w)
{
    (void)widget;
    if (w->view == NULL)
        return FALSE;
    w->view->pointer_x = (int)event->x;
    if (w->canvas.drag.hit.zone == GT_ZONE_NONE) {
        gt_hit hit = gt_view_hit(w->view, event->x, event->y);
        bool clickable = hit.event.track || hit.zone == GT_ZONE_OVERVIEW ||
                         (hit.row && (hit.zone == GT_ZONE_GUTTER ? hit.row->foldable
                                                                 : hit.row->type >= GT_ROW_MEMORY));
        set_cursor(w, hit.zone == GT_ZONE_RULER ? "col-resize" : clickable ? "pointer" : NULL);
    } else if (w->canvas.drag.moved ||
               hypot(event->x - w->canvas.drag.x, event->y - w->canvas.drag.y) >= DRAG_START) {
        drag_to(w, event->x, event->y);
    }
    gt_canvas_redraw(w);
    return TRUE;
}

/* A click near the flag means the peak itself, which may last far less than a pixel. */
static int64_t snap_to_peak(const gt_view *view, const gt_hit *hit)
{
    const gt_track *layer = gt_row_main_layer(hit->row);
    int64_t peak_ns = layer ? gt_track_peak_time(layer) + layer->timeline->offset_ns : hit->time_ns;
    return (double)llabs(peak_ns - hit->time_ns) <= 5 * view->shown.ns_per_pixel ? peak_ns
                                                                                 : hit->time_ns;
}

static void click(gt_window *w, const gt_hit *hit)
{
    gt_view *view = w->view;
    if (hit->zone == GT_ZONE_SCROLLBAR) {
        scroll_to(hit->pane, w->canvas.drag.y);
    } else if (hit->zone == GT_ZONE_GUTTER && hit->row && hit->row->foldable) {
        gt_layout_fold(&hit->pane->layout, hit->row, !hit->row->folded);
        gt_view_resize(view, view->width, view->height);
    } else if (hit->event.track) {
        gt_view_select_event(view, &hit->event);
    } else if (hit->zone == GT_ZONE_TRACKS && hit->row && hit->row->type >= GT_ROW_MEMORY) {
        gt_view_select_moment(view, hit->row, snap_to_peak(view, hit));
    } else if (hit->zone == GT_ZONE_TRACKS || hit->zone == GT_ZONE_RULER) {
        gt_view_deselect(view);
    }
    w->canvas.framed = false;
    gt_window_changed(w);
}

static gboolean on_release(GtkWidget *widget, GdkEventButton *event, gt_window *w)
{
    (void)widget;
    gt_hit start = w->canvas.drag.hit;
    w->canvas.drag.hit = (gt_hit){0};
    if (w->view == NULL || start.zone == GT_ZONE_NONE)
        return FALSE;
    set_cursor(w, NULL);
    if (w->view->drop) {
        gt_layout_move(&w->view->recorded.layout, w->view->dragged, w->view->drop);
        w->view->drop = NULL;
        gt_canvas_redraw(w);
    } else if (w->canvas.drag.moved && w->canvas.drag.measures) {
        gt_window_changed(w);
    } else if (!w->canvas.drag.moved && event->button == GDK_BUTTON_PRIMARY) {
        /* The rows that were under the pointer may be gone by now. */
        gt_hit hit = gt_view_hit(w->view, w->canvas.drag.x, w->canvas.drag.y);
        click(w, &hit);
    }
    return TRUE;
}

static gboolean on_scroll(GtkWidget *widget, GdkEventScroll *event, gt_window *w)
{
    (void)widget;
    if (w->view == NULL)
        return FALSE;
    double across = (event->direction == GDK_SCROLL_RIGHT) - (event->direction == GDK_SCROLL_LEFT);
    double down = (event->direction == GDK_SCROLL_DOWN) - (event->direction == GDK_SCROLL_UP);
    if (event->direction == GDK_SCROLL_SMOOTH)
        gdk_event_get_scroll_deltas((GdkEvent *)event, &across, &down);
    gt_hit hit = gt_view_hit(w->view, event->x, event->y);
    w->view->pointer_x = (int)event->x;
    if (hit.pane && (hit.zone != GT_ZONE_TRACKS || event->state & GDK_MOD1_MASK)) {
        gt_view_scroll(hit.pane, (int)(down * 2 * GT_ROW_HEIGHT));
        w->canvas.framed = false;
        gt_canvas_redraw(w);
    } else if (event->state & GDK_SHIFT_MASK || fabs(across) > fabs(down)) {
        gt_viewport_pan(&w->view->goal, (across + down) * WHEEL_PAN);
        gt_canvas_glide(w);
    } else {
        gt_canvas_zoom(w, pow(WHEEL_ZOOM, -down));
    }
    return TRUE;
}

static gboolean on_leave(gt_window *w)
{
    if (w->view)
        w->view->pointer_x = -1;
    gt_canvas_redraw(w);
    return FALSE;
}

static gt_details describe(const gt_hit *hit)
{
    const gt_track *track = hit->event.track;
    if (track && track->type == GT_TRACK_WAITS && gt_track_finding(track)) {
        const gt_finding_row *finding = gt_track_finding(track)->row;
        gt_details details = gt_details_of_event(&hit->event);
        free(details.subtitle);
        details.subtitle = gt_finding_title(finding);
        char *place = gt_finding_place(finding);
        if (place)
            gt_details_fact(&details, "At", "%s", place);
        free(place);
        return details;
    }
    if (track)
        return gt_details_of_event(&hit->event);
    if (hit->row && hit->zone == GT_ZONE_TRACKS && hit->row->type >= GT_ROW_MEMORY)
        return gt_details_of_moment(hit->row, hit->time_ns);
    return (gt_details){.title = hit->row && hit->zone == GT_ZONE_GUTTER ? gt_strdup(hit->row->name)
                                                                         : NULL};
}

static gboolean on_tooltip(GtkWidget *widget, int x, int y, gboolean by_key, GtkTooltip *tip,
                           gt_window *w)
{
    (void)widget;
    if (w->view == NULL || by_key || w->canvas.drag.hit.zone != GT_ZONE_NONE || w->canvas.tick)
        return FALSE;
    gt_hit hit = gt_view_hit(w->view, x, y);
    gt_details details = describe(&hit);
    bool shown = details.title != NULL;
    if (shown) {
        char *title = details.title, *body = details.body;
        details.title = details.body = NULL;
        char *rest = gt_details_text(&details);
        if (g_utf8_strlen(title, -1) > LONGEST_TIP + 3)
            memcpy(g_utf8_offset_to_pointer(title, LONGEST_TIP), "…", sizeof "…");
        char *markup = g_markup_printf_escaped("<b>%s</b>%s", title, rest);
        gtk_tooltip_set_markup(tip, markup);
        g_free(markup);
        free(rest);
        free(body);
        free(title);
    }
    gt_details_free(&details);
    return shown;
}

void gt_pointer_connect(gt_window *w)
{
    GtkWidget *widget = w->canvas.widget;
    gtk_widget_add_events(widget, GDK_BUTTON_PRESS_MASK | GDK_BUTTON_RELEASE_MASK |
                                      GDK_POINTER_MOTION_MASK | GDK_LEAVE_NOTIFY_MASK |
                                      GDK_SCROLL_MASK | GDK_SMOOTH_SCROLL_MASK);
    gtk_widget_set_has_tooltip(widget, TRUE);
    g_signal_connect(widget, "button-press-event", G_CALLBACK(on_press), w);
    g_signal_connect(widget, "button-release-event", G_CALLBACK(on_release), w);
    g_signal_connect(widget, "motion-notify-event", G_CALLBACK(on_motion), w);
    g_signal_connect(widget, "scroll-event", G_CALLBACK(on_scroll), w);
    g_signal_connect_swapped(widget, "leave-notify-event", G_CALLBACK(on_leave), w);
    g_signal_connect(widget, "query-tooltip", G_CALLBACK(on_tooltip), w);
}
