/* While the switch is on, each finding that is chosen is replayed as fixed. */
#include "analyzer/session/whatif.h"
#include "common/alloc.h"
#include "gui/window/widgets.h"
#include "gui/window/window.h"

typedef struct {
    gt_window *w;
    char *path;
    const gt_options *options;
    int64_t rank;
    gt_replayed *result;
} replaying;

static bool replay(void *data, const gt_progress *progress, gt_error *error)
{
    replaying *it = data;
    it->result = gt_replayed_new(it->path, it->options, it->rank, progress, error);
    return it->result != NULL;
}

static void show_progress(void *data, const char *stage, double fraction)
{
    GtkWidget *bar = ((replaying *)data)->w->whatif_progress;
    gtk_progress_bar_set_fraction(GTK_PROGRESS_BAR(bar), fraction);
    gtk_widget_set_tooltip_text(bar, stage);
    gtk_widget_show(bar);
}

static void rearrange(gt_window *w)
{
    w->canvas.drag.hit = (gt_hit){0};
    if (w->canvas.framed) {
        gt_view_frame(w->view);
        gt_canvas_glide(w);
        w->canvas.framed = true;
    } else {
        gt_view_reveal(w->view);
    }
}

static void replayed(void *data, const gt_error *error)
{
    replaying *it = data;
    gt_window *w = it->w;
    gt_error cause;
    gtk_widget_hide(w->whatif_progress);
    if (error || !gt_view_set_whatif(w->view, it->result, &cause)) {
        gtk_switch_set_active(GTK_SWITCH(w->whatif_switch), FALSE);
        gt_widget_complain(w->window, "Cannot replay the trace", (error ? error : &cause)->message);
        return;
    }
    rearrange(w);
    gt_canvas_redraw(w);
}

static void free_replaying(void *data)
{
    replaying *it = data;
    gt_replayed_free(it->result);
    free(it->path);
    free(it);
}

void gt_whatif_switch_update(gt_window *w)
{
    static const gt_task_kind kind = {replay, show_progress, replayed, free_replaying};
    const gt_listed *finding = w->view ? w->view->finding : NULL;
    bool possible = finding && gt_whatif_can_fix(finding->part->analysis, finding->row->rank);
    gtk_widget_set_sensitive(w->whatif_box, possible);
    gtk_widget_set_tooltip_text(w->whatif_box, possible
                                                   ? "Replay the run with this finding fixed (I)"
                                                   : "Replay has no fix for this finding");
    const gt_listed *wanted =
        possible && gtk_switch_get_active(GTK_SWITCH(w->whatif_switch)) ? finding : NULL;
    if (wanted == w->replayed)
        return;
    w->replayed = wanted;
    gt_task_cancel(&w->replaying);
    gtk_widget_hide(w->whatif_progress);
    if (w->view && w->view->whatif) {
        gt_view_set_whatif(w->view, NULL, NULL);
        rearrange(w);
    }
    if (wanted) {
        replaying *it = GT_NEW(replaying);
        *it = (replaying){w, gt_strdup(wanted->part->trace->path), &w->request.options,
                          wanted->row->rank, NULL};
        gt_task_start(&w->replaying, &kind, it);
    }
}

GtkWidget *gt_whatif_switch_new(gt_window *w)
{
    w->whatif_box = gt_widget_box(GTK_ORIENTATION_HORIZONTAL, 8, 0);
    gtk_widget_set_margin_end(w->whatif_box, 8);
    w->whatif_progress = gt_widget_add(w->whatif_box, gtk_progress_bar_new(), false);
    g_object_set(w->whatif_progress, "valign", GTK_ALIGN_CENTER, "no-show-all", TRUE, NULL);
    gt_widget_add(w->whatif_box, gt_widget_line("What if it is fixed", NULL, PANGO_ELLIPSIZE_END),
                  false);
    w->whatif_switch = gt_widget_add(w->whatif_box, gtk_switch_new(), false);
    g_object_set(w->whatif_switch, "valign", GTK_ALIGN_CENTER, "active",
                 (gboolean)w->request.whatif, NULL);
    atk_object_set_name(gtk_widget_get_accessible(w->whatif_switch), "What if it is fixed");
    g_signal_connect_swapped(w->whatif_switch, "notify::active", G_CALLBACK(gt_window_changed), w);
    return w->whatif_box;
}
