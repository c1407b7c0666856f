/* The CUDA calls that a thread has entered and not yet left. A runtime call makes driver calls,
 * so they nest. */
#ifndef GT_COLLECTOR_INJECT_OPEN_CALL_H
#define GT_COLLECTOR_INJECT_OPEN_CALL_H

#include "collector/inject/functions.h"

#include <cuda.h>

enum {
    GT_MAX_CALL_DEPTH = 6
};

struct gt_held_block;

/* A call that a thread is in. */
struct gt_open_call {
    struct gt_function *function;
    struct gt_call_arguments arguments; /* if the function has a signature */
    CUcontext context;
    uint32_t context_id;
    int device;                    /* only if it has a hook; by its end the context may be gone */
    int64_t start_ns;              /* of a nested call, only if it has a hook */
    struct gt_held_block *freeing; /* what it is about to free */
};

/* The record of the outermost call is built in the thread's slot. */
struct gt_call_state {
    unsigned depth;
    bool in_window;       /* at its start */
    bool has_full_stack;  /* or else a brief one, or none */
    bool matters;         /* something happened in it, so it is recorded even if it is quiet */
    uint32_t launches;    /* that the thread has made */
    uint64_t last_launch; /* its correlation id */
    struct gt_open_call open[GT_MAX_CALL_DEPTH];
};

/* The device that a call is about, or -1. */
int gt_open_call_device(const struct gt_open_call *open);

#endif
