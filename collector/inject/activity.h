/* CUPTI's activity buffers: when kernels, copies and memsets ran, and what CUPTI itself cost. */
#ifndef GT_COLLECTOR_INJECT_ACTIVITY_H
#define GT_COLLECTOR_INJECT_ACTIVITY_H

#include <stdbool.h>

/* Gets ready, but asks for no records yet. Where it cannot, it leaves a note and the rest of this
 * module does nothing. With `whole_graphs`, a graph's launch gives one record instead of its
 * nodes'. */
void gt_activity_start(bool whole_graphs);
bool gt_activity_is_ready(void);
bool gt_activity_has_whole_graphs(void);
/* Callers take turns. */
void gt_activity_enable(bool enabled);
/* Fetches the finished records. The `last` flush also takes those that never will be. */
void gt_activity_flush(bool last);

#endif
