/* Turns what the text report prints into HTML, so that the page has the report's own words. Its
 * first strong line is the title, and later ones are headings. A finding can be folded, and gets
 * its source and a picture. */
#ifndef GT_HTML_PROSE_H
#define GT_HTML_PROSE_H

#include "analyzer/html/markup.h"
#include "analyzer/report/report.h"

typedef struct {
    gt_printer printer; /* what is printed here goes to `html` */
    gt_text *html;
    const gt_report_options *options;
    void (*picture)(void *context, const gt_finding_row *finding);
    void *context;
    /* Once the HTML is this long, no more lines are added. Findings stop a little before. */
    size_t limit;

    gt_text line;
    bool line_is_strong, line_is_indented, has_title;
    bool in_finding, in_headline, skips_finding;
    int64_t lost_lines, lost_findings;
} gt_prose;

/* The caller sets `limit` and the picture. The prose must not move. */
void gt_prose_begin(gt_prose *prose, gt_text *html, const gt_report_options *options);
/* Ends a section: says what did not fit, and frees what the prose holds. It can go on after. */
void gt_prose_flush(gt_prose *prose);

#endif
