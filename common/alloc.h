/* Memory allocation that cannot fail: running out ends the program with a message. That suits
 * the commands and the viewer, and is why the injected library does not use this folder. */
#ifndef GT_COMMON_ALLOC_H
#define GT_COMMON_ALLOC_H

#include <stddef.h>

#include "common/error.h"

/* Zeroed. */
void *gt_alloc(size_t count, size_t size) __attribute__((returns_nonnull));
void *gt_realloc(void *memory, size_t count, size_t size) __attribute__((returns_nonnull));
/* NULL stays NULL. */
char *gt_strdup(const char *string);
char *gt_format(const char *format, ...) GT_PRINTF(1, 2) __attribute__((returns_nonnull));

#define GT_NEW(type) ((type *)gt_alloc(1, sizeof(type)))

#endif
