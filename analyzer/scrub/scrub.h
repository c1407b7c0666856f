/* Writes a copy of a trace that is fit for a public bug report. The copy is a new database,
 * filled row by row from the recorded tables, so it has neither derived tables nor leftovers in
 * free pages. */
#ifndef GT_SCRUB_SCRUB_H
#define GT_SCRUB_SCRUB_H

#include "common/progress.h"
#include "store/trace.h"

/* `path` is an empty file. Functions and source files keep their names; if one of those holds a
 * host's or user's name, *remains is set to it, for the caller to free. */
bool gt_scrub(const gt_trace *trace, const char *path, const gt_progress *progress, char **remains,
              gt_error *error);

#endif
