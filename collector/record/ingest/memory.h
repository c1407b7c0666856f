/* Turns the spool's allocations and releases into rows of memory_event. */
#ifndef GT_RECORD_INGEST_MEMORY_H
#define GT_RECORD_INGEST_MEMORY_H

#include "collector/record/ingest/tracee.h"

void gt_memory_allocate(gt_tracee *tracee, const struct gt_wire_allocation *allocation);
void gt_memory_release(gt_tracee *tracee, const struct gt_wire_release *release);
gt_memory_kind gt_memory_kind_of(uint8_t wire_kind);

#endif
