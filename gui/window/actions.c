/* What keys and menus can do. One table gives the key handling, the menu and the shortcuts window.
 */
#include "common/alloc.h"
#include "common/text.h"
#include "gui/window/widgets.h"
#include "gui/window/window.h"

static void next_finding(gt_window *w, int direction)
{
    const gt_scene *scene = w->view->scene;
    if (scene->findings.count == 0)
        return;
    int64_t next = w->view->finding ? w->view->finding - scene->findings.items + direction : 0;
    gt_window_choose(w, &scene->findings.items[CLAMP(next, 0, (int64_t)scene->findings.count - 1)]);
}

void gt_actions_next_occurrence(gt_window *w, int direction)
{
    gt_view *view = w->view;
    if (gt_walk_is_selected(w)) {
        gt_walk_next(w, direction);
        return;
    }
    if (view->finding == NULL)
        return;
    gt_view_choose(view, view->finding,
                   gt_occurrence_next(view->finding, &view->occurrence, direction));
    gt_view_follow(view);
    gt_canvas_glide(w);
    gt_window_changed(w);
}

static void show_tab(gt_window *w, int tab)
{
    gt_window_show_tab(w, tab);
}

static void show_peak(gt_window *w, int unused)
{
    (void)unused;
    if (!gt_view_select_peak(w->view)) {
        gtk_widget_error_bell(w->window);
        return;
    }
    gt_view_follow(w->view);
    gt_canvas_glide(w);
    gt_window_changed(w);
}

static void hold(gt_window *w, int key)
{
    gt_canvas_hold(w, (gt_held_key)key);
}

void gt_actions_fit(gt_window *w)
{
    gt_view_fit(w->view);
    gt_canvas_glide(w);
}

static void scroll(gt_window *w, int rows)
{
    gt_view_scroll(&w->view->recorded, rows * GT_ROW_HEIGHT);
    w->canvas.framed = false;
    gt_canvas_redraw(w);
}

/* To the neighbour of the selected event, or else sideways. */
static void select_neighbour(gt_window *w, int direction)
{
    gt_view *view = w->view;
    const gt_event *event = &view->selection.event;
    if (view->selection.type == GT_SELECTED_EVENT) {
        gt_event next = gt_track_event(event->track, event->index + direction);
        gt_view_select_event(view, next.track ? &next : event);
        gt_view_follow(view);
        gt_window_changed(w);
    } else {
        gt_viewport_pan(&view->goal, direction * view->goal.width / 8);
    }
    gt_canvas_glide(w);
}

static void fold_all(gt_window *w, int folded)
{
    gt_layout *layout = &w->view->recorded.layout;
    for (size_t i = 0; i < layout->rows.count; i++) {
        gt_row *row = &layout->rows.items[i];
        row->folded = folded && row->foldable && row->type != GT_ROW_PROCESS;
        row->chosen = true;
    }
    gt_layout_arrange(layout);
    gt_view_resize(w->view, w->view->width, w->view->height);
    gt_canvas_redraw(w);
}

void gt_actions_copy(gt_window *w)
{
    char *text = gt_widget_copied(gtk_window_get_focus(GTK_WINDOW(w->window)));
    if (text == NULL && w->page->copy)
        text = w->page->copy(gt_window_page_state(w));
    if (text)
        gt_widget_copy(w->window, text);
    free(text);
}

static void escape(gt_window *w)
{
    if (w->loading) {
        gt_window_end_loading(w);
    } else if (w->page != &gt_page_timeline) {
        if (w->page && w->page->search_entry)
            gtk_entry_set_text(GTK_ENTRY(w->page->search_entry(gt_window_page_state(w))), "");
        gtk_window_set_focus(GTK_WINDOW(w->window), NULL);
    } else if (gtk_search_bar_get_search_mode(GTK_SEARCH_BAR(w->search_bar))) {
        gtk_search_bar_set_search_mode(GTK_SEARCH_BAR(w->search_bar), FALSE);
    } else if (w->view) {
        gt_view_deselect(w->view);
        gt_window_changed(w);
    }
}

static void frame(gt_window *w)
{
    gt_view_frame(w->view);
    gt_canvas_glide(w);
}

static void search(gt_window *w)
{
    if (w->page->search_entry == NULL)
        gt_window_show_page(w, &gt_page_timeline);
    gtk_widget_grab_focus(w->page->search_entry(gt_window_page_state(w)));
}

