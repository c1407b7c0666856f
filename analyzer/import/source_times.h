/* Decides which of a source's timestamps can be true, and where the trace begins. Profilers
 * write zero or wild times for some records, and some files have all the times of a GPU on
 * another clock than the CPU's (gpu_clock.h). */
#ifndef GT_IMPORT_SOURCE_TIMES_H
#define GT_IMPORT_SOURCE_TIMES_H

#include "analyzer/import/staged.h"

void gt_source_times_start(gt_stage *stage);
/* Takes in the time of a record that does not go through `by_call`. */
void gt_source_times_note(gt_stage *stage, int64_t ns, bool is_migration);
/* After the last record: reads `by_call` once, and sets the stage's origin, limits and offsets. */
void gt_source_times_settle(gt_stage *stage);

/* These move a time onto the CPU's clock. */
int64_t gt_source_times_op(const gt_stage *stage, const gt_gpu_op_row *op);
int64_t gt_source_times_migration(const gt_stage *stage, int64_t ns);
/* Whether a call at `call_ns` can have launched work that started at `op_ns`. */
bool gt_source_times_fit(const gt_stage *stage, int64_t call_ns, int64_t op_ns);

#endif
