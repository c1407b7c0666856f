#include "analyzer/session/merged.h"

#include "analyzer/findings/ranking.h"
#include "analyzer/ranks/job_saving.h"
#include "common/alloc.h"
#include "common/path.h"

static int by_value(const void *a, const void *b)
{
    return gt_compare(*(const int64_t *)a, *(const int64_t *)b);
}

int64_t gt_merged_median(int64_t *values, size_t count)
{
    qsort(values, count, sizeof *values, by_value);
    return values[(count - 1) / 2];
}

static int64_t cost_of(const gt_finding_row *row)
{
    return gt_max(0, gt_or(gt_or(row->blocked_ns, row->cost_ns), gt_or(row->bytes, row->count)));
}

static void add(gt_merged *merged, const gt_member *member, const gt_finding_row *row)
{
    gt_finding_row sum = merged->row;
    if (merged->parts.count == 0 || gt_vector_last(&merged->parts)->member != member)
        gt_vector_push(&merged->parts, (gt_part){member, 0});
    gt_part *part = gt_vector_last(&merged->parts);
    part->cost = gt_sum(part->cost, cost_of(row));
    if (merged->worst.member == NULL || part->cost > merged->worst.cost) {
        merged->worst = *part;
        merged->row = *row;
    }
    merged->best_rank = gt_min(merged->best_rank, row->rank);
    merged->row.count = gt_sum(sum.count, row->count);
    merged->row.blocked_ns = gt_sum(sum.blocked_ns, row->blocked_ns);
    merged->row.gpu_idle_ns = gt_sum(sum.gpu_idle_ns, row->gpu_idle_ns);
    merged->row.cost_ns = gt_sum(sum.cost_ns, row->cost_ns);
    merged->row.bytes = gt_sum(sum.bytes, row->bytes);
    merged->row.saving_ns = gt_max(sum.saving_ns, row->saving_ns);
    merged->row.saving_low_ns = gt_max(sum.saving_low_ns, row->saving_low_ns);
    merged->row.saving_high_ns = gt_max(sum.saving_high_ns, row->saving_high_ns);
    merged->row.calls = gt_sum(sum.calls, row->calls);
    merged->row.budget_ns = gt_sum(sum.budget_ns, row->budget_ns);
    merged->row.window_saving_ns = gt_max(sum.window_saving_ns, row->window_saving_ns);
    merged->row.window_saving_low_ns = gt_max(sum.window_saving_low_ns, row->window_saving_low_ns);
    merged->row.window_saving_high_ns =
        gt_max(sum.window_saving_high_ns, row->window_saving_high_ns);
    merged->row.minor = sum.minor && row->minor;
    merged->row.leading = sum.leading || row->leading;
    merged->row.startup = sum.startup && row->startup;
    merged->row.information = sum.information && row->information;
}

static int64_t gain_of(const gt_merged *merged)
{
    const gt_finding_row *row = &merged->row;
    bool timed = row->blocked_ns != GT_NONE || row->cost_ns != GT_NONE;
    return gt_or(gt_or(row->window_saving_ns, row->saving_ns), timed ? merged->worst.cost : 0);
}

static int by_standing(const void *a, const void *b)
{
    const gt_merged *sides[] = {a, b};
    int64_t keys[2][6];
    for (int side = 0; side < 2; side++) {
        const gt_merged *merged = sides[side];
        const gt_kind *kind = gt_kind_find(merged->row.kind);
        int64_t *key = keys[side];
        bool is_part = merged->row.part_of != GT_NONE;
        key[0] = merged->row.information && (is_part || !merged->row.leading)
                     ? GT_WEIGHT_INFORMATION
                 : kind && kind->weight == GT_WEIGHT_FAILURE ? GT_WEIGHT_FAILURE
                                                             : GT_WEIGHT_FAULT;
        /* A late rank comes before what it causes in the others. */
        key[1] =
            merged->row.ranks ? -1 : 4 * merged->row.minor + 2 * is_part + !merged->row.leading;
        key[2] = -gt_max(0, gain_of(merged));
        key[3] = merged->best_rank;
        key[4] = -merged->worst.cost;
        key[5] = merged->row.id;
    }
    for (size_t i = 0; i < GT_COUNT(keys[0]); i++)
        if (keys[0][i] != keys[1][i])
            return gt_compare(keys[0][i], keys[1][i]);
    return 0;
}

int64_t gt_merged_number(gt_intern *keys, gt_intern *strings, const gt_finding_row *row)
{
    int64_t key[] = {gt_intern_string(strings, row->kind),
                     gt_intern_string(strings, row->call),
                     gt_intern_string(strings, row->via),
                     gt_intern_string(strings, row->function),
                     gt_intern_string(strings, gt_path_base(row->file ? row->file : row->module)),
                     row->line,
                     row->offset,
                     gt_intern_string(strings, row->library_file),
                     row->library_line};
    return gt_intern_bytes(keys, key, sizeof key, NULL);
}

/* Turns each part_of from an id into a rank. Members may disagree on which finding leads. */
static void rank_parts(gt_merged_list *list)
{
    int64_t *leader_rank = gt_alloc(list->count + 1, sizeof *leader_rank);
    for (size_t i = 0; i < list->count; i++) {
        gt_finding_row *row = &list->items[i].row;
        int64_t leader = row->part_of == GT_NONE ? 0 : leader_rank[row->part_of];
        row->part_of = leader ? leader : GT_NONE;
        leader_rank[row->id] = leader ? 0 : (int64_t)i + 1;
    }
    free(leader_rank);
}

