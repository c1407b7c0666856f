/* Compares the GPUs of one trace as a job's ranks, once the budget has stored them as parties and
 * replay has priced the findings. It also stores where each fix gains time, for a larger job. */
#include <math.h>

#include "analyzer/passes/pass.h"
#include "analyzer/ranks/collective.h"
#include "analyzer/ranks/job_saving.h"
#include "common/alloc.h"
#include "store/database.h"

/* A fix that moves less than this part of the window is left out. */
#define NEGLIGIBLE_PART 1000

typedef struct {
    gt_run *run;
    gt_parties parties;
    int64_t finding_count;
} trace_ranks;

static void *begin(gt_run *run)
{
    return run->out ? run : NULL;
}

static gt_finding *leader_of(gt_finding *finding)
{
    return finding->part_of ? finding->part_of : finding;
}

static int64_t kernel_starting_at(const gt_party *party, int64_t start_ns)
{
    int64_t at = gt_party_kernel_from(party, start_ns);
    return at < party->row.collectives && party->kernels[at].start_ns == start_ns ? at : -1;
}

static int by_kernel(const void *a, const void *b)
{
    return gt_compare(((const gt_party_gain *)a)->kernel, ((const gt_party_gain *)b)->kernel);
}

static void store_gains(const trace_ranks *state, const gt_party *party, gt_finding *finding,
                        int64_t spread_ns)
{
    gt_party_gains gains = {0};
    gt_party_gains_row row = {0, party->row.id, leader_of(finding)->row.id, spread_ns,
                              .tail_ns = finding->replayed_ns};
    double moved_ns = (double)spread_ns;
    for (size_t i = 0; i < finding->gains.count; i++) {
        const gt_collective_gain *gain = &finding->gains.items[i];
        int64_t at =
            gain->device == party->row.device ? kernel_starting_at(party, gain->start_ns) : -1;
        if (at < party->row.window_from || at >= party->row.window_to)
            continue;
        gt_vector_push(&gains, (gt_party_gain){(uint32_t)at, (float)gain->ns});
        row.tail_ns = gt_sum(row.tail_ns, -gain->ns);
        moved_ns += fabs((double)gain->ns);
    }
    /* With several GPUs, the window's gain is only that of the one that ends last. */
    if (state->parties.list.count > 1)
        row.tail_ns = gt_max(0, row.tail_ns);
    gt_vector_sort(&gains, by_kernel);
    row.gains = (gt_blob){gains.items, gains.count * sizeof *gains.items};
    if ((moved_ns + fabs((double)row.tail_ns)) * NEGLIGIBLE_PART > (double)party->window_ns)
        gt_inserter_add(state->run->out, &gt_party_gains_table, &row);
    gt_vector_free(&gains);
}

/* What a pass has priced without replay has no known place. */
static void store_all_gains(const trace_ranks *state)
{
    gt_findings *findings = state->run->findings;
    int64_t *replayed_ns = gt_alloc((size_t)state->finding_count + 1, sizeof *replayed_ns);
    for (int64_t id = 1; id <= state->finding_count; id++) {
        gt_finding *finding = gt_findings_at(findings, id);
        replayed_ns[leader_of(finding)->row.id] += finding->replayed_ns;
    }
    for (int64_t id = 1; id <= state->finding_count; id++) {
        gt_finding *finding = gt_findings_at(findings, id);
        if (finding->row.count == 0 || leader_of(finding)->weight == GT_WEIGHT_INFORMATION)
            continue;
        int64_t spread_ns =
            finding->part_of ? 0 : gt_max(0, finding->row.window_saving_ns) - replayed_ns[id];
        for (size_t i = 0; i < state->parties.list.count; i++)
            store_gains(state, &state->parties.list.items[i], finding, gt_max(0, spread_ns));
    }
    free(replayed_ns);
}

static gt_finding *add_straggler(gt_run *run, const gt_finding_row *row)
{
    gt_finding *finding = gt_findings_get(run->findings, GT_KIND_STRAGGLER, NULL,
                                          gt_sites_move(run->sites, NULL, NULL, NULL, NULL), 0);
    int64_t id = finding->row.id;
    finding->row = *row;
    finding->row.id = id;
    finding->costs_more = true;
    const char **const texts[] = {&finding->row.title, &finding->row.ranks, &finding->row.function,
                                  &finding->row.file};
    for (size_t i = 0; i < GT_COUNT(texts); i++)
        *texts[i] = *texts[i] ? gt_findings_keep(run->findings, "%s", *texts[i]) : NULL;
    gt_text_add(&finding->detail, "%s", row->detail);
    return finding;
}

