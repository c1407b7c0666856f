/* Finds a thread's main loop from its calls, for programs that do not mark their steps.
 *
 * A node of the call tree is entered when a call below it follows one that is not. The nodes of a
 * loop's body are all entered once in each iteration, so each count that many nodes share is a
 * candidate loop. Of nested ones, this tells a loop over layers inside a step from a loop over
 * steps inside an epoch; docs/time.md has the rules. */
#ifndef GT_RUN_LOOPS_H
#define GT_RUN_LOOPS_H

#include "analyzer/run/call_tree.h"
#include "schemas/calls.h"

typedef struct {
    int32_t node, leaf;
    gt_role role;
} gt_loop_call;

typedef struct {
    int64_t marker; /* the node that is entered first in each iteration; 0 if there is no loop */
    int64_t iterations;
    int64_t first, last; /* the positions of the calls that begin the first and the last */
} gt_loop;

/* `is_cut` says that the calls may end in the middle of an iteration. */
gt_loop gt_loops_find(const gt_call_tree *tree, const gt_loop_call *calls, size_t count,
                      bool is_cut);

#endif
