#include "gui/window/compare_tables.h"

#include "analyzer/report/time_comparison.h"
#include "common/alloc.h"
#include "common/text.h"
#include "gui/window/grid.h"
#include "gui/window/widgets.h"

static const gt_analysis *analysis_of(const gt_window *w, int side)
{
    return w->compared[side]->scene->parts.items[0]->analysis;
}

/* A box with a title and `controls` in its first line, which is as tall with them as without. */
static GtkWidget *section_new(const char *title, const char *note, GtkWidget *controls)
{
    GtkWidget *box = gt_widget_box(GTK_ORIENTATION_VERTICAL, 4, 0);
    GtkWidget *heading = gt_widget_heading(box, title, note);
    g_object_set(heading, "height-request", 28, "margin-top", 0, NULL);
    if (controls)
        gt_widget_add(heading, gt_widget_styled(controls, "compact"), false);
    return box;
}

typedef struct {
    gt_window *w;
    gt_finding_pairs pairs;
} finding_table;

/* As it is now, or else as it was. */
static const gt_listed *listed_of(const finding_table *table, size_t row)
{
    const gt_finding_pair *pair = &table->pairs.items[row];
    return gt_scene_listed(table->w->compared[pair->after != NULL]->scene,
                           pair->after ? pair->after : pair->before);
}

static char *costs_of(const finding_table *table, size_t row)
{
    const gt_finding_pair *pair = &table->pairs.items[row];
    if (pair->doubt)
        return gt_strdup(pair->doubt);
    char *now = gt_finding_costs(listed_of(table, row));
    if (pair->outcome != GT_OUTCOME_CHANGED)
        return now;
    char *before = gt_finding_costs(gt_scene_listed(table->w->compared[0]->scene, pair->before));
    char *both = gt_format("%s; was: %s", now, before);
    free(before);
    free(now);
    return both;
}

static gt_cell finding_cell(void *data, size_t row, int column)
{
    const finding_table *table = data;
    const gt_finding_row *finding = listed_of(table, row)->row;
    return (gt_cell){.text = column == 0
                                 ? gt_strdup(gt_outcome_names[table->pairs.items[row].outcome])
                             : column == 1 ? gt_finding_place(finding)
                             : column == 2 ? gt_finding_title(finding)
                                           : costs_of(table, row)};
}

static gt_row_traits finding_traits(void *data, size_t row)
{
    const finding_table *table = data;
    const gt_theme *theme = table->w->theme;
    const gt_finding_row *finding = listed_of(table, row)->row;
    gt_outcome outcome = table->pairs.items[row].outcome;
    return (gt_row_traits){outcome == GT_OUTCOME_FIXED     ? theme->copy
                           : outcome == GT_OUTCOME_NEW     ? theme->alarm
                           : outcome == GT_OUTCOME_CHANGED ? theme->idle
                                                           : theme->other_wait,
                           .file = finding->file, .line = finding->line};
}

static void go_to_finding(void *data, size_t row)
{
    finding_table *table = data;
    gt_window_turn_to(table->w, table->pairs.items[row].after != NULL);
    gt_window_go_to_finding(table->w, listed_of(table, row));
}

static void free_findings(void *data)
{
    gt_finding_pairs_free(&((finding_table *)data)->pairs);
    free(data);
}

static int by_outcome(const void *a, const void *b)
{
    const gt_finding_pair *left = a, *right = b;
    int order = gt_compare(left->outcome, right->outcome);
    return order ? order
                 : gt_compare((left->before ? left->before : left->after)->rank,
                              (right->before ? right->before : right->after)->rank);
}

