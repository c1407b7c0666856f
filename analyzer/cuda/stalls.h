/* A stall is a call that blocked the CPU until GPU work ended or a lock came free. This module
 * decides whether a call stalled, and by which mechanism. CUDA's rules say what a call is expected
 * to wait for, and the recorded times are the evidence: an unexpected wait needs more of it. */
#ifndef GT_CUDA_STALLS_H
#define GT_CUDA_STALLS_H

#include "analyzer/cuda/call.h"

typedef struct gt_stalls gt_stalls;

gt_stalls *gt_stalls_new(const gt_trace *trace);
void gt_stalls_free(gt_stalls *stalls);

/* The kind that a wait in this call would be, going by the call alone. A synchronize is
 * GT_KIND_EXPLICIT_SYNC. */
gt_kind_id gt_stalls_mechanism(const gt_call *call);

/* Must see every call of depth 0, and the unmatched operations, in order. True if the call waited:
 * then all of `stall` is filled but its finding, and its kind is the mechanism. */
bool gt_stalls_judge(gt_stalls *stalls, const gt_call *call, gt_stall *stall);
/* After a lock-wait, the other thread's call. */
const gt_call_row *gt_stalls_holder(const gt_stalls *stalls);

#endif
