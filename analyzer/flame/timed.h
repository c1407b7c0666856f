/* Weighs a flame graph by the logs of passes/flame_log.h. */
#ifndef GT_FLAME_TIMED_H
#define GT_FLAME_TIMED_H

#include "analyzer/flame/log_reader.h"
#include "analyzer/flame/tree.h"

bool gt_flame_add_timed(gt_flame_tree *tree, gt_error *error);

/* The operations or gaps under the node, within the query. The caller frees its paths. */
gt_log_filter gt_flame_occurrences(const gt_flame *flame, const gt_flame_node *node);

#endif
