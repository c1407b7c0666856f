/* GPUTRACE_VIEW_STATE names a JSON file that is kept up to date with all text on screen and with
 * what the timeline and the plots last drew, each with its place. GPUTRACE_VIEW_FRAMES names a log
 * with a line for each frame of a page: when it ended, its wall and CPU time, the timeline's
 * nanoseconds per pixel, the CPU time of the input before it, and the page. GPUTRACE_VIEW_TOUR
 * names a list of traces, one on each line: the window opens each, prints the state of each of its
 * pages but the timeline as a line of JSON, and then quits. All are for the project's tests and
 * benchmarks, and are no interface. */
#include <inttypes.h>
#include <time.h>

#include "analyzer/report/json.h"
#include "common/alloc.h"
#include "common/text.h"
#include "gui/window/window.h"

enum {
    PERIOD_MS = 40
};

typedef struct {
    const char *what;
    char *text;
    gt_box box;
} sighting;

typedef GT_VECTOR(sighting) sightings;

struct gt_probe {
    gt_window *w;
    const char *state_path;
    guint timer;
    int64_t events; /* releases of keys and buttons, and turns of the wheel */
    int64_t offers; /* moves of something that is being dragged over the window */
    FILE *frames, *tour;
    GdkFrameClock *clock;
    int64_t began_ns, began_cpu_ns;
    int64_t input_cpu_ns; /* spent on input since the last frame */
    bool drew;            /* a page, in this frame */
    bool painted;         /* a frame, since the last input */
    bool waiting;         /* for a task, when the state was last written */
};

static void forget(void *data)
{
    sightings *drawn = data;
    for (size_t i = 0; i < drawn->count; i++)
        free(drawn->items[i].text);
    gt_vector_free(drawn);
    free(drawn);
}

static void witness(void *context, const char *what, const char *text, gt_box box)
{
    gt_vector_push((sightings *)context, (sighting){what, gt_strdup(text), box});
}

void gt_probe_watch(gt_probe *probe, GtkWidget *widget, gt_painter *painter)
{
    if (probe == NULL || probe->timer == 0)
        return;
    painter->witness = witness;
    painter->context = GT_NEW(sightings);
    g_object_set_data_full(G_OBJECT(widget), "drawn", painter->context, forget);
}

static void write_item(gt_json *json, GtkWidget *widget, const char *what, const char *text,
                       gt_box box)
{
    GtkWidget *top = gtk_widget_get_toplevel(widget);
    int x = 0, y = 0, left, above;
    gtk_widget_translate_coordinates(widget, top, box.x, box.y, &x, &y);
    gdk_window_get_position(gtk_widget_get_window(top), &left, &above);
    gt_json_begin_object(json, NULL);
    gt_json_string(json, "what", what);
    gt_json_string(json, "text", text);
    gt_json_number(json, "x", left + x);
    gt_json_number(json, "y", above + y);
    gt_json_number(json, "width", box.width);
    gt_json_number(json, "height", box.height);
    gt_json_end_object(json);
}

static void write_frames(gt_json *json, GtkTreeView *list)
{
    GtkTreeModel *model = gtk_tree_view_get_model(list);
    GtkTreeIter row;
    for (bool more = gtk_tree_model_get_iter_first(model, &row); more;
         more = gtk_tree_model_iter_next(model, &row)) {
        char *function, *place;
        gtk_tree_model_get(model, &row, 1, &function, 2, &place, -1);
        char *text = gt_format("%s %s", function, place);
        GtkTreePath *path = gtk_tree_model_get_path(model, &row);
        GdkRectangle area;
        gtk_tree_view_get_cell_area(list, path, gtk_tree_view_get_column(list, 1), &area);
        write_item(json, GTK_WIDGET(list), "frame", text,
                   (gt_box){area.x, area.y, area.width, area.height});
        gtk_tree_path_free(path);
        free(text);
        g_free(function);
        g_free(place);
    }
}

static const char *role_of(const gt_window *w, GtkWidget *label)
{
    GtkWidget *row = gtk_widget_get_ancestor(label, GTK_TYPE_LIST_BOX_ROW);
    if (gtk_widget_is_ancestor(label, w->findings.list))
        return row && gtk_list_box_row_is_selected(GTK_LIST_BOX_ROW(row)) ? "chosen" : "listed";
    return gtk_widget_is_ancestor(label, w->tabs)            ? "tab"
           : gtk_widget_is_ancestor(label, w->banner)        ? "banner"
           : gtk_widget_is_ancestor(label, w->details.text)  ? "details"
           : label == w->details.title                       ? "title"
           : gtk_widget_get_toplevel(label) == w->window     ? "label"
           : gtk_widget_get_ancestor(label, GTK_TYPE_DIALOG) ? "dialog"
                                                             : "popup";
}

