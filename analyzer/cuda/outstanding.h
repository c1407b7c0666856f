/* Tracks the GPU work that has been launched and has not yet ended, as the calls of a trace go by.
 * Stall detection asks it which of that work a call is ordered after. */
#ifndef GT_CUDA_OUTSTANDING_H
#define GT_CUDA_OUTSTANDING_H

#include "analyzer/cuda/call.h"

typedef struct gt_outstanding gt_outstanding;

/* The earlier work within a scope. A zeroed gt_work is none. */
typedef struct {
    gt_work certain; /* the last to end of all that the call must be ordered after */
    gt_work ended;   /* the last to end by the deadline, of all that it may be ordered after */
    bool known;      /* the trace tells which stream, event or device the call names */
} gt_earlier;

gt_outstanding *gt_outstanding_new(const gt_trace *trace);
void gt_outstanding_free(gt_outstanding *outstanding);

/* Asked before the call is added. Only work that ends after the call's start counts. */
gt_earlier gt_outstanding_before(gt_outstanding *outstanding, const gt_call *call, gt_scope scope,
                                 int64_t deadline_ns);
/* How many operations of the call's context have not ended when it starts, and the last of them
 * to end within it. */
size_t gt_outstanding_queue(gt_outstanding *outstanding, const gt_call *call, gt_work *ended);

/* Of the work and all that is ahead of it, in its stream or by way of the legacy stream, what has
 * longest to run at that moment. */
gt_work gt_outstanding_cause(gt_outstanding *outstanding, const gt_work *work, int64_t now_ns);

/* The call has shown that the work in its scope is over. The two clocks differ by microseconds,
 * so without this the next call could seem to wait for the same work. */
void gt_outstanding_settle(gt_outstanding *outstanding, const gt_call *call, gt_scope scope);
/* Takes in the call's operations, and the event that it records or waits for. */
void gt_outstanding_add(gt_outstanding *outstanding, const gt_call *call);

#endif
