/* A stack, with the user's frame first, under the source lines of the selected frame. */
#include <inttypes.h>

#include "analyzer/attribution/symbol.h"
#include "analyzer/report/source.h"
#include "common/alloc.h"
#include "common/path.h"
#include "gui/window/widgets.h"
#include "gui/window/window.h"

enum {
    CONTEXT_LINES = 2,
    MOST_FRAMES = 300,
};

enum {
    COLUMN_ROLE,
    COLUMN_FUNCTION,
    COLUMN_PLACE,
    COLUMN_TIP,
    COLUMN_WEIGHT,
    COLUMN_FRAME,
    COLUMNS,
};

static void add_source_line(GtkWidget *box, int64_t number, const char *text, bool culprit)
{
    char *line = gt_shown_format("%s%5" PRId64 "  %s", culprit ? "▶" : " ", number, text);
    GtkWidget *label = gt_widget_line(line, "code", PANGO_ELLIPSIZE_END);
    gtk_widget_set_tooltip_text(label, line);
    gt_widget_add(box, gt_widget_styled(label, culprit ? "culprit" : NULL), false);
    free(line);
}

/* Without the indentation that they share. False if the line itself is missing. */
static bool add_source(GtkWidget *box, const char *path, int64_t line)
{
    char *texts[2 * CONTEXT_LINES + 1];
    size_t indent = SIZE_MAX;
    for (int i = 0; i < (int)GT_COUNT(texts); i++) {
        texts[i] = line + i > CONTEXT_LINES ? gt_source_line(path, line - CONTEXT_LINES + i) : NULL;
        if (texts[i] && texts[i][strspn(texts[i], " ")])
            indent = MIN(indent, strspn(texts[i], " "));
    }
    bool found = texts[CONTEXT_LINES] != NULL;
    for (int i = 0; i < (int)GT_COUNT(texts); i++) {
        if (found && texts[i])
            add_source_line(box, line - CONTEXT_LINES + i, texts[i] + MIN(indent, strlen(texts[i])),
                            i == CONTEXT_LINES);
        free(texts[i]);
    }
    return found;
}

static const char *file_shown(const gt_code_pane *pane)
{
    const gt_frame_row *frame = pane->frame;
    return frame && frame->line > 0 && frame->line < INT32_MAX
               ? gt_trace_text(pane->part->trace, frame->file)
               : NULL;
}

void gt_code_pane_edit(gt_window *w)
{
    if (file_shown(&w->code))
        gt_editor_open(w, file_shown(&w->code), w->code.frame->line);
    else
        gtk_widget_error_bell(w->window);
}

static void on_locate(gt_window *w)
{
    gt_editor_locate(w, file_shown(&w->code), 0);
}

static void add_button(GtkWidget *box, gt_window *w, const char *title, const char *tip,
                       void (*act)(gt_window *w))
{
    GtkWidget *button = gt_widget_styled(gtk_button_new_with_label(title), "slim");
    g_object_set(gt_widget_add(box, button, false), "tooltip-text", tip, "valign", GTK_ALIGN_CENTER,
                 "focus-on-click", FALSE, NULL);
    g_signal_connect_swapped(button, "clicked", G_CALLBACK(act), w);
}

void gt_code_pane_refresh(gt_window *w)
{
    const char *file = file_shown(&w->code);
    char *path = file ? gt_source_find(file, w->request.source_dir) : NULL;
    gt_widget_empty(w->code.source);
    GtkWidget *lines =
        gt_widget_add(w->code.source, gt_widget_box(GTK_ORIENTATION_VERTICAL, 0, 0), true);
    if (path == NULL || !add_source(lines, path, w->code.frame->line)) {
        char *text = !file  ? gt_strdup("This frame has no line numbers.")
                     : path ? gt_shown_format("%s has no such line now.", gt_path_base(file))
                            : gt_shown_format("%s is not at hand.", gt_path_base(file));
        GtkWidget *label =
            gt_widget_styled(gt_widget_line(text, "small", PANGO_ELLIPSIZE_MIDDLE), "faint");
        g_object_set(gt_widget_add(lines, label, true), "margin-start", 6, NULL);
        free(text);
    }
    if (path)
        add_button(w->code.source, w, "Edit", "Open this line in your editor (O)",
                   gt_code_pane_edit);
    else if (file)
        add_button(w->code.source, w, "Locate…", "Choose the folder of the sources", on_locate);
    free(path);
    gtk_widget_show_all(w->code.source);
}

