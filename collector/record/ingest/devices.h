/* Stores GPUs, contexts and streams, and translates the spool's numbers for them into the
 * trace's ids. One that a record names, but no record has described, gets a row all the same. */
#ifndef GT_RECORD_INGEST_DEVICES_H
#define GT_RECORD_INGEST_DEVICES_H

#include "collector/record/ingest/tracee.h"

void gt_devices_define(gt_tracee *tracee, const struct gt_wire_head *record);
int64_t gt_devices_device(gt_tracee *tracee, int32_t ordinal);
/* The context that had this number at that time. `device` is -1 if the record does not say. */
int64_t gt_devices_context(gt_tracee *tracee, uint32_t context, int32_t device, int64_t time_ns);
int64_t gt_devices_stream(gt_tracee *tracee, int64_t context, uint32_t stream);

#endif
