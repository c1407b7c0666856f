#include "analyzer/session/merged.h"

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

gt_merged_list gt_merged_findings(const gt_job *job)
{
    gt_merged_list list = {0};
    gt_vector_reserve(&list, 1);
    gt_intern keys = {0}, strings = {0};
    for (const gt_member *member = job->members; member < job->members + job->count; member++)
        for (size_t i = 0; i < member->findings.count; i++) {
            const gt_finding_row *row = &member->findings.items[i];
            if (row->count == 0)
                continue;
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
    for (size_t i = 0; i < list->count; i++)
        gt_vector_free(&list->items[i].parts);
    gt_vector_free(list);
}
