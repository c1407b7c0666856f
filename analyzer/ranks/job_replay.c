#include "analyzer/ranks/job_replay.h"

#include <math.h>
#include <string.h>

#include "common/alloc.h"

/* Every fix is tried alone, and in turn. All times here say how much earlier something happens. */
enum {
    MOST_TRIALS = 2 * GT_JOB_MOST_FIXES,
    /* A rank's kernels are read this many at a time, since a step across a thousand ranks misses
     * the cache at each. */
    BLOCK = 8,
};

/* What replay needs of a kernel. */
typedef struct {
    gt_slack slack;
    float wait_ns;
    uint32_t group;
    int64_t position; /* in the group; GT_NONE if it matches none */
} leg;

typedef struct {
    const gt_party *party;
    gt_fix_share *shares; /* their gains are used up from the front */
    size_t share_count;
    int64_t next; /* the kernel that it is in, or on its way to */
    bool waits;   /* in that kernel */
    /* By trial, and no longer than that, so that a thousand ranks stay in the cache. */
    double *gpu_ns, *host_ns;
    double *window_ns; /* at the end of its last collective in the window */
    leg legs[BLOCK];
} runner;

/* A group's collective that some members have come to. */
typedef struct {
    size_t position, arrived;
    double end_ns[MOST_TRIALS]; /* of the collective before */
} meeting;

typedef struct {
    const gt_party *parties;
    const gt_matching *matching;
    const gt_job_price *prices;
    size_t fixes, trials;
    runner *runners;
    meeting *meetings; /* by group */
    size_t *positions; /* by lane: the next to be read */
    GT_VECTOR(runner *) ready;
} job_simulator;

static double least(double a, double b)
{
    return a < b ? a : b;
}

/* From what each fix gains to what each trial does. */
static void gains_of_trials(const job_simulator *state, double *ns)
{
    double sum_ns = 0;
    for (size_t fix = 0; fix < state->fixes; fix++)
        ns[state->fixes + fix] = sum_ns += state->prices[fix].in_turn ? ns[fix] : 0;
}

static void take_gains(const job_simulator *state, runner *rank, double *ns)
{
    const gt_party_row *row = &rank->party->row;
    bool counts = rank->next >= row->window_from && rank->next < row->window_to;
    for (gt_fix_share *share = rank->shares; share < rank->shares + rank->share_count; share++) {
        for (; share->count && share->gains->kernel <= rank->next; share->gains++, share->count--)
            ns[share->fix] += counts && isfinite(share->gains->ns) ? share->gains->ns : 0;
        if (counts)
            ns[share->fix] +=
                (double)share->spread_ns / (double)(row->window_to - row->window_from);
    }
    gains_of_trials(state, ns);
}

/* A gain comes out of the GPU's idle time before it shortens anything else. */
static void arrive(const job_simulator *state, runner *rank)
{
    double gain_ns[MOST_TRIALS] = {0};
    take_gains(state, rank, gain_ns);
    gt_slack slack = rank->legs[rank->next % BLOCK].slack;
    for (size_t i = 0; i < state->trials; i++) {
        double gpu_ns = rank->gpu_ns[i], host_ns = rank->host_ns[i], gain = gain_ns[i];
        if (i < state->fixes && state->prices[i].quick_hosts)
            host_ns = GT_SLACK_UNTIED;
        double idle_ns = slack.gpu_after_gpu - least(slack.gpu_after_gpu, gain > 0 ? gain : 0);
        rank->gpu_ns[i] = least(gpu_ns + idle_ns, host_ns + slack.gpu_after_host) + gain;
        rank->host_ns[i] =
            least(gpu_ns + slack.host_after_gpu, host_ns + slack.host_after_host) + gain;
    }
}

static void leave(const job_simulator *state, runner *rank, double wait_ns, const double *end_ns)
{
    rank->waits = false;
    rank->next++;
    for (size_t i = 0; i < state->trials; i++) {
        rank->gpu_ns[i] = least(rank->gpu_ns[i] + wait_ns, end_ns[i]);
        if (rank->next == rank->party->row.window_to)
            rank->window_ns[i] = rank->gpu_ns[i];
    }
}

static float wait_at(const job_simulator *state, const gt_party_lane *lane, size_t position)
{
    return (float)(gt_party_lane_get(lane, position)->duration_ns -
                   state->matching->groups.items[lane->group].transfer_ns[position]);
}

static runner *runner_of(const job_simulator *state, const gt_party_lane *lane)
{
    return &state->runners[lane->party - state->parties];
}

static void read_block(job_simulator *state, runner *rank)
{
    for (int64_t i = 0; i < BLOCK && rank->next + i < rank->party->row.collectives; i++) {
        const gt_party_kernel *kernel = &rank->party->kernels[rank->next + i];
        const gt_party_lane *lane = &state->matching->lanes.items[kernel->lane];
        size_t *position = &state->positions[kernel->lane];
        leg *read = &rank->legs[i];
        *read = (leg){kernel->slack, 0, (uint32_t)lane->group, GT_NONE};
        if (*position == lane->at.count || gt_party_lane_get(lane, *position) != kernel)
            continue;
        read->wait_ns = wait_at(state, lane, *position);
        read->position = (int64_t)(*position)++;
    }
}

static bool waits_in(const runner *rank, size_t group)
{
    return rank->waits && rank->legs[rank->next % BLOCK].group == group;
}

