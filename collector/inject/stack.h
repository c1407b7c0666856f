/* Captures the calling thread's stack, with native and Python frames merged in order, and gives
 * each distinct stack an id. */
#ifndef GT_COLLECTOR_INJECT_STACK_H
#define GT_COLLECTOR_INJECT_STACK_H

#include "collector/inject/unwind.h"

/* One thread's. All zeros is an empty cache. */
struct gt_stack_cache {
    struct gt_trails whole;
    struct gt_trails inner;           /* these end at the innermost Python frame */
    struct gt_hash_table with_python; /* a trail and Python frames: their stack */
    uint64_t unloads;                 /* of modules, when it was last emptied */
};

enum gt_stack_detail {
    GT_STACK_FULL,
    /* Leaves out the native frames outside the innermost Python frame, which are mostly the
     * interpreter's. Those inside it name the operator. A stack seen before takes no lock. */
    GT_STACK_BRIEF,
    /* Leaves out all native frames where there are Python frames. */
    GT_STACK_PYTHON,
};

uint32_t gt_stack_capture(struct gt_stack_cache *cache, enum gt_stack_detail detail);
/* A stack of one frame, at that instruction. */
uint32_t gt_stack_of_instruction(uintptr_t address);
/* Brief stacks do not ask the loader whether an address still means the same code; this does. */
void gt_stack_notice_unloads(void);
void gt_stack_cache_free(struct gt_stack_cache *cache);

#endif
