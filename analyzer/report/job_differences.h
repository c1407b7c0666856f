/* Says how a job's members differ: which of them have a finding, and which lie far above the median
 * in time or memory. */
#ifndef GT_REPORT_JOB_DIFFERENCES_H
#define GT_REPORT_JOB_DIFFERENCES_H

#include "analyzer/report/json.h"
#include "analyzer/report/printer.h"
#include "analyzer/session/merged.h"

/* "ranks" or "traces" */
const char *gt_job_members_noun(const gt_job *job);
bool gt_job_is_one_program(const gt_job *job);
/* The finding's detail, after a line on the members that have it. The caller frees it. */
char *gt_job_finding_detail(const gt_job *job, const gt_merged *merged);

void gt_job_differences_print(const gt_job *job, gt_printer *printer);
/* The key "differences" of an object that is open. */
void gt_job_differences_json(const gt_job *job, gt_json *json);

#endif
