/* Makes one pass over a spool. Definitions are read first, and then the timed records in the
 * order of their chunks. A commit follows each batch, so that the program soon has its chunks
 * back. */
#ifndef GT_RECORD_INGEST_DRAIN_H
#define GT_RECORD_INGEST_DRAIN_H

#include "collector/record/ingest/tracee.h"

/* Stores all that the spool holds now. Returns how many bytes that was. */
int64_t gt_drain_pass(gt_tracee *tracee);

#endif
