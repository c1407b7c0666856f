#include "analyzer/passes/host/stretches.h"

#include <string.h>

enum {
    /* The GPU is never this many stretches behind the feed, unless it idles through them. */
    MOST_STRETCHES = 1 << 14,
};

void gt_stretches_add(gt_stretch_list *list, gt_stretch stretch)
{
    if (list->count)
        stretch.span.start_ns = gt_max(stretch.span.start_ns, gt_vector_last(list)->span.end_ns);
    if (stretch.span.end_ns <= stretch.span.start_ns)
        return;
    if (list->count == MOST_STRETCHES) {
        list->count /= 2;
        memmove(list->items, list->items + list->count, list->count * sizeof *list->items);
    }
    gt_vector_push(list, stretch);
}

size_t gt_stretches_first(const gt_stretch_list *list, int64_t time_ns)
{
    size_t low = 0, high = list->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (list->items[middle].span.end_ns <= time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
