/* A trace with its findings, derived now or by an earlier command. Reports, gates and the viewer
 * start here, and read the derived tables (schemas/findings.sql) from `derived`. */
#ifndef GT_SESSION_ANALYSIS_H
#define GT_SESSION_ANALYSIS_H

#include "analyzer/attribution/options.h"
#include "common/progress.h"
#include "store/trace.h"

typedef struct {
    gt_trace *trace;
    sqlite3 *derived;
    const gt_options *options; /* the caller's, which must outlast the analysis */
    gt_rows summaries, findings, caveats;
    const gt_summary_row *summary;
    bool is_summary; /* the trace has no events: see summary_file.h */
} gt_analysis;

/* Takes any file that gt_import_open does. `options` and `progress` may be NULL. */
gt_analysis *gt_analysis_open(const char *path, const gt_options *options,
                              const gt_progress *progress, gt_error *error);
/* Takes over a trace that holds its own derived tables, even on failure. */
gt_analysis *gt_analysis_of_summary(gt_trace *trace, const gt_options *options, gt_error *error);
void gt_analysis_close(gt_analysis *analysis);

/* The trace's rank in a job, or GT_NONE. */
static inline int64_t gt_analysis_rank(const gt_analysis *analysis)
{
    return gt_or(gt_trace_meta_number(analysis->trace, "rank"),
                 gt_trace_process(analysis->trace, 1)->rank);
}

/* `rank` counts from 1 to findings.count. */
static inline const gt_finding_row *gt_analysis_finding(const gt_analysis *analysis, int64_t rank)
{
    return gt_rows_get(&analysis->findings, rank);
}

#endif
