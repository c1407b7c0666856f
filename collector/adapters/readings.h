/* Takes readings of GPU and host memory before and after the CUDA calls that can change them. Each
 * reading names its cause, the kind of call made since the previous one, from which the analyzer
 * splits nvidia-smi's figure into layers. Call only between gt_inject_enter and gt_inject_leave. */
#ifndef GT_COLLECTOR_ADAPTERS_READINGS_H
#define GT_COLLECTOR_ADAPTERS_READINGS_H

#include "collector/adapters/adapters.h"
#include "schemas/wire_pools.h"

/* Takes one now, as for a refusal, unless readings have used up their share of the time. */
void gt_readings_take(int device, uint32_t stack);
/* Says that a pool has grown or shrunk. At a new high, a reading follows at the end of the call. */
void gt_readings_pool_changed(int device, bool is_high);

#endif
