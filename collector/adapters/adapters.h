/* The adapters record what CUPTI does not report: the insides of memory pools, and memory readings.
 * This header lists the hooks through which the injected library calls them. */
#ifndef GT_COLLECTOR_ADAPTERS_ADAPTERS_H
#define GT_COLLECTOR_ADAPTERS_ADAPTERS_H

#include "collector/inject/inject.h"

enum {
    GT_ADAPTER_DEVICES = 64
};

extern const struct gt_hooks gt_python_exit_hooks;
extern const struct gt_hooks gt_cuda_pool_hooks, gt_cache_hooks, gt_pytorch_hooks, gt_region_hooks,
    gt_reading_hooks;

static inline bool gt_adapter_knows_device(int device)
{
    return device >= 0 && device < GT_ADAPTER_DEVICES;
}

#endif
