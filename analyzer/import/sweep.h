/* Writes a stage's records in time order. Only that order shows which calls lie inside others,
 * and which Python frames a thread was in. */
#ifndef GT_IMPORT_SWEEP_H
#define GT_IMPORT_SWEEP_H

#include "analyzer/import/staged.h"

/* Writes the records of by_time. */
void gt_stage_sweep(gt_stage *stage);

#endif
