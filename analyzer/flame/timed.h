/* Weighs a flame graph by the logs of passes/flame_log.h, and finds occurrences in them. A page
 * that lies wholly within the query gives its sums, so only those at the two ends are read mark by
 * mark. */
#ifndef GT_FLAME_TIMED_H
#define GT_FLAME_TIMED_H

#include "analyzer/flame/tree.h"

bool gt_flame_add_timed(gt_flame_tree *tree, gt_error *error);

typedef enum {
    GT_FLAME_LONGEST,
    GT_FLAME_NEXT,     /* the first that starts after the moment */
    GT_FLAME_PREVIOUS, /* the last that starts before it */
} gt_flame_seek;

/* An operation or a gap under the node, within the query. False if there is none. */
bool gt_flame_occurrence(const gt_flame *flame, const gt_flame_node *node, gt_flame_seek seek,
                         int64_t time_ns, gt_span *found);

#endif
