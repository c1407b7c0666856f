/* Opens a source line in the user's editor, and asks for the folder of sources that are missing. */
#include <inttypes.h>

#include "analyzer/report/source.h"
#include "common/alloc.h"
#include "common/path.h"
#include "gui/scene/editor_command.h"
#include "gui/window/widgets.h"
#include "gui/window/window.h"

static void start_editor(gt_window *w, const char *path, int64_t line)
{
    gt_error error;
    GError *problem = NULL;
    char **words = gt_editor_command(path, line, &error);
    if (!words ||
        !g_spawn_async(NULL, words, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, NULL, &problem))
        gt_widget_complain(w->window, "Cannot open the editor",
                           problem ? problem->message : error.message);
    g_clear_error(&problem);
    g_strfreev(words);
}

static void set_place(GtkWidget *widget, const char *file, int64_t line)
{
    g_object_set_data_full(G_OBJECT(widget), "file", g_strdup(file), g_free);
    g_object_set_data(G_OBJECT(widget), "line", GINT_TO_POINTER((int)CLAMP(line, 0, INT32_MAX)));
}

static const char *file_of(GtkWidget *widget)
{
    return g_object_get_data(G_OBJECT(widget), "file");
}

static int line_of(GtkWidget *widget)
{
    return GPOINTER_TO_INT(g_object_get_data(G_OBJECT(widget), "line"));
}

static void on_folder_chosen(GtkWidget *dialog, int response, gt_window *w)
{
    char *folder = response == GTK_RESPONSE_ACCEPT
                       ? gtk_file_chooser_get_filename(GTK_FILE_CHOOSER(dialog))
                       : NULL;
    char *path = folder ? gt_source_find(file_of(dialog), folder) : NULL;
    if (path) {
        g_free(w->located_folder);
        w->request.source_dir = w->located_folder = g_strdup(folder);
        gt_code_pane_refresh(w);
        if (line_of(dialog))
            start_editor(w, path, line_of(dialog));
    } else if (folder) {
        char *cause = gt_format("%s holds no %s, or several that fit its path equally well.",
                                folder, gt_path_base(file_of(dialog)));
        gt_widget_complain(w->window, "The source is not there", cause);
        free(cause);
    }
    free(path);
    g_free(folder);
    gtk_widget_destroy(dialog);
}

void gt_editor_locate(gt_window *w, const char *file, int64_t line)
{
    char *title = gt_shown_format("Choose a folder that holds %s", gt_path_base(file));
    GtkWidget *dialog = GTK_WIDGET(gt_opening_chooser_new(
        w, title, GTK_FILE_CHOOSER_ACTION_SELECT_FOLDER, G_CALLBACK(on_folder_chosen)));
    set_place(dialog, file, line);
    gtk_widget_show(dialog);
    free(title);
}

void gt_editor_open(gt_window *w, const char *file, int64_t line)
{
    char *path = gt_source_find(file, w->request.source_dir);
    if (path)
        start_editor(w, path, line);
    else
        gt_editor_locate(w, file, line);
    free(path);
}

static void on_open(GtkWidget *item, gt_window *w)
{
    gt_editor_open(w, file_of(item), line_of(item));
}

void gt_editor_popup(gt_window *w, const GdkEvent *event, const char *file, int64_t line,
                     const char *copy_title)
{
    if (copy_title == NULL && (file == NULL || line <= 0))
        return;
    if (w->popup)
        gtk_widget_destroy(w->popup);
    w->popup = gtk_menu_new();
    gtk_menu_attach_to_widget(GTK_MENU(w->popup), w->window, NULL);
    if (file && line > 0) {
        char *title =
            gt_shown_format("Open %s:%" PRId64 " in the editor", gt_path_base(file), line);
        GtkWidget *item = gtk_menu_item_new_with_label(title);
        set_place(item, file, line);
        g_signal_connect(item, "activate", G_CALLBACK(on_open), w);
        gtk_container_add(GTK_CONTAINER(w->popup), item);
        free(title);
    }
    if (copy_title) {
        GtkWidget *copy = gtk_menu_item_new_with_label(copy_title);
        g_signal_connect_swapped(copy, "activate", G_CALLBACK(gt_actions_copy), w);
        gtk_container_add(GTK_CONTAINER(w->popup), copy);
    }
    gtk_widget_show_all(w->popup);
    gtk_menu_popup_at_pointer(GTK_MENU(w->popup), event);
}
