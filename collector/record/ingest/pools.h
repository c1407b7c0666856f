/* Turns the spool's records of memory pools, and the readings taken inside the program, into
 * rows. */
#ifndef GT_RECORD_INGEST_POOLS_H
#define GT_RECORD_INGEST_POOLS_H

#include "collector/record/ingest/tracee.h"

void gt_pools_define(gt_tracee *tracee, const struct gt_wire_pool *pool);
void gt_pools_store(gt_tracee *tracee, const struct gt_wire_head *record);
/* The pool that a stream-ordered allocation came from, or 0. */
int64_t gt_pools_of_allocation(const gt_tracee *tracee, const struct gt_wire_allocation *made);

#endif
