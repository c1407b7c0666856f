/* The verdict, the ranked findings, and what the trace lacks. */
#include <inttypes.h>

#include "analyzer/report/findings.h"
#include "analyzer/report/report.h"
#include "common/alloc.h"
#include "common/text.h"
#include "gui/window/widgets.h"
#include "gui/window/window.h"

enum {
    BATCH = 40 /* rows: a trace can have thousands of findings */
};

static void add_text(GtkWidget *box, char *text, const char *style, PangoEllipsizeMode cut)
{
    GtkWidget *label = cut ? gt_widget_line(text, style, cut) : gt_widget_paragraph(text, style);
    if (style && g_str_equal(style, "small"))
        gt_widget_styled(label, "faint");
    gt_widget_add(box, label, false);
    free(text);
}

/* The report's groups. In a job, one finding can be in another group in each trace. */
static void add_heading(GtkListBoxRow *row, GtkListBoxRow *before, void *context)
{
    const gt_window *w = context;
    if (w->updating || w->view == NULL || w->view->scene->parts.count > 1)
        return;
    const gt_listed *finding = &w->view->scene->findings.items[gtk_list_box_row_get_index(row)];
    gt_finding_group group = gt_report_group(finding->row);
    const char *heading = gt_report_group_heading(group);
    if (heading && !gtk_list_box_row_get_header(row) &&
        (!before || gt_report_group(finding[-1].row) != group))
        gtk_list_box_row_set_header(row, gt_widget_label(heading, "section"));
}

/* It breaks only after a dot. */
static char *costs_line(const gt_listed *finding)
{
    char *costs = gt_finding_costs(finding);
    gt_text line = {0};
    gt_text_add(&line, "%s\u00a0· ", gt_finding_kind(finding->row)->name);
    for (const char *at = costs; *at; at++) {
        bool joins = *at == ' ' && at > costs && at[-1] != "·"[1];
        gt_text_add_bytes(&line, joins ? "\u00a0" : at, joins ? 2 : 1);
    }
    free(costs);
    return gt_text_take(&line);
}

GtkWidget *gt_findings_row_new(const gt_scene *scene, const gt_listed *finding, GtkWidget *more)
{
    const gt_finding_row *row = finding->row;
    GtkWidget *box = gt_widget_box(GTK_ORIENTATION_HORIZONTAL, 8, 0);
    char *number = gt_format("%" PRId64, finding->number);
    GtkWidget *rank = gt_widget_styled(gtk_label_new(number), "rank");
    free(number);
    gtk_widget_set_valign(
        gt_widget_styled(rank, gt_report_group(row) == GT_GROUP_FAULT ? "fault" : NULL),
        GTK_ALIGN_START);
    gt_widget_add(box, rank, false);
    GtkWidget *lines = gt_widget_add(box, gt_widget_box(GTK_ORIENTATION_VERTICAL, 1, 0), true);
    char *place = gt_finding_place(row);
    if (place)
        add_text(lines, place, "strong", PANGO_ELLIPSIZE_MIDDLE);
    add_text(lines, gt_finding_title(row), place ? NULL : "strong", PANGO_ELLIPSIZE_NONE);
    add_text(lines, costs_line(finding), "small", PANGO_ELLIPSIZE_NONE);
    if (scene->parts.count > 1)
        add_text(lines, gt_strdup(finding->part->title), "small", PANGO_ELLIPSIZE_MIDDLE);
    if (more)
        gt_widget_add(lines, more, false);
    gtk_widget_show_all(box);
    return box;
}

static void list_until(gt_window *w, size_t count)
{
    gt_findings_pane *pane = &w->findings;
    const gt_scene *scene = w->view->scene;
    for (; pane->listed < MIN(count, scene->findings.count); pane->listed++)
        gtk_container_add(GTK_CONTAINER(pane->list),
                          gt_findings_row_new(scene, &scene->findings.items[pane->listed], NULL));
}

static void on_edge(gt_window *w, GtkPositionType edge)
{
    if (w->view && edge == GTK_POS_BOTTOM)
        list_until(w, w->findings.listed + BATCH);
}

static const gt_listed *finding_of(const gt_window *w, GtkListBoxRow *row)
{
    return w->updating || !w->view || !row
               ? NULL
               : &w->view->scene->findings.items[gtk_list_box_row_get_index(row)];
}

static void on_selected(gt_window *w, GtkListBoxRow *row)
{
    const gt_listed *finding = finding_of(w, row);
    if (finding && finding != w->view->finding)
        gt_window_choose(w, finding);
}

/* A click on the chosen one leads back to it. */
static void on_activated(gt_window *w, GtkListBoxRow *row)
{
    const gt_listed *finding = finding_of(w, row);
    if (finding)
        gt_window_choose(w, finding);
}

static void keep_in_sight(gt_window *w)
{
    GtkListBoxRow *row = gtk_list_box_get_selected_row(GTK_LIST_BOX(w->findings.list));
    GtkAllocation place;
    if (row == NULL || !w->findings.moved)
        return;
    gtk_widget_get_allocation(GTK_WIDGET(row), &place);
    if (place.y < 0)
        return;
    w->findings.moved = false;
    gtk_adjustment_clamp_page(
        gtk_scrolled_window_get_vadjustment(GTK_SCROLLED_WINDOW(w->findings.scroller)), place.y,
        place.y + place.height);
}

