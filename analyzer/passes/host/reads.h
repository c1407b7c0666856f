/* Finds the waits for the GPU that make no CUDA call. JAX's threads hear from CUDA through
 * callbacks, while the user's thread sleeps on a lock, so only samples show that float(loss) waits.
 */
#ifndef GT_PASSES_HOST_READS_H
#define GT_PASSES_HOST_READS_H

#include "analyzer/run/run.h"

/* The site and kind of the wait that a sample of this state and stack is in; NULL if it is in none.
 */
const gt_site *gt_reads_site(gt_run *run, int64_t state, int64_t stack, gt_kind_id *kind);
/* Its finding, or NULL. The count stays 0 until the GPU is seen to be at work in such a wait. */
gt_finding *gt_reads_finding(gt_run *run, int64_t state, int64_t stack);

typedef struct {
    gt_finding *finding;
    int64_t process, device;
    gt_span span;
    int64_t held_ns; /* the part of it in which the GPU worked */
} gt_sampled_wait;

typedef struct gt_reads gt_reads;

gt_reads *gt_reads_new(gt_run *run);
void gt_reads_free(gt_reads *reads);

/* These follow the feed. */
void gt_reads_take_sample(gt_reads *reads, const gt_host_sample_row *sample);
void gt_reads_take_op(gt_reads *reads, int64_t process, int64_t device, int64_t end_ns);
/* Gives the next wait that is certain by that time, and adds it to its finding. A sample begins a
 * little before it was seen, so the launches that it waits for may come after it in the feed. */
bool gt_reads_next(gt_reads *reads, int64_t now_ns, gt_sampled_wait *wait);

#endif
