/* Makes the rows of host_sample during the sweep: from a profiler's samples, and from the self time
 * of traced frames. A row is whole only at its end, so rows are sorted again before they are
 * written. Times are on the trace's clock. */
#ifndef GT_IMPORT_HOST_TIME_H
#define GT_IMPORT_HOST_TIME_H

#include "analyzer/import/staged.h"

typedef struct gt_host_time gt_host_time;

gt_host_time *gt_host_time_open(gt_stage *stage);
/* Writes the rows, unless the stage has failed. */
void gt_host_time_close(gt_host_time *host);

void gt_host_time_add(gt_host_time *host, const gt_host_sample_row *sample);
/* Scopes come in the order of their starts, outer ones first. */
void gt_host_time_enter(gt_host_time *host, const gt_scope_row *scope);

#endif
