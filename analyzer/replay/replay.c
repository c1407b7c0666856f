#include "analyzer/replay/replay.h"

#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"

enum {
    /* The budget: this many times the script, and for a short one about a second's work. */
    PLAYS_PER_STEP = 24,
    LEAST_BUDGET = 20000000,
    PLAYER_MEMORY_BYTES = 128 << 20,
    /* Planning the script again costs about as much as playing it this often. */
    PLAYS_PER_PLANNING = 5,
    /* A trial that has not settled this long after its last change never will. */
    SETTLING_STEPS = 256 * GT_BATCH_NODES,
};

typedef struct {
    gt_trial *trial;
    gt_simulator *player; /* NULL before its first step, and once it is played */
    const gt_simulator *baseline;
} entrant;

typedef struct {
    gt_call_log *script;
    gt_plan *plan;
    gt_simulator *recorded, *untraced;
    GT_VECTOR(entrant) entrants;
} race;

gt_trial *gt_trial_new(const gt_call_log *script)
{
    gt_trial *trial = GT_NEW(gt_trial);
    trial->changes = gt_alloc((size_t)gt_causes_count(script->causes) + 1, 1);
    return trial;
}

gt_trial *gt_trial_copy(const gt_call_log *script, const gt_trial *trial)
{
    gt_trial *copy = gt_trial_new(script);
    memcpy(copy->changes, trial->changes, (size_t)gt_causes_count(script->causes) + 1);
    copy->first_step = trial->first_step;
    copy->last_step = trial->last_step;
    return copy;
}

void gt_trial_free(gt_trial *trial)
{
    if (trial)
        free(trial->changes);
    free(trial);
}

void gt_trial_change(gt_trial *trial, const gt_call_log *script, int64_t cause, unsigned changes)
{
    const gt_cause *changed = gt_causes_at(script->causes, cause);
    trial->changes[cause] |= (unsigned char)changes;
    if (!changed->last_step)
        return;
    trial->first_step =
        trial->last_step ? gt_min(trial->first_step, changed->first_step) : changed->first_step;
    trial->last_step = gt_max(trial->last_step, changed->last_step);
}

bool gt_trial_guesses_speed(const gt_trial *trial, const gt_call_log *script)
{
    for (int64_t cause = gt_causes_count(script->causes); cause > 0; cause--)
        if ((trial->changes[cause] & GT_CHANGE_CHEAP) && gt_causes_at(script->causes, cause)->pins)
            return script->typical.pinned_is_guessed;
    return false;
}

gt_replay gt_replay_begin(const gt_call_log *script)
{
    return (gt_replay){GT_NONE, GT_NONE, gt_max(LEAST_BUDGET, PLAYS_PER_STEP * script->steps)};
}

static void enter(race *all, gt_replay *replay, gt_trial *const *trials, size_t count)
{
    size_t most = 4 + PLAYER_MEMORY_BYTES / gt_simulator_size(all->script);
    for (size_t i = 0; i < count && all->entrants.count < most; i++) {
        int64_t steps = trials[i]->last_step - trials[i]->first_step + 2 * GT_BATCH_NODES;
        if (!trials[i]->last_step) {
            trials[i]->played = true;
        } else if (steps <= replay->budget) {
            replay->budget -= steps;
            /* Collectives' recorded ends mean something only with the tracer's cost left in. */
            bool traced = trials[i]->cautious && all->script->has_collectives;
            gt_vector_push(&all->entrants,
                           (entrant){trials[i], NULL, traced ? all->recorded : all->untraced});
        }
    }
}

static void conclude(entrant *runner, int64_t saving_ns, int64_t at_most_ns)
{
    gt_trial *trial = runner->trial;
    trial->played = true;
    trial->saving_ns = gt_max(0, saving_ns);
    trial->at_most_ns = gt_max(trial->saving_ns, at_most_ns);
    /* A thread that is joined may only have been running until it was told to stop. */
    const gt_layout *layout = &runner->player->layout;
    for (gt_clock clock = layout->threads + GT_THREAD_JOINING; clock < layout->contexts;
         clock += GT_THREAD_CLOCKS)
        trial->at_most_ns = gt_max(trial->at_most_ns,
                                   runner->baseline->clocks[clock] - runner->player->clocks[clock]);
    for (int64_t cause = gt_causes_count(runner->player->script->causes); cause > 0; cause--) {
        int64_t more_ns = runner->player->blocked_ns[cause] - runner->baseline->blocked_ns[cause];
        if (!trial->changes[cause] && more_ns > trial->moved_ns) {
            trial->moved_to = cause;
            trial->moved_ns = more_ns;
        }
    }
    gt_simulator_free(runner->player);
    runner->player = NULL;
}

