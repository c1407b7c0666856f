/* A small window in the top left corner from which files can be dragged, as from a file manager:
 * `drag_source URI...`. It prints a line once it is on screen, and when a drag begins. */
#include <gtk/gtk.h>

static void give_uris(GtkWidget *widget, GdkDragContext *drag, GtkSelectionData *data, guint info,
                      guint time, char **uris)
{
    (void)widget, (void)drag, (void)info, (void)time;
    gtk_selection_data_set_uris(data, uris);
}

static gboolean announce(void)
{
    puts("ready");
    fflush(stdout);
    return FALSE;
}

static void begin(void)
{
    announce();
}

int main(int argc, char **argv)
{
    gtk_init(&argc, &argv);
    GtkWidget *window = gtk_window_new(GTK_WINDOW_TOPLEVEL);
    gtk_window_set_default_size(GTK_WINDOW(window), 120, 120);
    gtk_drag_source_set(window, GDK_BUTTON1_MASK, NULL, 0, GDK_ACTION_COPY);
    gtk_drag_source_add_uri_targets(window);
    g_signal_connect(window, "drag-data-get", G_CALLBACK(give_uris), argv + 1);
    g_signal_connect(window, "map-event", G_CALLBACK(announce), NULL);
    g_signal_connect(window, "drag-begin", G_CALLBACK(begin), NULL);
    gtk_widget_show(window);
    gtk_main();
    return 0;
}
