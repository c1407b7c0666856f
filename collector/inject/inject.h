/* What the injected library offers to its own parts and to the adapters. Everything here may be
 * called from any thread at any time, and does nothing (giving 0) when nothing is being recorded.
 * Wrap work done on the program's threads in gt_inject_enter and gt_inject_leave. */
#ifndef GT_COLLECTOR_INJECT_INJECT_H
#define GT_COLLECTOR_INJECT_INJECT_H

#include "schemas/wire.h"

#include <stdbool.h>
#include <stddef.h>
#include <time.h>

/* Everything else in the library is hidden. */
#define GT_EXPORT __attribute__((visibility("default")))

static inline int64_t gt_inject_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

/* Opens the spool if it is not open yet, for entry points that can come before cuInit. Says
 * whether the process is being recorded. */
bool gt_inject_attach(void);

/* Fetches the last GPU records as the process ends, waiting for no longer than that. Safe in a
 * signal handler. */
void gt_inject_finish(int patience_ms);

/* False if nothing is being recorded, or if this thread is already inside the tracer. Otherwise
 * CUDA calls go unrecorded until gt_inject_leave, which also puts errno back. */
bool gt_inject_enter(void);
void gt_inject_leave(void);
uint32_t gt_inject_thread_id(void);

/* Writes a record to the SHARED lane, filling in its head. `text` may be NULL. */
void gt_inject_emit(enum gt_wire_type type, const void *record, size_t size, const char *text);
uint32_t gt_inject_string(const char *text);
/* Appends up to four bytes, and returns their end. The surrogates in which Python keeps a file
 * name's stray bytes become those bytes again. */
char *gt_inject_put_utf8(char *out, uint32_t point);
/* The calling thread's native and Python frames; only between enter and leave. */
uint32_t gt_inject_stack(void);
/* Tells the user something, once however often it is said. */
void gt_inject_note(const char *topic, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Ranges and marks as NVTX makes them; only between enter and leave. `domain` is a string or 0,
 * `stack` a stack or 0. gt_range_end takes what gt_range_begin gave. */
uint64_t gt_range_begin(uint32_t domain, const char *name, bool nested, uint32_t stack);
void gt_range_end(uint64_t range, bool nested);
void gt_range_mark(uint32_t domain, const char *name, uint32_t stack);

/* A function of the driver that the program has loaded, or NULL. */
void *gt_driver_function(const char *name);
/* What is known of a GPU, or NULL. Known from the first CUDA call after cuInit. */
const struct gt_wire_device *gt_driver_device(int device);

/* Driver calls that can change what the driver charges the process. */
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

/* A part that wants to hear of these things. Any member may be NULL. They run between enter and
 * leave, inside the window or not, and their time is booked as the tracer's own. */
struct gt_hooks {
    void (*prepare)(void); /* within cuInit, before CUPTI is loaded */
    void (*start)(void);   /* within cuInit, so no CUDA calls yet */
    void (*before)(const struct gt_hook_call *call);
    void (*after)(const struct gt_hook_call *call);
    void (*tick)(void); /* every GT_WIRE_FLUSH_MS, on the tracer's own thread */
    void (*exit)(void);
};

/* The table in hooks.c, ended by NULL. */
extern const struct gt_hooks *const gt_hooks[];

#endif
