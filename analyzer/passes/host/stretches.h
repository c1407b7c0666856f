/* The recent stretches of a thread's or a process's time whose cause the trace tells, such as a
 * slow call or a range in which code is compiled. The budget looks up the GPU's gaps in them. */
#ifndef GT_PASSES_HOST_STRETCHES_H
#define GT_PASSES_HOST_STRETCHES_H

#include "analyzer/passes/host/budget_entry.h"

typedef struct {
    gt_span span;
    gt_spent how;
    int64_t entry; /* 0 for a range, whose entry is made once the GPU is seen to idle in it */
    const gt_framework *framework;
    const gt_site *site; /* a range's line, if it has a stack */
    const char *subject; /* the function that it compiles, or NULL */
} gt_stretch;

/* In order, and apart. */
typedef GT_VECTOR(gt_stretch) gt_stretch_list;

/* They must come in the order that they start. Where two overlap, the earlier stands. */
void gt_stretches_add(gt_stretch_list *list, gt_stretch stretch);
/* The index of the first that ends after that moment, or the count. */
size_t gt_stretches_first(const gt_stretch_list *list, int64_t time_ns);

#endif
