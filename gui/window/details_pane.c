/* The selection in words, beside its code and its graph. */
#include "common/alloc.h"
#include "gui/window/widgets.h"
#include "gui/window/window.h"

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
    gt_details_pane *pane = &w->details;
    bool code = gt_code_pane_show(w, pane->details.part, stack);
    bool graph = pane->details.finding != NULL;
    w->updating = true;
    gtk_widget_set_visible(w->code.page, code);
    gtk_widget_set_visible(w->graph.page, graph);
    gtk_widget_set_visible(pane->tabs, code || graph);
    gtk_notebook_set_current_page(GTK_NOTEBOOK(pane->tabs),
                                  graph && (pane->prefers_graph || !code));
    w->updating = false;
}

static void on_entry(gt_window *w, GtkListBoxRow *row)
{
    if (row && !w->updating)
        show_code(w, w->details.details.entries.items[gtk_list_box_row_get_index(row)].stack);
}

static GtkWidget *entries_new(gt_window *w, const gt_details *details)
{
    GtkWidget *list = gt_widget_styled(gtk_list_box_new(), "entries");
    bool stacks = false;
    for (size_t i = 0; i < details->entries.count; i++) {
        const gt_entry *entry = &details->entries.items[i];
        GtkWidget *line = gt_widget_box(GTK_ORIENTATION_HORIZONTAL, 10, 0);
        g_object_set(gt_widget_add(line, gt_widget_label(entry->amount, "strong"), false),
                     "width-chars", 9, "xalign", 1.0, NULL);
        g_object_set(gt_widget_add(line, gtk_progress_bar_new(), false), "fraction",
                     CLAMP(entry->share, 0, 1), "valign", GTK_ALIGN_CENTER, "width-request", 60,
                     NULL);
        gt_widget_add(line, gt_widget_line(entry->label, NULL, PANGO_ELLIPSIZE_MIDDLE), true);
        gtk_widget_set_tooltip_text(line, entry->label);
        gtk_container_add(GTK_CONTAINER(list), line);
        stacks |= entry->stack != 0;
    }
    gtk_list_box_set_selection_mode(GTK_LIST_BOX(list),
                                    stacks ? GTK_SELECTION_SINGLE : GTK_SELECTION_NONE);
    g_signal_connect_swapped(list, "row-selected", G_CALLBACK(on_entry), w);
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
    static const gt_job_kind kind = {find_owners, NULL, show_owners, free_inquiry};
    const gt_pick *selection = &w->view->selection;
    const gt_part *part = selection->row->part;
    inquiry *it = GT_NEW(inquiry);
    *it = (inquiry){w,
                    gt_strdup(part->trace->path),
                    &w->request.options,
                    selection->row->device,
                    selection->start_ns - part->timeline->offset_ns,
                    gt_details_of_selection(w->view)};
    gt_details_say(&w->details.details, "Finding the owners…");
    gt_job_start(&w->finding_owners, &kind, it);
}

void gt_details_pane_update(gt_window *w)
{
    gt_details_pane *pane = &w->details;
    const gt_view *view = w->view;
    gt_job_cancel(&w->finding_owners);
    gt_details_free(&pane->details);
    if (view)
        pane->details = gt_details_of_selection(view);
    if (view && view->selection.type == GT_SELECTED_MOMENT &&
        view->selection.row->type == GT_ROW_MEMORY)
        ask_for_owners(w);
    bool steps = view && pane->details.finding && view->occurrence.count > 1;
    gtk_widget_set_visible(pane->stepper, steps);
    if (steps) {
        char *position = gt_occurrence_text(view->finding, &view->occurrence);
        gtk_label_set_text(GTK_LABEL(pane->position), position);
        free(position);
    }
    fill(w);
}

static void on_previous(gt_window *w)
{
    gt_actions_step_occurrence(w, -1);
}

static void on_next(gt_window *w)
{
    gt_actions_step_occurrence(w, 1);
}

static GtkWidget *stepper_new(gt_window *w)
{
    GtkWidget *box = gt_widget_styled(gt_widget_box(GTK_ORIENTATION_HORIZONTAL, 4, 0), "stepper");
    w->details.position = gt_widget_add(box, gt_widget_label("", "small"), false);
    GtkWidget *previous = gt_widget_icon_button(gtk_button_new(), "go-previous-symbolic", "‹",
                                                "Previous occurrence (P)");
    GtkWidget *next =
        gt_widget_icon_button(gtk_button_new(), "go-next-symbolic", "›", "Next occurrence (N)");
    g_signal_connect_swapped(gt_widget_add(box, previous, false), "clicked",
                             G_CALLBACK(on_previous), w);
    g_signal_connect_swapped(gt_widget_add(box, next, false), "clicked", G_CALLBACK(on_next), w);
    gtk_widget_set_valign(box, GTK_ALIGN_START);
    return box;
}

static void on_tab(gt_window *w, GtkWidget *page)
{
    if (!w->updating)
        w->details.prefers_graph = page == w->graph.page;
}

GtkWidget *gt_details_pane_new(gt_window *w, int width)
{
    gt_details_pane *pane = &w->details;
    GtkWidget *top = gt_widget_box(GTK_ORIENTATION_HORIZONTAL, 8, 0);
    g_object_set(top, "margin-start", 10, "margin-end", 8, "margin-top", 6, "margin-bottom", 2,
                 NULL);
    pane->title = gt_widget_add(top, gt_widget_paragraph("", "heading"), true);
    g_object_set(pane->title, "lines", 2, "ellipsize", PANGO_ELLIPSIZE_END, NULL);
    pane->stepper = gt_widget_add(top, stepper_new(w), false);
    pane->text = gt_widget_box(GTK_ORIENTATION_VERTICAL, 5, 10);
    gtk_widget_set_margin_top(pane->text, 0);
    GtkWidget *left = gt_widget_styled(gt_widget_box(GTK_ORIENTATION_VERTICAL, 0, 0), "paper");
    gt_widget_add(left, top, false);
    pane->scroller = gt_widget_add(left, gt_widget_scroller(pane->text, GTK_POLICY_NEVER), true);
    pane->tabs = gt_widget_styled(gtk_notebook_new(), "tabs");
    GtkNotebook *tabs = GTK_NOTEBOOK(pane->tabs);
    gtk_notebook_set_show_border(tabs, FALSE);
    gtk_notebook_append_page(tabs, gt_code_pane_new(w), gtk_label_new("Code"));
    gtk_notebook_append_page(tabs, gt_graph_pane_new(w), gtk_label_new("Graph"));
    g_signal_connect_swapped(tabs, "switch-page", G_CALLBACK(on_tab), w);
    GtkWidget *both = gtk_paned_new(GTK_ORIENTATION_HORIZONTAL);
    gtk_paned_pack1(GTK_PANED(both), left, TRUE, FALSE);
    gtk_paned_pack2(GTK_PANED(both), pane->tabs, TRUE, FALSE);
    gtk_paned_set_position(GTK_PANED(both), width * 57 / 100);
    return both;
}
