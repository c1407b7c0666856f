/* Recognizes a file's format by its content, and converts the file into a trace. */
#ifndef GT_IMPORT_CONVERT_H
#define GT_IMPORT_CONVERT_H

#include "common/error.h"
#include "common/progress.h"

/* Writes a trace to `output`, an empty file that the caller removes on failure. The source may be
 * gzipped or a pipe, and is only read. `progress` may be NULL. */
bool gt_convert(const char *source, const char *output, const gt_progress *progress,
                gt_error *error);

#endif
