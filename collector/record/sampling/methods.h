/* Finds out which ways of watching a process this system allows, by trying each one, and says what
 * is lost without it and how to allow it. For `record` and `doctor`. */
#ifndef GT_RECORD_SAMPLING_METHODS_H
#define GT_RECORD_SAMPLING_METHODS_H

#include <sys/types.h>

#include "common/error.h"

typedef enum {
    GT_METHOD_THREADS, /* /proc lists threads; without it nothing is sampled */
    GT_METHOD_TIMES,   /* their schedstat */
    GT_METHOD_CALLS,   /* their syscall */
    GT_METHOD_MEMORY,  /* process_vm_readv */
    GT_METHOD_PERF,    /* perf_event_open */
    GT_METHOD_COUNT,
} gt_method;

typedef struct {
    bool works[GT_METHOD_COUNT];
    gt_error problem[GT_METHOD_COUNT];
    bool may_set_scheduling; /* sched_setattr does not get the caller killed */
} gt_methods;

/* `child` is a fork of the caller that waits. Call it before the caller has threads. */
void gt_methods_try(gt_methods *methods, pid_t child);
/* The same, on a child of its own. */
void gt_methods_try_alone(gt_methods *methods);
/* Whether they tell ready from running, and one way of blocking from another. */
bool gt_methods_tell_states(const gt_methods *methods);

#endif