static void toggle_whatif(gt_window *w)
{
    GtkSwitch *toggle = GTK_SWITCH(w->whatif_switch);
    if (gtk_widget_is_sensitive(w->whatif_switch))
        gtk_switch_set_active(toggle, !gtk_switch_get_active(toggle));
}

static void toggle_graph(gt_window *w)
{
    gtk_button_clicked(GTK_BUTTON(w->details.graph_button));
}

static void toggle_theme(gt_window *w)
{
    gt_window_set_dark(w, !w->theme->dark);
}

static void reload(gt_window *w)
{
    gt_window_open(w, (const char *const *)w->paths, w->compared[0] != NULL);
}

static void quit(gt_window *w)
{
    gtk_window_close(GTK_WINDOW(w->window));
}

static void show_shortcuts(gt_window *w);

enum {
    ALWAYS = 1, /* it needs no trace */
    IN_MENU = 2,
    ON_CANVAS = 4, /* other widgets have their own use for the key */
    ANY_PAGE = 8,  /* the others that need a trace go to the timeline first */
};

typedef struct {
    const char *group; /* which starts here */
    const char *title;
    const char *keys; /* accelerators, parted by spaces */
    void (*run)(gt_window *w);
    void (*run_with)(gt_window *w, int argument);
    int argument;
    unsigned flags;
} menu_action;

static const menu_action actions[] = {
    {"Pages", "First page", "1", .run_with = show_tab, 1, ANY_PAGE},
    {NULL, "Second page", "2", .run_with = show_tab, 2, ANY_PAGE},
    {NULL, "Third page", "3", .run_with = show_tab, 3, ANY_PAGE},
    {NULL, "Fourth page", "4", .run_with = show_tab, 4, ANY_PAGE},
    {NULL, "Fifth page", "5", .run_with = show_tab, 5, ANY_PAGE},
    {"Findings", "Next finding", "j", .run_with = next_finding, 1},
    {NULL, "Previous finding", "k", .run_with = next_finding, -1},
    {NULL, "Next occurrence", "n", .run_with = gt_actions_next_occurrence, 1},
    {NULL, "Previous occurrence", "p", .run_with = gt_actions_next_occurrence, -1},
    {NULL, "What if it is fixed", "i", toggle_whatif},
    {NULL, "Its graph", "g", toggle_graph},
    {NULL, "Open the line in the editor", "o", gt_code_pane_edit, .flags = IN_MENU},
    {NULL, "Memory at its peak", "m", .run_with = show_peak, .flags = IN_MENU},
    {NULL, "Back to the finding", "Escape", escape, .flags = ALWAYS},
    {"Search", "Search", "slash <Control>f", search, .flags = ANY_PAGE},
    {NULL, "Next match", "<Control>g", .run_with = gt_search_bar_next, 1},
    {NULL, "Previous match", "<Control><Shift>g", .run_with = gt_search_bar_next, -1},
    {"Timeline", "Zoom in", "w plus", .run_with = hold, GT_HELD_ZOOM_IN},
    {NULL, "Zoom out", "s minus", .run_with = hold, GT_HELD_ZOOM_OUT},
    {NULL, "Earlier", "a", .run_with = hold, GT_HELD_LEFT},
    {NULL, "Later", "d", .run_with = hold, GT_HELD_RIGHT},
    {NULL, "Zoom to the selection", "f", frame, .flags = IN_MENU},
    {NULL, "Show the whole run", "0", gt_actions_fit, .flags = IN_MENU},
    {NULL, "Previous event", "Left", .run_with = select_neighbour, -1, ON_CANVAS},
    {NULL, "Next event", "Right", .run_with = select_neighbour, 1, ON_CANVAS},
    {NULL, "Scroll up", "Up", .run_with = scroll, -3, ON_CANVAS},
    {NULL, "Scroll down", "Down", .run_with = scroll, 3, ON_CANVAS},
    {NULL, "Fold all tracks", "c", .run_with = fold_all, 1, IN_MENU},
    {NULL, "Unfold all tracks", "e", .run_with = fold_all, 0, IN_MENU},
    {"General", "Open", "<Control>o", gt_window_ask_to_open, .flags = ALWAYS},
    {NULL, "Compare with an earlier run", "<Control>b", gt_window_ask_to_compare,
     .flags = ANY_PAGE | IN_MENU},
    {NULL, "Reload", "<Control>r", reload, .flags = ANY_PAGE | IN_MENU},
    {NULL, "Copy the details or the table", "<Control>c", gt_actions_copy,
     .flags = ANY_PAGE | IN_MENU},
    {NULL, "Save a picture", "<Control>s", gt_window_ask_to_save, .flags = ANY_PAGE | IN_MENU},
    {NULL, "Light or dark", "t", toggle_theme, .flags = ALWAYS | IN_MENU},
    {NULL, "Shortcuts", "question F1", show_shortcuts, .flags = ALWAYS | IN_MENU},
    {NULL, "Quit", "<Control>q <Control>w", quit, .flags = ALWAYS | IN_MENU},
};

