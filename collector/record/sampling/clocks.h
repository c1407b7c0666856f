/* Gives perf clocks to the threads that run, and keeps them in step with the samples. */
#ifndef GT_RECORD_SAMPLING_CLOCKS_H
#define GT_RECORD_SAMPLING_CLOCKS_H

#include "collector/record/sampling/process_tree.h"

/* Call it after each sample of a thread. `jittered_ns` is near the thread's period, and random, so
 * that no clock stays in step with a loop of the program. */
void gt_clocks_tend(gt_process_tree *tree, gt_sampled_thread *thread, int64_t jittered_ns,
                    int64_t now_ns);

/* Python's frames can be read only by a sample, and native ones only by the clock. So for a thread
 * that runs Python, this is the time just after the next snapshot that is not too near. Otherwise
 * it is 0. */
int64_t gt_clocks_best_time(const gt_sampled_thread *thread, int64_t now_ns);

#endif
