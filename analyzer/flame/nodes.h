/* What a flame graph is asked for, and the nodes that it is made of. flame.h builds one. */
#ifndef GT_FLAME_NODES_H
#define GT_FLAME_NODES_H

#include "analyzer/passes/flame_log.h"
#include "analyzer/session/analysis.h"
#include "common/intern.h"

typedef enum {
    /* Kernels, copies and memsets, under the stacks that launched them. In the window, it adds up
     * to the report's gpu_lines. */
    GT_FLAME_GPU_TIME,
    /* The GPU's idle time in the window, by the budget's cause and then by the host's stack. It
     * adds up to the window less its busy and exposed time, averaged over the GPUs. */
    GT_FLAME_STARVED_TIME,
    /* Each GPU's memory at its peak, by the stacks that allocated it. */
    GT_FLAME_PEAK_BYTES,
    /* Every wait of the run, by the time that it blocked. */
    GT_FLAME_BLOCKED_TIME,
    /* Every sample of the host's threads. */
    GT_FLAME_HOST_TIME,
    GT_FLAME_WEIGHTS,
} gt_flame_weight;

typedef struct {
    gt_flame_weight weight;
    /* Only what lies in this stretch of the trace's own clock. A zeroed one is the window. */
    gt_span span;
    /* Otherwise native libraries show only as their entry points, and Python's lose their private
     * functions. */
    bool all_frames;
} gt_flame_query;

typedef struct {
    const char *name; /* one printable line: "step (train.py:61)" */
    const char *file; /* as recorded; NULL if it has none */
    int64_t line;
    gt_flame_part part;
    int depth;             /* 0 for the root */
    size_t parent, end;    /* its descendants are the nodes after it, up to `end` */
    int64_t offset, total; /* its left edge and width; the root's are 0 and the whole */
    int64_t self;          /* the part of `total` that no child has, which lies at the right */
    int64_t count;         /* of operations, gaps or allocations; 0 where they are not counted */
    /* From its first occurrence to the end of its last. Both are the peak's moment for bytes, and
     * GT_NONE where there is none. */
    int64_t first_ns, last_ns;
} gt_flame_node;

/* A zeroed one is empty. */
typedef struct {
    const gt_analysis *analysis;
    gt_flame_query query;
    /* Each before its children, of which the widest is first. nodes.items[0] is the root. */
    GT_VECTOR(gt_flame_node) nodes;
    int depth;           /* of the deepest */
    const char *missing; /* if the trace cannot tell: why, as a clause about it. Else NULL. */
    GT_VECTOR(size_t) node_of_path; /* by the log's path; SIZE_MAX if it has no weight */
    gt_intern texts;
} gt_flame;

#endif