typedef struct {
    gt_window *w;
    gt_json *json;
} widget_walk;

static void write_widget(GtkWidget *widget, void *context)
{
    const widget_walk *at = context;
    gt_box box = {0, 0, gtk_widget_get_allocated_width(widget),
                  gtk_widget_get_allocated_height(widget)};
    if (!gtk_widget_get_mapped(widget))
        return;
    const sightings *drawn = g_object_get_data(G_OBJECT(widget), "drawn");
    for (size_t i = 0; drawn && i < drawn->count; i++)
        write_item(at->json, widget, drawn->items[i].what, drawn->items[i].text,
                   drawn->items[i].box);
    if (GTK_IS_LABEL(widget))
        write_item(at->json, widget, role_of(at->w, widget), gtk_label_get_text(GTK_LABEL(widget)),
                   box);
    else if (GTK_IS_ENTRY(widget))
        write_item(at->json, widget, "entry", gtk_entry_get_text(GTK_ENTRY(widget)), box);
    else if (GTK_IS_SWITCH(widget))
        write_item(at->json, widget, "switch",
                   !gtk_widget_is_sensitive(widget)            ? "disabled"
                   : gtk_switch_get_active(GTK_SWITCH(widget)) ? "on"
                                                               : "off",
                   box);
    else if (widget == at->w->code.list)
        write_frames(at->json, GTK_TREE_VIEW(widget));
    else if (widget == at->w->graph.area && at->w->graph.image)
        write_item(at->json, widget, "graph", "", box);
    else if (GTK_IS_CONTAINER(widget))
        gtk_container_forall(GTK_CONTAINER(widget), write_widget, context);
}

/* Asks for a frame, so that the next state has all that was waiting to be laid out and drawn. */
static bool is_painted(gt_probe *probe)
{
    bool painted = probe->painted && !probe->waiting;
    probe->waiting = gt_tasks_pending();
    if (!painted) {
        probe->painted = false;
        gdk_frame_clock_request_phase(probe->clock, GDK_FRAME_CLOCK_PHASE_AFTER_PAINT);
    }
    return painted;
}

static void write_state(gt_probe *probe, gt_json *json)
{
    gt_window *w = probe->w;
    bool painted = is_painted(probe);
    bool showing = w->view && gtk_widget_get_mapped(w->canvas.widget);
    gt_json_begin_object(json, NULL);
    gt_json_bool(json, "busy",
                 gt_tasks_pending() || (showing && (w->canvas.tick || w->canvas.stale)) ||
                     !gtk_widget_get_mapped(w->window) || !painted);
    gt_json_string(json, "page", w->page ? w->page->name : NULL);
    gt_json_number(json, "events", probe->events);
    gt_json_number(json, "offers", probe->offers);
    gt_json_bool(json, "dark", w->theme->dark);
    gt_json_number(json, "start_ns", showing ? gt_viewport_time(&w->view->shown, 0) : GT_NONE);
    gt_json_number(json, "end_ns",
                   showing ? gt_viewport_time(&w->view->shown, w->view->shown.width) : GT_NONE);
    gt_json_begin_array(json, "items");
    GList *windows = gtk_window_list_toplevels();
    for (GList *window = windows; window; window = window->next)
        write_widget(window->data, &(widget_walk){w, json});
    g_list_free(windows);
    gt_json_end_array(json);
    gt_json_end_object(json);
}

static gboolean on_timer(void *context)
{
    gt_probe *probe = context;
    char *partial = gt_format("%s.partial", probe->state_path);
    FILE *file = fopen(partial, "w");
    if (file) {
        gt_json *json = gt_json_open(file, false);
        write_state(probe, json);
        gt_json_close(json);
        if (fclose(file) == 0)
            rename(partial, probe->state_path);
    }
    free(partial);
    return G_SOURCE_CONTINUE;
}

/* Plots and the canvas draw all of themselves, however little is asked for. */
static void draw_now(GtkWidget *widget, void *cr)
{
    if (GTK_IS_DRAWING_AREA(widget) && gtk_widget_get_mapped(widget))
        gtk_widget_draw(widget, cr);
    else if (GTK_IS_CONTAINER(widget) && gtk_widget_get_mapped(widget))
        gtk_container_forall(GTK_CONTAINER(widget), draw_now, cr);
}

