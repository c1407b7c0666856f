/* The timeline's widget: it draws frames, and moves what is shown towards the view's goal. */
#include <math.h>

#include "gui/window/window.h"

#define GLIDE_US 140000.0
#define KEY_ZOOM 1.4
#define KEY_PAN 0.12          /* of the width */
#define HELD_STEPS_A_SECOND 9 /* of either */

static const char hint[] = "Wheel zooms  ·  Drag pans  ·  Shift+drag measures  ·  ? for keys";

static void drop_letters(gt_canvas *canvas)
{
    gt_letters_free(canvas->letters);
    canvas->letters = NULL;
}

void gt_canvas_free(gt_canvas *canvas)
{
    drop_letters(canvas);
    cairo_surface_destroy(canvas->image);
}

gt_letters *gt_canvas_letters(gt_canvas *canvas)
{
    int scale = gtk_widget_get_scale_factor(canvas->widget);
    if (canvas->letters && gt_letters_scale(canvas->letters) != scale)
        drop_letters(canvas);
    if (canvas->letters == NULL) {
        PangoContext *context = gtk_widget_get_pango_context(canvas->widget);
        canvas->letters = gt_letters_new(
            pango_font_description_get_family(pango_context_get_font_description(context)), scale);
    }
    return canvas->letters;
}

bool gt_canvas_fit_image(GtkWidget *widget, cairo_surface_t **image)
{
    int scale = gtk_widget_get_scale_factor(widget);
    int width = gtk_widget_get_allocated_width(widget) * scale;
    int height = gtk_widget_get_allocated_height(widget) * scale;
    if (*image == NULL || cairo_image_surface_get_width(*image) != width ||
        cairo_image_surface_get_height(*image) != height) {
        cairo_surface_destroy(*image);
        *image = gdk_window_create_similar_image_surface(gtk_widget_get_window(widget),
                                                         CAIRO_FORMAT_RGB24, width, height, scale);
    }
    return cairo_surface_status(*image) == CAIRO_STATUS_SUCCESS;
}

static gboolean on_draw(GtkWidget *widget, cairo_t *cr, gt_window *w)
{
    gt_canvas *canvas = &w->canvas;
    gt_view *view = w->view;
    gt_box all = {0, 0, gtk_widget_get_allocated_width(widget),
                  gtk_widget_get_allocated_height(widget)};
    canvas->stale = false;
    if (view == NULL)
        return TRUE;
    if (view->width != all.width || view->height != all.height) {
        gt_view_resize(view, all.width, all.height);
        if (canvas->framed)
            gt_view_frame(view);
        view->shown = view->goal;
        canvas->started_us = 0;
    }
    if (!gt_canvas_fit_image(widget, &canvas->image))
        return TRUE;
    gt_painter painter = gt_paint_begin(canvas->image, all, w->theme, gt_canvas_letters(canvas));
    gt_probe_watch(w->probe, widget, &painter);
    gt_draw_view(&painter, view, hint);
    gt_paint_end(&painter);
    cairo_set_source_surface(cr, canvas->image, 0, 0);
    cairo_paint(cr);
    return TRUE;
}

void gt_canvas_redraw(gt_window *w)
{
    w->canvas.stale = gtk_widget_get_mapped(w->canvas.widget);
    gtk_widget_queue_draw(w->canvas.widget);
}

static double anchor(const gt_view *view)
{
    double x = view->pointer_x - GT_GUTTER;
    return x >= 0 && x < view->goal.width ? x : view->goal.width / 2;
}

static void move_by_keys(gt_view *view, gt_viewport *viewport, unsigned keys, double presses)
{
    int zoom = !!(keys & GT_HELD_ZOOM_IN) - !!(keys & GT_HELD_ZOOM_OUT);
    int pan = !!(keys & GT_HELD_RIGHT) - !!(keys & GT_HELD_LEFT);
    gt_viewport_zoom(viewport, anchor(view), pow(KEY_ZOOM, zoom * presses));
    gt_viewport_pan(viewport, pan * presses * KEY_PAN * viewport->width);
}

static gboolean on_tick(GtkWidget *widget, GdkFrameClock *clock, void *data)
{
    (void)widget;
    gt_window *w = data;
    gt_canvas *canvas = &w->canvas;
    int64_t now_us = gdk_frame_clock_get_frame_time(clock);
    double progress = canvas->started_us ? (double)(now_us - canvas->started_us) / GLIDE_US : 1;
    double seconds = fmin(0.05, fmax(0, (double)(now_us - canvas->ticked_us) / 1e6));
    canvas->ticked_us = now_us;
    if (w->view && progress < 1) {
        w->view->shown = gt_viewport_between(&canvas->from, &w->view->goal,
                                             1 - pow(1 - fmax(progress, 0.05), 2));
    } else if (w->view) {
        if (canvas->held && canvas->started_us == 0)
            move_by_keys(w->view, &w->view->goal, canvas->held, seconds * HELD_STEPS_A_SECOND);
        w->view->shown = w->view->goal;
        canvas->started_us = 0;
    }
    gt_canvas_redraw(w);
    if (w->view && (canvas->started_us || canvas->held))
        return G_SOURCE_CONTINUE;
    canvas->tick = 0;
    return G_SOURCE_REMOVE;
}

void gt_canvas_glide(gt_window *w)
{
    gt_canvas *canvas = &w->canvas;
    gboolean animated = FALSE;
    g_object_get(gtk_widget_get_settings(canvas->widget), "gtk-enable-animations", &animated, NULL);
    canvas->from = w->view->shown;
    canvas->ticked_us = g_get_monotonic_time();
    canvas->started_us = canvas->ticked_us;
    canvas->framed = false;
    if (!animated)
        canvas->from = w->view->shown = w->view->goal;
    if (canvas->tick == 0)
        canvas->tick = gtk_widget_add_tick_callback(canvas->widget, on_tick, w, NULL);
}

void gt_canvas_jump(gt_window *w)
{
    w->view->shown = w->view->goal;
    w->canvas.started_us = 0;
    gt_canvas_redraw(w);
}

void gt_canvas_hold(gt_window *w, gt_held_key key)
{
    if (w->canvas.held & key)
        return;
    w->canvas.held |= key;
    move_by_keys(w->view, &w->view->goal, key, 1);
    gt_canvas_glide(w);
}

void gt_canvas_zoom(gt_window *w, double factor)
{
    gt_viewport_zoom(&w->view->goal, anchor(w->view), factor);
    gt_canvas_glide(w);
}

GtkWidget *gt_canvas_new(gt_window *w)
{
    GtkWidget *widget = w->canvas.widget = gtk_drawing_area_new();
    gtk_widget_set_size_request(widget, GT_GUTTER + 160, 150);
    gtk_widget_set_can_focus(widget, TRUE);
    atk_object_set_name(gtk_widget_get_accessible(widget), "Timeline");
    g_signal_connect(widget, "draw", G_CALLBACK(on_draw), w);
    g_signal_connect_swapped(widget, "style-updated", G_CALLBACK(drop_letters), &w->canvas);
    gt_pointer_connect(w);
    return widget;
}
