#include "analyzer/findings/ranking.h"

#include "common/vector.h"

/* Outside the window, a finding matters from this part of the time there on. */
#define OUTSIDE_PART 20

typedef enum {
    TIER_FAILURE,
    TIER_LEADING,
    TIER_OUTSIDE, /* before or after the steps */
    TIER_PART,
    TIER_MINOR,
    TIER_INFORMATION,
    TIER_MINOR_INFORMATION,
} rank_tier;

typedef struct {
    gt_finding *finding;
    rank_tier tier;
    double share;
} standing;

static double part(int64_t amount, int64_t whole)
{
    return amount <= 0 ? 0 : amount >= whole ? 1 : (double)amount / (double)whole;
}

static int64_t lost_ns(const gt_finding_row *row)
{
    return gt_max(0, gt_or(row->blocked_ns, row->cost_ns));
}

/* What a fix saves or, where that is not known, what the finding costs. */
static double window_share(const gt_finding *finding, const gt_summary_row *summary)
{
    const gt_finding_row *row = &finding->row;
    int64_t whole_ns = gt_summary_whole_ns(summary);
    if (!gt_finding_in_window(row, summary))
        return 0;
    if (row->window_saving_ns != GT_NONE)
        return part(gt_max(row->window_saving_ns, row->window_saving_high_ns / 2), whole_ns);
    /* The budget knows how long the GPU idled after a wait. */
    if (row->blocked_ns != GT_NONE && row->gpu_idle_ns != GT_NONE)
        return part(row->budget_ns, whole_ns);
    return part(gt_max(row->budget_ns, gt_finding_window_part(row, summary, lost_ns(row))),
                whole_ns);
}

static double outside_share(const gt_finding *finding, const gt_summary_row *summary)
{
    const gt_finding_row *row = &finding->row;
    if (summary->window_kind != GT_WINDOW_STEPS || gt_finding_in_window(row, summary))
        return 0;
    return part(gt_or(row->saving_ns, lost_ns(row)),
                row->startup ? summary->window_start_ns
                             : summary->duration_ns - summary->last_step_ns);
}

static standing standing_of(gt_finding *finding, const gt_summary_row *summary)
{
    const gt_finding_row *row = &finding->row;
    if (finding->weight == GT_WEIGHT_FAILURE)
        return (standing){finding, TIER_FAILURE, 0};
    bool counts_bytes =
        gt_kind_holds_memory(finding->kind) && !(row->information && summary->steps > 0);
    double share = !counts_bytes           ? window_share(finding, summary)
                   : row->bytes == GT_NONE ? 1.0 / GT_MINOR_PART
                                           : part(row->bytes, summary->peak_bytes);
    double outside = outside_share(finding, summary);
    bool large_row = part(row->budget_ns, summary->window_ns) * GT_LARGE_ROW_PART >= 1;
    /* Every run has a few slow steps. */
    int least_part = finding->kind == GT_KIND_SLOW_STEP ? GT_LARGE_ROW_PART : GT_MINOR_PART;
    bool matters = share * least_part >= 1 || large_row ||
                   (finding->costs_more && gt_finding_in_window(row, summary));
    /* What else a run does is beside the point once it has gone wrong. */
    if (summary->failed_calls > 0 && !counts_bytes) {
        matters = large_row = false;
        outside = 0;
    }
    if (row->information && !(large_row && finding->kind == GT_KIND_EXPLICIT_SYNC))
        return (standing){finding, matters ? TIER_INFORMATION : TIER_MINOR_INFORMATION, share};
    /* No fix is known to win all of such a row, so it gives way to a saving of half its size. */
    if (matters)
        return (standing){finding, TIER_LEADING,
                          gt_kind_is_symptom(finding->kind) ? share / 2 : share};
    if (outside * OUTSIDE_PART >= 1)
        return (standing){finding, TIER_OUTSIDE, outside};
    return (standing){finding, TIER_MINOR, share};
}

static int by_standing(const void *a, const void *b)
{
    const standing *left = a, *right = b;
    const gt_finding_row *first = &left->finding->row, *second = &right->finding->row;
    if (left->tier != right->tier)
        return gt_compare(left->tier, right->tier);
    /* The first failure may be the cause of the others. */
    if (left->tier == TIER_FAILURE && left->finding->kind != right->finding->kind)
        return gt_compare(right->finding->kind, left->finding->kind);
    if (left->finding->kind == GT_KIND_FAILED_CALL && first->first_ns != second->first_ns)
        return gt_compare(first->first_ns, second->first_ns);
    if (first->startup != second->startup && left->tier >= TIER_PART)
        return gt_compare(first->startup, second->startup);
    if (left->share != right->share)
        return left->share < right->share ? 1 : -1;
    int64_t keys[][2] = {
        {gt_or(second->saving_ns, lost_ns(second)), gt_or(first->saving_ns, lost_ns(first))},
        {lost_ns(second), lost_ns(first)},
        {second->bytes, first->bytes},
        {left->finding->kind, right->finding->kind},
    };
    for (size_t i = 0; i < GT_COUNT(keys); i++)
        if (keys[i][0] != keys[i][1])
            return gt_compare(keys[i][0], keys[i][1]);
    return gt_compare(first->id, second->id);
}