GtkWidget *gt_findings_pane_new(gt_window *w)
{
    gt_findings_pane *pane = &w->findings;
    GtkWidget *box = gt_widget_box(GTK_ORIENTATION_VERTICAL, 0, 0);
    pane->verdict = gt_widget_add(box, gt_widget_paragraph("", NULL), false);
    g_object_set(pane->verdict, "margin", 10, NULL);
    gt_widget_add(box, gtk_separator_new(GTK_ORIENTATION_HORIZONTAL), false);
    pane->list = gt_widget_styled(gtk_list_box_new(), "findings");
    GtkWidget *none = gt_widget_styled(gtk_label_new("No findings"), "faint");
    gtk_widget_show(none);
    gtk_list_box_set_placeholder(GTK_LIST_BOX(pane->list), none);
    gtk_list_box_set_header_func(GTK_LIST_BOX(pane->list), add_heading, w, NULL);
    atk_object_set_name(gtk_widget_get_accessible(pane->list), "Findings");
    g_signal_connect_swapped(pane->list, "row-selected", G_CALLBACK(on_selected), w);
    g_signal_connect_swapped(pane->list, "row-activated", G_CALLBACK(on_activated), w);
    pane->scroller = gt_widget_add(box, gt_widget_scroller(pane->list, GTK_POLICY_NEVER), true);
    g_signal_connect_swapped(pane->scroller, "edge-reached", G_CALLBACK(on_edge), w);
    g_signal_connect_data(pane->scroller, "size-allocate", G_CALLBACK(keep_in_sight), w, NULL,
                          G_CONNECT_SWAPPED | G_CONNECT_AFTER);
    pane->caveat_text = gt_widget_paragraph("", "small");
    g_object_set(pane->caveat_text, "margin-top", 6, "yalign", 0.0, NULL);
    GtkWidget *notes = gt_widget_scroller(pane->caveat_text, GTK_POLICY_NEVER);
    gtk_widget_set_size_request(notes, -1, 150);
    pane->caveats = gt_widget_add(box, gtk_expander_new(""), false);
    g_object_set(pane->caveats, "margin", 6, NULL);
    gtk_container_add(GTK_CONTAINER(pane->caveats), notes);
    return box;
}

static void add_note(GPtrArray *notes, const char *text)
{
    char *shown = gt_shown(text);
    if (g_ptr_array_find_with_equal_func(notes, shown, g_str_equal, NULL))
        free(shown);
    else
        g_ptr_array_add(notes, shown);
}

static void fill_notes(gt_findings_pane *pane, const gt_scene *scene)
{
    GPtrArray *notes = g_ptr_array_new_with_free_func(free);
    for (size_t i = 0; i < scene->parts.count; i++) {
        const gt_analysis *analysis = scene->parts.items[i]->analysis;
        for (int64_t id = 1; id <= (int64_t)analysis->trace->notes.count; id++)
            add_note(notes, gt_trace_note(analysis->trace, id)->text);
        for (int64_t id = 1; id <= (int64_t)analysis->caveats.count; id++)
            add_note(notes, ((const gt_caveat_row *)gt_rows_get(&analysis->caveats, id))->text);
    }
    char *title = gt_format("%u note%s on this trace", notes->len, GT_PLURAL(notes->len));
    gtk_expander_set_label(GTK_EXPANDER(pane->caveats), title);
    gtk_widget_set_visible(pane->caveats, notes->len > 0);
    g_ptr_array_add(notes, NULL);
    char *text = g_strjoinv("\n\n", (char **)notes->pdata);
    gtk_label_set_text(GTK_LABEL(pane->caveat_text), text);
    g_free(text);
    free(title);
    g_ptr_array_unref(notes);
}

void gt_findings_pane_fill(gt_window *w)
{
    w->updating = true;
    gt_widget_empty(w->findings.list);
    w->updating = false;
    w->findings.listed = 0;
    if (w->view == NULL)
        return;
    char *verdict = gt_scene_verdict(w->view->scene);
    gt_widget_set_paragraph(w->findings.verdict, verdict);
    free(verdict);
    fill_notes(&w->findings, w->view->scene);
    list_until(w, BATCH);
}

void gt_findings_pane_update(gt_window *w)
{
    GtkListBox *list = GTK_LIST_BOX(w->findings.list);
    if (w->view == NULL || w->view->finding == NULL) {
        gtk_list_box_select_row(list, NULL);
        return;
    }
    size_t index = (size_t)(w->view->finding - w->view->scene->findings.items);
    list_until(w, index + 2);
    GtkListBoxRow *row = gtk_list_box_get_row_at_index(list, (int)index);
    w->findings.moved = true;
    w->updating = true;
    gtk_list_box_select_row(list, row);
    if (gtk_container_get_focus_child(GTK_CONTAINER(list)))
        gtk_widget_grab_focus(GTK_WIDGET(row));
    w->updating = false;
    keep_in_sight(w);
}
