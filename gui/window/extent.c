/* The controls for what a page covers: which of the traces, and its window or the range that was
 * last selected on the timeline. A change makes the page in view refresh itself. */
#include "common/alloc.h"
#include "gui/window/widgets.h"
#include "gui/window/window.h"

void gt_extent_follow_selection(gt_window *w)
{
    gt_span span = w->view ? gt_view_selected_span(w->view) : (gt_span){0};
    gt_extent *extent = &w->extent;
    if (span.end_ns > span.start_ns && !gt_walk_is_selected(w) &&
        (span.start_ns != extent->range.start_ns || span.end_ns != extent->range.end_ns)) {
        extent->range = span;
        extent->limited = true;
    }
}

gt_scene_part *gt_extent_part(const gt_window *w)
{
    return w->view->scene->parts.items[w->extent.part];
}

gt_span gt_extent_span(const gt_window *w)
{
    int64_t offset_ns = gt_extent_part(w)->timeline->offset_ns;
    gt_span range = w->extent.range;
    return w->extent.limited ? (gt_span){range.start_ns - offset_ns, range.end_ns - offset_ns}
                             : (gt_span){0};
}

static void refresh_page(gt_window *w)
{
    if (w->page && w->page->shown)
        w->page->shown(gt_window_page_state(w));
}

static void on_part(GtkComboBox *chooser, gt_window *w)
{
    int part = gtk_combo_box_get_active(chooser);
    if (part < 0 || (size_t)part == w->extent.part)
        return;
    w->extent.part = (size_t)part;
    refresh_page(w);
}

static void show_part(GtkComboBox *chooser, const gt_window *w)
{
    gtk_combo_box_set_active(chooser, (int)w->extent.part);
}

GtkWidget *gt_extent_part_chooser_new(gt_window *w)
{
    const gt_scene *scene = w->view->scene;
    if (scene->parts.count == 1)
        return gt_widget_box(GTK_ORIENTATION_HORIZONTAL, 0, 0);
    GtkWidget *chooser = gtk_combo_box_text_new();
    for (size_t i = 0; i < scene->parts.count; i++)
        gtk_combo_box_text_append_text(GTK_COMBO_BOX_TEXT(chooser), scene->parts.items[i]->title);
    GList *cells = gtk_cell_layout_get_cells(GTK_CELL_LAYOUT(chooser));
    g_object_set(cells->data, "ellipsize", PANGO_ELLIPSIZE_MIDDLE, NULL);
    g_list_free(cells);
    g_object_set(chooser, "tooltip-text", "The trace that the figures are of", "valign",
                 GTK_ALIGN_CENTER, "focus-on-click", FALSE, NULL);
    g_signal_connect(chooser, "map", G_CALLBACK(show_part), w);
    g_signal_connect(chooser, "changed", G_CALLBACK(on_part), w);
    return chooser;
}

static void on_limit(void *data, int choice)
{
    gt_window *w = data;
    if (w->extent.limited == (choice == 1))
        return;
    w->extent.limited = choice == 1;
    refresh_page(w);
}

static void show_limit(GtkWidget *choices, gt_window *w)
{
    const gt_scene_part *part = gt_extent_part(w);
    int64_t offset_ns = part->timeline->offset_ns;
    gt_span range = w->extent.range;
    int64_t step = gt_step_list_find(
        &part->steps, (gt_span){range.start_ns - offset_ns, range.end_ns - offset_ns});
    char *selected = range.end_ns <= range.start_ns ? gt_strdup("Selection")
                     : step != GT_NONE
                         ? gt_format("Step %s", GT_NUMBER(step))
                         : gt_format("Selected %s", GT_TIME(range.end_ns - range.start_ns));
    gtk_button_set_label(GTK_BUTTON(gt_widget_choice(choices, 0)),
                         part->analysis->summary->window_kind == GT_WINDOW_STEPS ? "Steady steps"
                                                                                 : "Whole run");
    gtk_button_set_label(GTK_BUTTON(gt_widget_choice(choices, 1)), selected);
    gtk_widget_set_sensitive(gt_widget_choice(choices, 1), range.end_ns > range.start_ns);
    gtk_toggle_button_set_active(GTK_TOGGLE_BUTTON(gt_widget_choice(choices, w->extent.limited)),
                                 TRUE);
    free(selected);
}

GtkWidget *gt_extent_limit_chooser_new(gt_window *w)
{
    GtkWidget *choices = gt_widget_choices((const char *[]){"", "", NULL}, on_limit, w);
    gtk_widget_set_tooltip_text(gt_widget_choice(choices, 0),
                                "What the report covers: without start-up and warm-up, if the run "
                                "has steps");
    gtk_widget_set_tooltip_text(gt_widget_choice(choices, 1),
                                "The step or the range that you last selected on the timeline");
    g_signal_connect(choices, "map", G_CALLBACK(show_limit), w);
    return choices;
}
