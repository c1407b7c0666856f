/* Names the ranges of OpenACC constructs. GCC's OpenACC runtime reports no source lines, so a
 * construct's line is that of the innermost frame outside the runtime. */
#ifndef GT_RECORD_INGEST_OPENACC_H
#define GT_RECORD_INGEST_OPENACC_H

#include "collector/record/ingest/tracee.h"

/* The string that names a range, with its line if the runtime gave none. */
int64_t gt_openacc_name(gt_tracee *tracee, const char *name, int64_t stack);

#endif
