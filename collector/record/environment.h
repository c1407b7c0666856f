/* Environment variables: the few that a trace keeps, and lists of them that end with NULL. */
#ifndef GT_RECORD_ENVIRONMENT_H
#define GT_RECORD_ENVIRONMENT_H

#include <sys/types.h>

#include "schemas/store/writer.h"

/* A copy of those that a process started with. If it is gone (pid 0), ours or none. */
char **gt_environment_of(pid_t pid, bool or_ours);
void gt_environment_free(char **variables);
/* A NULL value removes the variable. The list may move. */
void gt_environment_set(char ***variables, const char *name, const char *value);

/* Under torchrun, Open MPI, MPICH or Slurm; GT_NONE elsewhere. */
int64_t gt_environment_rank(char *const *variables);
void gt_environment_store(gt_writer *writer, int64_t process, char *const *variables);

#endif
