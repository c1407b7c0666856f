/* Prints the report of several traces that form one job, as text or JSON. */
#ifndef GT_REPORT_JOB_H
#define GT_REPORT_JOB_H

#include "analyzer/report/budget.h"
#include "analyzer/report/report.h"

typedef struct {
    gt_job job;
    const gt_report_options *shown;
    bool as_json;
    gt_merged_list findings;
    gt_job_window window;
    gt_budget_lines budget;
    gt_summary_row total;
    int64_t dropped, unmatched, incomplete;
    const gt_member *fullest, *slowest;
    GT_VECTOR(gt_party_row) ranks;
} gt_job_report;

/* Reads the traces. The caller closes the report even on failure; a zeroed one may be closed too.
 */
bool gt_job_report_open(gt_job_report *whole, char *const *paths, size_t count,
                        const gt_options *options, const gt_report_options *shown, bool as_json,
                        gt_error *error);
void gt_job_report_close(gt_job_report *whole);

/* The parts of its text, but for the budget and the memory of the fullest member. */
void gt_job_report_print_verdict(const gt_job_report *whole, gt_printer *printer);
void gt_job_report_print_ranks(const gt_job_report *whole, gt_printer *printer);
void gt_job_report_print_findings(const gt_job_report *whole, gt_printer *printer);
void gt_job_report_print_closing(const gt_job_report *whole, gt_printer *printer);

/* Reads the traces and writes to `out`. */
bool gt_report_job(char *const *paths, size_t count, const gt_options *options,
                   const gt_report_options *shown, bool as_json, FILE *out, gt_error *error);

#endif
