/* Tells in the trace what was wrong with a PyTorch file, and what that cost. */
#ifndef GT_IMPORT_KINETO_LOSSES_H
#define GT_IMPORT_KINETO_LOSSES_H

#include "analyzer/import/kineto/stream.h"
#include "analyzer/import/stage.h"

/* `unpaired` counts the begins without an end, and the ends without a begin. */
void gt_losses_record(gt_stage *stage, const gt_json_flaws *flaws, int64_t unpaired);

#endif
