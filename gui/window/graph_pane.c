/* The finding's graph. Graphviz lays it out on a thread of its own, and only while it is in sight.
 */
#include <math.h>

#include "analyzer/report/graph.h"
#include "common/alloc.h"
#include "gui/window/widgets.h"
#include "gui/window/window.h"

#define DPI 88
#define DETAIL 2      /* pixels of the picture to each that it is shown with at full size */
#define SMALLEST 0.72 /* below this it scrolls, and stays readable */

typedef struct {
    gt_window *w;
    char *dot, *png;
    size_t size, read;
    int dpi;
} layout;

static bool render(void *data, const gt_progress *progress, gt_error *error)
{
    static GMutex graphviz;
    layout *it = data;
    g_mutex_lock(&graphviz);
    bool done = (gt_progress_report(progress, "Drawing", 0) || gt_error_set(error, "Cancelled.")) &&
                gt_graph_render(it->dot, "png", it->dpi, &it->png, &it->size, error);
    g_mutex_unlock(&graphviz);
    return done;
}

static cairo_status_t read_png(void *data, unsigned char *bytes, unsigned length)
{
    layout *it = data;
    if (length > it->size - it->read)
        return CAIRO_STATUS_READ_ERROR;
    memcpy(bytes, it->png + it->read, length);
    it->read += length;
    return CAIRO_STATUS_SUCCESS;
}

static void explain(gt_graph_pane *pane, const char *problem)
{
    char *shown = gt_shown(problem);
    gtk_label_set_text(GTK_LABEL(pane->problem), shown);
    gtk_widget_set_visible(pane->problem, problem != NULL);
    free(shown);
}

static void rendered(void *data, const gt_error *error)
{
    layout *it = data;
    gt_graph_pane *pane = &it->w->graph;
    cairo_surface_t *image =
        error ? NULL : cairo_image_surface_create_from_png_stream(read_png, it);
    if (error || cairo_surface_status(image) != CAIRO_STATUS_SUCCESS) {
        explain(pane, error ? error->message : "Graphviz gave a picture that cannot be read.");
        cairo_surface_destroy(image);
        return;
    }
    pane->image = image;
    gtk_widget_set_size_request(pane->area,
                                (int)(cairo_image_surface_get_width(image) * SMALLEST / DETAIL),
                                (int)(cairo_image_surface_get_height(image) * SMALLEST / DETAIL));
    gtk_widget_queue_draw(pane->area);
}

static void free_layout(void *data)
{
    layout *it = data;
    free(it->dot);
    free(it->png);
    free(it);
}

static void lay_out(gt_window *w)
{
    static const gt_task_kind kind = {render, NULL, rendered, free_layout};
    gt_graph_pane *pane = &w->graph;
    if (pane->finding == NULL || pane->image || pane->task || !gtk_widget_get_mapped(pane->area))
        return;
    gt_error error;
    char *dot = gt_graph_finding(pane->finding->part->analysis, pane->finding->row->rank,
                                 w->theme->dark ? GT_GRAPH_DARK : GT_GRAPH_CLEAR, &error);
    explain(pane, dot ? NULL : error.message);
    if (dot == NULL)
        return;
    layout *it = GT_NEW(layout);
    *it = (layout){.w = w, .dot = dot, .dpi = DPI * DETAIL};
    gt_task_start(&pane->task, &kind, it);
}

void gt_graph_pane_show(gt_window *w, const gt_listed *finding)
{
    gt_graph_pane *pane = &w->graph;
    if (finding == pane->finding)
        return;
    pane->finding = finding;
    gt_task_cancel(&pane->task);
    g_clear_pointer(&pane->image, cairo_surface_destroy);
    gtk_widget_queue_draw(pane->area);
    lay_out(w);
}

static gboolean on_draw(GtkWidget *area, cairo_t *cr, gt_graph_pane *pane)
{
    if (pane->image == NULL)
        return FALSE;
    double width = cairo_image_surface_get_width(pane->image);
    double height = cairo_image_surface_get_height(pane->image);
    int across = gtk_widget_get_allocated_width(area), down = gtk_widget_get_allocated_height(area);
    double scale = fmin(1.0 / DETAIL, fmin(across / width, down / height));
    cairo_translate(cr, (across - width * scale) / 2, (down - height * scale) / 2);
    cairo_scale(cr, scale, scale);
    cairo_set_source_surface(cr, pane->image, 0, 0);
    cairo_paint(cr);
    return FALSE;
}

GtkWidget *gt_graph_pane_new(gt_window *w)
{
    gt_graph_pane *pane = &w->graph;
    pane->page = gt_widget_box(GTK_ORIENTATION_VERTICAL, 0, 0);
    pane->problem = gt_widget_add(pane->page, gt_widget_paragraph("", "faint"), false);
    g_object_set(pane->problem, "margin", 8, "no-show-all", TRUE, NULL);
    pane->area = gtk_drawing_area_new();
    gt_widget_add(pane->page, gt_widget_scroller(pane->area, GTK_POLICY_AUTOMATIC), true);
    g_signal_connect(pane->area, "draw", G_CALLBACK(on_draw), pane);
    g_signal_connect_data(pane->area, "map", G_CALLBACK(lay_out), w, NULL,
                          G_CONNECT_SWAPPED | G_CONNECT_AFTER);
    return pane->page;
}
