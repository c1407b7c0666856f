/* The report's first lines: what the window is, and what fixing the findings would gain. */
#ifndef GT_REPORT_VERDICT_H
#define GT_REPORT_VERDICT_H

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

#endif
