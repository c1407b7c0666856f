/* gt_call is a CUDA call as passes see it: its row in the trace, the GPU operations that it queued,
 * and, if it blocked the CPU, a gt_stall that says for how long and behind which work. */
#ifndef GT_CUDA_CALL_H
#define GT_CUDA_CALL_H

#include "analyzer/findings/finding.h"
#include "schemas/calls.h"

/* A GPU operation that was launched earlier. */
typedef struct {
    int64_t launch, sequence; /* its key in gpu_op */
    int64_t start_ns, end_ns;
    int64_t stream, kind, name;
    int64_t thread, stack; /* of its launch; 0 if unknown */
} gt_work;

typedef struct {
    gt_kind_id kind;
    gt_finding *finding; /* NULL outside --range */
    int64_t start_ns;    /* the call's; for a polling loop, that of its first query */
    int64_t blocked_ns;  /* from start_ns until the work ended, and never past the call's end */
    gt_scope scope;      /* what it turned out to be ordered after */
    gt_work waited;      /* the last work to end; zeroed if only the call's duration is known */
    gt_work shown;       /* what took most of the wait: that, or work ahead of it */
    int64_t holder;      /* for lock-wait, the id of the other thread's call */
    int64_t holder_thread;
    bool polled;
    bool repeats_launch; /* a launch, and not known to be its kernel's first in the trace */
} gt_stall;

/* Why a call waits, and the advice for that. run/wait_reason.h finds it. */
typedef struct {
    const gt_advice *advice; /* NULL if the kind's own fix holds */
    gt_copy_direction direction;
    gt_library_frame at; /* the library's own line that waits; its file is NULL if none is named */
    int64_t variant;     /* tells apart findings of one kind, call and site */
} gt_wait_reason;

typedef struct {
    const gt_call_row *row; /* the blank row, with id 0, for unmatched operations */
    const char *name;       /* plain; "" for unmatched operations */
    const gt_call_type *type;
    int64_t start_ns, end_ns; /* equal if the duration is not recorded */
    /* Ids, filled in from the call's operations and its thread's earlier calls where the row
     * lacks them; 0 if unknown. */
    int64_t process, context, device, stream;
    int64_t source, target; /* memory kinds, likewise */
    const gt_gpu_op_row *ops;
    size_t op_count;
    /* What it would wait for if that were busy, given its memory kinds and size. */
    gt_scope scope;
    bool selected;                /* it lies within --range, or that was not given */
    const gt_stall *stall;        /* NULL if it did not wait; only calls of depth 0 can */
    const gt_wait_reason *reason; /* NULL unless it waited or could have */
} gt_call;

static inline bool gt_op_is_timed(const gt_gpu_op_row *op)
{
    return op->start_ns != GT_NONE && op->duration_ns >= 0;
}

static inline int64_t gt_op_end(const gt_gpu_op_row *op)
{
    return op->start_ns + op->duration_ns;
}

#endif
