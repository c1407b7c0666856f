#include "analyzer/report/time_comparison.h"

#include "analyzer/findings/finding.h"
#include "analyzer/report/top.h"
#include "common/alloc.h"
#include "common/path.h"
#include "common/units.h"

enum {
    MOST_SHOWN = 5,
    /* The text shows changes from this part of the larger total on. */
    NOTABLE_PART = 50,
};

static const struct {
    const char *heading, *key;
} tables[GT_COMPARED_TABLES] = {
    [GT_COMPARED_CAUSES] = {"Budget", "budget"},
    [GT_COMPARED_LINES] = {"GPU time by line", "gpu_lines"},
    [GT_COMPARED_KERNELS] = {"GPU time by kernel", "kernels"},
};

static bool has_budgets(const gt_analysis *before, const gt_analysis *after)
{
    return gt_summary_uses_gpu(before->summary) && gt_summary_uses_gpu(after->summary);
}

bool gt_time_comparison_by_step(const gt_analysis *before, const gt_analysis *after)
{
    return before->summary->window_steps > 0 && after->summary->window_steps > 0;
}

static gt_time_change *add(gt_time_changes *table, const char *name, int side, int64_t ns)
{
    int64_t number = gt_intern_string(&table->names, name);
    if ((size_t)number > table->changes.count)
        gt_vector_push(&table->changes,
                       (gt_time_change){gt_intern_get(&table->names, number), .order = number});
    int64_t *sum_ns = &table->changes.items[number - 1].ns[side];
    *sum_ns = gt_sum(*sum_ns, gt_max(0, ns));
    table->total_ns[side] = gt_sum(table->total_ns[side], gt_max(0, ns));
    return &table->changes.items[number - 1];
}

static void add_budget(gt_time_changes *table, const gt_analysis *analysis, int side)
{
    gt_rows rows;
    gt_error ignored;
    gt_rows_load(&rows, analysis->derived, &gt_budget_table, "WHERE cause NOT NULL ORDER BY id",
                 &ignored);
    for (int64_t id = 1; id <= (int64_t)rows.count; id++) {
        const gt_budget_row *row = gt_rows_get(&rows, id);
        add(table, row->cause, side, row->ns);
    }
    gt_rows_free(&rows);
}

static void add_top(gt_time_changes *table, const gt_analysis *analysis, gt_top_key key, int side)
{
    gt_top top;
    gt_error ignored;
    gt_top_of_gpu(&top, analysis, key, &ignored);
    for (size_t i = 0; i < top.entries.count; i++) {
        const gt_top_entry *entry = &top.entries.items[i];
        char *name = gt_format("%s%s", entry->label ? entry->label : "(not recorded)",
                               entry->row.backward ? ", backward" : "");
        gt_time_change *change = add(table, name, side, entry->row.ns);
        free(name);
        if (entry->row.file == NULL || entry->costliest == NULL)
            continue;
        char *work = gt_format("%s %s", gt_path_base(entry->row.file), entry->costliest);
        change->work = gt_intern_string(&table->works, work);
        free(work);
    }
    gt_top_free(&top);
}

/* A line that only the second run has is one that moved, if the first alone had one like it. */
static void join_moved_lines(gt_time_changes *table)
{
    size_t *gone = gt_alloc(table->works.entries.count + 1, sizeof *gone), kept = 0;
    gt_time_change *changes = table->changes.items;
    for (size_t i = 0; i < table->changes.count; i++) {
        gt_time_change change = changes[i];
        size_t *earlier = &gone[change.work];
        if (change.work && change.ns[0] == 0 && *earlier) {
            changes[*earlier - 1].name = change.name;
            changes[*earlier - 1].ns[1] = change.ns[1];
            *earlier = 0;
            continue;
        }
        changes[kept++] = change;
        if (change.ns[1] == 0 && *earlier == 0)
            *earlier = kept;
    }
    table->changes.count = kept;
    free(gone);
}

static int64_t size_of(const gt_time_change *change)
{
    return llabs(change->ns[1] - change->ns[0]);
}

static int by_size(const void *a, const void *b)
{
    int order = gt_compare(size_of(b), size_of(a));
    return order
               ? order
               : gt_compare(((const gt_time_change *)a)->order, ((const gt_time_change *)b)->order);
}

gt_time_changes gt_time_changes_of(const gt_analysis *before, const gt_analysis *after,
                                   gt_compared_table which)
{
    gt_time_changes table = {0};
    for (int side = 0; side < 2 && has_budgets(before, after); side++) {
        const gt_analysis *analysis = side ? after : before;
        int64_t steps =
            gt_time_comparison_by_step(before, after) ? analysis->summary->window_steps : 1;
        if (which == GT_COMPARED_CAUSES)
            add_budget(&table, analysis, side);
        else
            add_top(&table, analysis, which == GT_COMPARED_LINES ? GT_TOP_LINE : GT_TOP_KERNEL,
                    side);
        table.total_ns[side] /= steps;
        for (size_t i = 0; i < table.changes.count; i++)
            table.changes.items[i].ns[side] /= steps;
    }
    join_moved_lines(&table);
    gt_vector_sort(&table.changes, by_size);
    return table;
}

void gt_time_changes_free(gt_time_changes *table)
{
    gt_vector_free(&table->changes);
    gt_intern_free(&table->names);
    gt_intern_free(&table->works);
}

void gt_time_comparison_text(const gt_analysis *before, const gt_analysis *after,
                             gt_printer *printer)
{
    for (gt_compared_table which = 0; has_budgets(before, after) && which < GT_COMPARED_TABLES;
         which++) {
        gt_time_changes table = gt_time_changes_of(before, after, which);
        int64_t least_ns = gt_max(table.total_ns[0], table.total_ns[1]) / NOTABLE_PART;
        for (size_t i = 0; i < table.changes.count && i < MOST_SHOWN; i++) {
            const gt_time_change *change = &table.changes.items[i];
            if (size_of(change) <= least_ns)
                break;
            if (i == 0)
                gt_print_styled(printer, GT_STYLE_STRONG, "\n%s%s:\n", tables[which].heading,
                                gt_time_comparison_by_step(before, after) ? ", in a step" : "");
            gt_print(printer, "  %9s -> %9s  %.72s\n",
                     change->ns[0] ? GT_TIME(change->ns[0]) : "none",
                     change->ns[1] ? GT_TIME(change->ns[1]) : "none", change->name);
        }
        gt_time_changes_free(&table);
    }
}

void gt_time_comparison_json(const gt_analysis *before, const gt_analysis *after, gt_json *json)
{
    if (!has_budgets(before, after)) {
        gt_json_string(json, "time", NULL);
        return;
    }
    gt_json_begin_object(json, "time");
    gt_json_bool(json, "per_step", gt_time_comparison_by_step(before, after));
    for (gt_compared_table which = 0; which < GT_COMPARED_TABLES; which++) {
        gt_time_changes table = gt_time_changes_of(before, after, which);
        gt_json_begin_array(json, tables[which].key);
        for (size_t i = 0; i < table.changes.count; i++) {
            gt_json_begin_object(json, NULL);
            gt_json_string(json, "name", table.changes.items[i].name);
            gt_json_number(json, "before_ns", table.changes.items[i].ns[0]);
            gt_json_number(json, "after_ns", table.changes.items[i].ns[1]);
            gt_json_end_object(json);
        }
        gt_json_end_array(json);
        gt_time_changes_free(&table);
    }
    gt_json_end_object(json);
}