static void show_shortcuts(gt_window *w)
{
    static const char *const gestures[][2] = {
        {"Zoom at the pointer", "Wheel; over the names it scrolls"},
        {"Pan", "Drag, or Shift and the wheel"},
        {"Totals of a range", "Shift and drag, or drag the ruler"},
        {"Zoom to an event", "Double-click"},
        {"Owners of memory", "Click its track"},
        {"Pin, hide or move a track", "Right-click its name, or drag it"},
    };
    GtkWidget *section =
        g_object_new(GTK_TYPE_SHORTCUTS_SECTION, "visible", TRUE, "max-height", 13, NULL);
    GtkWidget *group = NULL;
    for (size_t i = 0; i < GT_COUNT(actions) + GT_COUNT(gestures); i++) {
        const menu_action *a = i < GT_COUNT(actions) ? &actions[i] : NULL;
        const char *title = a ? a->group : i == GT_COUNT(actions) ? "Mouse" : NULL;
        if (title) {
            group = g_object_new(GTK_TYPE_SHORTCUTS_GROUP, "visible", TRUE, "title", title, NULL);
            gtk_container_add(GTK_CONTAINER(section), group);
        }
        GtkWidget *shortcut = g_object_new(GTK_TYPE_SHORTCUTS_SHORTCUT, "visible", TRUE, NULL);
        if (a)
            g_object_set(shortcut, "title", a->title, "accelerator", a->keys, NULL);
        else
            g_object_set(shortcut, "shortcut-type", GTK_SHORTCUT_GESTURE, "title",
                         gestures[i - GT_COUNT(actions)][0], "subtitle",
                         gestures[i - GT_COUNT(actions)][1], NULL);
        gtk_container_add(GTK_CONTAINER(group), shortcut);
    }
    GtkWidget *window = g_object_new(GTK_TYPE_SHORTCUTS_WINDOW, "modal", TRUE, "transient-for",
                                     w->window, "destroy-with-parent", TRUE, NULL);
    gtk_container_add(GTK_CONTAINER(window), section);
    gtk_widget_show(window);
}

static bool is_available(const gt_window *w, const menu_action *a)
{
    return a->flags & ALWAYS || (w->view && !w->loading);
}

static void perform(gt_window *w, const menu_action *a)
{
    if (!(a->flags & (ALWAYS | ANY_PAGE)))
        gt_window_show_page(w, &gt_page_timeline);
    if (a->run)
        a->run(w);
    else
        a->run_with(w, a->argument);
}

/* The key's Latin letter, also under a layout that has another alphabet. */
static guint key_of(const GdkEventKey *event)
{
    guint key = gdk_keyval_to_lower(event->keyval);
    if (gdk_keyval_to_unicode(key) > 0x24f)
        gdk_keymap_translate_keyboard_state(gdk_keymap_get_for_display(gdk_display_get_default()),
                                            event->hardware_keycode, 0, 0, &key, NULL, NULL, NULL);
    return key == GDK_KEY_equal || key == GDK_KEY_KP_Add ? GDK_KEY_plus
           : key == GDK_KEY_KP_Subtract                  ? GDK_KEY_minus
                                                         : key;
}

static const menu_action *find_action(const GdkEventKey *event)
{
    /* Without Control, Shift is only the way to a sign such as the question mark. */
    guint pressed = event->state & (GDK_CONTROL_MASK | GDK_MOD1_MASK |
                                    (event->state & GDK_CONTROL_MASK ? GDK_SHIFT_MASK : 0));
    const menu_action *found = NULL;
    for (size_t i = 0; !found && i < GT_COUNT(actions); i++) {
        char **keys = g_strsplit(actions[i].keys, " ", -1);
        for (char **name = keys; *name; name++) {
            guint key;
            GdkModifierType modifiers;
            gtk_accelerator_parse(*name, &key, &modifiers);
            if (key == key_of(event) && modifiers == pressed)
                found = &actions[i];
        }
        g_strfreev(keys);
    }
    return found;
}

