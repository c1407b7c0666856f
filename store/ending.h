/* Tells whether a process that ended without its exit handlers lost any GPU work. Calls are
 * written as they return, so such a process can lose only the records of the work that it
 * launched last. */
#ifndef GT_STORE_ENDING_H
#define GT_STORE_ENDING_H

#include <sqlite3.h>
#include <stdint.h>

#include "common/error.h"

/* A trace's `reason` when a process is to blame: "process PID", and then this. */
#define GT_ENDED_ABRUPTLY                                                                          \
    " ended without running its exit handlers (a signal, _exit or exec), so its last GPU work "    \
    "may be missing"

/* Sets `pid` to such a process that launched work of which there is no record, or to GT_NONE. */
bool gt_ending_find_loss(sqlite3 *db, int64_t *pid, gt_error *error);

/* gputrace 0.1.0 called a trace incomplete whenever a child process ended so. Sets `harmless` if
 * that is this trace's only fault, and the child lost nothing. */
bool gt_ending_is_harmless(sqlite3 *db, bool *harmless, gt_error *error);

#endif
