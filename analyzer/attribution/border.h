/* Decides from its path whether a source file or module is the user's code, a library, the system
 * or CUDA itself. A stack is blamed on its innermost frame on the user's side of that border. */
#ifndef GT_ATTRIBUTION_BORDER_H
#define GT_ATTRIBUTION_BORDER_H

#include <stdbool.h>

#include "analyzer/attribution/options.h"

typedef enum {
    GT_SIDE_USER,
    GT_SIDE_LIBRARY,
    GT_SIDE_SYSTEM, /* the C library, interpreters and other plumbing that is never worth naming */
    GT_SIDE_CUDA,   /* the runtime, the driver and the tracer */
} gt_side;

/* For a source file or a module. */
gt_side gt_border_side(const char *path);
/* What --user-code and --library say of it; false if neither covers it. */
bool gt_border_chosen(const gt_options *options, const char *path, gt_side *side);
/* The path without the names of private folders, and still on the same side. The caller frees it.
 * NULL stays NULL. */
char *gt_border_scrub(const char *path);

#endif
