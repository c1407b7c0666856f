#include "analyzer/html/markup.h"

#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"

void gt_html_text(gt_text *html, const char *text, size_t most)
{
    static const char special[] = "&<>\"'";
    static const char *const entities[] = {"&amp;", "&lt;", "&gt;", "&quot;", "&#39;"};
    if (text == NULL)
        return;
    size_t length = strnlen(text, most);
    /* A character of several bytes goes whole. */
    for (int i = 0; i < 3 && length > 0 && (text[length] & 0xc0) == 0x80; i++)
        length--;
    char *kept = gt_format("%.*s%s", (int)length, text, text[length] ? "…" : "");
    char *safe = gt_text_printable(kept, GT_ONE_LINE);
    for (const char *at = safe; *at;) {
        size_t plain = strcspn(at, special);
        gt_text_add_bytes(html, at, plain);
        at += plain;
        if (*at)
            gt_text_add(html, "%s", entities[strchr(special, *at++) - special]);
    }
    free(safe);
    free(kept);
}

void gt_html_take(gt_text *html, char *text, size_t most)
{
    gt_html_text(html, text, most);
    free(text);
}

void gt_html_left_out(gt_text *html, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    gt_text_add(html, "<p class=\"left-out\">");
    gt_text_add_list(html, format, arguments);
    gt_text_add(html, "</p>\n");
    va_end(arguments);
}
