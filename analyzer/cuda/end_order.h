/* Work sets in the order in which their last work ends, so that a wait for many streams need look
 * only at the last few. */
#ifndef GT_CUDA_END_ORDER_H
#define GT_CUDA_END_ORDER_H

#include "analyzer/cuda/ordering.h"

typedef struct {
    int64_t end_ns;
    gt_work_set set;
} gt_set_end;

/* A zeroed one is empty. */
typedef struct {
    GT_VECTOR(gt_set_end) ends;
    size_t head; /* those before it have ended */
} gt_end_order;

/* Moves the set from its old end, if it is still listed there, to a later one. */
void gt_end_order_move(gt_end_order *order, gt_work_set set, int64_t old_ns, int64_t new_ns);
/* Takes out the next set that has ended by then, or returns GT_NO_WORK. */
gt_work_set gt_end_order_pop_ended(gt_end_order *order, int64_t now_ns);

#endif