static void widen(gt_span *gains, const entrant *runner, gt_clock clock)
{
    int64_t gain_ns = runner->baseline->clocks[clock] - runner->player->clocks[clock];
    gains->start_ns = gt_min(gains->start_ns, gain_ns);
    gains->end_ns = gt_max(gains->end_ns, gain_ns);
}

/* Once everything that is at work is ahead by the same time, it stays so. Collectives that keep
 * their recorded ends can take a lead back at any later point. */
static void try_to_settle(const race *all, entrant *runner, const gt_node_batch *stretch)
{
    int64_t since = stretch->first_step - runner->trial->last_step;
    if (since <= 0 || runner->baseline == all->recorded || !stretch->ops.count)
        return;
    gt_span gains = {INT64_MAX, INT64_MIN};
    for (size_t i = 0; i < stretch->steps.count; i++) {
        const gt_node *step = &stretch->steps.items[i];
        if (!step->unmatched &&
            all->script
                ->working[(step->thread - runner->player->layout.threads) / GT_THREAD_CLOCKS])
            widen(&gains, runner, step->thread);
    }
    for (size_t i = 0; i < stretch->ops.count; i++) {
        widen(&gains, runner, stretch->ops.items[i].stream);
        widen(&gains, runner, stretch->ops.items[i].context);
    }
    if (gains.start_ns == gains.end_ns)
        conclude(runner, gains.start_ns, 0);
    else if (since > SETTLING_STEPS)
        conclude(runner, gains.start_ns, gains.end_ns);
}

static void run_stretch(race *all, const gt_node_batch *stretch)
{
    int64_t next_step = stretch->first_step + (int64_t)stretch->steps.count;
    entrant *end = all->entrants.items + all->entrants.count;
    for (entrant *runner = all->entrants.items; runner < end; runner++) {
        const gt_trial *trial = runner->trial;
        if (!runner->player && !trial->played && trial->first_step < next_step) {
            gt_conditions conditions = {trial->changes, runner->baseline == all->untraced,
                                        trial->cautious};
            runner->player = gt_simulator_new(all->script, runner->baseline, conditions);
        }
        if (runner->player)
            gt_simulator_run(runner->player, stretch, NULL);
    }
    gt_simulator_run(all->recorded, stretch, NULL);
    gt_simulator_run(all->untraced, stretch, NULL);
    for (entrant *runner = all->entrants.items; runner < end; runner++)
        if (runner->player)
            try_to_settle(all, runner, stretch);
}

/* The most that a thread gains, of those that now end before another without being joined. */
static int64_t lone_gain(const race *all, const entrant *runner)
{
    const int64_t *clocks = runner->player->clocks;
    int64_t latest_ns = GT_LONG_AGO, gain_ns = 0;
    int64_t threads = (int64_t)all->script->trace->threads.count;
    for (int64_t thread = 0; thread <= threads; thread++)
        if (all->script->working[thread])
            latest_ns =
                gt_max(latest_ns, clocks[gt_plan_thread_clock(&runner->player->layout, thread)]);
    for (int64_t thread = 0; thread <= threads; thread++) {
        gt_clock clock = gt_plan_thread_clock(&runner->player->layout, thread);
        if (all->script->working[thread] && clocks[clock] < latest_ns &&
            !gt_plan_is_joined(all->plan, thread))
            gain_ns = gt_max(gain_ns, runner->baseline->clocks[clock] - clocks[clock]);
    }
    return gain_ns;
}

static int64_t length_of(const race *all, const gt_simulator *player)
{
    return gt_plan_last_moment(all->script, player->clocks) + gt_plan_tail(all->plan);
}

void gt_replay_try(gt_replay *replay, gt_call_log *script, gt_trial *const *trials, size_t count)
{
    race all = {.script = script,
                .recorded = gt_simulator_new(script, NULL, (gt_conditions){0}),
                .untraced = gt_simulator_new(script, NULL, (gt_conditions){.untraced = true})};
    bool first = replay->replayed_ns == GT_NONE;
    replay->budget -= first ? 0 : PLAYS_PER_PLANNING * script->steps;
    gt_vector_reserve(&all.entrants, count);
    enter(&all, replay, trials, count);
    if (first || all.entrants.count) {
        all.plan = gt_plan_new(script);
        for (const gt_node_batch *stretch; (stretch = gt_plan_next(all.plan)) != NULL;)
            run_stretch(&all, stretch);
        replay->replayed_ns = length_of(&all, all.recorded);
        replay->untraced_ns = length_of(&all, all.untraced);
        for (size_t i = 0; i < all.entrants.count; i++) {
            entrant *runner = &all.entrants.items[i];
            if (runner->player)
                conclude(runner,
                         length_of(&all, runner->baseline) - length_of(&all, runner->player),
                         lone_gain(&all, runner));
        }
        gt_plan_free(all.plan);
    }
    gt_simulator_free(all.recorded);
    gt_simulator_free(all.untraced);
    gt_vector_free(&all.entrants);
}