/* Without waiting for the display's frames, which would take most of a tour's time. */
static void print_pages(gt_probe *probe)
{
    gt_window *w = probe->w;
    cairo_surface_t *pixel = cairo_image_surface_create(CAIRO_FORMAT_RGB24, 1, 1);
    cairo_t *cr = cairo_create(pixel);
    for (int tab = 1; gt_window_show_tab(w, tab); tab++) {
        if (w->page == &gt_page_timeline)
            continue;
        gtk_container_check_resize(GTK_CONTAINER(w->window));
        draw_now(w->pages, cr);
        gt_json *json = gt_json_open(stdout, false);
        write_state(probe, json);
        gt_json_close(json);
        putchar('\n');
    }
    cairo_destroy(cr);
    cairo_surface_destroy(pixel);
}

static gboolean on_tour(void *context)
{
    gt_probe *probe = context;
    gt_window *w = probe->w;
    char path[PATH_MAX + 1];
    if (w->loading || !gtk_widget_get_mapped(w->window))
        return G_SOURCE_CONTINUE;
    if (w->failed)
        gt_warn("%s", w->failure.message);
    else if (w->view)
        print_pages(probe);
    if (fgets(path, sizeof path, probe->tour))
        gt_window_open(w, (const char *[]){g_strchomp(path), NULL}, false);
    else
        gtk_widget_destroy(w->window);
    return G_SOURCE_CONTINUE;
}

static int64_t cpu_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

static void count_event(GdkEvent *event, void *context)
{
    gt_probe *probe = context;
    probe->events += event->type == GDK_KEY_RELEASE || event->type == GDK_BUTTON_RELEASE ||
                     event->type == GDK_SCROLL;
    probe->offers += event->type == GDK_DRAG_MOTION;
    bool is_input = event->type != GDK_EXPOSE;
    int64_t before_ns = cpu_ns();
    probe->painted &= !is_input;
    /* Closing the window frees the probe. */
    gt_window *w = probe->w;
    gtk_main_do_event(event);
    if (is_input && w->probe)
        probe->input_cpu_ns += cpu_ns() - before_ns;
}

static void before_frame(gt_probe *probe)
{
    probe->drew = false;
    probe->began_ns = gt_monotonic_ns();
    probe->began_cpu_ns = cpu_ns();
}

static gboolean on_page_drawn(gt_probe *probe)
{
    probe->drew = probe->w->page != NULL;
    return FALSE;
}

/* A frame counts until the display server has taken it. */
static void after_frame(gt_probe *probe)
{
    probe->painted = true;
    if (!probe->drew || probe->frames == NULL)
        return;
    gdk_display_sync(gdk_display_get_default());
    int64_t now_ns = gt_monotonic_ns();
    fprintf(probe->frames, "%" PRId64 " %" PRId64 " %" PRId64 " %g %" PRId64 " %s\n", now_ns,
            now_ns - probe->began_ns, cpu_ns() - probe->began_cpu_ns,
            probe->w->view->shown.ns_per_pixel, probe->input_cpu_ns, probe->w->page->name);
    probe->input_cpu_ns = 0;
    fflush(probe->frames);
}

gt_probe *gt_probe_new(gt_window *w)
{
    const char *state = getenv("GPUTRACE_VIEW_STATE"), *frames = getenv("GPUTRACE_VIEW_FRAMES");
    const char *tour = getenv("GPUTRACE_VIEW_TOUR");
    if (state == NULL && frames == NULL && tour == NULL)
        return NULL;
    gt_probe *probe = GT_NEW(gt_probe);
    *probe = (gt_probe){.w = w, .state_path = state, .frames = frames ? fopen(frames, "w") : NULL};
    if (tour && (probe->tour = fopen(tour, "r")) != NULL) {
        w->request.unattended = true;
        probe->timer = g_timeout_add(2, on_tour, probe);
    } else if (state) {
        probe->timer = g_timeout_add_full(G_PRIORITY_LOW, PERIOD_MS, on_timer, probe, NULL);
    }
    gdk_event_handler_set(count_event, probe, NULL);
    gtk_widget_realize(w->window);
    probe->clock = g_object_ref(gtk_widget_get_frame_clock(w->window));
    g_signal_connect_swapped(probe->clock, "before-paint", G_CALLBACK(before_frame), probe);
    g_signal_connect_swapped(probe->clock, "after-paint", G_CALLBACK(after_frame), probe);
    g_signal_connect_swapped(w->pages, "draw", G_CALLBACK(on_page_drawn), probe);
    return probe;
}

static void pass_event(GdkEvent *event, void *unused)
{
    (void)unused;
    gtk_main_do_event(event);
}

void gt_probe_free(gt_probe *probe)
{
    if (probe == NULL)
        return;
    if (probe->timer)
        g_source_remove(probe->timer);
    gdk_event_handler_set(pass_event, NULL, NULL);
    g_signal_handlers_disconnect_by_data(probe->clock, probe);
    g_object_unref(probe->clock);
    if (probe->frames)
        fclose(probe->frames);
    if (probe->tour)
        fclose(probe->tour);
    free(probe);
}
