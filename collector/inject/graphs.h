/* Decides how CUDA graphs are traced: node by node, or each launch as one GPU operation.
 *
 * Tracing the nodes of XLA's graphs, which have child graphs, has made a correct program's kernels
 * fault. So a process that has loaded XLA never has its graphs traced by node, whatever was asked,
 * and any other process is warned when it instantiates a graph of that shape. */
#ifndef GT_COLLECTOR_INJECT_GRAPHS_H
#define GT_COLLECTOR_INJECT_GRAPHS_H

/* Called once, before any GPU record is asked for. */
void gt_graphs_configure(void);
/* Called before the driver instantiates a graph, and after it has done so. */
void gt_graphs_before_instantiate(void);
void gt_graphs_instantiated(const void *graph);

#endif
