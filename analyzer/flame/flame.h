/* A flame graph: a tree of stacks, each frame as wide as its weight, laid out for drawing. It has
 * no toolkit. The viewer, the HTML report and the folded export all draw from it. */
#ifndef GT_FLAME_FLAME_H
#define GT_FLAME_FLAME_H

#include "analyzer/flame/nodes.h"
#include "analyzer/flame/timed.h"

typedef struct {
    const char *option; /* as on the command line: "gpu" */
    const char *title;  /* "GPU time" */
    bool is_bytes;      /* or else nanoseconds */
    bool is_timed;      /* it can be limited to a span, and has occurrences */
} gt_flame_scale;

extern const gt_flame_scale gt_flame_scales[GT_FLAME_WEIGHTS];

/* The analysis must outlast the graph, which the caller frees even on failure. It reads the
 * derived tables, so it runs on the thread that uses those. */
bool gt_flame_build(gt_flame *flame, const gt_analysis *analysis, gt_flame_query query,
                    gt_error *error);
void gt_flame_free(gt_flame *flame);

/* The node at that depth which covers a position between 0 and the root's total, or NULL. */
const gt_flame_node *gt_flame_node_at(const gt_flame *flame, int depth, int64_t position);

#endif
