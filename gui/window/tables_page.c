/* The GPU's time by line, operator, module or kernel, and the CPU's time by CUDA call. */
#include "analyzer/report/phrases.h"
#include "analyzer/report/top_span.h"
#include "common/alloc.h"
#include "common/text.h"
#include "gui/window/grid.h"
#include "gui/window/widgets.h"

enum {
    CALLS = GT_TOP_KERNEL + 1 /* the tables before it are gt_top_keys */
};

static const char *const titles[] = {"Lines", "Operators", "Modules", "Kernels", "Calls", NULL};

static const struct {
    const char *name, *most, *unnamed;
} tables[] = {
    [GT_TOP_LINE] = {"Line", "Costliest kernel", "This trace has no stacks or ranges."},
    [GT_TOP_OPERATOR] = {"Operator", "Costliest kernel",
                         "Operators show in a trace from PyTorch's profiler; a recording has them "
                         "only for the backward pass and for copies."},
    [GT_TOP_MODULE] = {"Module", "Costliest kernel",
                       "Modules show in the forward pass of a PyTorch recording, from Python 3.11 "
                       "on and without torch.compile."},
    [GT_TOP_KERNEL] = {"Kernel", "Most from", NULL},
    [CALLS] = {"Call", "Most from", NULL},
};

enum {
    TIME,
    SHARE,
    STEP,
    COUNT,
    MEAN,
    NAME,
    PASS,
    MOST,
    NOTE,
    COLUMNS,
};

typedef struct {
    gt_window *w;
    GtkWidget *grid, *search, *footer;
    int table;
    gt_scene_part *part; /* that the sums are of; NULL while there are none */
    gt_top_span sums;
    int64_t steps; /* that times are also divided by, or 0 */
} tables_page;

static const char *name_of(const gt_top_entry *entry)
{
    return entry->label ? entry->label : "(not recorded)";
}

static char *note_of(const tables_page *page, const gt_top_entry *entry)
{
    if (entry->wasteful)
        return gt_format("%s: %s", entry->wasteful, entry->row.waste);
    if (page->table == GT_TOP_LINE)
        return entry->row.file && entry->row.function ? gt_format("in %s", entry->row.function)
                                                      : NULL;
    /* Only the arguments tell a template's instances apart. */
    return gt_strdup(gt_text_equal(entry->row.kernel, entry->label) ? NULL : entry->row.kernel);
}

static gt_cell cell_of(void *data, size_t row, int column)
{
    const tables_page *page = data;
    const gt_top_entry *entry = &page->sums.top.entries.items[row];
    /* Some sources have calls without their durations. */
    int64_t ns = entry->row.ns == 0 && page->table == CALLS ? GT_NONE : entry->row.ns;
    switch (column) {
    case TIME:
    case SHARE:
        return (gt_cell){.number = ns, .whole = page->sums.top.total_ns};
    case STEP:
    case MEAN:
        return (gt_cell){.number =
                             ns == GT_NONE
                                 ? ns
                                 : ns / gt_max(1, column == STEP ? page->steps : entry->row.count)};
    case COUNT:
        return (gt_cell){.number = entry->row.count};
    case NAME:
        return (gt_cell){.text = gt_strdup(name_of(entry))};
    case PASS:
        return (gt_cell){.text = gt_strdup(entry->row.backward ? "backward" : NULL)};
    case MOST:
        return (gt_cell){
            .text = gt_strdup(page->table >= GT_TOP_KERNEL ? entry->most_at : entry->costliest)};
    default:
        return (gt_cell){.text = note_of(page, entry)};
    }
}

static gt_row_traits traits_of(void *data, size_t row)
{
    const gt_top_entry *entry = &((const tables_page *)data)->sums.top.entries.items[row];
    return (gt_row_traits){.file = entry->most_file, .line = entry->most_line};
}

static void activate(void *data, size_t row)
{
    tables_page *page = data;
    const gt_top_entry *entry = &page->sums.top.entries.items[row];
    gt_walk_follow(page->w, page->part, gt_top_span_occurrences(&page->sums, entry), name_of(entry),
                   entry->row.count);
}

static void update_footer(tables_page *page)
{
    const gt_sheet *sheet = gt_grid_sheet(page->grid);
    const gt_top *top = &page->sums.top;
    int64_t ns = 0, count = 0, shown = (int64_t)sheet->order.count;
    bool unnamed = false;
    for (size_t i = 0; i < sheet->order.count; i++) {
        const gt_top_entry *entry = &top->entries.items[sheet->order.items[i]];
        ns = gt_sum(ns, entry->row.ns);
        count = gt_sum(count, entry->row.count);
        unnamed |= entry->label == NULL && entry->row.ns > top->total_ns / 2;
    }
    gt_text text = {0};
    gt_text_add(&text, "%s%s%s row%s", sheet->search ? GT_NUMBER(shown) : "",
                sheet->search ? " of " : "", GT_NUMBER((int64_t)sheet->rows),
                GT_PLURAL(sheet->rows));
    if (ns)
        gt_text_add(&text, ": %s in %s %s%s", GT_TIME(ns), GT_NUMBER(count),
                    page->table == CALLS ? "call" : "GPU operation", GT_PLURAL(count));
    gt_text_add(&text, ". %s",
                unnamed && tables[page->table].unnamed ? tables[page->table].unnamed
                : shown ? "A click goes to a row's occurrences; Ctrl+C copies the table as CSV."
                        : "");
    gtk_label_set_text(GTK_LABEL(page->footer), text.data);
    gt_text_free(&text);
}

