/* Writes the notes that say what a trace shows of the program's CUDA graphs. It also warns of
 * graphs with other graphs inside them, which have made a correct program's kernels fault under
 * CUPTI. */
#ifndef GT_COLLECTOR_INJECT_GRAPHS_H
#define GT_COLLECTOR_INJECT_GRAPHS_H

#include "collector/inject/hooks.h"

/* Leaves a note once a program whose XLA graphs were turned off has loaded XLA. */
extern const struct gt_hooks gt_graph_hooks;

void gt_graphs_instantiated(const void *graph);

#endif
