/* Asks NVML, from inside the traced program, for a GPU's used and free memory and for its
 * processes. Devices are CUDA's ordinals. One thread at a time. */
#ifndef GT_COLLECTOR_ADAPTERS_NVML_H
#define GT_COLLECTOR_ADAPTERS_NVML_H

#include "collector/adapters/adapters.h"
#include "schemas/wire_pools.h"

enum {
    GT_NVML_PROCESSES = 256
};

struct gt_listed_processes {
    unsigned count;
    struct gt_listed_process {
        uint32_t pid;
        int64_t bytes; /* -1 if NVML does not say */
    } list[GT_NVML_PROCESSES];
};

void gt_nvml_open(void);
/* Fills in the reading's device_* fields, if it can. */
void gt_nvml_device(struct gt_wire_reading *reading);
bool gt_nvml_processes(int device, struct gt_listed_processes *processes);

#endif
