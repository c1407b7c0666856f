#include "analyzer/cuda/end_order.h"

#include <string.h>

/* Of sets that end together, the lowest comes last. */
static size_t position_of(const gt_end_order *order, gt_work_set set, int64_t end_ns)
{
    size_t low = order->head, high = order->ends.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        const gt_set_end *at = &order->ends.items[middle];
        if (at->end_ns < end_ns || (at->end_ns == end_ns && at->set > set))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void gt_end_order_move(gt_end_order *order, gt_work_set set, int64_t old_ns, int64_t new_ns)
{
    if (order->head < order->ends.count && gt_vector_last(&order->ends)->set == set) {
        gt_vector_last(&order->ends)->end_ns = new_ns;
        return;
    }
    size_t from = position_of(order, set, old_ns), to = position_of(order, set, new_ns);
    bool is_listed = from < order->ends.count && order->ends.items[from].set == set;
    if (!is_listed)
        gt_vector_push(&order->ends, (gt_set_end){0});
    gt_set_end *ends = order->ends.items;
    if (is_listed)
        memmove(ends + from, ends + from + 1, (--to - from) * sizeof *ends);
    else
        memmove(ends + to + 1, ends + to, (order->ends.count - 1 - to) * sizeof *ends);
    ends[to] = (gt_set_end){new_ns, set};
}

gt_work_set gt_end_order_pop_ended(gt_end_order *order, int64_t now_ns)
{
    if (order->head < order->ends.count && order->ends.items[order->head].end_ns <= now_ns)
        return order->ends.items[order->head++].set;
    if (order->head && order->head * 2 >= order->ends.count) {
        order->ends.count -= order->head;
        memmove(order->ends.items, order->ends.items + order->head,
                order->ends.count * sizeof *order->ends.items);
        order->head = 0;
    }
    return GT_NO_WORK;
}