static const char *why_empty(const tables_page *page)
{
    const gt_trace *trace = page->part->trace;
    if (page->table == CALLS)
        return gt_trace_recorded(trace, "calls") ? "No CUDA call was made here."
                                                 : "Calls were not recorded.";
    return gt_trace_recorded(trace, "gpu_ops") && !trace->light
               ? "The GPU ran nothing here."
               : "The GPU's work was not recorded.";
}

static void fill(tables_page *page)
{
    gt_top_span_free(&page->sums);
    page->part = gt_extent_part(page->w);
    const gt_analysis *analysis = page->part->analysis;
    gt_span span = gt_extent_span(page->w);
    gt_error error;
    bool read = page->table == CALLS ? gt_top_span_of_calls(&page->sums, analysis, span, &error)
                                     : gt_top_span_of_gpu(&page->sums, analysis,
                                                          (gt_top_key)page->table, span, &error);
    page->steps = gt_span_is_zeroed(span) && gt_report_by_step(analysis->summary)
                      ? analysis->summary->window_steps
                      : 0;
    const gt_sheet_column columns[COLUMNS] = {
        [TIME] = {page->table == CALLS ? "Time" : "GPU time", GT_CELL_TIME},
        [SHARE] = {"Share", GT_CELL_SHARE},
        [STEP] = {page->steps ? "A step" : NULL, GT_CELL_TIME},
        [COUNT] = {"Count", GT_CELL_COUNT},
        [MEAN] = {"Mean", GT_CELL_TIME},
        [NAME] = {tables[page->table].name, GT_CELL_TEXT},
        [PASS] = {page->table == CALLS ? NULL : "Pass", GT_CELL_TEXT},
        [MOST] = {tables[page->table].most, GT_CELL_TEXT},
        [NOTE] = {page->table == CALLS ? NULL : "Note", GT_CELL_REMARK},
    };
    gt_grid_fill(page->grid, columns, COLUMNS, page->sums.top.entries.count,
                 read ? why_empty(page) : error.message);
    update_footer(page);
}

static void shown(void *state)
{
    tables_page *page = state;
    gt_span span = gt_extent_span(page->w), had = page->sums.source.span;
    if (page->part != gt_extent_part(page->w) || span.start_ns != had.start_ns ||
        span.end_ns != had.end_ns)
        fill(page);
}

static void on_table(void *data, int table)
{
    ((tables_page *)data)->table = table;
    fill(data);
}

static void on_search(tables_page *page)
{
    gt_grid_search(page->grid, gtk_entry_get_text(GTK_ENTRY(page->search)));
    update_footer(page);
}

static void free_page(void *state)
{
    gt_top_span_free(&((tables_page *)state)->sums);
    free(state);
}

static GtkWidget *build(gt_window *w)
{
    static const gt_grid_kind kind = {"row", cell_of, traits_of, activate};
    tables_page *page = GT_NEW(tables_page);
    page->w = w;
    GtkWidget *box = gt_widget_box(GTK_ORIENTATION_VERTICAL, 0, 0);
    GtkWidget *bar = gt_widget_toolbar(box);
    gt_widget_add(bar, gt_widget_choices(titles, on_table, page), false);
    gt_widget_add(bar, gt_extent_limit_chooser_new(w), false);
    gt_widget_add(bar, gt_extent_part_chooser_new(w), false);
    page->search = gt_widget_search(bar, "Search the table");
    g_signal_connect_swapped(page->search, "changed", G_CALLBACK(on_search), page);
    page->grid = gt_widget_add(box, gt_grid_new(w, &kind, page), true);
    gt_grid_sort(page->grid, TIME, true);
    page->footer = gt_widget_add(box, gt_widget_line("", "footer", PANGO_ELLIPSIZE_END), false);
    return gt_page_keep(box, page, free_page);
}

static char *copy(void *state)
{
    return gt_sheet_csv(gt_grid_sheet(((tables_page *)state)->grid));
}

static GtkWidget *search_entry(void *state)
{
    return ((tables_page *)state)->search;
}

const gt_page gt_page_tables = {.name = "tables",
                                .title = "Tables",
                                .build = build,
                                .shown = shown,
                                .copy = copy,
                                .search_entry = search_entry};
