/* The selection in words, beside its code and its graph. */
#include "common/alloc.h"
#include "gui/scene/step_details.h"
#include "gui/window/widgets.h"
#include "gui/window/window.h"

enum {
    BATCH = 50 /* entries: a range can have thousands of kernels */
};

static GtkWidget *selectable(GtkWidget *label)
{
    gtk_label_set_selectable(GTK_LABEL(label), TRUE);
    gtk_widget_set_can_focus(label, FALSE);
    return label;
}

/* Returns where it ends. Lines break only between facts. */
static guint add_unbroken(GString *text, const char *words)
{
    for (; *words; words++)
        g_string_append_len(text, *words == ' ' ? "\u00a0" : words, *words == ' ' ? 2 : 1);
    return (guint)text->len;
}

static GtkWidget *facts_new(const gt_details *details)
{
    GString *text = g_string_new("");
    PangoAttrList *styles = pango_attr_list_new();
    for (size_t i = 0; i < details->facts.count; i++) {
        PangoAttribute *bold = pango_attr_weight_new(PANGO_WEIGHT_BOLD);
        g_string_append(text, i ? "     " : "");
        add_unbroken(text, details->facts.items[i].name);
        bold->start_index = add_unbroken(text, " ");
        bold->end_index = add_unbroken(text, details->facts.items[i].value);
        pango_attr_list_insert(styles, bold);
    }
    GtkWidget *label = selectable(gt_widget_paragraph(text->str, NULL));
    gtk_label_set_attributes(GTK_LABEL(label), styles);
    pango_attr_list_unref(styles);
    g_string_free(text, TRUE);
    return label;
}

static void show_code(gt_window *w, int64_t stack)
{
    gtk_widget_set_visible(w->code.page, gt_code_pane_show(w, w->details.details.part, stack));
}

static void show_page(gt_window *w)
{
    gt_details_pane *pane = &w->details;
    bool finding = pane->details.finding && pane->details.finding->row->rank;
    bool graph = finding && gtk_toggle_button_get_active(GTK_TOGGLE_BUTTON(pane->graph_button));
    gtk_widget_set_visible(pane->graph_button, finding);
    gtk_stack_set_visible_child_name(GTK_STACK(pane->pages), graph ? "graph" : "words");
}

static void on_entry(gt_window *w, GtkListBoxRow *row)
{
    if (row && !w->updating)
        show_code(w, w->details.details.entries.items[gtk_list_box_row_get_index(row)].stack);
}

static void on_entry_activated(gt_window *w, GtkListBoxRow *row)
{
    gt_event event = w->details.details.entries.items[gtk_list_box_row_get_index(row)].longest;
    if (event.track == NULL)
        return;
    event.index = gt_track_find_start(event.track, event.mark.start_ns);
    gtk_widget_grab_focus(w->canvas.widget);
    gt_view_select_event(w->view, &event);
    gt_view_follow(w->view);
    gt_canvas_glide(w);
    gt_window_changed(w);
}

static void list_more_entries(gt_details_pane *pane)
{
    size_t end = MIN(pane->listed + BATCH, pane->details.entries.count);
    for (; pane->listed < end; pane->listed++) {
        const gt_entry *entry = &pane->details.entries.items[pane->listed];
        GtkWidget *line = gt_widget_box(GTK_ORIENTATION_HORIZONTAL, 10, 0);
        g_object_set(gt_widget_add(line, gt_widget_label(entry->amount, "strong"), false),
                     "width-chars", 9, "xalign", 1.0, NULL);
        g_object_set(gt_widget_add(line, gtk_progress_bar_new(), false), "fraction",
                     CLAMP(entry->share, 0, 1), "valign", GTK_ALIGN_CENTER, "width-request", 60,
                     NULL);
        gt_widget_add(line, gt_widget_line(entry->label, NULL, PANGO_ELLIPSIZE_MIDDLE), true);
        gtk_widget_set_tooltip_text(line, entry->label);
        gtk_widget_show_all(line);
        gtk_container_add(GTK_CONTAINER(pane->entries), line);
    }
}

static void on_edge(gt_window *w, GtkPositionType edge)
{
    if (w->details.entries && edge == GTK_POS_BOTTOM)
        list_more_entries(&w->details);
}

