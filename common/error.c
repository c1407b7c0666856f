#include "common/error.h"

#include <stdarg.h>
#include <stdio.h>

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
