#include "collector/record/sampling/batch.h"

gt_sampled_stack *gt_sampled_stack_share(gt_sampled_stack *stack)
{
    if (stack)
        stack->references++;
    return stack;
}

void gt_sampled_stack_release(gt_sampled_stack *stack)
{
    if (stack && --stack->references == 0)
        free(stack);
}

#define MOVE_ITEMS(to, from)                                                                       \
    do {                                                                                           \
        for (size_t i = 0; i < (from)->count; i++)                                                 \
            gt_vector_push(to, (from)->items[i]);                                                  \
        (from)->count = 0;                                                                         \
    } while (0)

void gt_sample_batch_move(gt_sample_batch *to, gt_sample_batch *from)
{
    MOVE_ITEMS(&to->processes, &from->processes);
    MOVE_ITEMS(&to->threads, &from->threads);
    MOVE_ITEMS(&to->spans, &from->spans);
    MOVE_ITEMS(&to->problems, &from->problems);
}

void gt_sample_batch_free(gt_sample_batch *batch)
{
    for (size_t i = 0; i < batch->spans.count; i++)
        gt_sampled_stack_release(batch->spans.items[i].activity.stack);
    for (size_t i = 0; i < batch->problems.count; i++)
        free(batch->problems.items[i]);
    gt_vector_free(&batch->processes);
    gt_vector_free(&batch->threads);
    gt_vector_free(&batch->spans);
    gt_vector_free(&batch->problems);
}
