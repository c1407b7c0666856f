#include "common/median.h"

#include <stdlib.h>

#include "common/error.h"
#include "common/number.h"

void gt_median_add(gt_median *median, int64_t value)
{
    if (median->skipped++ < median->skip)
        return;
    median->skipped = 0;
    if (median->count == GT_COUNT(median->values)) {
        median->count /= 2;
        for (int i = 0; i < median->count; i++)
            median->values[i] = median->values[2 * i + (i & 1)];
        /* The spacing doubles, but stays odd so as not to fall in step with a loop of two. */
        median->skip = median->skip ? 2 * median->skip : 2;
    }
    median->values[median->count++] = value;
}

static int by_value(const void *a, const void *b)
{
    return gt_compare(*(const int64_t *)a, *(const int64_t *)b);
}

int64_t gt_median_value(const gt_median *median, int64_t fallback)
{
    if (!median->count)
        return fallback;
    gt_median sorted = *median;
    qsort(sorted.values, (size_t)sorted.count, sizeof *sorted.values, by_value);
    return sorted.values[(sorted.count - 1) / 2];
}
