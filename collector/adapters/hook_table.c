/* Lists the parts that have hooks: see struct gt_hooks. A new adapter adds its own here. */
#include "collector/adapters/adapters.h"
#include "collector/inject/graphs.h"

/* Readings come last, after the pools have said what changed. */
const struct gt_hooks *const gt_hooks[] = {
    &gt_pytorch_hooks,     &gt_cache_hooks, &gt_cuda_pool_hooks, &gt_region_hooks,
    &gt_python_exit_hooks, &gt_graph_hooks, &gt_reading_hooks,   NULL,
};
