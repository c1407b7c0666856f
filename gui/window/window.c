#include "gui/window/window.h"

#include "common/alloc.h"
#include "common/path.h"
#include "common/text.h"
#include "gui/window/widgets.h"

enum {
    WIDEST = 1760,
    TALLEST = 1040,
    SOLID_BORDERS = 10, /* what GTK adds around a window where it cannot draw a shadow */
};

static void on_style(GtkWidget *window, gt_window *w)
{
    GdkRGBA ink;
    GtkStyleContext *style = gtk_widget_get_style_context(window);
    gtk_style_context_get_color(style, gtk_style_context_get_state(style), &ink);
    const gt_theme *theme = gt_theme_of(ink.red + ink.green + ink.blue > 1.5);
    if (theme == w->theme)
        return;
    w->theme = theme;
    const gt_listed *graph = w->graph.finding;
    gt_graph_pane_show(w, NULL);
    gt_graph_pane_show(w, graph);
    gtk_widget_queue_draw(window);
    gt_canvas_redraw(w);
}

/* A theme such as Adwaita-dark has no light form under its own name. */
void gt_window_set_dark(gt_window *w, bool dark)
{
    GtkSettings *settings = gtk_widget_get_settings(w->window);
    char *name = NULL;
    g_object_get(settings, "gtk-theme-name", &name, NULL);
    if (!dark && gt_text_ends(name, "-dark")) {
        *strrchr(name, '-') = '\0';
        g_object_set(settings, "gtk-theme-name", name, NULL);
    }
    g_free(name);
    g_object_set(settings, "gtk-application-prefer-dark-theme", (gboolean)dark, NULL);
}

static GtkWidget *header_new(gt_window *w)
{
    w->header = gtk_header_bar_new();
    GtkHeaderBar *bar = GTK_HEADER_BAR(w->header);
    gtk_header_bar_set_show_close_button(bar, TRUE);
    gtk_header_bar_pack_start(bar, gt_opening_button_new(w));
    gtk_header_bar_pack_start(bar, gt_window_tabs_new(w));
    GtkWidget *menu =
        gt_widget_icon_button(gtk_menu_button_new(), "open-menu-symbolic", "≡", "Menu");
    gtk_menu_button_set_popup(GTK_MENU_BUTTON(menu), gt_actions_menu_new(w));
    gtk_header_bar_pack_end(bar, menu);
    w->tools = gt_widget_box(GTK_ORIENTATION_HORIZONTAL, 6, 0);
    gt_widget_add(w->tools, gt_whatif_switch_new(w), false);
    GtkWidget *fit = gt_widget_icon_button(gtk_button_new(), "zoom-fit-best-symbolic", "Fit",
                                           "Show the whole run (0)");
    g_signal_connect_swapped(gt_widget_add(w->tools, fit, false), "clicked",
                             G_CALLBACK(gt_actions_fit), w);
    GtkWidget *search = gt_widget_icon_button(gtk_toggle_button_new(), "edit-find-symbolic",
                                              "Search", "Search (/)");
    g_object_bind_property(gt_widget_add(w->tools, search, false), "active", w->search_bar,
                           "search-mode-enabled", G_BINDING_BIDIRECTIONAL);
    gtk_header_bar_pack_end(bar, w->tools);
    return w->header;
}

static GtkWidget *banner_new(gt_window *w)
{
    w->banner = gt_widget_styled(gtk_info_bar_new(), "banner");
    GtkInfoBar *bar = GTK_INFO_BAR(w->banner);
    gtk_info_bar_set_message_type(bar, GTK_MESSAGE_WARNING);
    gtk_info_bar_set_show_close_button(bar, TRUE);
    w->banner_text = gt_widget_paragraph("", NULL);
    gtk_label_set_lines(GTK_LABEL(w->banner_text), 3);
    gtk_label_set_ellipsize(GTK_LABEL(w->banner_text), PANGO_ELLIPSIZE_END);
    gt_widget_add(gtk_info_bar_get_content_area(bar), w->banner_text, true);
    g_signal_connect(bar, "response", G_CALLBACK(gtk_widget_hide), NULL);
    return w->banner;
}

static GtkWidget *trace_screen_new(gt_window *w)
{
    GtkWidget *screen = gt_widget_box(GTK_ORIENTATION_VERTICAL, 0, 0);
    gt_widget_add(screen, banner_new(w), false);
    gt_widget_add(screen, gt_window_pages_new(w), true);
    return screen;
}

