/* Every way to open a trace, what shows meanwhile, and saving a picture. */
#include <inttypes.h>

#include "common/alloc.h"
#include "common/path.h"
#include "gui/draw/picture.h"
#include "gui/scene/focus.h"
#include "gui/window/widgets.h"
#include "gui/window/window.h"

enum {
    MOST_RECENT = 5 /* on the empty page */
};

typedef struct {
    gt_window *w;
    char **paths;
    const gt_options *options;
    bool compare;
    gt_scene *scene, *before;
} loading;

static bool load(void *data, const gt_progress *progress, gt_error *error)
{
    loading *it = data;
    const char *const *paths = (const char *const *)it->paths;
    if (it->compare && !(it->before = gt_scene_open((const char *[]){*paths++, NULL}, it->options,
                                                    progress, error)))
        return false;
    it->scene = gt_scene_open(paths, it->options, progress, error);
    return it->scene != NULL;
}

static void show_progress(void *data, const char *stage, double fraction)
{
    GtkProgressBar *bar = GTK_PROGRESS_BAR(((loading *)data)->w->loading_bar);
    gtk_progress_bar_set_text(bar, stage);
    gtk_progress_bar_set_fraction(bar, fraction);
}

static void remember(const char *path)
{
    GFile *file = g_file_new_for_path(path);
    char *uri = g_file_get_uri(file);
    GtkRecentData recent = {.mime_type = "application/x-gputrace",
                            .app_name = GT_VIEWER_NAME,
                            .app_exec = GT_VIEWER_NAME " %f"};
    gtk_recent_manager_add_full(gtk_recent_manager_get_default(), uri, &recent);
    g_free(uri);
    g_object_unref(file);
}

/* Takes the scene over, and chooses the finding of that rank or else the one to open on. */
static gt_view *view_new(const gt_window *w, gt_scene **scene, int64_t rank)
{
    gt_view *view =
        gt_view_new(*scene, w->view ? w->view->width : 1000, w->view ? w->view->height : 500);
    *scene = NULL;
    const gt_listed *asked = gt_scene_ranked(view->scene, rank);
    const gt_listed *finding = asked               ? asked
                               : w->request.whatif ? gt_scene_ranked(view->scene, 1)
                                                   : gt_focus_finding(view->scene);
    if (finding)
        gt_view_choose(view, finding, gt_occurrence_costliest(finding));
    return view;
}

static void loaded(void *data, const gt_error *error)
{
    loading *it = data;
    gt_window *w = it->w;
    int64_t rank = w->request.finding;
    w->request.finding = 0;
    if (error) {
        gt_window_end_loading(w);
        gt_window_complain(w, "Cannot open the trace", error->message);
        return;
    }
    gt_view *view = view_new(w, &it->scene, rank);
    gt_view *before = it->before ? view_new(w, &it->before, 0) : NULL;
    bool again = w->paths && g_strv_equal((const char **)w->paths, (const char **)it->paths);
    const gt_page *page = again ? w->page : w->paths && before ? NULL : w->request.page;
    g_strfreev(w->paths);
    w->paths = g_strdupv(it->paths);
    gt_window_show(w, view, before, page);
    for (char **path = w->paths; *path && !w->request.unattended; path++)
        remember(*path);
    if (rank && !gt_scene_ranked(view->scene, rank))
        gt_window_complain(w, "There is no such finding",
                           "--finding names a number that is not in the list.");
    else if (page && page != w->page && w->request.unattended)
        gt_window_complain(w, "There is no such page",
                           "that page has nothing to show of these files");
}

static void free_loading(void *data)
{
    loading *it = data;
    gt_scene_close(it->scene);
    gt_scene_close(it->before);
    g_strfreev(it->paths);
    free(it);
}

void gt_window_open(gt_window *w, const char *const *paths, bool compare)
{
    static const gt_task_kind kind = {load, show_progress, loaded, free_loading};
    loading *it = GT_NEW(loading);
    *it = (loading){w, g_strdupv((char **)paths), &w->request.options, .compare = compare};
    char *title =
        gt_shown_format("Opening %s%s", gt_path_base(paths[0]), paths[1] ? " and more" : "");
    gtk_label_set_text(GTK_LABEL(w->loading_title), title);
    free(title);
    show_progress(it, "Reading", 0);
    gtk_widget_hide(w->tools);
    gtk_widget_hide(w->tabs);
    gtk_stack_set_visible_child_name(GTK_STACK(w->screens), "loading");
    gt_task_start(&w->loading, &kind, it);
}

