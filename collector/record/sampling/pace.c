#include "collector/record/sampling/pace.h"

#include <math.h>

enum {
    FAST_PERIOD_NS = 2000000,
    SLOW_PERIOD_NS = 10000000,
    LONGEST_PERIOD_NS = 1000000000,
    /* Up to this pressure, only slow threads give way. */
    SPARED_PRESSURE = 4,
    MOST_PRESSURE = 12,

    /* An hour takes 86 MB at this rate, and the most pressure comes 9 MB ahead of it. */
    BYTES_PER_SECOND = 24000,
    FREE_BYTES = 3000000,
    BYTES_PER_PRESSURE = 500000,
};

/* Of one core. The writer's thread needs about a third as much again. */
static const double most_load = 0.25, load_per_core = 0.08;

int64_t gt_pace_period_ns(double pressure, bool is_fast)
{
    double period_ns = is_fast ? FAST_PERIOD_NS * exp2(fmax(0, pressure - SPARED_PRESSURE))
                               : SLOW_PERIOD_NS * exp2(pressure);
    return (int64_t)fmin(period_ns, LONGEST_PERIOD_NS);
}

double gt_pace_cpu_pressure(double pressure, double load, double cores)
{
    double allowed = fmin(most_load, load_per_core * fmax(cores, 1));
    double change = load > 0 ? log2(load / allowed) : -1;
    return fmax(0, fmin(pressure + fmax(-1, fmin(change, 2)), MOST_PRESSURE));
}

double gt_pace_size_pressure(gt_size_budget *budget, int64_t bytes, int64_t time_ns)
{
    double allowed = (double)(time_ns - budget->time_ns) * 1e-9 * BYTES_PER_SECOND;
    budget->ahead = fmax(0, budget->ahead + (double)bytes - fmax(0, allowed));
    budget->time_ns = time_ns;
    return fmax(0, fmin((budget->ahead - FREE_BYTES) / BYTES_PER_PRESSURE, MOST_PRESSURE));
}

bool gt_pace_is_spent(double size_pressure)
{
    return size_pressure >= MOST_PRESSURE;
}