GtkWidget *gt_compare_findings_new(gt_window *w, gt_finding_pairs pairs)
{
    static const gt_grid_kind kind = {"outcome", finding_cell, finding_traits, go_to_finding};
    static const gt_sheet_column columns[] = {{"Outcome", GT_CELL_TEXT},
                                              {"Where", GT_CELL_TEXT},
                                              {"Finding", GT_CELL_TEXT},
                                              {"Costs", GT_CELL_REMARK}};
    finding_table *table = GT_NEW(finding_table);
    *table = (finding_table){w, pairs};
    gt_vector_sort(&table->pairs, by_outcome);
    GtkWidget *box = section_new("Findings", NULL, NULL);
    GtkWidget *grid = gt_widget_add(box, gt_grid_new(w, &kind, table), true);
    gt_grid_fill(gt_widget_styled(grid, "framed"), columns, GT_COUNT(columns), pairs.count,
                 "Neither run has a fault to compare.");
    return gt_page_keep(box, table, free_findings);
}

typedef struct {
    gt_window *w;
    GtkWidget *grid;
    gt_time_changes changes;
    GT_VECTOR(gt_measure) rows;
} change_table;

static gt_cell change_cell(void *data, size_t row, int column)
{
    const gt_measure *measure = &((const change_table *)data)->rows.items[row];
    const int64_t *values = measure->values;
    if (column == 0)
        return (gt_cell){.text = gt_strdup(measure->label)};
    if (column == 3)
        return (gt_cell){values[0] == GT_NONE || values[1] == GT_NONE ? GT_NONE
                                                                      : values[1] - values[0],
                         .text = gt_measure_change(measure)};
    int64_t value = values[column - 1];
    return (gt_cell){value, .text = gt_strdup(value == 0         ? "none"
                                              : measure->is_time ? GT_TIME(value)
                                                                 : GT_BYTES(value))};
}

static void show_changes(void *data, int choice)
{
    change_table *table = data;
    const gt_analysis *before = analysis_of(table->w, 0), *after = analysis_of(table->w, 1);
    bool totals = choice == GT_COMPARED_TABLES;
    gt_measure measures[GT_MEASURES];
    gt_time_changes_free(&table->changes);
    table->changes = totals ? (gt_time_changes){0}
                            : gt_time_changes_of(before, after, (gt_compared_table)choice);
    table->rows.count = 0;
    for (size_t i = 0; i < table->changes.changes.count; i++) {
        const gt_time_change *change = &table->changes.changes.items[i];
        if (change->ns[0] || change->ns[1])
            gt_vector_push(&table->rows,
                           (gt_measure){change->name, NULL, true, {change->ns[0], change->ns[1]}});
    }
    if (totals)
        gt_comparison_measures(before, after, measures);
    for (size_t i = 0; totals && i < GT_MEASURES; i++)
        if (measures[i].values[0] > 0 || measures[i].values[1] > 0)
            gt_vector_push(&table->rows, measures[i]);
    /* The totals are times and sizes, so their columns have no one unit. */
    gt_cell_type type = totals ? GT_CELL_COUNT : GT_CELL_TIME;
    const gt_sheet_column columns[] = {{totals ? "The whole run"
                                        : gt_time_comparison_by_step(before, after) ? "In a step"
                                                                                    : "In all",
                                        GT_CELL_TEXT},
                                       {"Before", type},
                                       {"After", type},
                                       {"Change", type}};
    gt_grid_fill(table->grid, columns, GT_COUNT(columns), table->rows.count,
                 "A run has no GPU work to compare.");
}

static void free_changes(void *data)
{
    change_table *table = data;
    gt_time_changes_free(&table->changes);
    gt_vector_free(&table->rows);
    free(table);
}

GtkWidget *gt_compare_changes_new(gt_window *w)
{
    static const gt_grid_kind kind = {.name = "change", .cell = change_cell};
    static const char *const titles[] = {"Budget", "Lines", "Kernels", "Totals", NULL};
    change_table *table = GT_NEW(change_table);
    table->w = w;
    GtkWidget *box = section_new("Changes", NULL, gt_widget_choices(titles, show_changes, table));
    table->grid =
        gt_widget_add(box, gt_widget_styled(gt_grid_new(w, &kind, table), "framed"), true);
    show_changes(table, GT_COMPARED_CAUSES);
    return gt_page_keep(box, table, free_changes);
}
