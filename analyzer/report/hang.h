/* Where a job is stuck, for the processes of one trace and for a job. */
#ifndef GT_REPORT_HANG_H
#define GT_REPORT_HANG_H

#include "analyzer/ranks/hang.h"
#include "analyzer/report/report.h"

/* The traces are given as for gt_hangs_find. Neither writes anything for a job that is not stuck.
 */
void gt_hangs_print(const gt_standings *first, size_t count, size_t stride, gt_printer *printer);
void gt_hangs_json(const gt_standings *first, size_t count, size_t stride, gt_json *json);

#endif
