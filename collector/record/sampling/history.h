/* Turns one thread's samples into spans of time that touch and never overlap. A sample stands for
 * the time from halfway since the one before to halfway to the next.
 *
 * A thread that is ready looks the same with a core and without, and the scheduler tells of a wait
 * only when it is over. So such samples are held back until the thread has run again, and then as
 * many become `runnable` as the scheduler says it waited. What is too short for a sample is carried
 * over, so that the total is right. Only a thread that has been woken and has not run since is
 * known to be `runnable` at once. */
#ifndef GT_RECORD_SAMPLING_HISTORY_H
#define GT_RECORD_SAMPLING_HISTORY_H

#include "collector/record/sampling/batch.h"

typedef struct {
    int64_t thread;
    int64_t latest_ns;                /* of the latest sample; 0 before the first */
    GT_VECTOR(gt_activity_span) held; /* the last is the latest sample's, and has no end yet */
    int64_t owed_ns;                  /* time without a core that no sample shows yet */
    gt_activity_span run;             /* of equal samples, not yet handed over */
} gt_thread_history;

typedef struct {
    int64_t time_ns, period_ns;
    gt_activity activity;
    /* Since the sample before: */
    bool has_run;
    int64_t waited_ns;
} gt_thread_sample;

/* Takes over the sample's reference to its stack. */
void gt_history_add(gt_thread_history *history, const gt_thread_sample *sample,
                    gt_sample_batch *batch);
/* Hands over all that is left, because the thread was found gone or sampling stops at that time.
 * Frees its memory, and can start anew. */
void gt_history_end(gt_thread_history *history, int64_t time_ns, int64_t period_ns,
                    gt_sample_batch *batch);

#endif
