/* A task is something that a framework does on the host, and that a stack shows: loading a batch,
 * compiling, or reading a result. This module finds the tasks of each stack, and names the user's
 * lines and the library functions in a sampled one. */
#ifndef GT_ATTRIBUTION_HOST_TASK_H
#define GT_ATTRIBUTION_HOST_TASK_H

#include "analyzer/attribution/site.h"

typedef struct {
    unsigned all; /* GT_TASK_BIT of each task that some frame shows */
    /* The outermost of loading, compiling and reading. In a worker, the stack's outer frames are
     * its parent's, so those do not count. */
    gt_host_task task;
    const gt_framework *framework; /* whose task that is */
    int64_t stack;                 /* whose innermost frame begins it */
} gt_stack_tasks;

typedef struct gt_tasks gt_tasks;

/* `sites` must outlive it. */
gt_tasks *gt_tasks_new(const gt_trace *trace, gt_sites *sites);
void gt_tasks_free(gt_tasks *tasks);

/* Never NULL; lasts as long as `tasks`. */
const gt_stack_tasks *gt_tasks_of_stack(gt_tasks *tasks, int64_t stack);

/* The innermost of the user's lines in `stack` whose function is also under way in one of the other
 * two stacks, or else its innermost line. For a sample between two CUDA calls, that is the line of
 * the loop that called the work, and not one of the many lines that do it. */
const gt_site *gt_tasks_calling_line(gt_tasks *tasks, int64_t stack, int64_t before, int64_t after);

/* These give a text that lasts as long as `tasks`, or NULL. Equal texts are the same pointer. */

/* "decode() (data.py:23)", for the user's innermost line, if it is inside the stack's task. */
const char *gt_tasks_user_label(gt_tasks *tasks, int64_t stack);
/* "decode()", for that line's function. */
const char *gt_tasks_user_function(gt_tasks *tasks, int64_t stack);
/* "forward()", for the user's innermost function if the stack runs it as compiled code. */
const char *gt_tasks_compiled_function(gt_tasks *tasks, int64_t stack);
/* "sort() (numpy/_core/fromnumeric.py)", for the library function under the user's line. */
const char *gt_tasks_library_label(gt_tasks *tasks, int64_t stack);
/* "torch", for the outermost package that is being imported. */
const char *gt_tasks_imported(gt_tasks *tasks, int64_t stack);

#endif
