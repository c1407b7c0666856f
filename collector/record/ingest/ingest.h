/* Runs a recording session: finds new spools in the scratch folder, turns their records into
 * rows, and finishes the trace. The trace is whole and readable after every commit, and no
 * record leaves a spool before the commit that holds it. */
#ifndef GT_RECORD_INGEST_INGEST_H
#define GT_RECORD_INGEST_INGEST_H

#include "collector/record/ingest/commit.h"
#include "collector/record/ingest/tracee.h"

/* `path` is an empty file. The session takes over the scratch folder, even on failure. */
gt_session *gt_session_create(const char *path, gt_scratch scratch, gt_error *error);
gt_session *gt_session_new(const char *path, gt_writer *writer, gt_scratch scratch);
/* Leaves the trace and the spools as a killed recorder would. */
void gt_session_free(gt_session *session);
/* One pass over every spool, and a commit. Returns the spool bytes that were stored. */
int64_t gt_session_drain(gt_session *session);
/* How many traced processes were alive at the last pass. */
size_t gt_session_alive(const gt_session *session);
/* Finishes the trace, removes the scratch folder and frees the session.
 * `end_ns` is GT_NONE if the recording lasted as long as its records. */
bool gt_session_close(gt_session *session, int64_t end_ns, gt_error *error);
/* Whether any process has had all these gt_wire_process_flags. */
bool gt_session_has(const gt_session *session, uint32_t flags);

#endif