static void open_uris(gt_window *w, char **uris)
{
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    bool local = true;
    for (; uris && *uris && local; uris++) {
        GFile *file = g_file_new_for_uri(*uris);
        char *path = g_file_get_path(file);
        g_ptr_array_add(paths, path);
        local = path != NULL;
        g_object_unref(file);
    }
    g_ptr_array_add(paths, NULL);
    if (!local)
        gt_widget_complain(w->window, "Cannot open the trace",
                           "It is not a file on this machine; download it first.");
    else if (paths->len > 1)
        gt_window_open(w, (const char *const *)paths->pdata, false);
    g_ptr_array_unref(paths);
}

static void on_drop(gt_window *w, GdkDragContext *drag, int x, int y, GtkSelectionData *dropped)
{
    (void)drag, (void)x, (void)y;
    char **uris = gtk_selection_data_get_uris(dropped);
    open_uris(w, uris);
    g_strfreev(uris);
}

void gt_window_accept_drops(gt_window *w)
{
    gtk_drag_dest_set(w->window, GTK_DEST_DEFAULT_ALL, NULL, 0, GDK_ACTION_COPY);
    gtk_drag_dest_add_uri_targets(w->window);
    g_signal_connect_swapped(w->window, "drag-data-received", G_CALLBACK(on_drop), w);
}

static void on_files_chosen(GtkWidget *dialog, int response, gt_window *w)
{
    GSList *chosen = gtk_file_chooser_get_uris(GTK_FILE_CHOOSER(dialog));
    GPtrArray *uris = g_ptr_array_new_with_free_func(g_free);
    for (GSList *uri = chosen; uri; uri = uri->next)
        g_ptr_array_add(uris, uri->data);
    g_ptr_array_add(uris, NULL);
    g_slist_free(chosen);
    gtk_widget_destroy(dialog);
    if (response == GTK_RESPONSE_ACCEPT)
        open_uris(w, (char **)uris->pdata);
    g_ptr_array_unref(uris);
}

GtkFileChooser *gt_opening_chooser_new(gt_window *w, const char *title, GtkFileChooserAction action,
                                       GCallback respond)
{
    GtkWidget *dialog = gtk_file_chooser_dialog_new(
        title, GTK_WINDOW(w->window), action, "_Cancel", GTK_RESPONSE_CANCEL,
        action == GTK_FILE_CHOOSER_ACTION_SAVE ? "_Save" : "_Open", GTK_RESPONSE_ACCEPT, NULL);
    g_object_set(dialog, "modal", TRUE, "destroy-with-parent", TRUE, NULL);
    gtk_dialog_set_default_response(GTK_DIALOG(dialog), GTK_RESPONSE_ACCEPT);
    char *path = g_canonicalize_filename(w->paths ? w->paths[0] : "trace", NULL);
    char *folder = g_path_get_dirname(path);
    gtk_file_chooser_set_current_folder(GTK_FILE_CHOOSER(dialog), folder);
    g_free(folder);
    g_free(path);
    g_signal_connect(dialog, "response", respond, w);
    return GTK_FILE_CHOOSER(dialog);
}

static void add_filter(GtkFileChooser *chooser, const char *name, const char *const *patterns)
{
    GtkFileFilter *filter = gtk_file_filter_new();
    gtk_file_filter_set_name(filter, name);
    for (; *patterns; patterns++)
        gtk_file_filter_add_pattern(filter, *patterns);
    gtk_file_chooser_add_filter(chooser, filter);
}

static void ask_for_traces(GtkFileChooser *chooser)
{
    add_filter(
        chooser, "Traces",
        (const char *[]){"*.gputrace", "*.sqlite", "*.nvvp", "*.nvprof", "*.json", "*.gz", NULL});
    add_filter(chooser, "All files", (const char *[]){"*", NULL});
    gtk_widget_show(GTK_WIDGET(chooser));
}

void gt_window_ask_to_open(gt_window *w)
{
    GtkFileChooser *chooser = gt_opening_chooser_new(w, "Open traces", GTK_FILE_CHOOSER_ACTION_OPEN,
                                                     G_CALLBACK(on_files_chosen));
    gtk_file_chooser_set_select_multiple(chooser, TRUE);
    ask_for_traces(chooser);
}

