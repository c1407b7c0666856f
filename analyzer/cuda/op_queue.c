#include "analyzer/cuda/op_queue.h"

#include <string.h>

static int64_t duration_of(const gt_queued_op *op)
{
    return op->work.end_ns - op->work.start_ns;
}

void gt_op_queue_push(gt_op_queue *queue, const gt_work *work)
{
    gt_queued_op added = {*work, .all_end_ns = work->end_ns};
    size_t count = queue->ops.count, live = count - queue->head;
    if (live)
        added.all_end_ns = gt_max(work->end_ns, gt_vector_last(&queue->ops)->all_end_ns);
    for (size_t back = 1; back <= live;) {
        gt_queued_op *earlier = &queue->ops.items[count - back];
        if (duration_of(earlier) >= duration_of(&added)) {
            added.to_earlier = back;
            break;
        }
        earlier->to_longer = back;
        back += earlier->to_earlier ? earlier->to_earlier : live;
    }
    gt_vector_push(&queue->ops, added);
}

void gt_op_queue_drop_ended(gt_op_queue *queue, int64_t now_ns)
{
    while (queue->head < queue->ops.count && queue->ops.items[queue->head].work.end_ns <= now_ns)
        queue->head++;
    if (queue->head && queue->head * 2 >= queue->ops.count) {
        queue->ops.count -= queue->head;
        memmove(queue->ops.items, queue->ops.items + queue->head,
                queue->ops.count * sizeof *queue->ops.items);
        queue->head = 0;
    }
}

void gt_op_queue_free(gt_op_queue *queue)
{
    gt_vector_free(&queue->ops);
    queue->head = 0;
}

/* The first that ends after the time, or whose launch is from that one on. */
static size_t search(const gt_op_queue *queue, int64_t time_ns, int64_t launch)
{
    size_t low = queue->head, high = queue->ops.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        const gt_queued_op *op = &queue->ops.items[middle];
        if (op->all_end_ns <= time_ns && op->work.launch < launch)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

size_t gt_op_queue_ended_by(const gt_op_queue *queue, int64_t time_ns)
{
    return search(queue, time_ns, INT64_MAX);
}

size_t gt_op_queue_launched_from(const gt_op_queue *queue, int64_t launch)
{
    return search(queue, INT64_MAX, launch);
}

const gt_work *gt_work_longer(const gt_work *a, const gt_work *b, int64_t now_ns)
{
    return b->end_ns - gt_max(b->start_ns, now_ns) > a->end_ns - gt_max(a->start_ns, now_ns) ? b
                                                                                             : a;
}

const gt_work *gt_op_queue_longest(const gt_op_queue *queue, size_t end, const gt_work *longest,
                                   int64_t now_ns)
{
    for (size_t i = queue->head; i < end;) {
        const gt_queued_op *op = &queue->ops.items[i];
        longest = gt_work_longer(longest, &op->work, now_ns);
        /* One that has not begun outlasts all up to the next longer one. */
        i += op->work.start_ns < now_ns ? 1 : op->to_longer ? op->to_longer : end;
    }
    return longest;
}
