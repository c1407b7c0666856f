#include "common/trend.h"

#include "common/number.h"

static int stretches(const gt_trend *trend)
{
    return trend->ticks ? (int)((trend->ticks - 1) >> trend->shift) + 1 : 0;
}

static void double_stretches(gt_trend *trend)
{
    int used = stretches(trend);
    for (int i = 0; i < used; i += 2)
        trend->floors[i / 2] = gt_min(trend->floors[i], trend->floors[i + 1 < used ? i + 1 : i]);
    trend->shift++;
}

void gt_trend_hold(gt_trend *trend, int64_t ticks, int64_t level)
{
    if (ticks <= trend->ticks)
        return;
    while ((ticks - 1) >> trend->shift >= GT_TREND_STRETCHES)
        double_stretches(trend);
    int used = stretches(trend);
    for (int64_t i = trend->ticks >> trend->shift; i <= (ticks - 1) >> trend->shift; i++)
        trend->floors[i] = i < used ? gt_min(trend->floors[i], level) : level;
    trend->ticks = ticks;
    trend->last = level;
}

typedef struct {
    int64_t low, high;
} spread;

static spread spread_of(const int64_t *floors, int from, int to)
{
    spread result = {floors[from], floors[from]};
    for (int i = from + 1; i < to; i++)
        result = (spread){gt_min(result.low, floors[i]), gt_max(result.high, floors[i])};
    return result;
}

/* Each quarter must lie above the one before and wholly above the one before that, which noise
 * does not do, and the last eighth must still be rising. */
static bool rises(const int64_t *floors, int count)
{
    if (count < GT_TREND_FEWEST_TICKS)
        return false;
    spread quarters[4];
    for (int i = 0; i < 4; i++) {
        quarters[i] = spread_of(floors, count * i / 4, count * (i + 1) / 4);
        if ((i >= 1 && quarters[i].low <= quarters[i - 1].low) ||
            (i >= 2 && quarters[i].low <= quarters[i - 2].high))
            return false;
    }
    return spread_of(floors, count * 7 / 8, count).low > quarters[3].low;
}

gt_rise gt_trend_rise(const gt_trend *trend)
{
    int count = stretches(trend);
    int from = rises(trend->floors, count) ? 0 : count / 2;
    if (!rises(trend->floors + from, count - from))
        return (gt_rise){0, 0};
    from += (count - from) / 4;
    return (gt_rise){trend->floors[count - 1] - trend->floors[from], (int64_t)(count - 1 - from)
                                                                         << trend->shift};
}

bool gt_trend_never_falls(const gt_trend *trend)
{
    for (int i = 1; i < stretches(trend); i++)
        if (trend->floors[i] < trend->floors[i - 1])
            return false;
    return true;
}
