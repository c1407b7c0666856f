/* Reads what PyTorch tells of a collective in the arguments of its NCCL kernel. */
#ifndef GT_IMPORT_KINETO_COLLECTIVES_H
#define GT_IMPORT_KINETO_COLLECTIVES_H

#include "analyzer/import/kineto/reader.h"

/* False if the kernel, which ran on `device`, has no such arguments. */
bool gt_kineto_collective(gt_kineto_reader *read, const gt_object *kernel, int64_t device,
                          gt_collective_call_row *row);
/* Sets the ranks within the communicators, once the file has told its rank in the job. */
void gt_kineto_place_rank(gt_kineto_reader *read, int64_t rank, int64_t world_size);

#endif
