/* Has the kernel take snapshots of a running thread, at a steady pace of its CPU time, through
 * perf_event_open. The thread gets no signal, and the snapshots end with the recorder. Only the
 * latest is kept. Unless perf_event_paranoid is below 2, none is taken inside a system call. */
#ifndef GT_RECORD_SAMPLING_PERF_CLOCK_H
#define GT_RECORD_SAMPLING_PERF_CLOCK_H

#include <stdbool.h>
#include <sys/types.h>

#include "collector/record/sampling/stack_snapshot.h"

typedef struct gt_perf_clock gt_perf_clock;

/* NULL with errno on failure: ENOMEM if the user may lock no more memory. */
gt_perf_clock *gt_perf_clock_open(pid_t tid, int64_t period_ns, bool from_exec);
void gt_perf_clock_close(gt_perf_clock *clock);
/* The new period starts now. */
void gt_perf_clock_set_period(gt_perf_clock *clock, int64_t period_ns);

/* When the latest snapshot was taken, on the monotonic clock; 0 if there is none. It is copied
 * too, unless `snapshot` is NULL. */
int64_t gt_perf_clock_latest(const gt_perf_clock *clock, gt_stack_snapshot *snapshot);

#endif
