#include "analyzer/memory/accumulation.h"

#include <math.h>

enum {
    FEWEST_STEPS = 5, /* named ones, for them to be the clock */
    FEWEST_GAINS_IN_STEPS = 4,
    FEWEST_GAINS_IN_ROUNDS = 5,
    FEWEST_ROUNDS = 6,
    FEWEST_LATE_ROUNDS = 16, /* for a loop that is a small part of the run */
};

gt_birth gt_birth_now(const gt_process_clock *clock, int64_t time_ns, int64_t step, int64_t bytes)
{
    return (gt_birth){time_ns,
                      bytes,
                      clock->work,
                      clock->steps,
                      clock->rounds,
                      clock->launch_stack,
                      clock->steps ? clock->steps : step,
                      clock->rounds,
                      clock->work};
}

void gt_accumulation_add(gt_accumulation *accumulation, gt_birth birth)
{
    gt_accumulation *a = accumulation;
    if (a->most == 0)
        a->first = birth;
    if (a->live < a->births.count) {
        a->last_fall = a->births.count - a->live;
        a->last_fall_work = birth.work;
    }
    if (a->most - a->live > a->deepest_fall)
        a->deepest_fall = a->most - a->live;
    a->births.count = a->live++;
    gt_vector_push(&a->births, birth);
    a->evicted_life_ns = gt_max(a->evicted_life_ns, a->ended_life_ns);
    a->ended_life_ns = 0;
    if (a->live > a->most) {
        a->evicted_life_ns = 0;
        a->most = a->live;
        a->at_most = birth;
    }
}

void gt_accumulation_remove(gt_accumulation *accumulation, int64_t life_ns)
{
    accumulation->ended_life_ns = gt_max(accumulation->ended_life_ns, life_ns);
    accumulation->live -= accumulation->live > 0;
}

void gt_accumulation_free(gt_accumulation *accumulation)
{
    gt_vector_free(&accumulation->births);
}

/* Births in order, on one of two clocks. */
typedef struct {
    const gt_birth *first, *last;
    bool by_step;
} birth_series;

static int64_t tick(const birth_series *series, const gt_birth *birth)
{
    return series->by_step ? birth->named_step : birth->work;
}

static int64_t length_of(const birth_series *series)
{
    return tick(series, series->last) - tick(series, series->first);
}

/* How many births are left without the last round's scratch. If most were freed together, that was
 * the clean-up after the loop, and the scratch is taken to be as in the rounds before. */
static size_t lasting_count(const gt_accumulation *a)
{
    size_t count = a->births.count;
    if (2 * a->live >= count)
        return a->live;
    bool falls_in_loop = a->last_fall_work >= a->births.items[count / 2].work;
    size_t scratch = falls_in_loop ? a->last_fall : 0;
    return scratch < count - a->live ? count - scratch : a->live;
}

typedef struct {
    int64_t ticks, rounds, turns; /* distinct values */
    int64_t widest_gap;
    const gt_birth *after_widest;
} birth_spread;

static birth_spread spread_of(const birth_series *series)
{
    birth_spread spread = {1, 1, 1, 0, series->first};
    for (const gt_birth *birth = series->first + 1; birth <= series->last; birth++) {
        int64_t gap = tick(series, birth) - tick(series, birth - 1);
        spread.ticks += gap > 0;
        spread.rounds += birth->round != birth[-1].round;
        spread.turns += birth->turn != birth[-1].turn;
        if (gap > spread.widest_gap) {
            spread.widest_gap = gap;
            spread.after_widest = birth;
        }
    }
    return spread;
}

/* What came before a long pause was set-up or warm-up. Each cut takes off a third or more. */
static birth_spread skip_early_births(birth_series *series)
{
    birth_spread spread = spread_of(series);
    while (spread.ticks > FEWEST_GAINS_IN_STEPS && 3 * spread.widest_gap > length_of(series)) {
        series->first = spread.after_widest;
        spread = spread_of(series);
    }
    return spread;
}

static bool is_a_loop(const birth_series *series, const birth_spread *spread, gt_growth_test test)
{
    if (series->by_step)
        return spread->ticks >= FEWEST_GAINS_IN_STEPS &&
               2 * spread->widest_gap <= length_of(series);
    return spread->turns >= test.fewest_turns ||
           (test.trusts_rounds && spread->rounds >= FEWEST_GAINS_IN_ROUNDS &&
            series->last->round - series->first->round + 1 >= FEWEST_ROUNDS);
}

