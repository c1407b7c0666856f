/* Reads from a stack which part of a training program it is in (the forward pass, the optimizer,
 * ...) and in which of the model's modules. The frames that show this are in the table of
 * frameworks; the innermost one decides. */
#ifndef GT_ATTRIBUTION_PHASE_H
#define GT_ATTRIBUTION_PHASE_H

#include "analyzer/attribution/framework.h"
#include "store/trace.h"

typedef struct {
    gt_phase phase;
    const char *module,
        *parent;    /* the two innermost classes, or NULL; equal names are one pointer */
    bool on_engine; /* the stack is of a thread that runs backward passes */
    bool in_python;
} gt_stack_phase;

typedef struct gt_phases gt_phases;

gt_phases *gt_phases_new(const gt_trace *trace);
void gt_phases_free(gt_phases *phases);
/* Never NULL; lasts as long as `phases`. */
const gt_stack_phase *gt_phases_of_stack(gt_phases *phases, int64_t stack);

#endif
