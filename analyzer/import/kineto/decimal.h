/* Parses JSON's numbers exactly. A double would lose up to 125 ns of an epoch timestamp. */
#ifndef GT_IMPORT_KINETO_DECIMAL_H
#define GT_IMPORT_KINETO_DECIMAL_H

#include <stddef.h>

#include "common/number.h"

/* The number times 10 to the power `scale`, rounded to the nearest integer. GT_NONE if the text is
 * no number or the result does not fit. */
int64_t gt_decimal_parse(const char *text, size_t length, int scale);

#endif
