/* The first page: the verdict, the budget, the steps, the findings and the memory peak. A click on
 * any of them leads to the timeline. */
#include "analyzer/report/findings.h"
#include "analyzer/report/memory.h"
#include "analyzer/report/verdict.h"
#include "common/alloc.h"
#include "common/text.h"
#include "gui/window/grid.h"
#include "gui/window/time_sections.h"
#include "gui/window/widgets.h"

enum {
    MARGIN = 14,
    MOST_FINDINGS = 12,
    FEWEST_OWNERS = 6, /* in view at once; a taller window has more */
    PIXELS_AN_OWNER = 100,
    FIX_LINES = 3,
};

typedef struct {
    gt_window *w;
    GtkWidget *headline, *sentences, *time, *memory;
    gt_scene_part *part; /* that `time` and `memory` are filled for */
    gt_memory_rows rows;
    const gt_memory_peak_row *peak;
    gt_owner_rows owners;
    int64_t owned_bytes;
    GT_VECTOR(const gt_listed *) findings; /* by row; NULL for the one that stands for the rest */
} overview_page;

static gt_cell owner_cell(void *data, size_t row, int column)
{
    const overview_page *page = data;
    const gt_memory_owner_row *owner = &page->owners.items[row];
    return (gt_cell){owner->bytes, page->owned_bytes, column == 2 ? gt_strdup(owner->label) : NULL};
}

static gt_row_traits owner_traits(void *data, size_t row)
{
    const gt_memory_owner_row *owner = &((const overview_page *)data)->owners.items[row];
    return (gt_row_traits){.file = owner->file, .line = owner->line};
}

static void go_to_peak(void *data, size_t row)
{
    (void)row;
    overview_page *page = data;
    gt_window_go_to_peak(page->w, page->part, page->peak);
}

/* The highest, of any kind of memory. */
static void find_peak(overview_page *page)
{
    page->peak = NULL;
    GT_EACH_ROW (memory_peak, peak, &page->rows.peaks)
        if (!gt_text_equal(peak->kind, "pool") &&
            (!page->peak || gt_or(peak->bytes, peak->pool_used_bytes) >
                                gt_or(page->peak->bytes, page->peak->pool_used_bytes)))
            page->peak = peak;
    page->owners = page->peak ? gt_memory_rows_owners(&page->rows, "peak", page->peak->id)
                              : (gt_owner_rows){0};
    page->owned_bytes = 0;
    for (size_t i = 0; i < page->owners.count; i++)
        page->owned_bytes = gt_sum(page->owned_bytes, page->owners.items[i].bytes);
}

static void fill_memory(overview_page *page)
{
    static const gt_grid_kind kind = {"owner", owner_cell, owner_traits, go_to_peak};
    static const gt_sheet_column columns[] = {
        {"Held", GT_CELL_BYTES}, {"Share", GT_CELL_SHARE}, {"Owner", GT_CELL_TEXT}};
    gt_error error;
    gt_memory_rows_free(&page->rows);
    bool loaded = gt_memory_rows_load(&page->rows, page->part->analysis, &error);
    find_peak(page);
    const gt_memory_peak_row *peak = page->peak;
    char *heading = peak ? gt_memory_peak_heading(&page->rows, peak) : gt_strdup("Memory");
    char *note = !loaded        ? gt_shown(error.message)
                 : peak == NULL ? gt_strdup(gt_trace_recorded(page->part->trace, "allocations")
                                                ? "nothing was allocated"
                                                : "allocations were not recorded")
                 : peak->driver_bytes != GT_NONE
                     ? gt_format("nvidia-smi: %s%s", peak->driver_estimated ? "about " : "",
                                 GT_BYTES(peak->driver_bytes))
                     : NULL;
    /* Without steps, it takes their room. */
    bool roomy = page->part->steps.count == 0;
    GtkWidget *box = roomy ? page->time : page->memory;
    gt_widget_heading(box, heading, note);
    if (page->owners.count) {
        GtkWidget *grid = gt_widget_add(box, gt_grid_new(page->w, &kind, page), roomy);
        gt_grid_fill(grid, columns, GT_COUNT(columns), page->owners.count, NULL);
        gt_grid_fit_rows(gt_widget_styled(grid, "framed"),
                         (size_t)MAX(FEWEST_OWNERS, page->w->first_size.height / PIXELS_AN_OWNER));
    }
    free(note);
    free(heading);
}

static void set_verdict(overview_page *page)
{
    const gt_scene *scene = page->w->view->scene;
    char *headline = gt_verdict_headline(page->part->analysis);
    char *sentences = scene->parts.count > 1 ? gt_scene_verdict(scene)
                                             : gt_verdict_sentences(page->part->analysis);
    char *shown[] = {gt_shown(headline), gt_shown(sentences)};
    gt_widget_set_paragraph(page->headline, shown[0]);
    gt_widget_set_paragraph(page->sentences, shown[1]);
    free(shown[0]);
    free(shown[1]);
    free(sentences);
    free(headline);
}

