/* The table of CUDA calls: what each does, and what it is expected to wait for. The expectation
 * was measured on driver 580 and is only a prior: a stall still needs evidence from the trace. */
#ifndef GT_SCHEMAS_CALLS_H
#define GT_SCHEMAS_CALLS_H

#include <stdbool.h>

typedef enum {
    GT_ROLE_OTHER,
    GT_ROLE_LAUNCH, /* a kernel or a graph */
    GT_ROLE_HOST_FUNCTION,
    GT_ROLE_COPY,
    GT_ROLE_COPY_ASYNC,
    GT_ROLE_MEMSET,
    GT_ROLE_MEMSET_ASYNC,
    GT_ROLE_ALLOCATE,
    GT_ROLE_ALLOCATE_ASYNC,
    GT_ROLE_FREE,
    GT_ROLE_FREE_ASYNC,
    GT_ROLE_PREFETCH,
    GT_ROLE_ADVISE,
    GT_ROLE_SYNCHRONIZE,  /* a device, a stream or an event, as its scope says */
    GT_ROLE_QUERY,        /* a stream or an event, likewise */
    GT_ROLE_EVENT_RECORD, /* in a stream, or with GT_SCOPE_DEVICE behind all of a context's work */
    GT_ROLE_STREAM_WAIT,
    GT_ROLE_LOAD_CODE,
    GT_ROLE_CREATE_CONTEXT,
    GT_ROLE_DESTROY_CONTEXT,
} gt_role;

/* Whether such a call puts a kernel, a copy or a memset on the GPU. */
static inline bool gt_role_makes_work(gt_role role)
{
    return role == GT_ROLE_LAUNCH || role == GT_ROLE_COPY || role == GT_ROLE_COPY_ASYNC ||
           role == GT_ROLE_MEMSET || role == GT_ROLE_MEMSET_ASYNC;
}

/* Whether a loop makes such calls equally often in each iteration. It may poll any number of times,
 * and it loads code only once. */
static inline bool gt_role_is_steady(gt_role role)
{
    return role != GT_ROLE_OTHER && role != GT_ROLE_QUERY && role != GT_ROLE_LOAD_CODE;
}

/* The earlier GPU work that a call is ordered after. */
typedef enum {
    GT_SCOPE_NOTHING,
    GT_SCOPE_EVENT,
    GT_SCOPE_STREAM, /* with the legacy stream's rules */
    GT_SCOPE_DEVICE,
} gt_scope;

typedef struct {
    const char *name; /* a shell pattern */
    gt_role role;
    gt_scope scope; /* at its widest: memory kinds can narrow it */
} gt_call_type;

/* For a plain name. Never NULL: an unknown call has the name "*", GT_ROLE_OTHER and
 * GT_SCOPE_NOTHING. */
const gt_call_type *gt_calls_find(const char *name);

/* The name without version or per-thread suffixes. The caller frees it. */
char *gt_calls_plain_name(const char *symbol);

#endif