static void reprice(const trace_ranks *state, const gt_job_saving *savings, gt_finding *straggler)
{
    if (straggler)
        gt_job_saving_apply(savings, false, &straggler->row, &straggler->detail);
    for (int64_t id = 1; id <= state->finding_count; id++) {
        gt_finding *finding = gt_findings_at(state->run->findings, id);
        const gt_job_saving *saving = &savings[leader_of(finding)->row.id];
        gt_job_saving_apply(saving, finding->part_of != NULL, &finding->row, &finding->detail);
        if (saving->priced && saving->is_lateness) {
            finding->row.own_fix |= finding->part_of == NULL;
            finding->part_of = straggler;
        }
    }
}

static bool price(const trace_ranks *state, const gt_judgement *judgement, gt_finding *straggler,
                  gt_error *error)
{
    gt_rows gains;
    if (!gt_rows_load(&gains, state->run->out->db, &gt_party_gains_table, "ORDER BY id", error))
        return false;
    gt_fix_shares shares = {0};
    for (int64_t id = 1; id <= (int64_t)gains.count; id++) {
        const gt_party_gains_row *row = gt_rows_get(&gains, id);
        gt_fix_shares_add(&shares, (size_t)row->party - 1, (size_t)row->finding, row);
    }
    gt_job_saving *savings = gt_job_savings_find(judgement, &shares, (size_t)state->finding_count);
    if (savings)
        reprice(state, savings, straggler);
    free(savings);
    gt_vector_free(&shares);
    gt_rows_free(&gains);
    return true;
}

static bool judge(trace_ranks *state, gt_error *error)
{
    gt_run *run = state->run;
    gt_judgement judgement;
    gt_judgement_make(&judgement, state->parties.list.items, state->parties.list.count, 0);
    gt_finding *straggler = judgement.finding.count ? add_straggler(run, &judgement.finding) : NULL;
    if (judgement.doubt && judgement.party_count > 1)
        gt_run_caveat(run, GT_DOUBT_OF_TRACE "%s", judgement.doubt);
    run->summary.unmatched_collectives = judgement.total.collectives - judgement.total.matched;
    bool ok = run->summary.failed_calls > 0 || price(state, &judgement, straggler, error);
    for (int64_t id = 1; id <= state->finding_count; id++) {
        gt_finding *finding = gt_findings_at(run->findings, id);
        if (finding->kind != GT_KIND_EXPOSED_COMMUNICATION)
            continue;
        gt_judgement_describe_exposed(&judgement, &finding->row, &finding->detail);
        finding->part_of = gt_judgement_mostly_waits(&judgement) ? straggler : NULL;
    }
    gt_judgement_free(&judgement);
    return ok;
}

static bool store_rows(const trace_ranks *state, gt_error *error)
{
    gt_inserter *out = state->run->out;
    for (size_t i = 0; i < state->parties.list.count; i++) {
        gt_party_row row = state->parties.list.items[i].row;
        char *sql = gt_format("SELECT max(bytes) FROM memory_peak WHERE kind = 'device' AND device "
                              "IS (SELECT ordinal FROM party WHERE id = %zu)",
                              i + 1);
        bool ok = gt_database_number(out->db, sql, NULL, &row.peak_bytes, error);
        free(sql);
        if (!ok)
            return false;
        gt_inserter_add(out, &gt_party_table, &row);
    }
    return true;
}

static void finish(void *pass)
{
    gt_run *run = pass;
    trace_ranks state = {run, .finding_count = (int64_t)gt_findings_count(run->findings)};
    gt_error error;
    bool ok = gt_parties_load(&state.parties, run->out->db, run->summary.window_ns, &error);
    if (ok && state.parties.list.count) {
        store_all_gains(&state);
        ok = judge(&state, &error) && store_rows(&state, &error);
    }
    if (!ok)
        gt_run_fail(run, &error);
    gt_parties_free(&state.parties);
}

const gt_pass gt_pass_ranks = {.begin = begin, .finish = finish};
