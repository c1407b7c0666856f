/* Gzips a finished trace whose name ends in .gz. A trace is always recorded plain, so that it can
 * be read while it grows and survives a kill. */
#ifndef GT_RECORD_COMPRESSION_H
#define GT_RECORD_COMPRESSION_H

#include "common/file.h"

/* Does nothing to a file that has another name or is gzipped already. A failure is a warning, and
 * leaves the plain trace. `cancel` may be NULL. */
void gt_compression_apply(const char *path, bool quiet, const gt_file_cancel *cancel);

#endif