static gboolean on_key_press(GtkWindow *window, GdkEventKey *event, gt_window *w)
{
    GtkWidget *focus = gtk_window_get_focus(window);
    const menu_action *a = find_action(event);
    if (a == NULL || !is_available(w, a) || (a->flags & ON_CANVAS && focus != w->canvas.widget))
        return FALSE;
    bool typing =
        focus && GTK_IS_ENTRY(focus) && a->run != escape && a->run_with != gt_search_bar_next;
    /* An entry takes Ctrl+C even when it has nothing to copy. */
    if (typing && a->run == gt_actions_copy)
        typing = gtk_editable_get_selection_bounds(GTK_EDITABLE(focus), NULL, NULL);
    if (typing && gtk_window_propagate_key_event(window, event))
        return TRUE;
    perform(w, a);
    return TRUE;
}

static gboolean on_key_release(gt_window *w, GdkEventKey *event)
{
    GdkEventKey bare = *event;
    bare.state = 0;
    const menu_action *a = find_action(&bare);
    /* Releasing Shift first turns a key into another, so any other key lets go of them all. */
    w->canvas.held &= a && a->run_with == hold ? ~(unsigned)a->argument : 0;
    return FALSE;
}

static gboolean on_focus_out(gt_window *w)
{
    w->canvas.held = 0;
    return FALSE;
}

static gboolean on_context_click(gt_window *w, GdkEventButton *event)
{
    if (event->button != GDK_BUTTON_SECONDARY || event->type != GDK_BUTTON_PRESS)
        return FALSE;
    if (w->view == NULL || !gt_track_menu_show(w, event))
        gtk_menu_popup_at_pointer(GTK_MENU(w->menu), (GdkEvent *)event);
    return TRUE;
}

void gt_actions_connect(gt_window *w)
{
    g_signal_connect(w->window, "key-press-event", G_CALLBACK(on_key_press), w);
    g_signal_connect_swapped(w->window, "key-release-event", G_CALLBACK(on_key_release), w);
    g_signal_connect_swapped(w->window, "focus-out-event", G_CALLBACK(on_focus_out), w);
    g_signal_connect_swapped(w->canvas.widget, "button-press-event", G_CALLBACK(on_context_click),
                             w);
}

static const menu_action *action_of(GtkWidget *item)
{
    return g_object_get_data(G_OBJECT(item), "action");
}

static void on_item(GtkWidget *item, gt_window *w)
{
    if (is_available(w, action_of(item)))
        perform(w, action_of(item));
}

static void update_item(GtkWidget *item, void *w)
{
    if (action_of(item))
        gtk_widget_set_sensitive(item, is_available(w, action_of(item)));
}

static void on_menu_shown(GtkWidget *menu, gt_window *w)
{
    w->canvas.held = 0;
    gtk_container_foreach(GTK_CONTAINER(menu), update_item, w);
}

GtkWidget *gt_actions_menu_new(gt_window *w)
{
    w->menu = gtk_menu_new();
    bool parted = true;
    for (const menu_action *a = actions; a < actions + GT_COUNT(actions); a++) {
        if (a->group && !parted)
            gtk_container_add(GTK_CONTAINER(w->menu), gtk_separator_menu_item_new());
        parted = (parted || a->group) && !(a->flags & IN_MENU);
        if (!(a->flags & IN_MENU))
            continue;
        GtkWidget *item = gtk_menu_item_new_with_label(a->title);
        char *first = g_strndup(a->keys, strcspn(a->keys, " "));
        guint key;
        GdkModifierType modifiers;
        gtk_accelerator_parse(first, &key, &modifiers);
        g_free(first);
        gtk_accel_label_set_accel(GTK_ACCEL_LABEL(gtk_bin_get_child(GTK_BIN(item))), key,
                                  modifiers);
        g_object_set_data(G_OBJECT(item), "action", (void *)a);
        g_signal_connect(item, "activate", G_CALLBACK(on_item), w);
        gtk_container_add(GTK_CONTAINER(w->menu), item);
    }
    gtk_container_foreach(GTK_CONTAINER(w->menu), (GtkCallback)(void (*)(void))gtk_widget_show,
                          NULL);
    gtk_widget_set_halign(w->menu, GTK_ALIGN_END);
    g_signal_connect(w->menu, "show", G_CALLBACK(on_menu_shown), w);
    return w->menu;
}
