/* Turns the driver calls that allocate, map and free into allocations and releases. CUPTI's own
 * memory records are not used: they miss failures, and can crash a correct program. */
#ifndef GT_COLLECTOR_INJECT_ALLOCATE_H
#define GT_COLLECTOR_INJECT_ALLOCATE_H

#include "collector/inject/thread.h"

void gt_allocate_before_free(struct gt_wire_call *call, struct gt_open_call *open);
/* As gt_actions_after. */
bool gt_allocate_after(struct gt_thread *thread, struct gt_open_call *open, int result,
                       int64_t end_ns, struct gt_wire_allocation *allocation);

#endif
