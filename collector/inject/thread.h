/* The tracer's state for each of the program's threads, kept apart so that a launch takes no
 * lock. When a thread ends, the next new one inherits its spool chunk and its slot. */
#ifndef GT_COLLECTOR_INJECT_THREAD_H
#define GT_COLLECTOR_INJECT_THREAD_H

#include "collector/inject/open_call.h"
#include "collector/inject/spool.h"
#include "collector/inject/stack.h"
#include "collector/inject/streams.h"

enum {
    GT_MAX_PUSHED_RANGES = 256
};

struct gt_pushed_range {
    const void *domain;
    uint64_t range;
};

/* Where the thread stands in NCCL's functions: see nccl.c. */
struct gt_nccl_state {
    const struct gt_nccl_function *function; /* the outermost, or NULL if it is of no interest */
    unsigned depth, groups;                  /* how many of each it is in */
    uint32_t operations;                     /* recorded, and not yet issued */
    uint32_t launches_before;                /* that function */
    bool is_recorded;                        /* that function's operation */
};

struct gt_thread {
    uint32_t id;
    int saved_errno;
    /* Its thread-local variables. In a loaded library, finding each costs a call. */
    bool *inside;
    int *error_number;
    struct gt_lane_writer writer;
    struct gt_wire_slot *slot; /* in the spool, or else `own_slot` */
    struct gt_stack_cache stacks;
    struct gt_call_state calls;
    struct gt_stream_cache streams;
    struct gt_nccl_state nccl;
    unsigned pushed_count; /* can exceed what `pushed` holds */
    struct gt_pushed_range pushed[GT_MAX_PUSHED_RANGES];
    struct gt_wire_slot own_slot;
    struct gt_thread *next_unused, *older;
};

/* False if nothing is being recorded, or if this thread is already inside the tracer. Otherwise
 * CUDA calls go unrecorded until gt_inject_leave, which also puts errno back. */
bool gt_inject_enter(void);
void gt_inject_leave(void);
uint32_t gt_inject_thread_id(void);
/* The calling thread's native and Python frames; only between enter and leave. */
uint32_t gt_inject_stack(void);

/* gt_inject_enter and gt_inject_leave, with the thread's state at hand: NULL in place of false. */
struct gt_thread *gt_thread_enter(void);

static inline void gt_thread_leave(struct gt_thread *thread)
{
    *thread->inside = false;
    *thread->error_number = thread->saved_errno;
}

/* NULL outside enter and leave. */
struct gt_thread *gt_thread_entered(void);
/* For a forked child. */
void gt_thread_forget_all(void);

/* Says in the slot whether its call is in progress, for a recorder that looks meanwhile. */
static inline void gt_thread_show_call(struct gt_wire_slot *slot, bool shown)
{
    uint64_t turn = atomic_load_explicit(&slot->turn, memory_order_relaxed);
    if (turn % 2 != shown)
        atomic_store_explicit(&slot->turn, turn + 1, memory_order_release);
    atomic_signal_fence(memory_order_seq_cst);
}

/* Forgets the calls that the thread is in. */
void gt_thread_abandon_calls(struct gt_thread *thread);
/* The full stack of the call that the thread is in. */
uint32_t gt_thread_call_stack(struct gt_thread *thread);

#endif
