/* Whether a level keeps rising through a run, in constant memory. The level is sampled at the ticks
 * of some clock, and only the lowest sample of each stretch is kept, so that memory which comes and
 * goes within an iteration does not count. */
#ifndef GT_COMMON_TREND_H
#define GT_COMMON_TREND_H

#include <stdbool.h>
#include <stdint.h>

enum {
    GT_TREND_STRETCHES = 32,
    GT_TREND_FEWEST_TICKS = 5,
};

/* A zeroed one has no samples. */
typedef struct {
    int64_t floors[GT_TREND_STRETCHES];
    int64_t ticks, last; /* `last` is the level at the latest tick */
    int shift;           /* a stretch has 1 << shift ticks */
} gt_trend;

/* The level was this at every tick that has not been sampled, until the clock showed `ticks`. */
void gt_trend_hold(gt_trend *trend, int64_t ticks, int64_t level);

typedef struct {
    int64_t gain, ticks; /* both 0 if it does not rise */
} gt_rise;

/* The rise that lasts to the end, through the whole run or its second half. It is measured without
 * its first quarter, which may hold the step up from nothing. */
gt_rise gt_trend_rise(const gt_trend *trend);
/* Whether no stretch is lower than the one before, which few random levels pass by chance. */
bool gt_trend_never_falls(const gt_trend *trend);

#endif