static GtkWidget *entries_new(gt_window *w, const gt_details *details)
{
    GtkWidget *list = w->details.entries = gt_widget_styled(gtk_list_box_new(), "entries");
    bool stacks = false;
    for (size_t i = 0; i < details->entries.count; i++)
        stacks |= details->entries.items[i].stack != 0;
    w->details.listed = 0;
    list_more_entries(&w->details);
    gtk_list_box_set_selection_mode(GTK_LIST_BOX(list),
                                    stacks ? GTK_SELECTION_SINGLE : GTK_SELECTION_NONE);
    g_signal_connect_swapped(list, "row-selected", G_CALLBACK(on_entry), w);
    g_signal_connect_swapped(list, "row-activated", G_CALLBACK(on_entry_activated), w);
    return list;
}

static void add_paragraph(GtkWidget *box, const char *text, const char *style)
{
    if (text)
        gt_widget_add(box, selectable(gt_widget_paragraph(text, style)), false);
}

static void fill(gt_window *w)
{
    gt_details_pane *pane = &w->details;
    const gt_details *details = &pane->details;
    w->updating = true;
    pane->entries = NULL;
    gt_widget_empty(pane->text);
    w->updating = false;
    gtk_label_set_text(GTK_LABEL(pane->title), details->title ? details->title : "");
    gtk_widget_set_tooltip_text(pane->title, details->title);
    add_paragraph(pane->text, details->subtitle, "faint");
    if (details->facts.count)
        gt_widget_add(pane->text, facts_new(details), false);
    char *fix = details->fix ? gt_format("Fix: %s", details->fix) : NULL;
    add_paragraph(pane->text, fix, "fix");
    free(fix);
    add_paragraph(pane->text, details->body, NULL);
    if (details->entries.count) {
        gt_widget_add(pane->text,
                      gt_widget_styled(gt_widget_label(details->heading, "small"), "faint"), false);
        gt_widget_add(pane->text, entries_new(w, details), false);
    }
    if (details->why) {
        GtkWidget *why = gt_widget_add(pane->text, gtk_expander_new("Why this happens"), false);
        gtk_container_add(GTK_CONTAINER(why), selectable(gt_widget_paragraph(details->why, NULL)));
    }
    gtk_widget_show_all(pane->text);
    gtk_adjustment_set_value(
        gtk_scrolled_window_get_vadjustment(GTK_SCROLLED_WINDOW(pane->scroller)), 0);
    gt_graph_pane_show(w, details->finding);
    show_page(w);
    show_code(w, details->entries.count ? details->entries.items[0].stack : details->stack);
}

typedef struct {
    gt_window *w;
    char *path;
    const gt_options *options;
    int64_t device, time_ns;
    gt_details details;
} inquiry;

static bool find_owners(void *data, const gt_progress *progress, gt_error *error)
{
    inquiry *it = data;
    return gt_details_add_owners(&it->details, it->path, it->options, it->device, it->time_ns,
                                 progress, error);
}

static void show_owners(void *data, const gt_error *error)
{
    inquiry *it = data;
    gt_details *shown = &it->w->details.details;
    if (error)
        gt_details_say(&it->details, error->message);
    gt_details waiting = *shown;
    *shown = it->details;
    it->details = waiting;
    fill(it->w);
}

static void free_inquiry(void *data)
{
    inquiry *it = data;
    gt_details_free(&it->details);
    free(it->path);
    free(it);
}

static void ask_for_owners(gt_window *w)
{
    static const gt_task_kind kind = {find_owners, NULL, show_owners, free_inquiry};
    const gt_pick *selection = &w->view->selection;
    const gt_scene_part *part = selection->row->part;
    inquiry *it = GT_NEW(inquiry);
    *it = (inquiry){w,
                    gt_strdup(part->trace->path),
                    &w->request.options,
                    selection->row->device,
                    selection->start_ns - part->timeline->offset_ns,
                    gt_details_of_selection(w->view)};
    gt_details_say(&w->details.details, "Finding the owners…");
    gt_task_start(&w->finding_owners, &kind, it);
}

