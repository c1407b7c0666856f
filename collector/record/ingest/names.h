/* Stores the spool's definitions of strings, modules, stacks and threads, and translates the
 * spool's ids for them into the trace's. An unknown id gives NULL or 0. */
#ifndef GT_RECORD_INGEST_NAMES_H
#define GT_RECORD_INGEST_NAMES_H

#include "collector/record/ingest/tracee.h"

void gt_names_define(gt_tracee *tracee, const struct gt_wire_head *record);
const char *gt_names_text(const gt_tracee *tracee, uint32_t string);
int64_t gt_names_api(gt_tracee *tracee, uint32_t string);
int64_t gt_names_kernel(gt_tracee *tracee, uint32_t string);
int64_t gt_names_stack(const gt_tracee *tracee, uint32_t stack);
int64_t gt_names_thread(gt_tracee *tracee, uint32_t thread);
/* False for the tracer's own threads, and for any that never called CUDA or NVTX. */
bool gt_names_is_programs_thread(const gt_tracee *tracee, uint32_t thread);

#endif
