#include "common/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/text.h"

bool gt_error_set(gt_error *error, const char *format, ...)
{
    gt_error fresh;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fresh.message, sizeof fresh.message, format, arguments);
    va_end(arguments);
    *error = fresh;
    return false;
}

void gt_warn(const char *format, ...)
{
    gt_text text = {0};
    va_list arguments;
    va_start(arguments, format);
    gt_text_add_list(&text, format, arguments);
    va_end(arguments);
    char *safe = gt_text_printable(gt_text_string(&text), GT_KEEP_NEWLINES);
    fprintf(stderr, "gputrace: %s\n", safe);
    free(safe);
    gt_text_free(&text);
}
