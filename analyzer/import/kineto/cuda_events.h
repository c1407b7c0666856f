/* Reads the events of CUDA: calls, GPU operations, waits, and the allocations in PyTorch's pool.
 * `kind` is a GT_OP_* for an operation, and unused otherwise. */
#ifndef GT_IMPORT_KINETO_CUDA_EVENTS_H
#define GT_IMPORT_KINETO_CUDA_EVENTS_H

#include "analyzer/import/kineto/reader.h"

void gt_kineto_read_call(gt_kineto_reader *read, const gt_object *event, int kind);
void gt_kineto_read_op(gt_kineto_reader *read, const gt_object *event, int kind);
void gt_kineto_read_wait(gt_kineto_reader *read, const gt_object *event, int kind);
void gt_kineto_read_memory(gt_kineto_reader *read, const gt_object *event, bool refused);

#endif
