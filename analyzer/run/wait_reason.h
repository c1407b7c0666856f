/* Works out why a call waits, or would if the GPU were busy, and what can be done about it. The
 * evidence is the stack below the user's line, and the direction and memory of the copy that the
 * call makes or waits for. The result, a gt_wait_reason (cuda/call.h), tells apart the findings
 * under one line such as `trainer.fit()`, and tells replay which waits one fix removes. */
#ifndef GT_RUN_WAIT_REASON_H
#define GT_RUN_WAIT_REASON_H

#include "analyzer/cuda/call.h"

typedef struct gt_wait_reasons gt_wait_reasons;

/* `sites` must outlive it. */
gt_wait_reasons *gt_wait_reasons_new(const gt_trace *trace, gt_sites *sites);
void gt_wait_reasons_free(gt_wait_reasons *reasons);
/* Goes back to the start of the trace. The same calls then get the same reasons again. */
void gt_wait_reasons_rewind(gt_wait_reasons *reasons);

/* Never NULL; lasts as long as `reasons`. `kind` is that of the call's wait. */
const gt_wait_reason *gt_wait_reasons_find(gt_wait_reasons *reasons, const gt_call *call,
                                           const gt_site *site, gt_kind_id kind);
/* Must see every outermost call in order, after its own reason has been asked for. */
void gt_wait_reasons_advance(gt_wait_reasons *reasons, const gt_call *call);

#endif
