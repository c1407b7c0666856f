/* The table of system calls in which a thread can block, and what it waits for in each. */
#ifndef GT_RECORD_SAMPLING_SYSTEM_CALLS_H
#define GT_RECORD_SAMPLING_SYSTEM_CALLS_H

#include "collector/record/sampling/proc_task.h"
#include "schemas/kinds.h"

typedef struct {
    const char *name; /* static; NULL outside a call, and for a call that is not in the table */
    gt_thread_state state;
    uint64_t futex; /* the address that it waits on, or 0 */
    /* The kernel resumed an earlier call after the thread was stopped, and does not say which. */
    bool is_resumed;
} gt_blocking_call;

gt_blocking_call gt_system_call_describe(const gt_task_call *call);

#endif
