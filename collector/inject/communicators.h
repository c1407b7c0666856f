/* Follows the process's NCCL communicators, and numbers their operations. Numbers are given here
 * because they must go on outside the capture window. All of these run between enter and leave. */
#ifndef GT_COLLECTOR_INJECT_COMMUNICATORS_H
#define GT_COLLECTOR_INJECT_COMMUNICATORS_H

#include "collector/inject/base.h"

/* `made->communicator` is 0 if the call returned before NCCL had worked that out, as it does in a
 * group or for a non-blocking communicator. */
void gt_communicators_add(const struct gt_wire_communicator *made);
/* For ncclCommInitAll: the process holds all of several ranks. */
void gt_communicators_add_all(uint64_t communicator, int32_t size);
/* What a communicator tells of itself as it is destroyed. */
void gt_communicators_describe(const struct gt_wire_communicator *told);
/* Counts an operation, from 1. `lane` is 0 for collectives, and tells apart the sends and receives
 * of each peer. Gives 0 if the process may hold several of its ranks, since NCCL does not say which
 * of them calls. */
uint64_t gt_communicators_count(uint64_t communicator, uint64_t lane);

#endif
