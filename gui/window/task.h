/* Runs slow work, such as opening a trace, on a background thread with progress and cancellation,
 * so that the window stays responsive. */
#ifndef GT_WINDOW_TASK_H
#define GT_WINDOW_TASK_H

#include "common/error.h"
#include "common/progress.h"

typedef struct gt_task gt_task;

/* Only `work` runs on the task's thread, and it may touch nothing that the window does. */
typedef struct {
    bool (*work)(void *data, const gt_progress *progress, gt_error *error);
    void (*progress)(void *data, const char *stage, double fraction); /* may be NULL */
    void (*done)(void *data, const gt_error *error);                  /* NULL if it succeeded */
    void (*free)(void *data);
} gt_task_kind;

/* Cancels the task in `slot`, and puts the new one there until it is over. */
void gt_task_start(gt_task **slot, const gt_task_kind *kind, void *data);
/* Of its functions only `free` is still called. An empty slot is fine. */
void gt_task_cancel(gt_task **slot);
/* Whether any task that was not cancelled has yet to end. */
bool gt_tasks_pending(void);
/* Returns once every task has ended, so that none leaves a half-written file behind. */
void gt_tasks_finish(void);

#endif