static void shown(void *state)
{
    overview_page *page = state;
    if (page->part == gt_extent_part(page->w))
        return;
    gt_widget_empty(page->time);
    gt_widget_empty(page->memory);
    page->part = gt_extent_part(page->w);
    set_verdict(page);
    gt_budget_section_add(page->time, page->w, page->part);
    gt_steps_section_add(page->time, page->w, page->part);
    fill_memory(page);
    gtk_widget_show_all(page->time);
    gtk_widget_show_all(page->memory);
}

static void on_finding(overview_page *page, GtkListBoxRow *row)
{
    const gt_listed *finding = page->findings.items[gtk_list_box_row_get_index(row)];
    if (finding)
        gt_window_go_to_finding(page->w, finding);
    else
        gt_window_show_page(page->w, &gt_page_timeline);
}

static GtkWidget *fix_new(const gt_listed *finding)
{
    char *fix = gt_shown_format("Fix: %s", finding->row->fix);
    GtkWidget *label = gt_widget_styled(gt_widget_paragraph(fix, "fix"), "small");
    g_object_set(label, "lines", FIX_LINES, "ellipsize", PANGO_ELLIPSIZE_END, "margin-top", 3,
                 NULL);
    free(fix);
    return label;
}

/* As in the report's text, parts and minor findings are left out. A job's finding is listed once.
 */
static GtkWidget *findings_new(overview_page *page)
{
    const gt_scene *scene = page->w->view->scene;
    GtkWidget *list = gt_widget_styled(gtk_list_box_new(), "findings");
    int64_t others = 0;
    for (size_t i = 0; i < scene->findings.count; i++) {
        const gt_listed *finding = &scene->findings.items[i];
        if (i && finding[-1].number == finding->number)
            continue;
        if (finding->row->minor || finding->row->part_of != GT_NONE ||
            page->findings.count == MOST_FINDINGS) {
            others++;
            continue;
        }
        gt_vector_push(&page->findings, finding);
        gtk_container_add(
            GTK_CONTAINER(list),
            gt_findings_row_new(scene, finding, finding->row->fix ? fix_new(finding) : NULL));
    }
    char *rest = others ? gt_format("%s %s finding%s on the timeline's page", GT_NUMBER(others),
                                    page->findings.count ? "more" : "minor", GT_PLURAL(others))
                        : gt_strdup("No findings");
    if (others || page->findings.count == 0) {
        gt_vector_push(&page->findings, NULL);
        gtk_container_add(GTK_CONTAINER(list), gt_widget_paragraph(rest, "faint"));
    }
    free(rest);
    gtk_list_box_set_selection_mode(GTK_LIST_BOX(list), GTK_SELECTION_NONE);
    g_signal_connect_swapped(list, "row-activated", G_CALLBACK(on_finding), page);
    return gt_widget_styled(gt_widget_scroller(list, GTK_POLICY_NEVER), "framed");
}

static void free_page(void *state)
{
    overview_page *page = state;
    gt_memory_rows_free(&page->rows);
    gt_vector_free(&page->findings);
    free(page);
}

static GtkWidget *column_new(void)
{
    return gt_widget_box(GTK_ORIENTATION_VERTICAL, 6, 0);
}

static GtkWidget *build(gt_window *w)
{
    overview_page *page = GT_NEW(overview_page);
    page->w = w;
    GtkWidget *box = gt_widget_box(GTK_ORIENTATION_VERTICAL, 2, MARGIN);
    GtkWidget *top = gt_widget_add(box, gt_widget_box(GTK_ORIENTATION_HORIZONTAL, 10, 0), false);
    page->headline = gt_widget_add(top, gt_widget_paragraph("", "verdict"), true);
    gt_widget_add(top, gt_extent_part_chooser_new(w), false);
    page->sentences = gt_widget_add(box, gt_widget_paragraph("", NULL), false);
    page->time = column_new();
    page->memory = column_new();
    GtkWidget *right = column_new();
    gt_widget_heading(right, "Findings", NULL);
    gt_widget_add(right, findings_new(page), true);
    gt_widget_add(right, page->memory, false);
    gt_widget_add(box, gt_widget_columns(page->time, right, 4, 3), true);
    return gt_page_keep(gt_widget_sheet(box), page, free_page);
}

static char *copy(void *state)
{
    return gt_scene_verdict(((overview_page *)state)->w->view->scene);
}

const gt_page gt_page_overview = {
    .name = "overview", .title = "Overview", .build = build, .shown = shown, .copy = copy};