static void on_earlier_chosen(GtkWidget *dialog, int response, gt_window *w)
{
    char *path = gtk_file_chooser_get_filename(GTK_FILE_CHOOSER(dialog));
    gtk_widget_destroy(dialog);
    if (response == GTK_RESPONSE_ACCEPT && path)
        gt_window_open(w, (const char *[]){path, w->paths[w->compared[0] != NULL], NULL}, true);
    g_free(path);
}

void gt_window_ask_to_compare(gt_window *w)
{
    if (w->view->scene->parts.count > 1)
        gt_window_complain(w, "Cannot compare a job", "Open one of its traces first.");
    else
        ask_for_traces(gt_opening_chooser_new(w, "Compare with an earlier run",
                                              GTK_FILE_CHOOSER_ACTION_OPEN,
                                              G_CALLBACK(on_earlier_chosen)));
}

static void on_picture_named(GtkWidget *dialog, int response, gt_window *w)
{
    char *path = gtk_file_chooser_get_filename(GTK_FILE_CHOOSER(dialog));
    gtk_widget_destroy(dialog);
    gt_error error;
    if (response == GTK_RESPONSE_ACCEPT && path && w->page != &gt_page_timeline) {
        if (!gt_snapshot_write(w, path, &error))
            gt_widget_complain(w->window, "Cannot save the picture", error.message);
    } else if (response == GTK_RESPONSE_ACCEPT && path) {
        int width = w->view->width, height = w->view->height;
        int scrolls[] = {w->view->recorded.scroll, w->view->replayed.scroll};
        if (!gt_picture_write(&(gt_picture){w->theme, width, 0, true, &w->details.details}, w->view,
                              path, &error))
            gt_widget_complain(w->window, "Cannot save the picture", error.message);
        w->view->recorded.scroll = scrolls[0];
        w->view->replayed.scroll = scrolls[1];
        gt_view_resize(w->view, width, height);
    }
    g_free(path);
}

void gt_window_ask_to_save(gt_window *w)
{
    GtkFileChooser *chooser = gt_opening_chooser_new(
        w,
        w->page == &gt_page_timeline ? "Save a picture, as PNG or SVG" : "Save a picture, as PNG",
        GTK_FILE_CHOOSER_ACTION_SAVE, G_CALLBACK(on_picture_named));
    char *name = gt_format("%s.png", w->view->scene->parts.items[0]->title);
    gtk_file_chooser_set_current_name(chooser, name);
    free(name);
    gtk_file_chooser_set_do_overwrite_confirmation(chooser, TRUE);
    gtk_widget_show(GTK_WIDGET(chooser));
}

static void on_recent_item(GtkRecentChooser *menu, gt_window *w)
{
    char *uri = gtk_recent_chooser_get_current_uri(menu);
    open_uris(w, (char *[]){uri, NULL});
    g_free(uri);
}

GtkWidget *gt_opening_button_new(gt_window *w)
{
    GtkWidget *box = gt_widget_styled(gt_widget_box(GTK_ORIENTATION_HORIZONTAL, 0, 0), "linked");
    GtkWidget *open = gt_widget_add(box, gtk_button_new_with_label("Open"), false);
    gtk_widget_set_tooltip_text(open, "Open a trace, or several of one job (Ctrl+O)");
    gtk_widget_set_focus_on_click(open, FALSE);
    g_signal_connect_swapped(open, "clicked", G_CALLBACK(gt_window_ask_to_open), w);
    GtkWidget *menu = gtk_recent_chooser_menu_new();
    GtkRecentFilter *ours = gtk_recent_filter_new();
    gtk_recent_filter_add_application(ours, GT_VIEWER_NAME);
    g_object_set(menu, "filter", ours, "sort-type", GTK_RECENT_SORT_MRU, "limit", 12, "show-tips",
                 TRUE, "show-icons", FALSE, "show-not-found", FALSE, NULL);
    g_signal_connect(menu, "item-activated", G_CALLBACK(on_recent_item), w);
    GtkWidget *recent =
        gt_widget_icon_button(gtk_menu_button_new(), "pan-down-symbolic", "▾", "Recent traces");
    gtk_menu_button_set_popup(GTK_MENU_BUTTON(gt_widget_add(box, recent, false)), menu);
    return box;
}

static void on_recent_button(GtkWidget *button, gt_window *w)
{
    open_uris(w, (char *[]){g_object_get_data(G_OBJECT(button), "uri"), NULL});
}

static int newest_first(const void *a, const void *b)
{
    return gt_compare(gtk_recent_info_get_modified((GtkRecentInfo *)b),
                      gtk_recent_info_get_modified((GtkRecentInfo *)a));
}

