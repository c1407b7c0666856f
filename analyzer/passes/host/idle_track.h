/* Lays the idle time that the budget booked out on the timeline, each stretch labelled with the
 * budget's row that it went to. */
#ifndef GT_PASSES_HOST_IDLE_TRACK_H
#define GT_PASSES_HOST_IDLE_TRACK_H

#include "analyzer/passes/host/step_rows.h"

/* An entry that went to several rows is shown as the largest. */
void gt_idle_track_store(const gt_budget_entries *entries, const gt_row_sources *sources,
                         const gt_budget_row *rows);

#endif
