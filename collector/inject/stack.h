/* Captures the calling thread's stack, with native and Python frames merged in order, and gives
 * each distinct stack an id. */
#ifndef GT_COLLECTOR_INJECT_STACK_H
#define GT_COLLECTOR_INJECT_STACK_H

#include "collector/inject/unwind.h"

/* One thread's. All zeros is an empty cache. */
struct gt_stack_cache {
    struct gt_trails trails;
    struct gt_hash_table with_python; /* a trail, or none, and Python frames: their stack */
    uint64_t unloads;                 /* of modules, when it was last emptied */
};

enum gt_stack_detail {
    GT_STACK_FULL,
    GT_STACK_BRIEF, /* the Python frames alone, where there are any; takes no lock */
};

uint32_t gt_stack_capture(struct gt_stack_cache *cache, enum gt_stack_detail detail);
/* A stack of one frame, at that instruction. */
uint32_t gt_stack_of_instruction(uintptr_t address);
/* Brief stacks do not ask the loader whether an address still means the same code; this does. */
void gt_stack_notice_unloads(void);
void gt_stack_cache_free(struct gt_stack_cache *cache);

#endif
