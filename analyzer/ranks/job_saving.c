#include "analyzer/ranks/job_saving.h"

#include <math.h>
#include <string.h>

#include "common/alloc.h"

#define WAITS_INSTEAD                                                                              \
    "A fix wins the job less than it wins this GPU, which would then wait for others."

#define HOSTS_ARE_SLOW                                                                             \
    "Coming on time would save much less than that: the other ranks' CPUs are hardly ahead and "   \
    "seldom wait, so their GPUs would idle instead."

void gt_fix_shares_add(gt_fix_shares *shares, size_t party, size_t fix,
                       const gt_party_gains_row *gains)
{
    gt_vector_push(shares, (gt_fix_share){party, fix, gains->gains.bytes,
                                          gains->gains.size / sizeof(gt_party_gain),
                                          gains->spread_ns, gains->tail_ns});
}

static int64_t total_of(const gt_fix_share *share)
{
    double ns = (double)share->spread_ns + (double)share->tail_ns;
    for (size_t i = 0; i < share->count; i++)
        ns += share->gains[i].ns;
    return isfinite(ns) && fabs(ns) < (double)GT_TIME_LIMIT ? (int64_t)ns : 0;
}

static void measure_fixes(const gt_judgement *judgement, const gt_fix_shares *shares,
                          gt_job_saving *savings)
{
    gt_map totals = GT_MAP(int64_t); /* by party and fix */
    for (const gt_fix_share *share = shares->items; share < shares->items + shares->count;
         share++) {
        int64_t *total = gt_map_put(&totals, (int64_t)share->party, (int64_t)share->fix, NULL);
        *total = gt_sum(*total, total_of(share));
        savings[share->fix].is_lateness = share->fix > 0;
    }
    size_t position = 0;
    int64_t key[2];
    for (const int64_t *total; (total = gt_map_next(&totals, &position, key)) != NULL;) {
        savings[key[1]].own_ns = gt_max(savings[key[1]].own_ns, *total);
        savings[key[1]].is_lateness &= judgement->parties[key[0]].row.late != 0;
    }
    gt_map_free(&totals);
}

/* The straggler comes first, and then the largest. Returns how many were chosen. */
static size_t choose_fixes(gt_job_saving *savings, size_t most, size_t *chosen)
{
    size_t count = 0;
    for (; count < GT_JOB_MOST_FIXES - 1; count++) {
        size_t best = 0;
        for (size_t fix = 1; (count > 0 || savings->own_ns == 0) && fix <= most; fix++)
            if (!savings[fix].priced && savings[fix].own_ns > (best ? savings[best].own_ns : 0))
                best = fix;
        if (savings[best].priced || savings[best].own_ns == 0)
            break;
        savings[chosen[count] = best].priced = true;
    }
    return count;
}

/* The shares are numbered by their turns. The straggler is tried once more, with quick CPUs. */
static void replay_chosen(const gt_judgement *judgement, gt_fix_shares *shares,
                          const size_t *chosen, size_t count, gt_job_saving *savings)
{
    gt_job_price prices[GT_JOB_MOST_FIXES];
    for (size_t turn = 0; turn < count; turn++)
        prices[turn] = (gt_job_price){.in_turn = !savings[chosen[turn]].is_lateness};
    prices[count] = (gt_job_price){.quick_hosts = true};
    for (size_t i = shares->count; i-- > 0;) {
        gt_fix_share share = shares->items[i];
        if (chosen[share.fix] != 0)
            continue;
        share.fix = count;
        gt_vector_push(shares, share);
    }
    gt_job_replay(judgement->parties, judgement->party_count, &judgement->matching, shares->items,
                  shares->count, prices, count + 1);
    for (size_t turn = 0; turn < count; turn++)
        savings[chosen[turn]].price = prices[turn];
    savings->is_host_bound = savings->price.alone_ns < prices[count].alone_ns / 2;
}

