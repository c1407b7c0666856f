/* Follows a traced process from the first pass over its spool to the last: writes its row in
 * `process`, its counters, its open calls and how it ended. */
#ifndef GT_RECORD_INGEST_LIFETIME_H
#define GT_RECORD_INGEST_LIFETIME_H

#include "collector/record/ingest/tracee.h"

/* A tracee takes over its spool. */
gt_tracee *gt_tracee_start(gt_session *session, gt_spool spool);
/* For a process that a killed recorder left. Its spool may be gone. */
gt_tracee *gt_tracee_resume(gt_session *session, int64_t process, gt_error *error);
void gt_tracee_follow_header(gt_tracee *tracee);
void gt_tracee_store_open_calls(gt_tracee *tracee);
/* After the last pass: the process is gone, or the recording is over. */
void gt_tracee_finish(gt_tracee *tracee);
/* Puts all that has been read into the open transaction. */
bool gt_tracee_save(gt_tracee *tracee, gt_error *error);
/* Lets go of all but `state` and `devices`. */
void gt_tracee_retire(gt_tracee *tracee);
void gt_tracee_free(gt_tracee *tracee);

#endif