/* A member that has not come yet is taken to keep the lead that it has. */
static void end_meeting(job_simulator *state, size_t group_at)
{
    const gt_party_group *group = &state->matching->groups.items[group_at];
    meeting *open = &state->meetings[group_at];
    for (size_t lane = 0; lane < group->lanes.count; lane++) {
        const runner *rank = runner_of(state, group->lanes.items[lane]);
        double wait_ns = waits_in(rank, group_at)
                             ? rank->legs[rank->next % BLOCK].wait_ns
                             : wait_at(state, group->lanes.items[lane], open->position);
        for (size_t i = 0; i < state->trials; i++)
            open->end_ns[i] = least(lane ? open->end_ns[i] : INFINITY, rank->gpu_ns[i] + wait_ns);
    }
    for (size_t lane = 0; lane < group->lanes.count; lane++) {
        runner *rank = runner_of(state, group->lanes.items[lane]);
        if (!waits_in(rank, group_at))
            continue;
        leave(state, rank, INFINITY, open->end_ns);
        gt_vector_push(&state->ready, rank);
    }
    open->position++;
    open->arrived = 0;
}

/* Runs the rank until it must wait for another. It wins nothing in a kernel that matches none. */
static void run_rank(job_simulator *state, runner *rank)
{
    while (rank->next < rank->party->row.collectives) {
        if (rank->next % BLOCK == 0)
            read_block(state, rank);
        const leg *in = &rank->legs[rank->next % BLOCK];
        meeting *open = &state->meetings[in->group];
        double before_ns[MOST_TRIALS];
        memcpy(before_ns, rank->gpu_ns, state->trials * sizeof *before_ns);
        arrive(state, rank);
        if (in->position < (int64_t)open->position) {
            leave(state, rank, in->wait_ns, in->position == GT_NONE ? before_ns : open->end_ns);
            continue;
        }
        rank->waits = true;
        if (++open->arrived == state->matching->groups.items[in->group].lanes.count)
            end_meeting(state, in->group);
        return;
    }
}

/* Ranks may start two collectives in different orders, on different streams. Then all of them wait,
 * and one collective must end without a member. */
static void run_all(job_simulator *state, size_t count)
{
    for (size_t i = 0; i < count; i++)
        gt_vector_push(&state->ready, &state->runners[i]);
    for (size_t at = 0, passed = 0; passed < count; at = (at + 1) % count) {
        while (state->ready.count)
            run_rank(state, state->ready.items[--state->ready.count]);
        const runner *rank = &state->runners[at];
        passed = rank->waits ? 0 : passed + 1;
        if (rank->waits)
            end_meeting(state, rank->legs[rank->next % BLOCK].group);
    }
}

/* The window ends with the rank that has most left to do after its last collective. */
static void find_savings(const job_simulator *state, size_t count, double *saving_ns)
{
    int64_t longest_tail_ns = 0;
    for (size_t i = 0; i < count; i++)
        longest_tail_ns = gt_max(longest_tail_ns, state->parties[i].row.tail_ns);
    for (const runner *rank = state->runners; rank < state->runners + count; rank++) {
        double gain_ns[MOST_TRIALS] = {0};
        for (size_t i = 0; i < rank->share_count; i++)
            gain_ns[rank->shares[i].fix] += (double)rank->shares[i].tail_ns;
        gains_of_trials(state, gain_ns);
        double early_ns = (double)(longest_tail_ns - rank->party->row.tail_ns);
        for (size_t i = 0; i < state->trials; i++)
            saving_ns[i] =
                least(rank == state->runners ? (double)rank->party->window_ns : saving_ns[i],
                      rank->window_ns[i] + gain_ns[i] + early_ns);
    }
}

static int by_party(const void *a, const void *b)
{
    const gt_fix_share *left = a, *right = b;
    int order = gt_compare((int64_t)left->party, (int64_t)right->party);
    return order ? order : gt_compare((int64_t)left->fix, (int64_t)right->fix);
}

void gt_job_replay(const gt_party *parties, size_t party_count, const gt_matching *matching,
                   gt_fix_share *shares, size_t share_count, gt_job_price *prices, size_t count)
{
    job_simulator state = {parties,
                           matching,
                           prices,
                           count,
                           2 * count,
                           gt_alloc(party_count, sizeof(runner)),
                           gt_alloc(matching->groups.count + 1, sizeof(meeting)),
                           .positions = gt_alloc(matching->lanes.count + 1, sizeof(size_t))};
    if (share_count > 1)
        qsort(shares, share_count, sizeof *shares, by_party);
    double *times = gt_alloc(3 * party_count * state.trials + 1, sizeof *times);
    for (size_t i = 0; i < party_count; i++) {
        double *own = times + 3 * i * state.trials;
        state.runners[i] = (runner){&parties[i], .gpu_ns = own, .host_ns = own + state.trials,
                                    .window_ns = own + 2 * state.trials};
    }
    for (size_t i = share_count; i-- > 0;) {
        state.runners[shares[i].party].shares = &shares[i];
        state.runners[shares[i].party].share_count++;
    }
    run_all(&state, party_count);
    double saving_ns[MOST_TRIALS] = {0};
    find_savings(&state, party_count, saving_ns);
    int64_t before_ns = 0;
    for (size_t fix = 0; fix < count; fix++) {
        prices[fix].alone_ns = saving_ns[fix] > 0 ? (int64_t)saving_ns[fix] : 0;
        int64_t with_ns = saving_ns[count + fix] > 0 ? (int64_t)saving_ns[count + fix] : 0;
        prices[fix].in_turn_ns = gt_max(0, with_ns - before_ns);
        before_ns += prices[fix].in_turn_ns;
    }
    gt_vector_free(&state.ready);
    free(state.positions);
    free(state.meetings);
    free(state.runners);
    free(times);
}
