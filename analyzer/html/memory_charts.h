/* The page's charts of memory over time, stacked by owner. */
#ifndef GT_HTML_MEMORY_CHARTS_H
#define GT_HTML_MEMORY_CHARTS_H

#include "analyzer/html/plot.h"

/* The highest few of the trace's charts, from its first allocation on. */
bool gt_html_memory_charts(gt_text *html, const gt_analysis *analysis, const gt_timeline *timeline,
                           gt_error *error);
/* Each band's owner with what it holds at a moment, from the top down. */
void gt_html_memory_legend(gt_text *html, const gt_owner_chart *chart, int64_t time_ns);

#endif
