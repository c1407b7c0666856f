/* Prints the report of several traces that form one job, as text or JSON. */
#ifndef GT_REPORT_JOB_H
#define GT_REPORT_JOB_H

#include "analyzer/report/report.h"

/* Reads the traces and writes to `out`. */
bool gt_report_job(char *const *paths, size_t count, const gt_options *options,
                   const gt_report_options *shown, bool as_json, FILE *out, gt_error *error);

#endif