static GdkRectangle first_size(const gt_request *request)
{
    GdkDisplay *display = gdk_display_get_default();
    GdkMonitor *monitor = gdk_display_get_primary_monitor(display);
    GdkRectangle area = {0, 0, WIDEST, TALLEST};
    if (monitor || (monitor = gdk_display_get_monitor(display, 0)) != NULL)
        gdk_monitor_get_workarea(monitor, &area);
    area.width = request->width ? request->width : MIN(WIDEST, area.width * 94 / 100);
    area.height = request->height ? request->height : MIN(TALLEST, area.height * 94 / 100);
    return area;
}

static void on_destroy(gt_window *w)
{
    gt_task_cancel(&w->loading);
    gt_task_cancel(&w->replaying);
    gt_task_cancel(&w->finding_owners);
    gt_task_cancel(&w->graph.task);
    g_signal_handlers_disconnect_by_data(w->window, w);
    g_signal_handlers_disconnect_by_data(gtk_recent_manager_get_default(), w);
    gt_probe_free(w->probe);
    w->probe = NULL;
    w->updating = true;
    gtk_main_quit();
}

gt_window *gt_window_new(const gt_request *request)
{
    gt_window *w = GT_NEW(gt_window);
    w->request = *request;
    w->theme = gt_theme_of(false);
    w->window = gtk_window_new(GTK_WINDOW_TOPLEVEL);
    if (request->theme)
        gt_window_set_dark(w, gt_text_equal(request->theme, "dark"));
    gt_widgets_load_style();
    char *icons = gt_path_installed("share/icons");
    gtk_icon_theme_append_search_path(gtk_icon_theme_get_default(), icons);
    free(icons);
    gtk_window_set_default_icon_name(GT_VIEWER_NAME);
    GdkRectangle size = w->first_size = first_size(request);
    w->screens = gtk_stack_new();
    GtkStack *screens = GTK_STACK(w->screens);
    gtk_stack_set_homogeneous(screens, FALSE);
    gtk_stack_add_named(screens, gt_opening_empty_page_new(w), "empty");
    gtk_stack_add_named(screens, gt_opening_progress_page_new(w), "loading");
    gtk_stack_add_named(screens, trace_screen_new(w), "trace");
    gtk_container_add(GTK_CONTAINER(w->window), w->screens);
    gtk_window_set_titlebar(GTK_WINDOW(w->window), header_new(w));
    gtk_widget_show_all(w->screens);
    gtk_widget_show_all(w->header);
    int header_height;
    gtk_widget_get_preferred_height(w->header, NULL, &header_height);
    int border = gdk_screen_is_composited(gdk_screen_get_default()) ? 0 : SOLID_BORDERS;
    gtk_window_set_default_size(GTK_WINDOW(w->window), size.width - border,
                                size.height - header_height - border);
    gt_actions_connect(w);
    gt_window_accept_drops(w);
    g_signal_connect(w->window, "style-updated", G_CALLBACK(on_style), w);
    g_signal_connect_swapped(w->window, "destroy", G_CALLBACK(on_destroy), w);
    on_style(w->window, w);
    gt_window_show(w, NULL, NULL, NULL);
    w->probe = gt_probe_new(w);
    return w;
}

static void free_views(gt_view *view, gt_view *const compared[2])
{
    gt_view_free(compared[0] ? compared[0] : view);
    gt_view_free(compared[1]);
}

void gt_window_free(gt_window *w)
{
    gt_tasks_finish();
    gt_details_free(&w->details.details);
    cairo_surface_destroy(w->graph.image);
    gt_canvas_free(&w->canvas);
    free_views(w->view, w->compared);
    gt_walk_clear(&w->walk);
    g_free(w->located_folder);
    g_strfreev(w->paths);
    free(w);
}

/* Without the program's folder. */
static char *command_of(const gt_scene_part *part)
{
    const char *command = part ? gt_trace_meta(part->trace, "command") : NULL;
    for (const char *at = command; at && *at && *at != ' ' && *at != '\''; at++)
        command = *at == '/' ? at + 1 : command;
    return gt_shown(command);
}

