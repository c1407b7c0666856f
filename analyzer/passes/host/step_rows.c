#include "analyzer/passes/host/step_rows.h"

#include "common/alloc.h"

void gt_step_rows_store(gt_budget_entries *entries, const gt_row_sources *sources, size_t rows,
                        int64_t gpus)
{
    gt_step_costs_finish(&entries->steps);
    size_t *first_of = gt_alloc(entries->list.count, sizeof *first_of);
    int64_t *row_ns = gt_alloc(rows + 1, sizeof *row_ns);
    for (size_t i = sources->count; i-- > 0;)
        first_of[sources->items[i].entry] = i;
    for (size_t s = 0; s < entries->steps.slowest.count; s++) {
        const gt_costed_step *step = &entries->steps.slowest.items[s];
        for (size_t c = 0; c < step->costs.count; c++) {
            int64_t entry = gt_budget_entries_root(entries, step->costs.items[c].entry);
            double ns = (double)step->costs.items[c].ns / (double)gpus;
            double whole_ns = (double)gt_max(1, entries->list.items[entry].ns);
            for (size_t i = first_of[entry]; i < sources->count && sources->items[i].entry == entry;
                 i++)
                row_ns[sources->items[i].row] +=
                    (int64_t)(ns * ((double)sources->items[i].ns / whole_ns) + 0.5);
        }
        for (size_t row = 1; row <= rows; row++) {
            if (row_ns[row] > 0)
                gt_inserter_add(entries->run->out, &gt_step_cost_table,
                                &(gt_step_cost_row){0, step->number, (int64_t)row, row_ns[row]});
            row_ns[row] = 0;
        }
    }
    free(row_ns);
    free(first_of);
}
