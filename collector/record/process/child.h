/* Starts the traced program as a child process, and waits for it. The child gets the recorder's
 * descriptors, signal mask and process group unchanged, so that neither it nor its shell can
 * tell that the recorder stands in between. */
#ifndef GT_RECORD_PROCESS_CHILD_H
#define GT_RECORD_PROCESS_CHILD_H

#include <sys/types.h>

#include "common/error.h"

typedef struct gt_child gt_child;

/* The file that execvp would run. On failure *status is what a shell would exit with. */
char *gt_child_find(const char *name, int *status, gt_error *error);

/* Forks a child that waits, so that its pid is known before it runs. Call this before any thread
 * is made or any file opened. */
gt_child *gt_child_prepare(const char *path, char *const *arguments, gt_error *error);
pid_t gt_child_pid(const gt_child *child);
/* Lets it run with these variables, and passes signals on from now. */
bool gt_child_release(gt_child *child, char *const *variables, gt_error *error);
/* Waits up to that long for it to end. True, with waitpid's status, once it has. */
bool gt_child_wait(gt_child *child, int milliseconds, int *status);
/* Whether we have been asked to end since the child did. */
bool gt_child_interrupted(const gt_child *child);
void gt_child_clear_interrupt(gt_child *child);
void gt_child_free(gt_child *child);

/* The exit status that stands for the child's. If a signal killed it, that kills us too. */
int gt_child_mirror(int status);

#endif
