/* A finding's costliest occurrence on the timeline, framed as the viewer frames it. It has the few
 * rows that explain it: the thread and the GPU for time, and the owners for memory. */
#ifndef GT_HTML_PICTURE_H
#define GT_HTML_PICTURE_H

#include "analyzer/html/plot.h"

/* `trace_label` says which trace of a job it is from, and may be NULL. */
void gt_html_picture(gt_text *html, const gt_analysis *analysis, const gt_timeline *timeline,
                     const gt_finding_row *finding, const char *trace_label);

#endif
