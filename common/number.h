/* GT_NONE, which stands for a number that a trace did not record, and small helpers for 64-bit
 * arithmetic. */
#ifndef GT_COMMON_NUMBER_H
#define GT_COMMON_NUMBER_H

#include <stdint.h>

/* "Not recorded": NULL in SQL and null in JSON. It is below every real value. */
#define GT_NONE INT64_MIN

static inline int64_t gt_min(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t gt_max(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline int64_t gt_or(int64_t value, int64_t fallback)
{
    return value == GT_NONE ? fallback : value;
}

/* The sum of what is known, held at the limits instead of overflowing. */
static inline int64_t gt_sum(int64_t a, int64_t b)
{
    int64_t sum;
    if (a == GT_NONE || b == GT_NONE)
        return gt_max(a, b);
    if (__builtin_add_overflow(a, b, &sum) || sum == GT_NONE)
        return a > 0 ? INT64_MAX : -INT64_MAX;
    return sum;
}

/* For qsort. */
static inline int gt_compare(int64_t a, int64_t b)
{
    return (a > b) - (a < b);
}

#endif
