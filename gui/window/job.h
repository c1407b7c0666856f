/* Long work on a thread of its own, so that the window stays alive. */
#ifndef GT_WINDOW_JOB_H
#define GT_WINDOW_JOB_H

#include "common/error.h"
#include "common/progress.h"

typedef struct gt_job gt_job;

/* Only `work` runs on the job's thread, and it may touch nothing that the window does. */
typedef struct {
    bool (*work)(void *data, const gt_progress *progress, gt_error *error);
    void (*progress)(void *data, const char *stage, double fraction); /* may be NULL */
    void (*done)(void *data, const gt_error *error);                  /* NULL if it succeeded */
    void (*free)(void *data);
} gt_job_kind;

/* Cancels the job in `slot`, and puts the new one there until it is over. */
void gt_job_start(gt_job **slot, const gt_job_kind *kind, void *data);
/* Of its functions only `free` is still called. An empty slot is fine. */
void gt_job_cancel(gt_job **slot);
/* Returns once every job has ended, so that none leaves a half-written file behind. */
void gt_jobs_finish(void);

#endif
