/* Reads the process's resident host memory from /proc into a reading. */
#ifndef GT_COLLECTOR_ADAPTERS_HOST_H
#define GT_COLLECTOR_ADAPTERS_HOST_H

#include "schemas/wire_pools.h"

/* Fills in the reading's anonymous, file and shared bytes, as far as the kernel tells them. */
void gt_host_read(struct gt_wire_reading *reading);

#endif
