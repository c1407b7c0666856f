/* Chooses the title and the fix of a finding about a wait, in the terms of the library that the
 * user writes against. */
#ifndef GT_PASSES_WAITS_ADVICE_H
#define GT_PASSES_WAITS_ADVICE_H

#include "analyzer/cuda/call.h"

/* `call` is one of the finding's calls. */
void gt_advice_give(gt_findings *findings, gt_finding *finding, const gt_call *call);

#endif
