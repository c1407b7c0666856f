/* Records page faults and migrations of managed memory, from CUPTI's unified-memory counters.
 * The counters slow down paging and cost time to start, so they start only when a program shows
 * that it uses managed memory, unless GPUTRACE_MANAGED says otherwise. */
#ifndef GT_COLLECTOR_INJECT_MANAGED_H
#define GT_COLLECTOR_INJECT_MANAGED_H

#include "collector/inject/spool.h"

void gt_managed_configure(void);
/* Starts them, once. Call it with a context in place. */
void gt_managed_start(bool only_if_asked);
/* `record` is CUPTI's. */
void gt_managed_write(struct gt_lane_writer *writer, const void *record, int64_t clock_offset_ns);

#endif
