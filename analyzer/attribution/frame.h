/* Classifies one frame of a stack without looking at its neighbours: whose code it is, and what a
 * user would call it. site.c combines the frames of a stack. */
#ifndef GT_ATTRIBUTION_FRAME_H
#define GT_ATTRIBUTION_FRAME_H

#include "analyzer/attribution/border.h"
#include "analyzer/attribution/framework.h"
#include "common/intern.h"
#include "store/trace.h"

typedef struct {
    gt_side side;
    const gt_framework *framework; /* NULL unless it is library code of one */
    const char *function;          /* plain; NULL if it has no name */
    const char *entry; /* what its caller would call it; NULL for a library's plumbing */
    const char *node;  /* the autograd node that it runs */
    bool has_line;
    bool in_executable;
    bool is_destructor;
    bool starts_backward;
    bool is_launch_stub; /* nvcc's code behind <<<>>> */
    bool is_autograd;    /* a framework's backward engine */
} gt_frame_facts;

/* Strings are kept in `names`. */
gt_frame_facts gt_frame_judge(const gt_trace *trace, const gt_options *options,
                              const gt_frame_row *frame, gt_intern *names);

#endif
