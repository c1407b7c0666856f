/* Collects CUPTI's activity records and writes them to the spool: when kernels, copies and
 * memsets ran, and CUPTI's own overhead. */
#ifndef GT_COLLECTOR_INJECT_ACTIVITY_H
#define GT_COLLECTOR_INJECT_ACTIVITY_H

#include "collector/inject/spool.h"

/* Writes one of CUPTI's unified-memory counter records to the spool. */
typedef void gt_counter_handler(struct gt_lane_writer *writer, const void *record,
                                int64_t clock_offset_ns);

/* Gets ready, but asks for no records yet. Where it cannot, it leaves a note and the rest of this
 * module does nothing. With `whole_graphs`, a graph's launch gives one record instead of its
 * nodes'. */
void gt_activity_start(bool whole_graphs, gt_counter_handler *on_counter);
bool gt_activity_is_ready(void);
bool gt_activity_has_whole_graphs(void);
/* Callers take turns. */
void gt_activity_enable(bool enabled);
/* Fetches the finished records. The `last` flush also takes those that never will be. */
void gt_activity_flush(bool last);

#endif
