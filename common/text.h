/* Builds and compares strings, and makes a trace's text safe to show in a terminal or another
 * format. */
#ifndef GT_COMMON_TEXT_H
#define GT_COMMON_TEXT_H

#include <stdarg.h>
#include <stddef.h>

#include "common/error.h"

/* A zeroed one is empty. */
typedef struct {
    char *data;
    size_t length, capacity;
} gt_text;

void gt_text_add(gt_text *text, const char *format, ...) GT_PRINTF(2, 3);
void gt_text_add_list(gt_text *text, const char *format, va_list arguments) GT_PRINTF(2, 0);
void gt_text_add_bytes(gt_text *text, const char *bytes, size_t length);
/* Never NULL; valid until the text changes. */
const char *gt_text_string(const gt_text *text);
/* Hands the string to the caller, and leaves the text empty. */
char *gt_text_take(gt_text *text);
void gt_text_free(gt_text *text);

typedef enum {
    GT_ONE_LINE,      /* every control character is escaped */
    GT_KEEP_NEWLINES, /* all but the newline */
    GT_KEEP_CONTROLS, /* none: for formats with escapes of their own, such as JSON */
} gt_controls;

/* A copy in valid UTF-8. Bad bytes, control characters and direction overrides become \xNN, so
 * nothing in it can drive a terminal. So does the first byte of what a CI system would obey in its
 * log, such as ::error::, unless controls are kept. The caller frees it. */
char *gt_text_printable(const char *string, gt_controls controls);

/* The string as one word for a shell, quoted if need be. The caller frees it. */
char *gt_text_shell_word(const char *string);

/* The string, made printable, as a field of CSV (RFC 4180). One that a spreadsheet would run as a
 * formula gets an apostrophe in front. The caller frees it. */
char *gt_text_csv_field(const char *string, gt_controls controls);

/* In these, NULL is a string that matches nothing and equals only NULL. */
bool gt_text_equal(const char *a, const char *b);
bool gt_text_starts(const char *string, const char *prefix);
bool gt_text_ends(const char *string, const char *suffix);
bool gt_text_contains(const char *string, const char *part);

/* Writes "gputrace: MESSAGE" to stderr as one line, made safe for a terminal. */
void gt_warn(const char *format, ...) GT_PRINTF(1, 2);

#endif
