/* The tracer's one thread. It fetches GPU records, moves the window, and does the last flush. */
#ifndef GT_COLLECTOR_INJECT_TIMER_H
#define GT_COLLECTOR_INJECT_TIMER_H

void gt_timer_start(void);

#endif
