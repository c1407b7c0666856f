/* Native stacks, unwound once and recognised from then on.
 *
 * The compiler's own unwinder walks a stack the first time, and we remember where on the stack
 * each return address lay. If later, from the same stack pointer, those places hold the same
 * addresses, the stack is the same one. That costs a load and a comparison per frame, needs no
 * frame pointers, and never answers with another call's stack. */
#ifndef GT_COLLECTOR_INJECT_UNWIND_H
#define GT_COLLECTOR_INJECT_UNWIND_H

#include "collector/inject/hash_table.h"

enum {
    GT_MAX_NATIVE_FRAMES = 320
};

struct gt_native_frame {
    uintptr_t address; /* a return address */
    uintptr_t place;   /* where it lies on the stack; the frame's variables lie above */
};

struct gt_native_stack {
    unsigned count;
    bool truncated;
    uintptr_t end; /* the place of the frame at which a limit stopped the walk, or 0 */
    struct gt_native_frame frames[GT_MAX_NATIVE_FRAMES];
};

/* A remembered stack. Trails form a tree: each hangs from the step at which its parent failed. */
struct gt_trail {
    struct gt_trail *older;
    uint32_t stack;        /* for the caller's use: 0 at first */
    uint32_t count;        /* of steps: those before them are its parent's */
    const uintptr_t *from; /* the place before its first step */
    uint64_t steps[];      /* the return address << 16 | words from the place before */
};

/* One thread's trails. All zeros is an empty set. */
struct gt_trails {
    struct gt_hash_table branches;
    struct gt_trail *newest;
    size_t bytes;
};

/* `base` is the frame address of a function that is running, here and below. If `limit` lies on
 * the stack above it, the walk ends with the frame that holds that address. */
void gt_unwind_walk(const void *base, uintptr_t limit, struct gt_native_stack *stack);
/* The trail that matches the stack above `base`, or NULL. */
struct gt_trail *gt_unwind_recognise(const struct gt_trails *trails, const void *base);
/* Remembers the current stack, which was just walked and not recognised. NULL if it cannot be
 * remembered, as when it runs through a signal handler. */
struct gt_trail *gt_unwind_remember(struct gt_trails *trails, const void *base,
                                    const struct gt_native_stack *stack);
void gt_unwind_free(struct gt_trails *trails);

#endif
