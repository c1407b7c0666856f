/* The tracer's only thread. At each tick it fetches GPU records from CUPTI and opens or closes
 * the capture window; at exit it does the last flush. */
#ifndef GT_COLLECTOR_INJECT_TIMER_H
#define GT_COLLECTOR_INJECT_TIMER_H

void gt_timer_start(void);

/* Fetches the last GPU records as the process ends, waiting for no longer than that. Safe in a
 * signal handler. */
void gt_inject_finish(int patience_ms);

#endif
