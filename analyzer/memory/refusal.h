/* Explains a failed allocation: which limit it hit (the GPU, a pool, other processes), how much was
 * free, and whether the free memory was in pieces too small to use. */
#ifndef GT_MEMORY_REFUSAL_H
#define GT_MEMORY_REFUSAL_H

#include "analyzer/memory/live.h"

enum {
    GT_OUT_OF_MEMORY = 2, /* a call's result, in both the runtime and the driver */
};

/* A thread's last outermost call. */
typedef struct {
    int64_t id, start_ns, end_ns, result;
    const char *name;
} gt_last_call;

/* A request can fail for other reasons: PyTorch tries a handle that the GPU may not permit. */
static inline bool gt_refusal_is_out_of_memory(const gt_memory_event_row *event,
                                               const gt_last_call *call)
{
    return !event->call || event->call != call->id || event->kind == GT_MEMORY_PIECE ||
           gt_or(call->result, GT_OUT_OF_MEMORY) == GT_OUT_OF_MEMORY;
}

typedef enum {
    GT_LIMIT_UNKNOWN,
    GT_LIMIT_SEGMENT, /* the size of an announced region */
    GT_LIMIT_POOL,    /* what a pool is allowed to reserve */
    GT_LIMIT_DEVICE,
    GT_LIMIT_OTHER_PROCESS, /* it would have fitted on the GPU, but for what others hold */
    GT_LIMIT_HOST,
} gt_limit;

/* GT_NONE where the trace does not tell. */
typedef struct {
    gt_limit limit;
    int64_t limit_bytes, asked_bytes, padded_bytes;
    const gt_pool_row *pool; /* the blank row if CUDA itself refused */
    int64_t pool_bytes, pool_used_bytes, pool_free_bytes;
    int64_t largest_free_bytes, gaps;
    int64_t device, device_bytes, device_free_bytes;
    int64_t own_bytes, others_bytes; /* on that GPU */
    const gt_pool_row *idle_pool;    /* the process's other pool that keeps most unused, or NULL */
    int64_t idle_pool_bytes;
    char neighbour[96]; /* the untraced process that holds most there, or "" */
    bool fragmented;    /* the pool has enough free, but in no one piece */
} gt_refusal;

/* `live` must have reached the event. False if the trace cannot be read. */
bool gt_refusal_explain(gt_refusal *refusal, const gt_live *live, const gt_memory_event_row *event,
                        gt_error *error);
/* Its name in tables and JSON. */
const char *gt_limit_name(gt_limit limit);

#endif
