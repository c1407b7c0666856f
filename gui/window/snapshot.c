/* Saves a picture of the whole window, for Ctrl+S away from the timeline and for --screenshot with
 * --page or --compare. */
#include <errno.h>
#include <string.h>

#include "common/output.h"
#include "common/text.h"
#include "gui/window/window.h"

enum {
    PERIOD_MS = 50,
    SETTLED_PERIODS = 3,
};

bool gt_snapshot_check(const char *path, gt_error *error)
{
    char *lower = g_ascii_strdown(path, -1);
    bool is_png = gt_text_ends(lower, ".png");
    g_free(lower);
    if (!is_png)
        return gt_error_set(error, "a picture of a page is a PNG; end its name in .png");
    return gt_output_is_disposable(path, "") ||
           gt_error_set(error, "%s exists, and is no picture; choose another name", path);
}

bool gt_snapshot_write(gt_window *w, const char *path, gt_error *error)
{
    gt_output output;
    if (!gt_snapshot_check(path, error) || !gt_output_begin(&output, path, NULL, true, error))
        return false;
    /* Without the shadow or the border around the title bar and the pages. */
    GtkAllocation top, rest;
    gtk_widget_get_allocation(w->header, &top);
    gtk_widget_get_allocation(w->screens, &rest);
    int scale = gtk_widget_get_scale_factor(w->window);
    cairo_surface_t *image = cairo_image_surface_create(CAIRO_FORMAT_RGB24, rest.width * scale,
                                                        (rest.y + rest.height - top.y) * scale);
    cairo_surface_set_device_scale(image, scale, scale);
    cairo_t *cr = cairo_create(image);
    cairo_translate(cr, -rest.x, -top.y);
    gtk_widget_draw(w->window, cr);
    cairo_destroy(cr);
    cairo_status_t status = cairo_surface_write_to_png(image, output.temporary);
    if (status != CAIRO_STATUS_SUCCESS)
        gt_error_set(error, "cannot write %s: %s", path,
                     status == CAIRO_STATUS_WRITE_ERROR ? strerror(errno)
                                                        : cairo_status_to_string(status));
    cairo_surface_destroy(image);
    return gt_output_end(&output, status == CAIRO_STATUS_SUCCESS, error);
}

typedef struct {
    gt_window *w;
    const char *path;
    gt_error *error;
    int settled;
    bool written;
} snapshot;

/* It runs only while GTK has nothing to lay out or draw. */
static gboolean on_timer(void *data)
{
    snapshot *it = data;
    gt_window *w = it->w;
    if (!w->failed && (gt_tasks_pending() || !gtk_widget_get_mapped(w->window)))
        it->settled = 0;
    if (++it->settled < SETTLED_PERIODS)
        return G_SOURCE_CONTINUE;
    if (w->failed)
        *it->error = w->failure;
    else
        it->written = gt_snapshot_write(w, it->path, it->error);
    gtk_widget_destroy(w->window);
    return G_SOURCE_CONTINUE;
}

bool gt_snapshot_run(gt_window *w, const char *path, gt_error *error)
{
    snapshot it = {.w = w, .path = path, .error = error};
    gt_error_set(error, "the window was closed before its picture was taken");
    g_object_set(gtk_widget_get_settings(w->window), "gtk-enable-animations", FALSE, NULL);
    guint timer = g_timeout_add_full(G_PRIORITY_LOW, PERIOD_MS, on_timer, &it, NULL);
    gtk_main();
    g_source_remove(timer);
    return it.written;
}