gt_map gt_merged_places(const gt_job *job, const gt_merged_list *list)
{
    gt_map places = GT_MAP(int64_t);
    gt_intern keys = {0}, strings = {0};
    for (size_t i = 0; i < list->count; i++)
        gt_merged_number(&keys, &strings, &list->items[i].row);
    for (const gt_member *member = job->members; member < job->members + job->count; member++)
        for (size_t i = 0; i < member->own_findings; i++) {
            const gt_finding_row *row = &member->findings.items[i];
            *(int64_t *)gt_map_put(&places, member - job->members, row->id, NULL) =
                gt_merged_number(&keys, &strings, row);
        }
    gt_intern_free(&keys);
    gt_intern_free(&strings);
    return places;
}

/* These two see the list while each id and part_of is a place in it. */
static gt_job_saving *find_savings(const gt_job *job, const gt_merged_list *list)
{
    gt_map places = gt_merged_places(job, list);
    gt_fix_shares shares = {0};
    for (const gt_member *member = job->members; member < job->members + job->count; member++)
        for (int64_t id = 1; id <= (int64_t)member->parties.gains.count; id++) {
            const gt_party_gains_row *gains = gt_rows_get(&member->parties.gains, id);
            const int64_t *place = gt_map_find(&places, member - job->members, gains->finding);
            if (place && gt_rows_id(&member->parties.rows, gains->party))
                gt_fix_shares_add(&shares, member->first_party + (size_t)gains->party - 1,
                                  (size_t)gt_or(list->items[*place - 1].row.part_of, *place),
                                  gains);
        }
    gt_job_saving *savings = gt_job_savings_find(&job->judgement, &shares, list->count);
    gt_vector_free(&shares);
    gt_map_free(&places);
    return savings;
}

static void price_for_job(const gt_job *job, gt_merged_list *list)
{
    gt_job_saving *savings = find_savings(job, list);
    int64_t straggler = GT_NONE;
    for (size_t i = 0; i < list->count; i++)
        straggler = list->items[i].row.ranks ? list->items[i].row.id : straggler;
    for (gt_merged *merged = list->items; merged < list->items + list->count; merged++) {
        gt_finding_row *row = &merged->row;
        const gt_job_saving *saving = &savings[row->ranks ? 0 : gt_or(row->part_of, row->id)];
        int64_t window_ns = merged->worst.member->summary.window_ns;
        gt_job_saving_apply(saving, row->part_of != GT_NONE, row, &merged->detail);
        if (saving->priced && saving->is_lateness) {
            row->own_fix |= row->part_of == GT_NONE;
            row->part_of = straggler;
        } else if (saving->priced && !row->ranks && row->part_of == GT_NONE &&
                   gt_max(row->window_saving_ns, row->window_saving_high_ns / 2) <
                       window_ns / GT_MINOR_PART &&
                   row->budget_ns / (int64_t)job->count < window_ns / GT_LARGE_ROW_PART) {
            row->minor = 1;
            row->leading = 0;
        }
    }
    free(savings);
}

/* What a trace said of its own collectives gives way to what the whole job shows. */
static void revise(const gt_job *job, gt_merged_list *list)
{
    for (gt_merged *merged = list->items; merged < list->items + list->count; merged++)
        if (gt_kind_find(merged->row.kind) == &gt_kinds[GT_KIND_EXPOSED_COMMUNICATION])
            gt_judgement_describe_exposed(&job->judgement, &merged->row, &merged->detail);
        else if (merged->row.detail)
            gt_text_add(&merged->detail, "%s", merged->row.detail);
    if (gt_job_can_be_priced(job))
        price_for_job(job, list);
    for (gt_merged *merged = list->items; merged < list->items + list->count; merged++)
        merged->row.detail = merged->detail.length ? merged->detail.data : NULL;
}

gt_merged_list gt_merged_findings(const gt_job *job)
{
    gt_merged_list list = {0};
    gt_vector_reserve(&list, 1);
    gt_intern keys = {0}, strings = {0};
    for (const gt_member *member = job->members; member < job->members + job->count; member++)
        for (size_t i = 0; i < member->findings.count; i++) {
            const gt_finding_row *row = &member->findings.items[i];
            size_t number = (size_t)gt_merged_number(&keys, &strings, row);
            if (number > list.count) {
                gt_vector_push(&list, (gt_merged){gt_finding_blank, .best_rank = INT64_MAX});
                gt_vector_last(&list)->row.startup = gt_vector_last(&list)->row.information = 1;
            }
            add(&list.items[number - 1], member, row);
            list.items[number - 1].row.id = (int64_t)number;
        }
    /* A finding is a part of what it is a part of in the member where it costs most. */
    for (gt_merged *merged = list.items; merged < list.items + list.count; merged++)
        if (merged->row.part_of != GT_NONE)
            merged->row.part_of = gt_merged_number(
                &keys, &strings, &merged->worst.member->findings.items[merged->row.part_of - 1]);
    revise(job, &list);
    gt_vector_sort(&list, by_standing);
    rank_parts(&list);
    int64_t *costs = gt_alloc(job->count, sizeof *costs);
    for (size_t i = 0; i < list.count; i++) {
        gt_merged *merged = &list.items[i];
        merged->row.rank = (int64_t)i + 1;
        for (size_t part = 0; part < merged->parts.count; part++)
            costs[part] = merged->parts.items[part].cost;
        merged->usual_cost = gt_merged_median(costs, merged->parts.count);
    }
    free(costs);
    gt_intern_free(&keys);
    gt_intern_free(&strings);
    return list;
}

void gt_merged_free(gt_merged_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        gt_vector_free(&list->items[i].parts);
        gt_text_free(&list->items[i].detail);
    }
    gt_vector_free(list);
}