static void on_frame(GtkTreeSelection *selection, gt_window *w)
{
    GtkTreeModel *model;
    GtkTreeIter row;
    gint64 frame;
    if (w->updating || !gtk_tree_selection_get_selected(selection, &model, &row))
        return;
    gtk_tree_model_get(model, &row, COLUMN_FRAME, &frame, -1);
    w->code.frame = gt_trace_frame(w->code.part->trace, frame);
    gt_code_pane_refresh(w);
}

static void add_frame(gt_code_pane *pane, int64_t id, const char *role, bool first, int run)
{
    const gt_trace *trace = pane->part->trace;
    const gt_frame_row *frame = gt_trace_frame(trace, id);
    const char *name = gt_trace_text(trace, frame->function);
    const char *file = gt_trace_text(trace, frame->file);
    const char *module = gt_trace_module(trace, frame->module)->path;
    char *plain = frame->kind == GT_FRAME_PYTHON ? gt_strdup(name) : gt_symbol_plain(name);
    char *function =
        run > 1 ? gt_format("(%d frames)", run) : gt_shown(plain ? plain : "(no name)");
    char *place = file && frame->line > 0
                      ? gt_shown_format("%s:%" PRId64, gt_path_base(file), frame->line)
                      : gt_shown(gt_path_base(module ? module : file));
    char *whole = gt_shown(name), *where = gt_shown(file ? file : module);
    char *tip = g_markup_printf_escaped("%s\n%s", whole, where);
    gtk_list_store_insert_with_values(pane->frames, NULL, -1, COLUMN_ROLE, role, COLUMN_FUNCTION,
                                      function, COLUMN_PLACE, place, COLUMN_TIP, tip, COLUMN_WEIGHT,
                                      first ? PANGO_WEIGHT_BOLD : PANGO_WEIGHT_NORMAL, COLUMN_FRAME,
                                      (gint64)id, -1);
    g_free(tip);
    free(whole);
    free(where);
    free(place);
    free(function);
    free(plain);
}

static bool is_plumbing(gt_code_pane *pane, int64_t id, bool above_user)
{
    const gt_frame_row *frame = gt_trace_frame(pane->part->trace, id);
    return frame->function == 0 ||
           (above_user && frame->line <= 0 && !gt_sites_is_user_frame(pane->part->sites, id));
}

/* A run of frames that tell nothing, such as an interpreter's, takes one row. */
static void add_section(gt_code_pane *pane, const int64_t *frames, int count, const char *role,
                        bool above_user)
{
    for (int i = 0, run; i < count; i += MAX(run, 1), role = "") {
        for (run = 0; i + run < count && is_plumbing(pane, frames[i + run], above_user);)
            run++;
        add_frame(pane, frames[i], role, false, run);
    }
}

/* The user's frame, then its callers, then the way down from it into CUDA. */
static void add_frames(gt_code_pane *pane, int64_t stack)
{
    const gt_trace *trace = pane->part->trace;
    int64_t user = gt_sites_user_stack(pane->part->sites, stack);
    int64_t frames[MOST_FRAMES], inward[MOST_FRAMES];
    int count = 0, first = 0;
    for (; gt_trace_stack(trace, stack)->id && count < MOST_FRAMES;
         stack = gt_trace_stack(trace, stack)->caller) {
        first = stack == user ? count : first;
        frames[count++] = gt_trace_stack(trace, stack)->frame;
    }
    if (count == 0)
        return;
    for (int i = 0; i < first; i++)
        inward[i] = frames[first - 1 - i];
    add_frame(pane, frames[first], user ? "your line" : "in", user, 1);
    add_section(pane, frames + first + 1, count - first - 1, "called from", user);
    add_section(pane, inward, first, "it calls", false);
}

