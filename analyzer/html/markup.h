/* Builds HTML in a gt_text. Markup comes only from formats in this folder's code; whatever comes
 * from a trace, a source file or the command line goes through gt_html_text. */
#ifndef GT_HTML_MARKUP_H
#define GT_HTML_MARKUP_H

#include "common/text.h"

enum {
    GT_HTML_NAME = 200,  /* bytes that are kept of a name */
    GT_HTML_PROSE = 4000 /* and of a sentence or a line */
};

/* Adds text that is safe between tags and in a quoted attribute. Bad bytes and control characters
 * become \xNN. Past `most` bytes it is cut, and ends in an ellipsis. NULL adds nothing. */
void gt_html_text(gt_text *html, const char *text, size_t most);
/* The same, and frees the text. */
void gt_html_take(gt_text *html, char *text, size_t most);
/* A note that says what the page leaves out. The format is markup. */
void gt_html_left_out(gt_text *html, const char *format, ...) GT_PRINTF(2, 3);

#endif
