/* A range is a named stretch of one thread's time: an NVTX range, or an operator or annotation from
 * a framework's profiler. This has the helpers for one range, and the stack of those that are open.
 */
#ifndef GT_ATTRIBUTION_RANGE_H
#define GT_ATTRIBUTION_RANGE_H

#include "common/vector.h"
#include "store/trace.h"

/* A range that never ended lasts as long as the trace. */
static inline int64_t gt_range_end(const gt_time_range_row *range)
{
    return range->duration_ns < 0 ? GT_TIME_LIMIT : range->start_ns + range->duration_ns;
}

/* Whether the program, rather than a framework, named this stretch of time. */
static inline bool gt_range_is_nvtx(const gt_time_range_row *range)
{
    return range->kind == GT_RANGE_NVTX || range->kind == GT_RANGE_START_END;
}

/* The length of a name without its serial number: that of "ProfilerStep" in "ProfilerStep#12". */
size_t gt_range_stem(const char *name);

typedef GT_VECTOR(gt_time_range_row) gt_range_stack;

void gt_range_stack_push(gt_range_stack *stack, const gt_time_range_row *range);
/* Removes those that have ended by then. */
void gt_range_stack_trim(gt_range_stack *stack, int64_t now_ns);

#endif
