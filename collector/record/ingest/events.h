/* Turns the spool's timed records into rows: calls, GPU operations, ranges, migrations and
 * overhead. */
#ifndef GT_RECORD_INGEST_EVENTS_H
#define GT_RECORD_INGEST_EVENTS_H

#include "collector/record/ingest/tracee.h"

void gt_events_store(gt_tracee *tracee, const struct gt_wire_head *record);
gt_call_row gt_events_call(gt_tracee *tracee, const struct gt_wire_call *call);
/* Gives the ranges that are still open their rows. */
void gt_events_store_open_ranges(gt_tracee *tracee);

#endif
