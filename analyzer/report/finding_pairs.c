#include "analyzer/report/finding_pairs.h"

#include "analyzer/findings/finding.h"
#include "analyzer/report/finding_match.h"
#include "analyzer/session/coverage.h"
#include "common/alloc.h"
#include "common/path.h"
#include "common/text.h"

const char *const gt_outcome_names[GT_OUTCOMES] = {"fixed", "new", "changed", "unknown",
                                                   "unchanged"};

/* By more than a fifth, and by more than `noise`. */
static bool differs(int64_t a, int64_t b, int64_t noise)
{
    return a >= 0 && b >= 0 && gt_max(a, b) - gt_min(a, b) > gt_max(noise, gt_max(a, b) / 5);
}

static int64_t lost_ns(const gt_finding_row *finding)
{
    return gt_or(finding->blocked_ns, finding->cost_ns);
}

int64_t gt_compared_steps_ns(const gt_analysis *analysis)
{
    return analysis->options->range ? GT_NONE : gt_summary_steps_ns(analysis->summary);
}

static void weigh_absence(gt_finding_pair *one, const gt_analysis *before, const gt_analysis *after)
{
    const gt_finding_row *only = one->before ? one->before : one->after;
    if (only == NULL || (one->before && one->after))
        return;
    const gt_analysis *seen = one->before ? before : after, *other = one->before ? after : before;
    const gt_kind *kind = gt_kind_find(only->kind);
    char *reason = kind ? gt_coverage_doubt(seen, other, kind) : NULL;
    if (reason) {
        one->outcome = GT_OUTCOME_UNKNOWN;
        one->doubt =
            gt_format("Only %s has it, but %s could not have shown it: %s.",
                      gt_path_base(seen->trace->name), gt_path_base(other->trace->name), reason);
    }
    free(reason);
}

/* Idle time of unknown cause comes and goes as other findings are fixed. */
static bool is_compared(const gt_finding_row *finding)
{
    const gt_kind *kind = gt_kind_find(finding->kind);
    return !finding->information && !(kind && gt_kind_is_symptom((gt_kind_id)(kind - gt_kinds)));
}

static gt_match_list compared_findings(const gt_analysis *analysis)
{
    gt_match_list list = {0};
    for (int64_t rank = 1; rank <= (int64_t)analysis->findings.count; rank++)
        if (is_compared(gt_analysis_finding(analysis, rank)))
            gt_vector_push(&list, (gt_finding_match){gt_analysis_finding(analysis, rank), NULL});
    return list;
}

gt_finding_pairs gt_finding_pairs_of(const gt_analysis *before, const gt_analysis *after)
{
    gt_finding_pairs pairs = {0};
    gt_vector_reserve(&pairs, 1);
    gt_match_list earlier = compared_findings(before), later = compared_findings(after);
    gt_findings_match(&earlier, &later);
    for (size_t i = 0; i < earlier.count; i++)
        gt_vector_push(&pairs, (gt_finding_pair){.before = earlier.items[i].finding,
                                                 .after = earlier.items[i].partner});
    int64_t noise_ns = gt_or(gt_compared_steps_ns(before), before->summary->duration_ns) / 100;
    for (gt_finding_pair *one = pairs.items; one < pairs.items + pairs.count; one++)
        one->outcome = one->after == NULL ? GT_OUTCOME_FIXED
                       : differs(one->before->count, one->after->count, 1) ||
                               differs(lost_ns(one->before), lost_ns(one->after), noise_ns) ||
                               differs(one->before->bytes, one->after->bytes, 0)
                           ? GT_OUTCOME_CHANGED
                           : GT_OUTCOME_UNCHANGED;
    for (size_t i = 0; i < later.count; i++)
        if (later.items[i].partner == NULL)
            gt_vector_push(&pairs, (gt_finding_pair){.after = later.items[i].finding,
                                                     .outcome = GT_OUTCOME_NEW});
    gt_vector_free(&earlier);
    gt_vector_free(&later);
    for (gt_finding_pair *one = pairs.items; one < pairs.items + pairs.count; one++)
        weigh_absence(one, before, after);
    return pairs;
}

void gt_finding_pairs_free(gt_finding_pairs *pairs)
{
    for (size_t i = 0; i < pairs->count; i++)
        free(pairs->items[i].doubt);
    gt_vector_free(pairs);
}

size_t gt_finding_pairs_count(const gt_finding_pairs *pairs, gt_outcome outcome)
{
    size_t count = 0;
    for (size_t i = 0; i < pairs->count; i++)
        count += pairs->items[i].outcome == outcome;
    return count;
}

char *gt_finding_pairs_counts(const gt_finding_pairs *pairs)
{
    gt_text text = {0};
    gt_text_add(&text, "%zu fixed, %zu new, %zu changed, %zu unchanged",
                gt_finding_pairs_count(pairs, GT_OUTCOME_FIXED),
                gt_finding_pairs_count(pairs, GT_OUTCOME_NEW),
                gt_finding_pairs_count(pairs, GT_OUTCOME_CHANGED),
                gt_finding_pairs_count(pairs, GT_OUTCOME_UNCHANGED));
    if (gt_finding_pairs_count(pairs, GT_OUTCOME_UNKNOWN))
        gt_text_add(&text, ", %zu unknown", gt_finding_pairs_count(pairs, GT_OUTCOME_UNKNOWN));
    return gt_text_take(&text);
}
