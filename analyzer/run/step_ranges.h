/* Finds the repeated range with which a program marks its steps, if it has one. */
#ifndef GT_RUN_STEP_RANGES_H
#define GT_RUN_STEP_RANGES_H

#include "analyzer/run/ranges.h"

typedef struct {
    char *name; /* without its serial number; NULL if none was found. The caller frees it. */
    int64_t thread;
} gt_step_ranges;

/* `wanted` is --step, or NULL; it is an error if no range matches it. `compiling` gets the
 * stretches in which a framework compiles or autotunes, whose own ranges are no steps. */
bool gt_step_ranges_find(gt_step_ranges *found, const gt_trace *trace, const char *wanted,
                         gt_span_list *compiling, gt_error *error);

#endif
