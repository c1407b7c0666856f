/* The command-line options that change an analysis, such as --range and --user-code. A zeroed
 * struct gives the defaults. */
#ifndef GT_ATTRIBUTION_OPTIONS_H
#define GT_ATTRIBUTION_OPTIONS_H

#include "common/vector.h"

typedef GT_VECTOR(const char *) gt_path_list;

typedef struct {
    const char *range;        /* count only what happens while a range of this name is open */
    const char *step;         /* the range that marks iterations */
    const char *between[2];   /* two checkpoints or marks whose memory is compared */
    gt_path_list user_code;   /* source files and modules under these paths are the user's */
    gt_path_list libraries;   /* and under these are not; the longer match wins */
    gt_path_list collectives; /* patterns for communication kernels other than NCCL's */
} gt_options;

#endif
