/* One way in which the window's time is spent, at one site. */
#ifndef GT_PASSES_HOST_BUDGET_ENTRY_H
#define GT_PASSES_HOST_BUDGET_ENTRY_H

#include "analyzer/run/run.h"

typedef enum {
    GT_SPENT_WORKING, /* kernels, memsets and copies within the GPU */
    GT_SPENT_COPYING, /* between host and GPU, with no kernel running */
    GT_SPENT_AFTER_WAIT,
    GT_SPENT_LAUNCHING, /* short gaps */
    GT_SPENT_ON_HOST,   /* long ones */
    GT_SPENT_IN_CALL,   /* a slow CUDA call that queues nothing, such as an allocation */
    GT_SPENT_LOADING,
    GT_SPENT_COMPILING,
    GT_SPENT_MIGRATING,
    GT_SPENT_QUEUED, /* work was queued, and had yet to start */
} gt_spent;

/* Below this size a copy's time is mostly that of starting it. */
#define GT_TINY_COPY_BYTES (64 << 10)
#define GT_LONGEST_PAUSES 3

typedef struct {
    int64_t start_ns, ns, step;
} gt_budget_pause;

typedef struct {
    gt_spent how;
    const gt_site *site, *site_before; /* each may be NULL */
    const gt_framework *framework;
    const char *call;
    gt_finding *finding;
    int64_t ns, count;
    int64_t steps, last_step; /* in how many steps it came up */
    int64_t first_ns, last_ns;
    gt_budget_pause longest[GT_LONGEST_PAUSES]; /* the longest first */
    int64_t stack, process;                     /* of the first of those */
    int64_t votes;                              /* for a site that is chosen by most of the time */
    int64_t step_ns;                            /* of `ns`, the part in `last_step` */
    int64_t tuning_ns;        /* and that in steps in which its line waited for autotuning */
    const gt_finding *tuning; /* that wait */
    int64_t own_ns;           /* for the launching of all sites together: that of `site` */
    int64_t graphs;           /* of `count` */
    /* For copies, `count` is of the copies, and `ns` includes `idle_ns`. */
    int64_t idle_ns;
    int64_t bytes, pageable_bytes, uploaded_bytes, returned_bytes;
    int64_t last_bytes, repeats; /* how many were as large as the one before */
} gt_budget_entry;

/* What the budget needs to know of a call once the GPU has come to its work. */
typedef struct {
    const gt_site *site;
    const gt_site *site_before; /* of the process's call before it; NULL for the first */
    int64_t thread, process, stack, step;
    int64_t copies; /* the entry of its copies between host and GPU, or 0 */
    bool is_graph;
} gt_launch;

/* Counts one occurrence, whose call or whose next launch is `launch`. */
void gt_budget_entry_occurs(gt_budget_entry *entry, gt_span span, const gt_launch *launch);
/* After all votes, `leader` is the place that has more than half of the time, if one has. */
void gt_budget_entry_vote(const gt_site **leader, int64_t *votes, const gt_site *site, int64_t ns);

#endif
