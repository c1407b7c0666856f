/* Stores sampled stacks, in the same tables and with the same symbols as those of calls. */
#ifndef GT_RECORD_SAMPLING_STACK_ROWS_H
#define GT_RECORD_SAMPLING_STACK_ROWS_H

#include "collector/record/ingest/session.h"
#include "collector/record/sampling/batch.h"

typedef struct {
    gt_session *session;
    bool is_brief; /* under a Python line, only the first few native frames are kept */
    gt_map modules, python_frames, places;
} gt_stack_rows;

void gt_stack_rows_init(gt_stack_rows *rows, gt_session *session);
void gt_stack_rows_free(gt_stack_rows *rows);
/* The stack's id in the trace. NULL is 0. */
int64_t gt_stack_rows_store(gt_stack_rows *rows, gt_sampled_stack *stack);

#endif
