/* Stores NCCL's communicators and operations. An operation is whole once its group has been
 * issued. One that is still open at a commit is stored as it stands, and replaced later. */
#ifndef GT_RECORD_INGEST_COLLECTIVES_H
#define GT_RECORD_INGEST_COLLECTIVES_H

#include "collector/record/ingest/tracee.h"

void gt_collectives_define(gt_tracee *tracee, const struct gt_wire_communicator *communicator);
void gt_collectives_store(gt_tracee *tracee, const struct gt_wire_collective *record);
void gt_collectives_store_open(gt_tracee *tracee);

#endif
