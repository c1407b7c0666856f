#include "collector/record/spans.h"

#include "common/number.h"

/* Ranges of code hardly overlap, so only this many that start before an address are tried. */
enum {
    LOOK_BACK = 8
};

static int by_start(const void *left, const void *right)
{
    const gt_span *a = left, *b = right;
    if (a->low != b->low)
        return a->low < b->low ? -1 : 1;
    return a->rank != b->rank ? gt_compare(a->rank, b->rank)
                              : (a->value < b->value) - (a->value > b->value);
}

void gt_spans_sort(gt_spans *spans)
{
    gt_vector_sort(spans, by_start);
}

const gt_span *gt_spans_find(const gt_spans *spans, uint64_t address)
{
    size_t low = 0, high = spans->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (spans->items[middle].low <= address)
            low = middle + 1;
        else
            high = middle;
    }
    for (size_t back = 1; back <= LOOK_BACK && back <= low; back++)
        if (address < spans->items[low - back].high)
            return &spans->items[low - back];
    return NULL;
}
