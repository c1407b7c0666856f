/* The report as one HTML page that needs nothing else, and that stays under 5 MB. */
#ifndef GT_HTML_PAGE_H
#define GT_HTML_PAGE_H

#include "analyzer/report/report.h"

/* Reads the traces; several are one job. NULL on failure. The caller frees it. */
char *gt_html_page(char *const *paths, size_t count, const gt_options *options,
                   const gt_report_options *shown, gt_error *error);

#endif
