/* Stores the budget of each of the slowest steps. The steps' costs are kept by entry, and this
 * turns them into the budget's rows. */
#ifndef GT_PASSES_HOST_STEP_ROWS_H
#define GT_PASSES_HOST_STEP_ROWS_H

#include "analyzer/passes/host/budget_entry.h"

/* So much of an entry's time went to the row with that id. */
typedef struct {
    int64_t entry, row, ns;
} gt_row_source;

typedef GT_VECTOR(gt_row_source) gt_row_sources; /* in order of their entries */

/* An entry that went to several rows is split in the same proportions in each step. */
void gt_step_rows_store(gt_budget_entries *entries, const gt_row_sources *sources, size_t rows,
                        int64_t gpus);

#endif
