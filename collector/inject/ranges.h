/* Records named time ranges and marks, for NVTX and the adapters. Names are not interned:
 * programs put step numbers in them, and the tracer's memory must not grow with the run. */
#ifndef GT_COLLECTOR_INJECT_RANGES_H
#define GT_COLLECTOR_INJECT_RANGES_H

#include "collector/inject/base.h"

/* Only between enter and leave. `domain` is a string or 0,
 * `stack` a stack or 0. gt_range_end takes what gt_range_begin gave. */
uint64_t gt_range_begin(uint32_t domain, const char *name, bool nested, uint32_t stack);
void gt_range_end(uint64_t range, bool nested);
void gt_range_mark(uint32_t domain, const char *name, uint32_t stack);

#endif