/* Whether the quiet after the last birth is no longer than the loop's earlier pauses suggest. The
 * line's record must be as recent: a full cache still makes a block for each one that it evicts. */
static bool lasts_to(const gt_accumulation *a, const birth_series *series,
                     const birth_spread *spread, int64_t end)
{
    int64_t length = length_of(series), mean_gap = length / gt_max(1, spread->ticks - 1);
    /* Irregular births need more slack than regular ones, but never much of the run. */
    int64_t slack = gt_min(2 * (spread->widest_gap - mean_gap), length / 4);
    int64_t pause = gt_max(spread->widest_gap + slack - series->by_step, length / 20);
    double hidden =
        (double)a->deepest_fall * (double)length / (double)(series->last - series->first);
    return end - tick(series, series->last) <= pause &&
           (double)(end - tick(series, &a->at_most)) <= (double)pause + hidden;
}

static bool clearly_more(int64_t more, int64_t fewer)
{
    return (double)(more - fewer) > 2.5 * sqrt((double)(more + fewer));
}

/* A cache without a limit misses ever more rarely. */
static bool slows_down(const birth_series *series, int64_t end)
{
    int64_t start = tick(series, series->first), gains[3] = {1, 0, 0};
    for (const gt_birth *birth = series->first + 1; birth <= series->last; birth++)
        gains[3 * (tick(series, birth) - start) / (end - start + 1)] +=
            tick(series, birth) != tick(series, birth - 1);
    return (gains[1] > 2 * gains[2] && clearly_more(gains[1], gains[2])) ||
           (gains[0] > 2 * gains[2] && gains[0] > gains[1] && gains[1] > gains[2] &&
            4 * gains[2] < 3 * gains[1] && clearly_more(gains[0], gains[2]));
}

/* A cache with a limit gives up an old block for each new one, and sets no more records. */
static bool evicts(const gt_accumulation *a, const birth_series *series)
{
    return a->evicted_life_ns > (series->last->time_ns - series->first->time_ns) / 2;
}

/* The last of several rises that each ended in a fall is no growth. */
static bool is_sawtooth(const gt_accumulation *a, const birth_series *series)
{
    bool starts_late =
        tick(series, series->first) - tick(series, &a->first) > length_of(series) / 4;
    return starts_late && 2 * (size_t)(series->last - series->first + 1) <= 3 * a->deepest_fall;
}

static bool fills_the_run(const birth_series *series, const birth_spread *spread,
                          const gt_process_clock *clock, int64_t loop_start, gt_growth_test test)
{
    int64_t length = length_of(series), whole = series->by_step ? clock->steps : clock->work;
    if (3 * (length + spread->widest_gap) < whole - loop_start &&
        !(test.is_large && spread->rounds >= FEWEST_LATE_ROUNDS))
        return false;
    /* Some work may follow the loop, but what is followed by much, or by the first real loop, was
     * set-up. */
    int64_t later_rounds = clock->rounds - series->last->process_round;
    if (!series->by_step && later_rounds >= FEWEST_GAINS_IN_ROUNDS &&
        later_rounds > series->last->process_round - series->first->process_round)
        return false;
    return series->by_step ||
           (3 * (whole - series->last->work) <= length + 3 * spread->widest_gap &&
            clock->busy_until_ns - series->last->time_ns <=
                series->last->time_ns - series->first->time_ns);
}

static void count_bursts(const birth_series *series, gt_growth *growth)
{
    int64_t steps = 1, bursts = 1, last_burst = series->first->step;
    for (const gt_birth *birth = series->first + 1; birth <= series->last; birth++) {
        steps += birth->step != birth[-1].step;
        if (birth->step > birth[-1].step + 1) {
            bursts++;
            last_burst = birth->step;
        }
    }
    int64_t spanned = series->last->step - series->first->step + 1;
    if (steps < FEWEST_GAINS_IN_STEPS)
        return;
    bool each_step = bursts < FEWEST_GAINS_IN_STEPS || 4 * steps >= 3 * spanned;
    growth->bursts = each_step ? spanned : bursts;
    growth->period =
        each_step ? 1 : (last_burst - series->first->step + (bursts - 1) / 2) / (bursts - 1);
}

/* The least that the line held from this birth on. */
static int64_t floor_bytes(const birth_series *series, const gt_birth *birth)
{
    int64_t least = birth->bytes;
    while (++birth <= series->last)
        least = gt_min(least, birth->bytes);
    return least;
}

/* Two births to take rates between. */
typedef struct {
    const gt_birth *from, *to;
} birth_pair;

