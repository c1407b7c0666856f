/* Finds this process's GPU memory use, the figure that nvidia-smi shows, in NVML's list of
 * processes. In a container NVML lists the process under another pid: the one that appears when
 * it makes a context. If several appear at once, the right one is that whose figure follows our
 * allocations; readings are held back until that shows. For one thread at a time. */
#ifndef GT_COLLECTOR_ADAPTERS_OWN_USAGE_H
#define GT_COLLECTOR_ADAPTERS_OWN_USAGE_H

#include "collector/adapters/nvml.h"

/* What the process did on the reading's device since the last reading there. */
struct gt_own_usage_evidence {
    bool may_have_context;   /* false until it first begins to make one */
    bool made_context;       /* it has made one by now */
    int64_t allocated_bytes; /* by one plain allocation, if that is all it did */
};

/* Fills in process_bytes and nvml_pid, and writes the reading, now or later. */
void gt_own_usage_write(struct gt_wire_reading *reading, struct gt_own_usage_evidence evidence);
/* Writes what was held back, with the figure that all candidates agree on, or none. */
void gt_own_usage_flush(void);

#endif
