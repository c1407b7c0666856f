/* The report's first lines: what the window is, and what fixing the findings would gain. */
#ifndef GT_REPORT_VERDICT_H
#define GT_REPORT_VERDICT_H

#include "analyzer/report/json.h"
#include "analyzer/session/analysis.h"

/* An all-clear is a claim: the GPU works for most of the window, nothing failed, no finding
 * matters, and the trace could have shown one. */
bool gt_verdict_is_clear(const gt_analysis *analysis);
/* "200 steps of 41.0 ms; the GPU works for 31% of each", with `where` before the semicolon. The
 * caller frees it. */
char *gt_verdict_window(const gt_analysis *analysis, const char *where);
/* The same between the program and its GPUs: the first line. The caller frees it. */
char *gt_verdict_headline(const gt_analysis *analysis);
/* The sentences under that. The caller frees them. */
char *gt_verdict_sentences(const gt_analysis *analysis);

/* For a job, which has no analysis: gt_verdict_window, and the sentences on what the findings cost
 * and their fixes save, which may be "". The caller frees them. */
char *gt_verdict_steps(const gt_summary_row *summary, const char *range, const char *where,
                       bool complete);
char *gt_verdict_gains(const gt_summary_row *summary, const gt_rows *findings);
/* The key "window" of an object that is open. */
void gt_verdict_json(const gt_summary_row *summary, bool is_clear, gt_json *json);

#endif