gt_job_saving *gt_job_savings_find(const gt_judgement *judgement, gt_fix_shares *shares,
                                   size_t most)
{
    if (!judgement->is_whole)
        return NULL;
    gt_vector_reserve(shares, shares->count + 1);
    for (size_t i = 0; i < judgement->party_count; i++)
        if (judgement->parties[i].row.late)
            gt_vector_push(shares, (gt_fix_share){i, 0, judgement->lateness[i].gains.items,
                                                  judgement->lateness[i].gains.count, 0, 0});
    gt_job_saving *savings = gt_alloc(most + 1, sizeof *savings);
    measure_fixes(judgement, shares, savings);
    size_t chosen[GT_JOB_MOST_FIXES], count = choose_fixes(savings, most, chosen), kept = 0;
    for (size_t i = 0; i < shares->count; i++)
        for (size_t turn = 0; turn < count; turn++)
            if (shares->items[i].fix == chosen[turn]) {
                shares->items[kept] = shares->items[i];
                shares->items[kept++].fix = turn;
                break;
            }
    shares->count = kept;
    if (count)
        replay_chosen(judgement, shares, chosen, count, savings);
    return savings;
}

static bool remove_line(gt_text *text, const char *line)
{
    char *start = text->length ? strstr(text->data, line) : NULL;
    if (start == NULL)
        return false;
    const char *rest = start + strlen(line);
    if (*rest == '\n')
        rest++;
    else if (start > text->data)
        start--;
    memmove(start, rest, strlen(rest) + 1);
    text->length = strlen(text->data);
    return true;
}

static void scale(int64_t *ns, int64_t part_ns, int64_t whole_ns)
{
    if (*ns > 0 && part_ns < whole_ns)
        *ns = (int64_t)((double)*ns * (double)part_ns / (double)whole_ns);
}

void gt_job_saving_apply(const gt_job_saving *saving, bool is_part, gt_finding_row *row,
                         gt_text *detail)
{
    if (!saving->priced)
        return;
    int64_t alone_ns = saving->price.alone_ns, in_turn_ns = saving->price.in_turn_ns;
    int64_t least_ns = gt_min(row->saving_ns, alone_ns);
    if (remove_line(detail, GT_RANGE_OF_COLLECTIVES)) {
        /* Where a trace has several ranks, its own replay lets the others run on. */
        least_ns = gt_min(gt_max(row->saving_ns, row->saving_high_ns), alone_ns);
        row->saving_low_ns = row->saving_high_ns = GT_NONE;
        row->window_saving_low_ns = row->window_saving_high_ns = GT_NONE;
    }
    scale(&row->saving_ns, alone_ns, saving->own_ns);
    row->saving_ns = gt_max(row->saving_ns, least_ns);
    scale(&row->saving_low_ns, alone_ns, saving->own_ns);
    scale(&row->saving_high_ns, alone_ns, saving->own_ns);
    if (row->ranks)
        row->saving_ns = alone_ns;
    if (is_part || saving->is_lateness) {
        row->window_saving_ns = row->window_saving_low_ns = row->window_saving_high_ns = GT_NONE;
        return;
    }
    row->window_saving_ns = in_turn_ns;
    scale(&row->window_saving_low_ns, in_turn_ns, saving->own_ns);
    scale(&row->window_saving_high_ns, in_turn_ns, saving->own_ns);
    remove_line(detail, WAITS_INSTEAD);
    const char *why = saving->is_host_bound           ? HOSTS_ARE_SLOW
                      : row->ranks                    ? NULL
                      : alone_ns < saving->own_ns / 2 ? WAITS_INSTEAD
                                                      : NULL;
    if (why)
        gt_text_add(detail, "%s%s", detail->length ? "\n" : "", why);
    if (saving->is_host_bound)
        row->fix = "shorten the CPU's work on all ranks, with fewer and larger operations or a "
                   "CUDA graph. A late rank's idle time shows where that work is.";
}
