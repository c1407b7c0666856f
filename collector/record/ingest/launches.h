/* Matches GPU operations and memory events to the calls that caused them, by correlation id.
 * Either can be read first, so a row waits here until its call has come. Only recent calls are
 * kept in memory; the trace itself is searched for older ones. */
#ifndef GT_RECORD_INGEST_LAUNCHES_H
#define GT_RECORD_INGEST_LAUNCHES_H

#include "collector/record/ingest/tracee.h"

void gt_launches_wait(gt_tracee *tracee, gt_waiting row);
/* Stores the calls that were read, and the rows that waited for them. */
void gt_launches_match(gt_tracee *tracee);
/* After a whole pass: stores rows whose call will never come; with `all`, every row. */
void gt_launches_give_up(gt_tracee *tracee, bool all);
/* Whether a call that was seen in a slot is in the trace as well. */
bool gt_launches_has_returned(gt_tracee *tracee, const struct gt_wire_call *call);

#endif
