/* The capture window: the part of the run that is recorded in full, as chosen by GT_ENV_FROM_NS
 * and the settings after it in wire.h. Outside the window, CUPTI is not asked for GPU records,
 * and calls take no stacks. */
#ifndef GT_COLLECTOR_INJECT_WINDOW_H
#define GT_COLLECTOR_INJECT_WINDOW_H

#include "collector/inject/base.h"

extern atomic_bool gt_window_open;

static inline bool gt_window_is_open(void)
{
    return atomic_load_explicit(&gt_window_open, memory_order_relaxed);
}

/* Reads the settings, and starts afresh. */
void gt_window_configure(void);
/* Opens or closes it as the clock says, and makes CUPTI follow. Returns the time at which this is
 * next needed, or INT64_MAX. */
int64_t gt_window_update(void);
void gt_window_profiler(bool started);
/* Like gt_window_profiler, but captures may nest or overlap. */
void gt_window_capture(bool begun);
/* Whether ranges of this name open it; if so, report each one's begin and end. */
bool gt_window_wants_range(const char *name);
void gt_window_range(bool begun);
/* Whether a recent time lies between its first opening and its last closing. */
bool gt_window_covers(int64_t time_ns);

#endif
