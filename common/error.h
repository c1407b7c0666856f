/* Error messages for the user. A function that can fail returns false or NULL, and fills a
 * gt_error with one sentence that names the cause and, where there is one, the next step. */
#ifndef GT_COMMON_ERROR_H
#define GT_COMMON_ERROR_H

#include <stdbool.h>

#define GT_PRINTF(format_at, first) __attribute__((format(printf, format_at, first)))
#define GT_COUNT(array) (sizeof(array) / sizeof((array)[0]))

typedef struct {
    char message[1024];
} gt_error;

/* Always false, so that a caller can `return gt_error_set(...)`. The arguments may include the
 * error's own message. */
bool gt_error_set(gt_error *error, const char *format, ...) GT_PRINTF(2, 3);

#endif
