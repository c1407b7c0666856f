/* Takes one sample of one thread: its state and its stack. It only reads; the thread is never
 * stopped, signalled or woken. */
#ifndef GT_RECORD_SAMPLING_OBSERVER_H
#define GT_RECORD_SAMPLING_OBSERVER_H

#include "collector/record/sampling/process_tree.h"
#include "collector/record/sampling/stack_merge.h"

/* A zeroed one with its tree set is ready. */
typedef struct {
    gt_process_tree *tree;
    gt_unwinder unwinder;
    gt_stack_merger merger;
    gt_stack_snapshot snapshot;
    gt_interpreter_frames python_frames;
    bool has_met_refusal, has_met_python_problem;
} gt_observer;

/* Adds the sample to the thread's history. False if the thread has ended. */
bool gt_observer_sample(gt_observer *observer, gt_sampled_thread *thread, int64_t now_ns);
/* Stacks that it made must not be read afterwards. */
void gt_observer_free(gt_observer *observer);

#endif
