#include "collector/record/symbols/address_ranges.h"

#include "common/number.h"

/* Ranges of code hardly overlap, so only this many that start before an address are tried. */
enum {
    LOOK_BACK = 8
};

static int by_start(const void *left, const void *right)
{
    const gt_address_range *a = left, *b = right;
    if (a->low != b->low)
        return a->low < b->low ? -1 : 1;
    return a->rank != b->rank ? gt_compare(a->rank, b->rank)
                              : (a->value < b->value) - (a->value > b->value);
}

void gt_address_ranges_sort(gt_address_ranges *ranges)
{
    gt_vector_sort(ranges, by_start);
}

const gt_address_range *gt_address_ranges_find(const gt_address_ranges *ranges, uint64_t address)
{
    size_t low = 0, high = ranges->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (ranges->items[middle].low <= address)
            low = middle + 1;
        else
            high = middle;
    }
    for (size_t back = 1; back <= LOOK_BACK && back <= low; back++)
        if (address < ranges->items[low - back].high)
            return &ranges->items[low - back];
    return NULL;
}
