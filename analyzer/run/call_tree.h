/* The calling-context tree of a trace, by source line. A node is a stack, except that stacks which
 * differ only in their offsets share one: a compiler that unrolls a loop copies its calls. Nodes
 * are numbered from 1, a parent before its children, and 0 is the root.
 *
 * A user's line hangs directly below the user's line that led to it, and so does a leaf, which
 * stands for the calls of one API function and kernel. The way through a library is no part of
 * either, since the first call often takes a way of its own. */
#ifndef GT_RUN_CALL_TREE_H
#define GT_RUN_CALL_TREE_H

#include "analyzer/attribution/site.h"
#include "store/feed.h"

typedef struct {
    int64_t parent;
    int64_t user_line; /* the innermost node on its path that is in the user's code, or 0 */
    bool is_python;
    bool in_library; /* its path goes from the user's code into a library */
    bool in_python;  /* that line is Python, so native frames below it may be the interpreter's */
} gt_tree_node;

typedef struct gt_call_tree gt_call_tree;

gt_call_tree *gt_call_tree_new(const gt_trace *trace, gt_sites *sites);
void gt_call_tree_free(gt_call_tree *tree);

/* Where a call is made. */
typedef struct {
    int64_t node, leaf;
    bool autotunes; /* its stack shows a framework that is timing kernels */
} gt_tree_place;

/* Zeroed for a call that says nothing of where a program is, such as a query or one made inside
 * another. */
gt_tree_place gt_call_tree_place(gt_call_tree *tree, const gt_feed_item *item);
const gt_tree_node *gt_call_tree_node(const gt_call_tree *tree, int64_t node);
/* One more than the highest node so far. */
size_t gt_call_tree_size(const gt_call_tree *tree);
/* Whether `inner` is `node` or lies below it. */
bool gt_call_tree_holds(const gt_call_tree *tree, int64_t node, int64_t inner);

#endif
