/* Joins GPU work, allocations and details to the calls that share their correlation id. */
#ifndef GT_IMPORT_JOIN_H
#define GT_IMPORT_JOIN_H

#include "analyzer/import/staged.h"

/* Moves the records of by_call into by_time, each call followed by what belongs to it. */
void gt_stage_join(gt_stage *stage);

#endif
