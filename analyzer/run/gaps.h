/* Notices a stretch of a trace in which calls and GPU work do not match up, because the records
 * of one side are missing. The absence of a finding proves nothing there. */
#ifndef GT_RUN_GAPS_H
#define GT_RUN_GAPS_H

#include "analyzer/cuda/call.h"
#include "store/trace.h"

/* A zeroed one has seen nothing. */
typedef struct {
    int64_t calls, ops;
    int64_t lost_work;                       /* calls whose GPU work has no record */
    int64_t unmatched_ops, unmatched_copies; /* work whose call has none */
    int64_t open_captures;
    bool has_begun; /* work from before the first call was launched before tracing began */
} gt_gaps;

/* Takes every call of the run, and counts those that are `wanted`. */
void gt_gaps_add(gt_gaps *gaps, const gt_call *call, bool wanted);
/* What is missing, as a clause that the caller frees; NULL if too little is to hide a fault. */
char *gt_gaps_describe(const gt_gaps *gaps, const gt_trace *trace);

#endif