static void complete_row(gt_finding *finding, const gt_summary_row *summary)
{
    gt_finding_row *row = &finding->row;
    /* Memory that start-up takes stays taken. */
    if (!gt_kind_holds_memory(finding->kind))
        row->startup |= row->last_ns != GT_NONE &&
                        row->last_ns < gt_or(summary->window_calls_ns, summary->first_step_ns);
    row->information = finding->weight == GT_WEIGHT_INFORMATION;
    row->startup &= finding->weight != GT_WEIGHT_FAILURE;
    row->detail = finding->detail.data;
    /* The run that a fix would shorten is not the run that the user wants. */
    if (summary->failed_calls > 0)
        row->saving_ns = row->saving_low_ns = row->saving_high_ns = GT_NONE;
    if (gt_finding_in_window(row, summary) && summary->window_ns > 0) {
        row->saving_ns = gt_min(row->saving_ns, summary->window_ns);
        row->saving_low_ns = gt_min(row->saving_low_ns, summary->window_ns);
        row->saving_high_ns = gt_min(row->saving_high_ns, summary->window_ns);
    }
    if (finding->part_of)
        finding->part_of->row.budget_ns = gt_sum(finding->part_of->row.budget_ns, row->budget_ns);
}

void gt_ranking_add_saving(gt_finding_row *row, gt_summary_row *summary, gt_saving_range *range)
{
    int64_t left_ns = gt_max(0, summary->window_ns) - gt_max(0, summary->window_saving_ns);
    if (row->window_saving_ns == GT_NONE)
        return;
    row->window_saving_ns = gt_min(row->window_saving_ns, left_ns);
    row->window_saving_low_ns = gt_min(row->window_saving_low_ns, left_ns);
    row->window_saving_high_ns = gt_min(row->window_saving_high_ns, left_ns);
    summary->window_saving_ns = gt_sum(summary->window_saving_ns, row->window_saving_ns);
    range->low_ns += gt_or(row->window_saving_low_ns, row->window_saving_ns);
    range->high_ns += gt_or(row->window_saving_high_ns, row->window_saving_ns);
}

void gt_ranking_set_range(gt_summary_row *summary, const gt_saving_range *range)
{
    if (range->high_ns - range->low_ns > range->high_ns / 10) {
        summary->window_saving_low_ns = range->low_ns;
        summary->window_saving_high_ns = gt_min(range->high_ns, summary->window_ns);
    }
}

void gt_ranking_store(gt_findings *findings, gt_summary_row *summary, gt_inserter *out)
{
    GT_VECTOR(standing) order = {0};
    int64_t count = (int64_t)gt_findings_count(findings);
    for (int64_t id = 1; id <= count; id++)
        complete_row(gt_findings_at(findings, id), summary);
    for (int64_t id = 1; id <= count; id++) {
        gt_finding *finding = gt_findings_at(findings, id);
        standing place = standing_of(finding->part_of ? finding->part_of : finding, summary);
        finding->row.minor = place.tier == TIER_MINOR || place.tier == TIER_MINOR_INFORMATION;
        finding->row.leading = place.tier <= TIER_LEADING;
        if (finding->part_of && place.tier < TIER_PART && !finding->row.information)
            place.tier = TIER_PART;
        else if (finding->part_of)
            place = (standing){finding,
                               finding->row.information ? TIER_MINOR_INFORMATION : TIER_MINOR, -1};
        place.finding = finding;
        if (finding->row.count > 0)
            gt_vector_push(&order, place);
    }
    gt_vector_sort(&order, by_standing);
    gt_saving_range range = {0, 0};
    for (size_t i = 0; i < order.count; i++) {
        gt_finding_row *row = &order.items[i].finding->row;
        row->rank = (int64_t)i + 1;
        if (order.items[i].tier == TIER_LEADING && !row->information)
            gt_ranking_add_saving(row, summary, &range);
    }
    gt_ranking_set_range(summary, &range);
    for (size_t i = 0; i < order.count; i++) {
        gt_finding *finding = order.items[i].finding;
        finding->row.part_of = finding->part_of ? finding->part_of->row.rank : GT_NONE;
        gt_inserter_add(out, &gt_finding_table, &finding->row);
    }
    gt_vector_free(&order);
}
