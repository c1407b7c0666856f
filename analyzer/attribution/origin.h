/* Finds out from a stack which of NVIDIA's libraries (cuBLAS, cuFFT, ...) or which framework's
 * allocator asked for memory. A site cannot tell: it names only the outermost library, so under
 * PyTorch it hides the cuBLAS handle further in. */
#ifndef GT_ATTRIBUTION_ORIGIN_H
#define GT_ATTRIBUTION_ORIGIN_H

#include "analyzer/attribution/site.h"

typedef enum {
    GT_HANDLE_USE,
    GT_HANDLE_CREATE,
    GT_HANDLE_DESTROY,
} gt_handle_action;

typedef struct {
    const char *library; /* "cuBLAS"; NULL if none is on the stack */
    const char *entry;   /* its outermost function, "cublasCreate"; equal names are one pointer */
    const char *object;  /* what that makes or destroys: "handle", "plan" */
    gt_handle_action action;
    const gt_framework *allocator; /* whose caching allocator is on the stack */
} gt_origin;

typedef struct gt_origins gt_origins;

gt_origins *gt_origins_new(const gt_trace *trace);
void gt_origins_free(gt_origins *origins);
/* Never NULL; lasts as long as `origins`. */
const gt_origin *gt_origins_of_stack(gt_origins *origins, int64_t stack);

#endif
