/* The private temporary folder that holds a recording's spools. The recorder keeps it locked, so
 * that `gputrace recover` can tell whether it is still in use. */
#ifndef GT_RECORD_INGEST_SCRATCH_H
#define GT_RECORD_INGEST_SCRATCH_H

#include <dirent.h>

#include "common/error.h"

typedef struct {
    char *path; /* NULL if there is no folder */
    DIR *entries;
} gt_scratch;

typedef enum {
    GT_SCRATCH_TAKEN,
    GT_SCRATCH_MISSING,
    GT_SCRATCH_IN_USE,
} gt_scratch_status;

/* $TMPDIR, or /tmp. */
const char *gt_scratch_parent(void);
bool gt_scratch_create(gt_scratch *scratch, gt_error *error);
/* The path comes from a trace, so any folder that gt_scratch_create could not have made for this
 * user counts as missing. */
gt_scratch_status gt_scratch_take(gt_scratch *scratch, const char *path);
/* The spools' names in turn, then NULL, and then from the start again. */
const char *gt_scratch_next(gt_scratch *scratch);
void gt_scratch_close(gt_scratch *scratch, bool remove);

#endif