bool gt_code_pane_show(gt_window *w, gt_scene_part *part, int64_t stack)
{
    gt_code_pane *pane = &w->code;
    GtkTreeView *list = GTK_TREE_VIEW(pane->list);
    w->updating = true;
    gtk_list_store_clear(pane->frames);
    w->updating = false;
    pane->part = part;
    pane->frame = NULL;
    GtkTreeIter first;
    if (part)
        add_frames(pane, stack);
    if (!gtk_tree_model_get_iter_first(GTK_TREE_MODEL(pane->frames), &first))
        return false;
    gtk_tree_view_columns_autosize(list);
    gtk_tree_selection_select_iter(gtk_tree_view_get_selection(list), &first);
    gtk_adjustment_set_value(gtk_scrollable_get_vadjustment(GTK_SCROLLABLE(list)), 0);
    return true;
}

static void add_column(GtkTreeView *list, int text, PangoEllipsizeMode cut)
{
    GtkCellRenderer *cell = gtk_cell_renderer_text_new();
    g_object_set(cell, "ellipsize", cut, "ypad", 0, "xpad", 5, NULL);
    GtkTreeViewColumn *column =
        gtk_tree_view_column_new_with_attributes("", cell, "text", text, NULL);
    if (text == COLUMN_ROLE)
        g_object_set(cell, "style", PANGO_STYLE_ITALIC, "xalign", 1.0, NULL);
    else
        gtk_tree_view_column_add_attribute(column, cell, "weight", COLUMN_WEIGHT);
    if (text == COLUMN_PLACE)
        g_object_set(cell, "width-chars", 24, NULL);
    gtk_tree_view_column_set_expand(column, text == COLUMN_FUNCTION);
    gtk_tree_view_append_column(list, column);
}

GtkWidget *gt_code_pane_new(gt_window *w)
{
    gt_code_pane *pane = &w->code;
    pane->page = gt_widget_box(GTK_ORIENTATION_VERTICAL, 0, 0);
    pane->source =
        gt_widget_add(pane->page, gt_widget_box(GTK_ORIENTATION_HORIZONTAL, 4, 0), false);
    g_object_set(pane->source, "margin-end", 4, "margin-top", 4, "margin-bottom", 4, NULL);
    gt_widget_add(pane->page, gtk_separator_new(GTK_ORIENTATION_HORIZONTAL), false);
    pane->frames = gtk_list_store_new(COLUMNS, G_TYPE_STRING, G_TYPE_STRING, G_TYPE_STRING,
                                      G_TYPE_STRING, G_TYPE_INT, G_TYPE_INT64);
    pane->list =
        gt_widget_styled(gtk_tree_view_new_with_model(GTK_TREE_MODEL(pane->frames)), "frames");
    g_object_unref(pane->frames);
    GtkTreeView *list = GTK_TREE_VIEW(pane->list);
    g_object_set(list, "headers-visible", FALSE, "enable-search", FALSE, "tooltip-column",
                 COLUMN_TIP, NULL);
    add_column(list, COLUMN_ROLE, PANGO_ELLIPSIZE_NONE);
    add_column(list, COLUMN_FUNCTION, PANGO_ELLIPSIZE_START);
    add_column(list, COLUMN_PLACE, PANGO_ELLIPSIZE_MIDDLE);
    g_signal_connect(gtk_tree_view_get_selection(list), "changed", G_CALLBACK(on_frame), w);
    g_signal_connect_swapped(list, "row-activated", G_CALLBACK(gt_code_pane_edit), w);
    gt_widget_add(pane->page, gt_widget_scroller(pane->list, GTK_POLICY_EXTERNAL), true);
    return pane->page;
}
