/* The list of findings, for the report of one trace and that of a job. */
#ifndef GT_REPORT_FINDINGS_H
#define GT_REPORT_FINDINGS_H

#include "analyzer/report/report.h"

/* In the order of their ranks. */
typedef enum {
    GT_GROUP_FAULT,
    GT_GROUP_STARTUP, /* or after the last step */
    GT_GROUP_PART,
    GT_GROUP_MINOR,
    GT_GROUP_INFORMATION,
    GT_GROUP_COUNT,
} gt_finding_group;

gt_finding_group gt_report_group(const gt_finding_row *finding);
/* NULL for the first group. */
const char *gt_report_group_heading(gt_finding_group group);

bool gt_report_shows(const gt_report_options *options, const gt_finding_row *finding);

/* `rows` are in the order of their ranks. `summary` is NULL for a job, which has no one window. */
void gt_report_findings_text(const gt_finding_row *rows, size_t count,
                             const gt_summary_row *summary, const gt_report_options *options,
                             gt_printer *printer);
/* The keys of an object that is open. */
void gt_report_finding_json(const gt_finding_row *finding, gt_json *json);

#endif
