/* Describes each CUDA function: whether it is worth a callback, and what its arguments mean.
 * Functions are looked up by name, so the descriptions hold for whichever CUPTI is loaded.
 *
 * Only driver functions have their arguments read. A runtime call gets its details from the
 * driver call that it makes, which has one layout in every CUDA version. */
#ifndef GT_COLLECTOR_INJECT_FUNCTIONS_H
#define GT_COLLECTOR_INJECT_FUNCTIONS_H

#include "collector/inject/hooks.h"

enum gt_interest {
    GT_IGNORED, /* a trivial getter: no callback */
    GT_QUIET,   /* nearly always trivial: recorded only when it is slow or does something */
    GT_QUEUES,  /* queues work and seldom waits: a brief stack, and no callback with --light */
    GT_MAY_WAIT,
};

enum gt_action {
    GT_NO_ACTION,
    GT_LAUNCH_WITH_CONFIG,
    GT_COPY,
    GT_COPY_2D,
    GT_COPY_3D,
    GT_COPY_BATCH,
    GT_SET,
    GT_ALLOCATE,
    GT_ALLOCATE_PITCHED,
    GT_ALLOCATE_ARRAY,
    GT_ALLOCATE_PHYSICAL,
    GT_ALLOCATE_IN_GRAPH,
    GT_REGISTER,
    GT_FREE,
    GT_RELEASE_PHYSICAL,
    GT_RETAIN_PHYSICAL,
    GT_MAP,
    GT_UNMAP,
    GT_PREFETCH,
    GT_ADVISE,
    GT_MAKE_OBJECT, /* an event or a graph */
    GT_MAKE_STREAM,
    GT_DESTROY_STREAM,
    GT_BEGIN_CAPTURE,
    GT_END_CAPTURE,
    GT_INSTANTIATE_GRAPH,
    GT_SET_LIMIT,
    GT_MAKE_CONTEXT,
    GT_END_CONTEXT,
    GT_START_PROFILER,
    GT_STOP_PROFILER,
};

struct gt_signature {
    const char *name; /* with its version, without the per-thread suffix */
    /* A letter for each argument, as far as the last that matters. Of 8 bytes: s a stream, h a
     * handle, t the target address, f the source address, n a size (several multiply), o where
     * the result goes, p a pointer to more, _ anything else. Of 4 bytes: i, j and k, and . for
     * anything else. */
    const char *arguments;
    enum gt_action action;
    enum gt_wire_memory source, target; /* as far as the name tells */
    uint8_t element_bytes;              /* what `n` counts, if not bytes */
};

struct gt_function {
    const struct gt_signature *signature; /* NULL if its arguments tell nothing */
    char *name;                           /* without suffixes */
    _Atomic uint32_t name_id;             /* a string, once it has been called */
    uint8_t interest;                     /* gt_interest */
    uint8_t cause;                        /* gt_hook_cause */
    uint8_t flags;                        /* gt_wire_call_flag */
    bool launches;
    int8_t stream_offset; /* in its parameters, if the stream is all that matters there; or -1 */
};

struct gt_call_arguments {
    void *stream, *out;
    const void *more;
    uint64_t handle, target, source, size;
    int i, j, k;
    bool has_stream;
};

/* `full_name` is as CUPTI spells it. False if there is no memory. */
bool gt_function_describe(const char *full_name, struct gt_function *function);
/* NULL if the first `length` bytes of the name are in no row. */
const struct gt_signature *gt_function_signature(const char *full_name, size_t length);
int8_t gt_function_stream_offset(const struct gt_signature *signature);
/* For a function that has a signature. */
void gt_function_read(const struct gt_function *function, const void *parameters,
                      struct gt_call_arguments *arguments);

#endif
