/* Subscribes to CUPTI's callbacks, and turns the entry to and the exit from each CUDA call into
 * that call's record. */
#ifndef GT_COLLECTOR_INJECT_CALLS_H
#define GT_COLLECTOR_INJECT_CALLS_H

#include <stdbool.h>

/* Subscribes to CUPTI, or stops the recording with the reason. */
bool gt_calls_start(bool light, bool all_calls);
void gt_calls_stop(void);

#endif
