/* Grows a flame graph's tree from names and stacks, and lays it out. While it grows, a node is
 * known by a number, and 0 is the root. Frames of one name under one parent are one node. */
#ifndef GT_FLAME_TREE_H
#define GT_FLAME_TREE_H

#include "analyzer/attribution/site.h"
#include "analyzer/flame/nodes.h"
#include "analyzer/timeline/mark.h"

typedef struct {
    gt_flame *flame;
    gt_sites *sites;
    gt_map children; /* by parent and name */
    gt_map stacks;   /* by parent and stack */
    gt_map frames;   /* by frame: a node to copy */
} gt_flame_tree;

void gt_flame_tree_begin(gt_flame_tree *tree, gt_flame *flame);
/* Sums the weights, drops what has none, and puts the nodes and `node_of_path` in order. */
void gt_flame_tree_end(gt_flame_tree *tree);

/* The child of that name. `file` may be NULL. */
size_t gt_flame_tree_name(gt_flame_tree *tree, size_t parent, gt_flame_part part, const char *name,
                          const char *file, int64_t line);
/* The node of the stack's innermost frame; `parent` for stack 0. */
size_t gt_flame_tree_stack(gt_flame_tree *tree, size_t parent, int64_t stack);
/* Adds the mark's amount, count and times, which may be GT_NONE, to the node itself. */
void gt_flame_tree_weigh(gt_flame_tree *tree, size_t node, gt_mark mark);

#endif
