/* One stream's operations that have not ended, in the order of their launches. They end in that
 * order too, a graph's branches aside. No question here walks the whole queue. */
#ifndef GT_CUDA_OP_QUEUE_H
#define GT_CUDA_OP_QUEUE_H

#include "analyzer/cuda/call.h"

typedef struct {
    gt_work work;
    int64_t all_end_ns; /* when it and all before it have ended */
    /* How far back the nearest one is that is no shorter, and how far on the nearest longer one;
     * 0 for none. */
    size_t to_earlier, to_longer;
} gt_queued_op;

/* A zeroed one is empty. */
typedef struct {
    GT_VECTOR(gt_queued_op) ops;
    size_t head; /* those before it have ended */
} gt_op_queue;

void gt_op_queue_push(gt_op_queue *queue, const gt_work *work);
void gt_op_queue_drop_ended(gt_op_queue *queue, int64_t now_ns);
void gt_op_queue_free(gt_op_queue *queue);

/* The position of the first that has not ended by that time, or the count. */
size_t gt_op_queue_ended_by(const gt_op_queue *queue, int64_t time_ns);
/* The position of the first whose launch's id is at least this, or the count. */
size_t gt_op_queue_launched_from(const gt_op_queue *queue, int64_t launch);
/* Of `longest` and those before position `end`, the first that has longest to run at that moment.
 */
const gt_work *gt_op_queue_longest(const gt_op_queue *queue, size_t end, const gt_work *longest,
                                   int64_t now_ns);
/* The same for two. */
const gt_work *gt_work_longer(const gt_work *a, const gt_work *b, int64_t now_ns);

#endif
