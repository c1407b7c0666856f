/* CUPTI's callbacks: turns the entry to and the exit from each CUDA call into its record. */
#ifndef GT_COLLECTOR_INJECT_CALLS_H
#define GT_COLLECTOR_INJECT_CALLS_H

#include "collector/inject/functions.h"

#include <cuda.h>

enum {
    GT_MAX_CALL_DEPTH = 6
};

struct gt_thread;
struct gt_block;

/* A call that a thread is in. */
struct gt_open_call {
    struct gt_function *function;
    struct gt_arguments arguments; /* if the function has a signature */
    CUcontext context;
    uint32_t context_id;
    int device;               /* only if it has a hook; by its end the context may be gone */
    int64_t start_ns;         /* of a nested call, only if it has a hook */
    struct gt_block *freeing; /* what it is about to free */
};

/* The record of the outermost call is built in the thread's slot. */
struct gt_call_state {
    unsigned depth;
    bool in_window;      /* at its start */
    bool has_full_stack; /* or else a brief one, or none */
    bool matters;        /* something happened in it, so it is recorded even if it is quiet */
    struct gt_open_call open[GT_MAX_CALL_DEPTH];
};

/* Subscribes to CUPTI, or stops the recording with the reason. */
bool gt_calls_start(bool light, bool all_calls);
void gt_calls_stop(void);
/* Forgets the calls that the thread is in. */
void gt_calls_abandon(struct gt_thread *thread);

/* The full stack of the call that the thread is in. */
uint32_t gt_calls_stack(struct gt_thread *thread);
/* CUPTI's 32-bit id, widened by what the calls have reached. */
uint64_t gt_calls_widen(uint32_t correlation);

#endif
