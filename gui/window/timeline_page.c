/* The timeline's page: the findings, the canvas, and the details of the selection. */
#include "common/text.h"
#include "gui/window/widgets.h"
#include "gui/window/window.h"

static void keep(void *unused)
{
    (void)unused;
}

static GtkWidget *build(gt_window *w)
{
    int width = w->first_size.width, height = w->first_size.height;
    GtkWidget *timeline = gt_widget_box(GTK_ORIENTATION_VERTICAL, 0, 0);
    gt_widget_add(timeline, gt_search_bar_new(w), false);
    gt_widget_add(timeline, gt_canvas_new(w), true);
    GtkWidget *right = gtk_paned_new(GTK_ORIENTATION_VERTICAL);
    gtk_paned_pack1(GTK_PANED(right), timeline, TRUE, FALSE);
    int list_width = CLAMP(width * 22 / 100, 240, 380);
    GtkWidget *details = gt_details_pane_new(w, width - list_width);
    gtk_widget_set_size_request(details, -1, CLAMP(height * 31 / 100, 120, 330));
    gtk_paned_pack2(GTK_PANED(right), details, FALSE, TRUE);
    GtkWidget *both = gtk_paned_new(GTK_ORIENTATION_HORIZONTAL);
    gtk_paned_pack1(GTK_PANED(both), gt_findings_pane_new(w), FALSE, TRUE);
    gtk_paned_pack2(GTK_PANED(both), right, TRUE, FALSE);
    gtk_paned_set_position(GTK_PANED(both), list_width);
    return gt_page_keep(both, w, keep);
}

static void add_stack(gt_text *text, const gt_trace *trace, int64_t stack)
{
    for (; gt_trace_stack(trace, stack)->id;
         stack = MIN(gt_trace_stack(trace, stack)->caller, stack - 1)) {
        const gt_frame_row *frame = gt_trace_frame(trace, gt_trace_stack(trace, stack)->frame);
        char *place = gt_site_label(NULL, gt_trace_text(trace, frame->file), frame->line,
                                    gt_trace_module(trace, frame->module)->path, frame->offset);
        const char *function = gt_trace_text(trace, frame->function);
        char *line = gt_shown_format("  %s  %s", place, function ? function : "");
        gt_text_add(text, "\n%s", line);
        free(line);
        free(place);
    }
}

static char *copy(void *state)
{
    const gt_details *details = &((const gt_window *)state)->details.details;
    char *words = gt_details_text(details);
    gt_text text = {0};
    gt_text_add(&text, "%s", words);
    if (details->stack) {
        gt_text_add(&text, "\nStack:");
        add_stack(&text, details->part->trace, details->stack);
    }
    free(words);
    return gt_text_take(&text);
}

static GtkWidget *search_entry(void *state)
{
    gt_window *w = state;
    gtk_search_bar_set_search_mode(GTK_SEARCH_BAR(w->search_bar), TRUE);
    return w->search_entry;
}

const gt_page gt_page_timeline = {.name = "timeline",
                                  .title = "Timeline",
                                  .build = build,
                                  .copy = copy,
                                  .search_entry = search_entry,
                                  .lasting = true};
