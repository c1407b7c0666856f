/* Estimates the median of a long series in bounded memory, from an evenly spaced sample of it. A
 * zeroed gt_median is empty. */
#ifndef GT_COMMON_MEDIAN_H
#define GT_COMMON_MEDIAN_H

#include <stdint.h>

typedef struct {
    int64_t values[512];
    int count;
    int64_t skip, skipped; /* how many are passed over between two that are kept */
} gt_median;

/* Cheaper than zeroing it. */
static inline void gt_median_clear(gt_median *median)
{
    median->count = 0;
    median->skip = median->skipped = 0;
}

void gt_median_add(gt_median *median, int64_t value);
/* `fallback` if nothing was added. */
int64_t gt_median_value(const gt_median *median, int64_t fallback);

#endif
