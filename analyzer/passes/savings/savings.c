/* Prices each finding, and all of them together, by replaying the run with their fixes. */
#include <stdlib.h>

#include "analyzer/passes/pass.h"
#include "analyzer/passes/savings/groups.h"
#include "analyzer/replay/remedy.h"
#include "common/alloc.h"
#include "common/units.h"

enum {
    MOST_PRICES = 400
};

typedef struct {
    gt_run *run;
    gt_call_log *log;
    gt_replay replay;
    GT_VECTOR(gt_price) prices; /* the costliest first */
    gt_trial *all;
    gt_trial *certain; /* without what the trace cannot vouch for; NULL if that is nothing */
    bool assumes_independence;
    int64_t unknown_ns; /* the most that a fix without a replay could save */
    GT_VECTOR(gt_trial *) round;
} savings;

static void *begin(gt_run *run)
{
    if (!gt_call_log_is_possible(run->trace))
        return NULL;
    savings *state = GT_NEW(savings);
    state->run = run;
    state->log = gt_call_log_new(run);
    return state;
}

static void on_call(void *pass, const gt_call *call)
{
    savings *state = pass;
    gt_span window = gt_run_window_calls(state->run);
    gt_call_log_add(state->log, call);
    if (call->start_ns < window.start_ns)
        state->log->window_nodes[0] = state->log->nodes;
    if (call->start_ns <= window.end_ns)
        state->log->window_nodes[1] = state->log->nodes;
}

static int by_cost(const void *a, const void *b)
{
    const gt_finding_row *first = &((const gt_price *)a)->finding->row;
    const gt_finding_row *second = &((const gt_price *)b)->finding->row;
    int order = gt_compare(gt_or(second->blocked_ns, second->cost_ns),
                           gt_or(first->blocked_ns, first->cost_ns));
    return order ? order : gt_compare(first->id, second->id);
}

static void list_findings(savings *state)
{
    for (size_t id = 1; id <= gt_findings_count(state->run->findings); id++) {
        gt_finding *finding = gt_findings_at(state->run->findings, (int64_t)id);
        gt_kind_id kind = finding->kind;
        bool has_fix = gt_kinds[kind].family == GT_FAMILY_WAITS || kind == GT_KIND_LEGACY_STREAM ||
                       kind == GT_KIND_NO_OVERLAP || kind == GT_KIND_ALLOC_CHURN ||
                       kind == GT_KIND_SLOW_COPY || finding->cuts.count;
        if (kind == GT_KIND_QUEUE_FULL)
            finding->row.saving_ns = 0;
        if (!finding->row.count)
            continue;
        /* Its pass may know the saving without a replay, or that it cannot be known. */
        if (finding->row.saving_high_ns != GT_NONE)
            state->unknown_ns = gt_max(state->unknown_ns, finding->row.saving_high_ns);
        else if (has_fix && finding->row.saving_ns == GT_NONE)
            gt_vector_push(&state->prices, (gt_price){.finding = finding});
    }
    gt_vector_sort(&state->prices, by_cost);
}

/* The whole run's total leaves out the budget's kinds, which belong to the window. */
static bool counts_in_total(const gt_finding *finding)
{
    return finding->weight != GT_WEIGHT_INFORMATION &&
           gt_kinds[finding->kind].family != GT_FAMILY_BUDGET;
}

static void prepare_price(savings *state, gt_price *price)
{
    const gt_call_log *log = state->log;
    price->alone = gt_trial_new(log);
    if (!gt_remedy_finding(price->alone, log, price->finding)) {
        gt_trial_free(price->alone);
        price->alone = NULL;
        return;
    }
    if (log->collectives.count || gt_trial_guesses_speed(price->alone, log)) {
        price->cautious = gt_trial_copy(log, price->alone);
        price->cautious->cautious = true;
    }
    if (!counts_in_total(price->finding))
        return;
    gt_trial_add(state->all, log, price->alone);
    if (price->finding->kind == GT_KIND_NO_OVERLAP)
        state->assumes_independence = true;
    else
        gt_trial_add(state->certain, log, price->alone);
}

static void enlist(savings *state, gt_trial *trial)
{
    if (trial)
        gt_vector_push(&state->round, trial);
}

static void try_round(savings *state)
{
    gt_replay_try(&state->replay, state->log, state->round.items, state->round.count);
    state->round.count = 0;
}

static void try_each(savings *state)
{
    const gt_call_log *log = state->log;
    size_t count = state->prices.count < MOST_PRICES ? state->prices.count : MOST_PRICES;
    state->all = gt_trial_new(log);
    state->certain = gt_trial_new(log);
    state->certain->cautious = true;
    for (size_t i = 0; i < count; i++)
        prepare_price(state, &state->prices.items[i]);
    if (state->all->last_node)
        gt_remedy_latent(state->all, log);
    if (state->certain->last_node)
        gt_remedy_latent(state->certain, log);
    enlist(state, state->all);
    if (state->assumes_independence || log->collectives.count ||
        gt_trial_guesses_speed(state->all, log))
        enlist(state, state->certain);
    for (size_t i = 0; i < count; i++) {
        enlist(state, state->prices.items[i].alone);
        enlist(state, state->prices.items[i].cautious);
    }
    try_round(state);
}

