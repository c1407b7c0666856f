#include "analyzer/session/analysis.h"

#include <inttypes.h>

#include "analyzer/findings/ranking.h"
#include "analyzer/import/import.h"
#include "analyzer/passes/pass.h"
#include "common/alloc.h"
#include "store/derived.h"

extern const char gt_analyzer_stamp[];

static const gt_options defaults;

static bool is_default(const gt_options *options)
{
    return !options->range && !options->step && !options->between[0] &&
           options->user_code.count == 0 && options->libraries.count == 0 &&
           options->collectives.count == 0;
}

static bool derive(gt_analysis *analysis, const char *stamp, const gt_progress *progress,
                   gt_error *error)
{
#define X(name) &gt_pass_##name,
    static const gt_pass *const passes[] = {GT_PASSES(X) NULL};
#undef X
    analysis->derived = gt_derived_new(error);
    if (analysis->derived == NULL)
        return false;
    gt_inserter out;
    gt_inserter_init(&out, analysis->derived);
    gt_inserter_run(&out, "BEGIN");
    gt_run *run = gt_run_new(analysis->trace, analysis->options, &out, error);
    bool ok = run && gt_passes_run(run, passes, progress, error);
    if (ok) {
        gt_ranking_store(run->findings, &run->summary, &out);
        gt_inserter_add(&out, &gt_summary_table, &run->summary);
        gt_inserter_add(&out, &gt_stamp_table, &(gt_stamp_row){stamp});
        gt_inserter_run(&out, "COMMIT");
    }
    gt_run_free(run);
    return gt_inserter_close(&out, ok ? error : NULL) && ok;
}

static bool find_or_derive(gt_analysis *analysis, const gt_progress *progress, gt_error *error)
{
    const gt_trace *trace = analysis->trace;
    /* `recover` and `scrub` change a trace under its findings, and so may its owner. */
    char *stamp = gt_format("%s %d %" PRId64 " %zu %zu", gt_analyzer_stamp, trace->complete,
                            trace->duration_ns, trace->strings.count, trace->stacks.count);
    bool lasting = is_default(analysis->options), ok = true;
    analysis->derived = lasting ? gt_derived_find(trace, stamp) : NULL;
    if (analysis->derived == NULL) {
        ok = derive(analysis, stamp, progress, error);
        if (ok && lasting)
            gt_derived_keep(trace, analysis->derived);
    }
    free(stamp);
    return ok;
}

/* Reports use ranks as indexes, and findings that were kept in a file may be damaged. */
static void mend_ranks(gt_rows *findings)
{
    gt_finding_row *rows = findings->items;
    for (int64_t rank = 1; rank <= (int64_t)findings->count; rank++) {
        gt_finding_row *row = &rows[rank - 1];
        row->rank = rank;
        if (row->part_of < 1 || row->part_of >= rank || rows[row->part_of - 1].part_of != GT_NONE)
            row->part_of = GT_NONE;
    }
}

/* Closes the analysis unless it has its derived tables, and can load them. */
static gt_analysis *load(gt_analysis *analysis, bool has_tables, gt_error *error)
{
    if (has_tables &&
        gt_rows_load(&analysis->summaries, analysis->derived, &gt_summary_table, NULL, error) &&
        gt_rows_load(&analysis->caveats, analysis->derived, &gt_caveat_table, "ORDER BY id",
                     error) &&
        gt_rows_load(&analysis->findings, analysis->derived, &gt_finding_table, "ORDER BY rank",
                     error)) {
        mend_ranks(&analysis->findings);
        analysis->summary = gt_rows_get(&analysis->summaries, 1);
        return analysis;
    }
    gt_analysis_close(analysis);
    return NULL;
}

gt_analysis *gt_analysis_open(const char *path, const gt_options *options,
                              const gt_progress *progress, gt_error *error)
{
    gt_analysis *analysis = GT_NEW(gt_analysis);
    analysis->options = options ? options : &defaults;
    analysis->trace = gt_import_open(path, progress, error);
    return load(analysis, analysis->trace && find_or_derive(analysis, progress, error), error);
}

gt_analysis *gt_analysis_of_summary(gt_trace *trace, const gt_options *options, gt_error *error)
{
    gt_analysis *analysis = GT_NEW(gt_analysis);
    *analysis = (gt_analysis){trace, trace->db, options, .is_summary = true};
    return load(analysis, true, error);
}

void gt_analysis_close(gt_analysis *analysis)
{
    if (analysis == NULL)
        return;
    gt_rows_free(&analysis->summaries);
    gt_rows_free(&analysis->findings);
    gt_rows_free(&analysis->caveats);
    if (analysis->trace && analysis->derived != analysis->trace->db)
        sqlite3_close_v2(analysis->derived);
    gt_trace_close(analysis->trace);
    free(analysis);
}
