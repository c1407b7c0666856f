/* What the driver charges this process. In a container NVML knows it by another pid: the one that
 * appears when it makes a context. If several appear at once, the one whose figure then follows its
 * allocations; readings are held back until that shows. One thread at a time. */
#ifndef GT_COLLECTOR_ADAPTERS_CHARGE_H
#define GT_COLLECTOR_ADAPTERS_CHARGE_H

#include "collector/adapters/nvml.h"

/* What the process did on the reading's device since the last reading there. */
struct gt_charge_evidence {
    bool may_have_context;   /* false until it first begins to make one */
    bool made_context;       /* it has made one by now */
    int64_t allocated_bytes; /* by one plain allocation, if that is all it did */
};

/* Fills in process_bytes and nvml_pid, and writes the reading, now or later. */
void gt_charge_write(struct gt_wire_reading *reading, struct gt_charge_evidence evidence);
/* Writes what was held back, with the figure that all candidates agree on, or none. */
void gt_charge_flush(void);

#endif