static void list_recent(gt_window *w)
{
    GList *all =
        g_list_sort(gtk_recent_manager_get_items(gtk_recent_manager_get_default()), newest_first);
    gt_widget_empty(w->recent);
    int count = 0;
    for (GList *item = all; item && count < MOST_RECENT; item = item->next) {
        if (!gtk_recent_info_has_application(item->data, GT_VIEWER_NAME) ||
            !gtk_recent_info_exists(item->data))
            continue;
        if (count++ == 0)
            gt_widget_add(w->recent, gt_widget_styled(gtk_label_new("Recent"), "faint"), false);
        char *place = gtk_recent_info_get_uri_display(item->data), *shown = gt_shown(place);
        GtkWidget *button = gt_widget_styled(gtk_button_new(), "flat");
        GtkWidget *label = gt_widget_line(shown, NULL, PANGO_ELLIPSIZE_START);
        g_object_set(label, "max-width-chars", 60, "xalign", 0.5, NULL);
        gtk_container_add(GTK_CONTAINER(button), label);
        g_object_set_data_full(G_OBJECT(button), "uri",
                               g_strdup(gtk_recent_info_get_uri(item->data)), g_free);
        g_signal_connect(gt_widget_add(w->recent, button, false), "clicked",
                         G_CALLBACK(on_recent_button), w);
        free(shown);
        g_free(place);
    }
    g_list_free_full(all, (GDestroyNotify)gtk_recent_info_unref);
    gtk_widget_show_all(w->recent);
}

static GtkWidget *centred(GtkWidget *widget)
{
    g_object_set(widget, "halign", GTK_ALIGN_CENTER, "valign", GTK_ALIGN_CENTER, NULL);
    return widget;
}

GtkWidget *gt_opening_empty_page_new(gt_window *w)
{
    GtkWidget *box = centred(gt_widget_box(GTK_ORIENTATION_VERTICAL, 14, 12));
    GtkWidget *icon = gtk_image_new_from_icon_name(GT_VIEWER_NAME, GTK_ICON_SIZE_DIALOG);
    gtk_image_set_pixel_size(GTK_IMAGE(gt_widget_add(box, icon, false)), 88);
    gt_widget_add(box, centred(gt_widget_label("See why your CUDA program waits", "welcome")),
                  false);
    gt_widget_add(box, gtk_label_new("Record it as it is, and open the trace:"), false);
    GtkWidget *commands =
        gt_widget_label("gputrace record ./app\ngputrace view app.gputrace", "command");
    g_object_set(gt_widget_add(box, centred(commands), false), "selectable", TRUE, "can-focus",
                 FALSE, NULL);
    GtkWidget *open =
        gt_widget_styled(gtk_button_new_with_label("Open a trace…"), "suggested-action");
    g_signal_connect_swapped(gt_widget_add(box, centred(open), false), "clicked",
                             G_CALLBACK(gt_window_ask_to_open), w);
    GtkWidget *more = gt_widget_label("Or drop files here. Nsight Systems exports, nvprof files\n"
                                      "and PyTorch profiler traces open too.",
                                      "faint");
    gtk_label_set_justify(GTK_LABEL(gt_widget_add(box, centred(more), false)), GTK_JUSTIFY_CENTER);
    w->recent = gt_widget_add(box, gt_widget_box(GTK_ORIENTATION_VERTICAL, 0, 0), false);
    list_recent(w);
    g_signal_connect_swapped(gtk_recent_manager_get_default(), "changed", G_CALLBACK(list_recent),
                             w);
    return gt_widget_scroller(box, GTK_POLICY_AUTOMATIC);
}

GtkWidget *gt_opening_progress_page_new(gt_window *w)
{
    GtkWidget *box = centred(gt_widget_box(GTK_ORIENTATION_VERTICAL, 18, 12));
    w->loading_title = gt_widget_line("", "heading", PANGO_ELLIPSIZE_MIDDLE);
    gt_widget_add(box, centred(w->loading_title), false);
    w->loading_bar = gt_widget_add(box, gtk_progress_bar_new(), false);
    g_object_set(w->loading_bar, "show-text", TRUE, "width-request", 380, NULL);
    g_signal_connect_swapped(
        gt_widget_add(box, centred(gtk_button_new_with_label("Cancel")), false), "clicked",
        G_CALLBACK(gt_window_end_loading), w);
    return box;
}
