/* What the tracer keeps for each of the program's threads, so that a launch takes no lock. When a
 * thread ends, the next new one inherits its chunk and its slot. */
#ifndef GT_COLLECTOR_INJECT_THREAD_H
#define GT_COLLECTOR_INJECT_THREAD_H

#include "collector/inject/calls.h"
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

struct gt_thread {
    uint32_t id;
    int saved_errno;
    /* Its thread-local variables. In a loaded library, finding each costs a call. */
    bool *inside;
    int *error_number;
    struct gt_writer writer;
    struct gt_wire_slot *slot; /* in the spool, or else `own_slot` */
    struct gt_stack_cache stacks;
    struct gt_call_state calls;
    struct gt_stream_cache streams;
    unsigned pushed_count; /* can exceed what `pushed` holds */
    struct gt_pushed_range pushed[GT_MAX_PUSHED_RANGES];
    struct gt_wire_slot own_slot;
    struct gt_thread *next_unused, *older;
};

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

#endif