static void set_titles(gt_window *w)
{
    const gt_scene *scene = w->view ? w->view->scene : NULL;
    const gt_scene_part *first = scene ? scene->parts.items[0] : NULL;
    char *title =
        !scene ? gt_strdup("gputrace")
        : w->compared[0]
            ? gt_format("%s: %s", w->view == w->compared[0] ? "Before" : "After", first->title)
        : scene->parts.count == 1
            ? gt_strdup(first->title)
            : gt_format("%s and %zu more", first->title, scene->parts.count - 1);
    char *subtitle = command_of(first);
    gtk_window_set_title(GTK_WINDOW(w->window), title);
    gtk_header_bar_set_title(GTK_HEADER_BAR(w->header), title);
    gtk_header_bar_set_subtitle(GTK_HEADER_BAR(w->header), *subtitle ? subtitle : NULL);
    gtk_label_set_text(GTK_LABEL(w->banner_text), "");
    gtk_widget_hide(w->banner);
    free(subtitle);
    free(title);
}

void gt_window_end_loading(gt_window *w)
{
    gt_task_cancel(&w->loading);
    gtk_widget_set_visible(w->tools, w->page == &gt_page_timeline);
    gtk_widget_set_visible(w->tabs, w->view != NULL);
    /* The focus passes through the list of findings, which would choose the first. */
    w->updating = true;
    gtk_stack_set_visible_child_name(GTK_STACK(w->screens), w->view ? "trace" : "empty");
    if (w->view)
        gtk_window_set_focus(GTK_WINDOW(w->window),
                             w->page == &gt_page_timeline ? w->canvas.widget : NULL);
    w->updating = false;
    gt_findings_pane_update(w);
}

/* `kept` is a page that does not depend on the view, or NULL. */
static void set_view(gt_window *w, gt_view *view, const gt_page *page, const gt_page *kept)
{
    gt_task_cancel(&w->replaying);
    w->replayed = NULL;
    gt_graph_pane_show(w, NULL);
    gt_window_clear_pages(w, kept);
    gt_walk_clear(&w->walk);
    w->extent = (gt_extent){0};
    w->view = NULL;
    w->canvas.drag.hit = (gt_hit){0};
    gtk_search_bar_set_search_mode(GTK_SEARCH_BAR(w->search_bar), FALSE);
    w->view = view;
    gt_findings_pane_fill(w);
    set_titles(w);
    if (view)
        gt_window_offer_pages(w, page);
    gt_window_end_loading(w);
    w->canvas.framed = true;
    if (view) {
        gt_view_frame(view);
        gt_canvas_jump(w);
    }
    gt_window_changed(w);
}

void gt_window_show(gt_window *w, gt_view *view, gt_view *before, const gt_page *page)
{
    gt_view *last = w->view, *last_compared[] = {w->compared[0], w->compared[1]};
    w->compared[0] = before;
    w->compared[1] = before ? view : NULL;
    set_view(w, view, page, NULL);
    free_views(last, last_compared);
}

void gt_window_turn_to(gt_window *w, int side)
{
    if (w->view == w->compared[side])
        return;
    gt_view_set_whatif(w->view, NULL, NULL);
    gt_search_set(&w->view->search, w->view->scene, NULL);
    set_view(w, w->compared[side], w->page, &gt_page_compare);
}

void gt_window_complain(gt_window *w, const char *what, const char *cause)
{
    if (!w->request.unattended) {
        gt_widget_complain(w->window, what, cause);
    } else if (!w->failed) {
        w->failed = true;
        gt_error_set(&w->failure, "%s", cause);
    }
}

/* One that was closed stays so, unless there is more to say: a file can change while it is open. */
static void update_banner(gt_window *w)
{
    char *warning = w->view ? gt_scene_warning(w->view->scene) : NULL;
    if (warning && !gt_text_equal(warning, gtk_label_get_text(GTK_LABEL(w->banner_text)))) {
        gtk_label_set_text(GTK_LABEL(w->banner_text), warning);
        gtk_widget_show(w->banner);
    }
    free(warning);
}

void gt_window_changed(gt_window *w)
{
    gt_extent_follow_selection(w);
    update_banner(w);
    gt_whatif_switch_update(w);
    gt_findings_pane_update(w);
    gt_details_pane_update(w);
    gt_canvas_redraw(w);
}

void gt_window_choose(gt_window *w, const gt_listed *finding)
{
    gt_view_choose(w->view, finding, gt_occurrence_costliest(finding));
    gt_view_frame(w->view);
    gt_canvas_glide(w);
    w->canvas.framed = true;
    gt_window_changed(w);
}
