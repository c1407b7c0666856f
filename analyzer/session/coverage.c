#include "analyzer/session/coverage.h"

#include "analyzer/attribution/framework.h"
#include "common/alloc.h"
#include "common/text.h"
#include "common/units.h"

char *gt_coverage_incomplete(const gt_trace *trace)
{
    const char *reason = gt_trace_meta(trace, "reason");
    int64_t dropped = gt_trace_counter(trace, "dropped");
    int64_t impossible = gt_trace_counter(trace, "impossible");
    if (!trace->complete)
        return gt_format("the trace is incomplete%s%s", reason ? ": " : "", reason ? reason : "");
    if (dropped > 0)
        return gt_format("the trace is incomplete: it lacks %s dropped record%s",
                         GT_NUMBER(dropped), GT_PLURAL(dropped));
    if (impossible > 0)
        return gt_format("the trace is incomplete: %s record%s zero or impossible times",
                         GT_NUMBER(impossible), impossible == 1 ? " has" : "s have");
    return NULL;
}

bool gt_coverage_lacks_cuda(const gt_trace *trace)
{
    /* A recorder that was killed did not get to say so. */
    return gt_trace_meta(trace, "no_cuda") ||
           (gt_text_equal(gt_trace_meta(trace, "source"), "gputrace") &&
            gt_trace_recorded(trace, "host_samples") && trace->processes.count == 0);
}

/* Only a framework's own profiler records these. */
static bool has_loader_ranges(const gt_trace *trace)
{
    for (int64_t id = 1; id <= (int64_t)trace->strings.count; id++)
        if (gt_framework_of_loader(gt_trace_text(trace, id)))
            return true;
    return false;
}

static bool shows_host_cause(const gt_trace *trace, gt_kind_id kind)
{
    bool has_samples = gt_trace_recorded(trace, "host_samples");
    switch (kind) {
    case GT_KIND_LOADER_WAIT:
        return has_samples || has_loader_ranges(trace);
    case GT_KIND_COMPILE:
        return has_samples || gt_trace_recorded(trace, "ranges");
    case GT_KIND_HOST_BLOCKED:
    case GT_KIND_GIL_WAIT:
    case GT_KIND_GC_PAUSE:
    case GT_KIND_CPU_STARVED:
        return gt_trace_recorded(trace, "host_states");
    default:
        return true;
    }
}

bool gt_coverage_has_records(const gt_analysis *analysis, const gt_kind *kind)
{
    const gt_trace *trace = analysis->trace;
    if (kind == &gt_kinds[GT_KIND_STRAGGLER] && analysis->summary->unmatched_collectives > 0)
        return false;
    switch (kind->family) {
    case GT_FAMILY_ERRORS:
        /* A light trace has no launches, so it misses those that are refused. */
        return analysis->summary->failed_calls != GT_NONE && !trace->light;
    case GT_FAMILY_WAITS:
        return gt_trace_recorded(trace, "calls") &&
               (trace->light || gt_trace_recorded(trace, "gpu_ops"));
    case GT_FAMILY_MANAGED:
        return gt_trace_recorded(trace, "migrations");
    case GT_FAMILY_BUDGET:
        return gt_trace_recorded(trace, "calls") && gt_trace_recorded(trace, "gpu_ops") &&
               shows_host_cause(trace, (gt_kind_id)(kind - gt_kinds));
    case GT_FAMILY_MEMORY:
        return gt_trace_recorded(trace, "allocations");
    case GT_FAMILY_CONTEXTS:
        return gt_trace_recorded(trace, "contexts") &&
               (kind == &gt_kinds[GT_KIND_CONTEXT_CHURN] || gt_trace_recorded(trace, "gpu_ops"));
    default:
        return gt_trace_recorded(trace, "gpu_ops");
    }
}

char *gt_coverage_gap(const gt_analysis *analysis, const gt_kind *kind)
{
    if (kind->family == GT_FAMILY_MEMORY || kind->family == GT_FAMILY_ERRORS)
        return NULL;
    gt_rows gaps;
    gt_error error;
    bool ok = gt_rows_load(&gaps, analysis->derived, &gt_gap_table, NULL, &error);
    char *text = gt_strdup(ok ? ((const gt_gap_row *)gt_rows_get(&gaps, 1))->text : error.message);
    gt_rows_free(&gaps);
    return text;
}

static bool has_stacks(const gt_trace *trace)
{
    return gt_trace_recorded(trace, "stacks") || gt_trace_recorded(trace, "python_stacks");
}

/* A framework's pool can be left out of a recording; CUDA's own cannot. */
static bool sees_into_pools(const gt_trace *trace)
{
    for (int64_t id = 1; id <= (int64_t)trace->pools.count; id++)
        if (gt_framework_of_pool(gt_trace_pool(trace, id)->kind))
            return true;
    return false;
}

static const char *difference(const gt_analysis *seen, const gt_analysis *other,
                              const gt_kind *kind)
{
    const gt_trace *with = seen->trace, *without = other->trace;
    if (gt_coverage_has_records(seen, kind) && !gt_coverage_has_records(other, kind))
        return "the trace lacks the records that would show it";
    if (kind->family == GT_FAMILY_WAITS && without->light && !with->light)
        return "a --light trace shows only long waits";
    if (kind->family == GT_FAMILY_MEMORY && sees_into_pools(with) && !sees_into_pools(without))
        return "the inside of the framework's pool was not recorded";
    if (has_stacks(with) != has_stacks(without))
        return "only one of the traces has stacks, so their findings cannot be matched";
    if (gt_trace_meta_number(without, "exit_status") > 0 &&
        gt_trace_meta_number(with, "exit_status") <= 0)
        return "the program failed, and may not have got that far";
    if (seen->summary->kernels > 0 && other->summary->kernels == 0)
        return "no kernel ran";
    return NULL;
}

char *gt_coverage_doubt(const gt_analysis *seen, const gt_analysis *other, const gt_kind *kind)
{
    char *reason = gt_coverage_incomplete(other->trace);
    reason = reason ? reason : gt_strdup(difference(seen, other, kind));
    return reason ? reason : gt_coverage_gap(other, kind);
}
