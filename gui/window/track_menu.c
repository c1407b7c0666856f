/* The menu of a track's name: pin, hide and move it. */
#include "common/alloc.h"
#include "gui/window/window.h"

typedef enum {
    TRACK_PIN,
    TRACK_HIDE, /* or show it again */
    TRACK_UP,
    TRACK_DOWN,
    TRACKS_RESET,
} track_action;

enum {
    MOST_HIDDEN_LISTED = 12
};

static void on_item(GtkWidget *item, gt_window *w)
{
    gt_view *view = w->view;
    /* A trace that was loading may have replaced the one that the menu was opened on. */
    size_t index = GPOINTER_TO_SIZE(g_object_get_data(G_OBJECT(item), "row"));
    if (view == NULL || index >= view->recorded.layout.rows.count)
        return;
    gt_layout *layout = &view->recorded.layout;
    gt_row *row = &layout->rows.items[index];
    track_action action = GPOINTER_TO_INT(g_object_get_data(G_OBJECT(item), "action"));
    const gt_row *sibling = gt_layout_sibling(layout, row, action == TRACK_UP ? -1 : 1);
    if (action == TRACK_PIN)
        gt_layout_pin(layout, row, !row->pinned);
    else if (action == TRACK_HIDE)
        gt_layout_hide(layout, row, !row->hidden);
    else if (action == TRACKS_RESET)
        gt_layout_reset(layout);
    else if (sibling)
        gt_layout_move(layout, row, sibling);
    gt_view_resize(view, view->width, view->height);
    w->canvas.framed = false;
    gt_canvas_redraw(w);
}

static void add_item(gt_window *w, GtkWidget *menu, const char *title, const gt_row *row,
                     track_action action, bool available)
{
    GtkWidget *item = gtk_menu_item_new_with_label(title);
    size_t index = row ? (size_t)(row - w->view->recorded.layout.rows.items) : 0;
    g_object_set_data(G_OBJECT(item), "row", GSIZE_TO_POINTER(index));
    g_object_set_data(G_OBJECT(item), "action", GINT_TO_POINTER(action));
    gtk_widget_set_sensitive(item, available);
    g_signal_connect(item, "activate", G_CALLBACK(on_item), w);
    gtk_container_add(GTK_CONTAINER(menu), item);
}

static void add_own_items(gt_window *w, GtkWidget *menu, const gt_row *row)
{
    const gt_layout *layout = &w->view->recorded.layout;
    const gt_row *pinned = row;
    while (pinned && !pinned->pinned)
        pinned = gt_layout_parent(layout, pinned);
    add_item(w, menu, pinned ? "Unpin" : "Pin to the top", pinned ? pinned : row, TRACK_PIN, true);
    add_item(w, menu, "Hide", row, TRACK_HIDE, true);
    add_item(w, menu, "Move up", row, TRACK_UP, gt_layout_sibling(layout, row, -1));
    add_item(w, menu, "Move down", row, TRACK_DOWN, gt_layout_sibling(layout, row, 1));
    gtk_container_add(GTK_CONTAINER(menu), gtk_separator_menu_item_new());
}

bool gt_track_menu_show(gt_window *w, const GdkEventButton *event)
{
    gt_hit hit = gt_view_hit(w->view, event->x, event->y);
    if (hit.zone != GT_ZONE_GUTTER || hit.pane != &w->view->recorded)
        return false;
    const gt_layout *layout = &hit.pane->layout;
    GtkWidget *menu = gtk_menu_new();
    /* Each menu lasts until the next. */
    g_object_set_data_full(G_OBJECT(w->canvas.widget), "track-menu", menu,
                           (GDestroyNotify)gtk_widget_destroy);
    if (hit.row)
        add_own_items(w, menu, gt_layout_named(layout, hit.row));
    for (size_t i = 0, listed = 0; i < layout->rows.count && listed < MOST_HIDDEN_LISTED; i++) {
        if (!layout->rows.items[i].hidden)
            continue;
        char *name = gt_layout_title(layout, &layout->rows.items[i]);
        char *title = gt_format("Show %s", name);
        add_item(w, menu, title, &layout->rows.items[i], TRACK_HIDE, true);
        free(title);
        free(name);
        listed++;
    }
    add_item(w, menu, "Reset the tracks", NULL, TRACKS_RESET, gt_layout_is_changed(layout));
    gtk_widget_show_all(menu);
    gtk_menu_popup_at_pointer(GTK_MENU(menu), (const GdkEvent *)event);
    return true;
}
