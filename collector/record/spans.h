/* Finds what covers an address, among address ranges that are sorted once. */
#ifndef GT_RECORD_SPANS_H
#define GT_RECORD_SPANS_H

#include <stdint.h>

#include "common/vector.h"

typedef struct {
    uint64_t low, high;
    uint64_t value;
    int rank; /* among spans that start together, the highest wins */
} gt_span;

typedef GT_VECTOR(gt_span) gt_spans;

void gt_spans_sort(gt_spans *spans);
/* NULL if none covers it. */
const gt_span *gt_spans_find(const gt_spans *spans, uint64_t address);

#endif
