/* Finds the waits for the GPU that make no CUDA call. JAX's threads hear from CUDA through
 * callbacks, while the user's thread sleeps on a lock, so only samples show that float(loss) waits.
 */
#ifndef GT_PASSES_HOST_READS_H
#define GT_PASSES_HOST_READS_H

#include "analyzer/run/run.h"

/* The finding for a sample of this state and stack, or NULL if that is no such wait. Its count
 * stays 0 until the GPU is seen to be at work in one. */
gt_finding *gt_reads_finding(gt_run *run, int64_t state, int64_t stack);
/* Adds a sample of the process in which the thread was blocked while the GPU worked. */
void gt_reads_add(gt_run *run, gt_finding *finding, const gt_host_sample_row *sample,
                  int64_t process);

#endif
