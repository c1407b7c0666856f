/* Tells whether a trace could have shown a kind of finding. `check` and `diff` ask before they
 * take the lack of a finding for good news. A reason is a clause, such as "the trace is
 * incomplete", which the caller frees; NULL means that there is none. */
#ifndef GT_SESSION_COVERAGE_H
#define GT_SESSION_COVERAGE_H

#include "analyzer/findings/kind.h"
#include "analyzer/session/analysis.h"

/* Why records of any kind may be missing from the trace. */
char *gt_coverage_incomplete(const gt_trace *trace);
/* Whether the profiler was watching the things that it takes to find that kind. */
bool gt_coverage_has_records(const gt_analysis *analysis, const gt_kind *kind);
/* Why too many of those records are missing all the same (run/gaps.h). */
char *gt_coverage_gap(const gt_analysis *analysis, const gt_kind *kind);
/* Why a finding that `seen` has could be absent from `other` though the program is the same. */
char *gt_coverage_doubt(const gt_analysis *seen, const gt_analysis *other, const gt_kind *kind);
/* Whether it is a recording of a program that never used a GPU, and so holds only samples. */
bool gt_coverage_lacks_cuda(const gt_trace *trace);

#endif
