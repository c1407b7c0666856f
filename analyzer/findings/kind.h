/* The table of finding kinds: the name, family, default title and default fix of each, and the text
 * that `gputrace explain` prints. */
#ifndef GT_FINDINGS_KIND_H
#define GT_FINDINGS_KIND_H

#include <stdbool.h>
#include <stdint.h>

typedef enum {
    GT_KIND_DESTRUCTOR_SYNC,
    GT_KIND_FREE_SYNC,
    GT_KIND_BLOCKING_COPY,
    GT_KIND_PAGEABLE_COPY,
    GT_KIND_ALLOC_SYNC,
    GT_KIND_LAZY_LOAD,
    GT_KIND_QUEUE_FULL,
    GT_KIND_LOCK_WAIT,
    GT_KIND_LIBRARY_SYNC,
    GT_KIND_EXPLICIT_SYNC,
    GT_KIND_IMPLICIT_SYNC,
    GT_KIND_LEGACY_STREAM,
    GT_KIND_NO_OVERLAP,
    GT_KIND_INTERFERENCE,
    GT_KIND_MANAGED_MIGRATION,
    GT_KIND_MANAGED_THRASHING,
    GT_KIND_SLOW_COPY,
    GT_KIND_LAUNCH_BOUND,
    GT_KIND_HOST_WORK,
    GT_KIND_HOST_BLOCKED,
    GT_KIND_LOADER_WAIT,
    GT_KIND_GIL_WAIT,
    GT_KIND_GC_PAUSE,
    GT_KIND_CPU_STARVED,
    GT_KIND_COMPILE,
    GT_KIND_SLOW_STEP,
    GT_KIND_STRAGGLER,
    GT_KIND_EXPOSED_COMMUNICATION,
    GT_KIND_LEAK,
    GT_KIND_GROWTH,
    GT_KIND_ALLOC_CHURN,
    GT_KIND_HANDLE_CHURN,
    GT_KIND_FAILED_ALLOC,
    GT_KIND_FRAGMENTATION,
    GT_KIND_PADDING,
    GT_KIND_UNUSED_RESERVE,
    GT_KIND_DRIVER_MEMORY,
    GT_KIND_FOOTPRINT,
    GT_KIND_IDLE_CONTEXT,
    GT_KIND_STRAY_CONTEXT,
    GT_KIND_CONTEXT_CHURN,
    GT_KIND_FAILED_CALL,
    GT_KIND_COUNT,
} gt_kind_id;

/* A set of kinds, with one bit for each. */
typedef uint64_t gt_kind_set;
#define GT_KIND_BIT(kind) ((gt_kind_set)1 << (kind))
#define GT_ALL_KINDS UINT64_MAX
_Static_assert(GT_KIND_COUNT < 64, "gt_kind_set needs a bit for each kind");

typedef enum {
    GT_FAMILY_WAITS,
    GT_FAMILY_CONCURRENCY,
    GT_FAMILY_MANAGED,
    GT_FAMILY_BUDGET, /* made from a large row of the time budget */
    GT_FAMILY_MEMORY,
    GT_FAMILY_CONTEXTS,
    GT_FAMILY_ERRORS,
} gt_family;

/* How a finding is ranked before its costs are compared. */
typedef enum {
    GT_WEIGHT_FAILURE, /* the program did not get what it asked for */
    GT_WEIGHT_FAULT,
    GT_WEIGHT_INFORMATION, /* true and worth knowing, but nothing is wrong */
} gt_weight;

typedef struct {
    const char *name;
    gt_family family;
    gt_weight weight;
    const char *title; /* a finding's headline, unless its pass has a better one */
    const char *why;
    const char *fix; /* likewise a default */
} gt_kind;

extern const gt_kind gt_kinds[GT_KIND_COUNT];

/* NULL if there is none of that name. */
const gt_kind *gt_kind_find(const char *name);

/* Its findings' bytes are held, not moved. */
static inline bool gt_kind_is_about_memory(const gt_kind *kind)
{
    return kind->family == GT_FAMILY_MEMORY || kind->family == GT_FAMILY_CONTEXTS;
}

/* The other kinds about memory cost time. */
static inline bool gt_kind_holds_memory(gt_kind_id kind)
{
    return gt_kind_is_about_memory(&gt_kinds[kind]) && kind != GT_KIND_ALLOC_CHURN &&
           kind != GT_KIND_HANDLE_CHURN && kind != GT_KIND_CONTEXT_CHURN;
}

/* It says where the GPU idles, but the trace does not tell how much of that work is needed. */
static inline bool gt_kind_is_symptom(gt_kind_id kind)
{
    return kind == GT_KIND_HOST_WORK || kind == GT_KIND_LAUNCH_BOUND;
}

static inline bool gt_kind_is_hidden_wait(const gt_kind *kind)
{
    return kind->family == GT_FAMILY_WAITS && kind->weight != GT_WEIGHT_INFORMATION;
}

#endif
