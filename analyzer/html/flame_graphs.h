/* The page's flame graphs: of GPU time, of starved time and of bytes at the peak. Each is nested
 * boxes, so it reads without a script; page.js adds zooming. */
#ifndef GT_HTML_FLAME_GRAPHS_H
#define GT_HTML_FLAME_GRAPHS_H

#include "analyzer/html/markup.h"
#include "analyzer/report/report.h"

/* Each graph drops its narrowest frames until it takes at most `most_bytes`. */
bool gt_html_flame_graphs(gt_text *html, gt_report *report, size_t most_bytes);

#endif
