/* Opens any file that gputrace can read as a trace. Another profiler's file is converted first,
 * and the result is kept in the user's cache. */
#ifndef GT_IMPORT_IMPORT_H
#define GT_IMPORT_IMPORT_H

#include "common/progress.h"
#include "store/trace.h"

/* A gputrace trace is opened where it lies. Anything else is converted first, into the user's
 * cache, and is never written to. */
gt_trace *gt_import_open(const char *path, const gt_progress *progress, gt_error *error);

#endif