/* The starts of the second stretch and of the last, which leaves out what is made only once. A
 * stretch is a step, or else a round. */
static birth_pair inner_births(const birth_series *series, bool by_step)
{
    birth_pair pair = {series->first, series->last};
#define STRETCH(birth) (by_step ? (birth)->step : (birth)->round)
    while (pair.from < series->last && STRETCH(pair.from) == STRETCH(series->first))
        pair.from++;
    while (pair.to > series->first && STRETCH(pair.to - 1) == STRETCH(series->last))
        pair.to--;
#undef STRETCH
    return pair.from < pair.to ? pair : (birth_pair){series->first, series->last};
}

/* A birth's bytes may include scratch. The floors never do, but they cut through rounds, so they
 * serve only where the two disagree widely. */
static double bytes_of_each(const birth_series *series, birth_pair pair)
{
    ptrdiff_t quarter = (series->last - series->first) / 4;
    const gt_birth *early = series->first + quarter, *late = series->last - quarter;
    double rough =
        (double)(floor_bytes(series, late) - floor_bytes(series, early)) / (double)(late - early);
    double exact = (double)(pair.to->bytes - pair.from->bytes) / (double)(pair.to - pair.from);
    return exact > 2 * rough || 2 * exact < rough ? rough : exact;
}

/* A round's scratch may rise and fall many times, and then more of it is left on top than
 * lasting_count takes off. The deepest fall tells how much. */
static birth_series without_scratch(const gt_accumulation *a, birth_series series)
{
    ptrdiff_t last = (ptrdiff_t)(a->most - a->deepest_fall) - 1;
    if (2 * a->live < a->births.count &&
        last >= series.first - a->births.items + FEWEST_GAINS_IN_STEPS &&
        last < series.last - a->births.items)
        series.last = a->births.items + last;
    return series;
}

static gt_growth measure(const gt_accumulation *a, const birth_series *series,
                         const birth_spread *spread)
{
    birth_series kept = without_scratch(a, *series);
    birth_pair pair = inner_births(&kept, false);
    double each = bytes_of_each(&kept, pair);
    gt_growth growth = {.count = kept.last - kept.first + 1,
                        .start_ns = series->first->time_ns,
                        .end_ns = series->last->time_ns,
                        .rounds = spread->rounds};
    growth.bytes = (int64_t)fmin(each * (double)growth.count, 0x1p60);
    count_bursts(series, &growth);
    if (growth.bursts)
        pair = inner_births(series, true);
    double gained = each * (double)(pair.to - pair.from);
    /* The first steps are slow, and say little of how long later ones take. */
    birth_series later = {series->first + growth.count / 4, series->last, series->by_step};
    birth_pair timed = inner_births(&later, growth.bursts > 0);
    growth.bytes_per_ns = each * (double)(timed.to - timed.from) /
                          (double)gt_max(1, timed.to->time_ns - timed.from->time_ns);
    growth.bytes_per_burst = growth.period == 1
                                 ? gained / (double)gt_max(1, pair.to->step - pair.from->step)
                                 : (double)growth.bytes / (double)gt_max(1, growth.bursts);
    return growth;
}

gt_growth gt_accumulation_growth(const gt_accumulation *accumulation, const gt_clocks *clocks,
                                 int64_t process, gt_growth_test test)
{
    static const gt_growth none = {0};
    size_t count = lasting_count(accumulation);
    if (count < FEWEST_GAINS_IN_STEPS)
        return none;
    const gt_process_clock *clock = gt_clocks_of(clocks, process);
    const gt_birth *births = accumulation->births.items;
    /* A loop that comes after the named steps is measured as if there were none. */
    birth_series series = {births, births + count - 1,
                           clock->steps >= FEWEST_STEPS &&
                               births[count / 4].named_step < clock->steps};
    birth_spread spread = skip_early_births(&series);
    if (length_of(&series) <= 0 || !is_a_loop(&series, &spread, test))
        return none;
    /* The loop lasts while the launch that came just before its last birth keeps coming. */
    gt_work_span loop = series.by_step
                            ? (gt_work_span){0, clock->steps}
                            : gt_clocks_launches(clocks, process, series.last->launch_stack);
    int64_t end = gt_max(tick(&series, series.last), loop.last);
    if (!lasts_to(accumulation, &series, &spread, end) || slows_down(&series, end) ||
        evicts(accumulation, &series) || is_sawtooth(accumulation, &series) ||
        !fills_the_run(&series, &spread, clock, loop.first, test))
        return none;
    return measure(accumulation, &series, &spread);
}