void gt_details_pane_update(gt_window *w)
{
    gt_details_pane *pane = &w->details;
    const gt_view *view = w->view;
    gt_task_cancel(&w->finding_owners);
    gt_details_free(&pane->details);
    if (view)
        pane->details = gt_details_of_selection(view);
    if (view)
        gt_details_add_step(&pane->details, view);
    if (view && view->selection.type == GT_SELECTED_MOMENT &&
        view->selection.row->type == GT_ROW_MEMORY)
        ask_for_owners(w);
    bool walking = gt_walk_is_selected(w);
    bool several = walking || (view && pane->details.finding && view->occurrence.count > 1);
    gtk_widget_set_visible(pane->navigator, several);
    if (several) {
        char *position = walking ? gt_walk_position(&w->walk)
                                 : gt_occurrence_text(view->finding, &view->occurrence);
        gtk_label_set_text(GTK_LABEL(pane->position), position);
        free(position);
    }
    fill(w);
}

static void on_previous(gt_window *w)
{
    gt_actions_next_occurrence(w, -1);
}

static void on_next(gt_window *w)
{
    gt_actions_next_occurrence(w, 1);
}

static GtkWidget *navigator_new(gt_window *w)
{
    GtkWidget *box = gt_widget_box(GTK_ORIENTATION_HORIZONTAL, 4, 0);
    w->details.position =
        gt_widget_add(box, gt_widget_line("", "small", PANGO_ELLIPSIZE_MIDDLE), false);
    gtk_label_set_max_width_chars(GTK_LABEL(w->details.position), 56);
    GtkWidget *previous = gt_widget_icon_button(gtk_button_new(), "go-previous-symbolic", "‹",
                                                "Previous occurrence (P)");
    GtkWidget *next =
        gt_widget_icon_button(gtk_button_new(), "go-next-symbolic", "›", "Next occurrence (N)");
    g_signal_connect_swapped(gt_widget_add(box, previous, false), "clicked",
                             G_CALLBACK(on_previous), w);
    g_signal_connect_swapped(gt_widget_add(box, next, false), "clicked", G_CALLBACK(on_next), w);
    return box;
}

static GtkWidget *heading_new(gt_window *w)
{
    gt_details_pane *pane = &w->details;
    GtkWidget *box = gt_widget_styled(gt_widget_box(GTK_ORIENTATION_HORIZONTAL, 14, 0), "caption");
    pane->title = gt_widget_add(box, gt_widget_line("", "heading", PANGO_ELLIPSIZE_END), true);
    pane->navigator = gt_widget_add(box, navigator_new(w), false);
    pane->graph_button = gt_widget_add(box, gtk_toggle_button_new_with_label("Graph"), false);
    gtk_widget_set_tooltip_text(pane->graph_button, "The chain behind this finding (G)");
    gtk_widget_set_focus_on_click(pane->graph_button, FALSE);
    g_signal_connect_swapped(pane->graph_button, "toggled", G_CALLBACK(show_page), w);
    return box;
}

GtkWidget *gt_details_pane_new(gt_window *w, int width)
{
    gt_details_pane *pane = &w->details;
    pane->text = gt_widget_box(GTK_ORIENTATION_VERTICAL, 5, 10);
    gtk_widget_set_margin_top(pane->text, 5);
    pane->scroller = gt_widget_scroller(pane->text, GTK_POLICY_NEVER);
    g_signal_connect_swapped(pane->scroller, "edge-reached", G_CALLBACK(on_edge), w);
    GtkWidget *words = gtk_paned_new(GTK_ORIENTATION_HORIZONTAL);
    gtk_paned_pack1(GTK_PANED(words), pane->scroller, TRUE, FALSE);
    gtk_paned_pack2(GTK_PANED(words), gt_code_pane_new(w), TRUE, FALSE);
    gtk_paned_set_position(GTK_PANED(words), width * 55 / 100);
    pane->pages = gt_widget_styled(gtk_stack_new(), "paper");
    gtk_stack_set_homogeneous(GTK_STACK(pane->pages), FALSE);
    gtk_stack_add_named(GTK_STACK(pane->pages), words, "words");
    gtk_stack_add_named(GTK_STACK(pane->pages), gt_graph_pane_new(w), "graph");
    GtkWidget *box = gt_widget_box(GTK_ORIENTATION_VERTICAL, 0, 0);
    gt_widget_add(box, heading_new(w), false);
    gt_widget_add(box, pane->pages, true);
    return box;
}
