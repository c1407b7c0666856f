#include "collector/inject/correlation.h"

#include <stdatomic.h>

/* A recent id. It moves in strides, so that launching threads seldom write to it. */
static _Atomic uint64_t recent_correlation;

uint64_t gt_correlation_widen(uint32_t correlation)
{
    uint64_t recent = atomic_load_explicit(&recent_correlation, memory_order_relaxed);
    int64_t wide = (int64_t)recent + (int32_t)(correlation - (uint32_t)recent);
    return correlation && wide > 0 ? (uint64_t)wide : correlation;
}

uint64_t gt_correlation_advance(uint32_t correlation)
{
    uint64_t wide = gt_correlation_widen(correlation);
    if (wide > atomic_load_explicit(&recent_correlation, memory_order_relaxed) + (1 << 20))
        recent_correlation = wide;
    return wide;
}