/* Follows each wait that only moves to where it moves, and tries that fix as well. */
static bool try_partners(savings *state)
{
    for (size_t i = 0; i < state->prices.count; i++) {
        gt_price *price = &state->prices.items[i];
        if (!price->alone || !gt_price_needs_partner(price, state->run, state->log))
            continue;
        const gt_trial *last = price->together ? price->together : price->alone;
        gt_trial *next = gt_trial_copy(state->log, last);
        price->partners[price->partner_count++] = last->moved_to;
        gt_remedy_cause(next, state->log, last->moved_to);
        gt_trial_free(price->together);
        price->together = next;
        enlist(state, next);
    }
    bool any = state->round.count > 0;
    if (any)
        try_round(state);
    return any;
}

/* Returns why the total is a range, or NULL. */
static const char *set_total(savings *state)
{
    gt_summary_row *summary = &state->run->summary;
    int64_t saving_ns = state->all->saving_ns;
    /* Work that starts sooner can take an engine from other work, so more fixes may gain less. */
    for (size_t id = 1; id <= gt_findings_count(state->run->findings); id++) {
        const gt_finding *finding = gt_findings_at(state->run->findings, (int64_t)id);
        if (finding->row.count && counts_in_total(finding))
            saving_ns = gt_max(saving_ns, finding->row.saving_ns);
    }
    summary->saving_ns = saving_ns = gt_min(saving_ns, summary->duration_ns);
    int64_t low_ns =
        state->certain->simulated ? gt_min(state->certain->saving_ns, saving_ns) : saving_ns;
    int64_t at_most_ns = gt_max(saving_ns, state->all->at_most_ns);
    int64_t high_ns = gt_min(gt_sum(at_most_ns, state->unknown_ns), summary->duration_ns);
    if (!gt_price_is_range(state->run, low_ns, high_ns))
        return NULL;
    summary->saving_low_ns = low_ns;
    summary->saving_high_ns = high_ns;
    if (state->unknown_ns > (high_ns - low_ns) / 2)
        return "the trace cannot show how much of the CPU's time between launches can go";
    if (high_ns - saving_ns > saving_ns - low_ns)
        return "the trace cannot show whether threads or processes wait for each other";
    if (state->log->collectives.count)
        return "NCCL collectives wait for the other ranks";
    return state->assumes_independence
               ? "the trace cannot show whether one stream needs another's results"
               : "the trace does not show how fast pinned memory is here";
}

static void store_remedy(const savings *state, const gt_trial *trial, int64_t finding)
{
    for (int64_t cause = 1; cause <= gt_causes_count(state->log->causes); cause++)
        if (trial->changes[cause])
            gt_inserter_add(state->run->out, &gt_remedy_table,
                            &(gt_remedy_row){0, finding, cause, trial->changes[cause]});
    for (size_t process = 0; process < trial->process_count; process++) {
        const gt_span_list *cuts = &trial->host_cuts[process];
        for (const gt_span *cut = cuts->items; cut && cut < cuts->items + cuts->count; cut++)
            gt_inserter_add(
                state->run->out, &gt_host_cut_table,
                &(gt_host_cut_row){0, finding, (int64_t)process, cut->start_ns, cut->end_ns});
    }
}

static void store(const savings *state, const char *range_reason)
{
    gt_replay_row row = {0, state->run->trace->duration_ns, state->replay.replayed_ns,
                         state->replay.untraced_ns, range_reason};
    gt_inserter_add(state->run->out, &gt_replay_table, &row);
    store_remedy(state, state->all, 0);
    for (size_t i = 0; i < state->prices.count; i++)
        if (state->prices.items[i].alone)
            store_remedy(state, state->prices.items[i].alone,
                         state->prices.items[i].finding->row.id);
}

static void finish(void *pass)
{
    savings *state = pass;
    gt_run *run = state->run;
    if (run->summary.failed_calls > 0)
        return;
    gt_call_log_rewind(state->log);
    state->replay = gt_replay_begin(state->log);
    list_findings(state);
    try_each(state);
    int64_t unpriced = 0;
    for (size_t i = 0; i < state->prices.count; i++) {
        const gt_price *price = &state->prices.items[i];
        gt_price_set(price, run);
        unpriced += i >= MOST_PRICES || (price->alone && !price->alone->simulated);
    }
    while (try_partners(state)) {
    }
    gt_groups_price(run, state->log, &state->replay, state->prices.items, state->prices.count,
                    state->all);
    for (size_t i = 0; i < state->prices.count; i++)
        gt_price_explain(&state->prices.items[i], run, state->log);
    if (run->window == GT_WINDOW_STEPS)
        run->summary.tracer_ns = state->replay.tracer_ns;
    gt_error error;
    if (!gt_call_log_check(state->log, &error)) {
        gt_run_fail(run, &error);
        return;
    }
    if (unpriced)
        gt_run_caveat(run,
                      "The trace is long, so %s of the smaller findings got no saving of their "
                      "own. Pick a part of it with --range to price them.",
                      GT_NUMBER(unpriced));
    const char *range_reason = set_total(state);
    if (run->out)
        store(state, range_reason);
}

static void free_savings(void *pass)
{
    savings *state = pass;
    for (size_t i = 0; i < state->prices.count; i++) {
        gt_trial_free(state->prices.items[i].alone);
        gt_trial_free(state->prices.items[i].cautious);
        gt_trial_free(state->prices.items[i].together);
    }
    gt_trial_free(state->all);
    gt_trial_free(state->certain);
    gt_vector_free(&state->prices);
    gt_vector_free(&state->round);
    gt_call_log_free(state->log);
    free(state);
}

const gt_pass gt_pass_savings = {
    .begin = begin, .call = on_call, .finish = finish, .free = free_savings};
