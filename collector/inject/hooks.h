/* Hooks: the functions through which an adapter hears of start-up, of the rare driver calls that
 * change memory use, of the timer and of the exit. */
#ifndef GT_COLLECTOR_INJECT_HOOKS_H
#define GT_COLLECTOR_INJECT_HOOKS_H

#include "collector/inject/base.h"

/* Driver calls that can change the memory that the driver holds for the process. */
enum gt_hook_cause {
    GT_HOOK_NONE,
    GT_HOOK_CONTEXT, /* making, releasing, resetting or destroying one */
    GT_HOOK_MODULE,  /* loading or unloading code */
    GT_HOOK_LIMIT,   /* cuCtxSetLimit */
    GT_HOOK_ALLOCATE,
    GT_HOOK_FREE,
    GT_HOOK_POOL,   /* making, trimming or destroying a stream-ordered pool */
    GT_HOOK_OBJECT, /* making or destroying a stream or an executable graph */
    /* Only after: a launch that took long enough to have loaded code or grown local memory. */
    GT_HOOK_SLOW_LAUNCH,
    GT_HOOK_SLOW_QUERY,   /* likewise: a question about a kernel or symbol, which loads its code */
    GT_HOOK_FIRST_LAUNCH, /* only before: the first launch from a stack */
    GT_HOOK_SYNCHRONIZE,  /* in which stream-ordered pools give memory back */
    /* Only after, and in the middle of any call, so with no name and no call. */
    GT_HOOK_CUDA_STARTED,
    GT_HOOK_CONTEXT_MADE,
    GT_HOOK_CONTEXT_ENDS,
};

struct gt_hook_call {
    enum gt_hook_cause cause;
    const char *name;                /* the driver function, without suffixes */
    const void *parameters;          /* its CUPTI parameter struct, or NULL */
    const struct gt_wire_call *call; /* the outermost call, as far as it is known */
    int device;                      /* -1 if unknown */
    int result;                      /* a CUresult; only after */
    /* Only after: what was allocated, refused or freed, or NULL. */
    const struct gt_wire_allocation *allocation;
};

/* One part's hooks. Any member may be NULL. They run between enter and
 * leave, inside the window or not, and their time is booked as the tracer's own. */
struct gt_hooks {
    void (*prepare)(void); /* within cuInit, before CUPTI is loaded */
    void (*start)(void);   /* within cuInit, so no CUDA calls yet */
    void (*before)(const struct gt_hook_call *call);
    void (*after)(const struct gt_hook_call *call);
    void (*tick)(void); /* every GT_WIRE_FLUSH_MS, on the tracer's own thread */
    void (*exit)(void);
};

/* Every part's hooks, in the order in which they run. Defined in adapters/hook_table.c; ended by
 * NULL. */
extern const struct gt_hooks *const gt_hooks[];

#endif
