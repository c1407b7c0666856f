/* Commits a recording's rows, and stops the recording while there is still space to finish its
 * trace. That space, the disk budget, is counted in spool bytes, since a spool's records are
 * larger than their rows. */
#ifndef GT_RECORD_INGEST_COMMIT_H
#define GT_RECORD_INGEST_COMMIT_H

#include "collector/record/ingest/session.h"

/* Saves every tracee and commits. A failure stops the recording. */
bool gt_session_commit(gt_session *session);
/* Ends the recording, and not the program. */
void gt_session_stop(gt_session *session, const char *because);
/* Sets `disk_budget`, and stops the recording if there is none. Call it between transactions. */
void gt_session_check_disk(gt_session *session);

#endif
