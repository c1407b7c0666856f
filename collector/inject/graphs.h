/* Tells the user what a trace shows of the program's CUDA graphs, and warns of those that have
 * made a correct program's kernels fault under CUPTI: graphs with other graphs inside them. */
#ifndef GT_COLLECTOR_INJECT_GRAPHS_H
#define GT_COLLECTOR_INJECT_GRAPHS_H

#include "collector/inject/inject.h"

/* Leaves a note once a program whose XLA graphs were turned off has loaded XLA. */
extern const struct gt_hooks gt_graph_hooks;

void gt_graphs_instantiated(const void *graph);

#endif
