/* Finds out how far each GPU's clock in a source is from the CPU's. Work cannot start before the
 * call that launches it, nor end after a call that waits for it. Each such pair bounds the
 * offset, and a clock is corrected only if the bounds rule out zero. */
#ifndef GT_IMPORT_GPU_CLOCK_H
#define GT_IMPORT_GPU_CLOCK_H

#include "analyzer/import/staged.h"

typedef struct gt_gpu_clocks gt_gpu_clocks;

typedef struct {
    int64_t ahead_ns;       /* to be taken off its times; 0 if they fit as they are */
    int64_t error_ns;       /* by how much some still do not fit, or 0 */
    int64_t first_start_ns; /* of work that has a call, on the GPU's clock; GT_NONE if none */
} gt_gpu_clock;

/* The stage's catalog must be complete. */
gt_gpu_clocks *gt_gpu_clocks_new(const gt_stage *stage);
void gt_gpu_clocks_free(gt_gpu_clocks *clocks);
/* Records come in the order of their calls, each call after its own work, and all with times.
 * `call` is NULL for work whose call is missing. */
void gt_gpu_clocks_add_op(gt_gpu_clocks *clocks, const gt_call_row *call, const gt_gpu_op_row *op);
void gt_gpu_clocks_add_call(gt_gpu_clocks *clocks, const gt_call_row *call,
                            const gt_call_detail *detail);
gt_gpu_clock gt_gpu_clocks_judge(const gt_gpu_clocks *clocks, int64_t device);

#endif
