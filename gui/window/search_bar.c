/* Typing dims all that does not match; Enter goes from match to match. */
#include "common/alloc.h"
#include "gui/window/widgets.h"
#include "gui/window/window.h"

static void on_text(gt_window *w)
{
    if (w->view == NULL)
        return;
    gt_search *search = &w->view->search;
    gt_search_set(search, w->view->scene, gtk_entry_get_text(GTK_ENTRY(w->search_entry)));
    char *count = !search->text        ? gt_strdup("")
                  : search->count == 0 ? gt_strdup("No matches")
                                       : gt_format("%s match%s", GT_NUMBER(search->count),
                                                   search->count == 1 ? "" : "es");
    gtk_label_set_text(GTK_LABEL(w->search_count), count);
    free(count);
    gt_canvas_redraw(w);
}

void gt_search_bar_next(gt_window *w, int direction)
{
    gt_view *view = w->view;
    if (view == NULL || view->search.text == NULL)
        return;
    const gt_pick *selection = &view->selection;
    gt_event from = selection->type == GT_SELECTED_EVENT     ? selection->event
                    : selection->type == GT_SELECTED_FINDING ? view->occurrence.wait
                                                             : (gt_event){0};
    if (from.track && !gt_search_matches(&view->search, from.track, from.mark.label))
        from = (gt_event){0};
    int64_t edge_ns = gt_viewport_time(&view->goal, direction > 0 ? 0 : view->goal.width);
    gt_event match = gt_search_next(&view->search, &from, edge_ns, direction);
    if (match.track == NULL)
        return;
    gt_view_select_event(view, &match);
    gt_view_follow(view);
    gt_canvas_glide(w);
    gt_window_changed(w);
}

static void on_next(gt_window *w)
{
    gt_search_bar_next(w, 1);
}

static void on_previous(gt_window *w)
{
    gt_search_bar_next(w, -1);
}

static gboolean on_key(gt_window *w, GdkEventKey *event)
{
    bool enter = event->keyval == GDK_KEY_Return || event->keyval == GDK_KEY_KP_Enter;
    if (enter)
        gt_search_bar_next(w, event->state & GDK_SHIFT_MASK ? -1 : 1);
    return enter;
}

static void on_mode(gt_window *w)
{
    /* Keys can arrive before the bar has begun to slide in. */
    if (gtk_search_bar_get_search_mode(GTK_SEARCH_BAR(w->search_bar)))
        gtk_widget_realize(w->search_entry);
    if (!w->updating)
        gtk_widget_grab_focus(gtk_search_bar_get_search_mode(GTK_SEARCH_BAR(w->search_bar))
                                  ? w->search_entry
                                  : w->canvas.widget);
}

GtkWidget *gt_search_bar_new(gt_window *w)
{
    GtkWidget *box = gt_widget_box(GTK_ORIENTATION_HORIZONTAL, 10, 0);
    GtkWidget *linked = gt_widget_styled(gt_widget_box(GTK_ORIENTATION_HORIZONTAL, 0, 0), "linked");
    w->search_entry = gt_widget_add(linked, gtk_search_entry_new(), false);
    g_object_set(w->search_entry, "placeholder-text", "Call, kernel or range", "max-width-chars",
                 36, NULL);
    GtkWidget *previous = gt_widget_icon_button(gtk_button_new(), "go-previous-symbolic", "‹",
                                                "Previous match (Shift+Enter)");
    GtkWidget *next =
        gt_widget_icon_button(gtk_button_new(), "go-next-symbolic", "›", "Next match (Enter)");
    g_signal_connect_swapped(gt_widget_add(linked, previous, false), "clicked",
                             G_CALLBACK(on_previous), w);
    g_signal_connect_swapped(gt_widget_add(linked, next, false), "clicked", G_CALLBACK(on_next), w);
    gt_widget_add(box, linked, false);
    w->search_count = gt_widget_add(box, gt_widget_label("", "faint"), false);
    gtk_label_set_width_chars(GTK_LABEL(w->search_count), 16);
    w->search_bar = gtk_search_bar_new();
    gtk_container_add(GTK_CONTAINER(w->search_bar), box);
    gtk_search_bar_connect_entry(GTK_SEARCH_BAR(w->search_bar), GTK_ENTRY(w->search_entry));
    gtk_search_bar_set_show_close_button(GTK_SEARCH_BAR(w->search_bar), TRUE);
    g_signal_connect_swapped(w->search_entry, "changed", G_CALLBACK(on_text), w);
    g_signal_connect_swapped(w->search_entry, "key-press-event", G_CALLBACK(on_key), w);
    g_signal_connect_swapped(w->search_bar, "notify::search-mode-enabled", G_CALLBACK(on_mode), w);
    return w->search_bar;
}
