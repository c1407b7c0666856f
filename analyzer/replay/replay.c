#include "analyzer/replay/replay.h"

#include <stdlib.h>

#include "common/alloc.h"

enum {
    /* The budget: this many times the call log, and for a short one about a second's work. */
    RUNS_PER_NODE = 24,
    LEAST_BUDGET = 20000000,
    SIMULATOR_MEMORY_BYTES = 128 << 20,
    /* Building the graph again costs about as much as simulating it this often. */
    RUNS_PER_BUILD = 5,
    /* A trial that has not settled this long after its last change never will. */
    SETTLING_NODES = 256 * GT_BATCH_NODES,
};

typedef struct {
    gt_trial *trial;
    gt_simulator *simulator; /* NULL before its first node, and once it is done */
    const gt_simulator *baseline;
    size_t collectives; /* how many of the log's it has come past */
} running_trial;

typedef struct {
    gt_call_log *log;
    gt_dependencies *graph;
    gt_simulator *recorded, *untraced;
    GT_VECTOR(running_trial) running;
    size_t collectives; /* in the batches so far */
} trial_round;

gt_trial *gt_trial_new(const gt_call_log *log)
{
    gt_trial *trial = GT_NEW(gt_trial);
    trial->changes = gt_alloc((size_t)gt_causes_count(log->causes) + 1, 1);
    return trial;
}

gt_trial *gt_trial_copy(const gt_call_log *log, const gt_trial *trial)
{
    gt_trial *copy = gt_trial_new(log);
    gt_trial_add(copy, log, trial);
    return copy;
}

void gt_trial_free(gt_trial *trial)
{
    if (!trial)
        return;
    for (size_t process = 0; process < trial->process_count; process++)
        gt_vector_free(&trial->host_cuts[process]);
    free(trial->host_cuts);
    free(trial->changes);
    free(trial->leads);
    free(trial);
}

void gt_trial_change(gt_trial *trial, const gt_call_log *log, int64_t cause, unsigned changes)
{
    const gt_cause *changed = gt_causes_at(log->causes, cause);
    trial->changes[cause] |= (unsigned char)changes;
    if (!changed->last_node)
        return;
    trial->first_node =
        trial->last_node ? gt_min(trial->first_node, changed->first_node) : changed->first_node;
    trial->last_node = gt_max(trial->last_node, changed->last_node);
}

void gt_trial_cut_host_time(gt_trial *trial, const gt_call_log *log, int64_t process,
                            gt_span stretch)
{
    if (stretch.end_ns <= stretch.start_ns)
        return;
    if (!trial->host_cuts) {
        trial->process_count = log->trace->processes.count + 1;
        trial->host_cuts = gt_alloc(trial->process_count, sizeof *trial->host_cuts);
    }
    gt_vector_push(&trial->host_cuts[gt_rows_id(&log->trace->processes, process)], stretch);
    /* The call that ends the pause may be any node, so the trial runs over them all. */
    trial->first_node = 1;
    trial->last_node = log->nodes;
}

void gt_trial_add(gt_trial *trial, const gt_call_log *log, const gt_trial *other)
{
    for (int64_t cause = 1; cause <= gt_causes_count(log->causes); cause++)
        if (other->changes[cause])
            gt_trial_change(trial, log, cause, other->changes[cause]);
    for (size_t process = 0; process < other->process_count; process++)
        for (size_t i = 0; i < other->host_cuts[process].count; i++)
            gt_trial_cut_host_time(trial, log, (int64_t)process,
                                   other->host_cuts[process].items[i]);
}

gt_conditions gt_trial_conditions(gt_trial *trial, bool untraced)
{
    for (size_t process = 0; process < trial->process_count; process++)
        gt_spans_merge(&trial->host_cuts[process]);
    return (gt_conditions){trial->changes, untraced, trial->cautious, trial->host_cuts};
}

bool gt_trial_guesses_speed(const gt_trial *trial, const gt_call_log *log)
{
    for (int64_t cause = gt_causes_count(log->causes); cause > 0; cause--)
        if ((trial->changes[cause] & (GT_CHANGE_CHEAP | GT_CHANGE_PINNED)) &&
            gt_causes_at(log->causes, cause)->pins)
            return log->typical.pinned_is_guessed;
    return false;
}

gt_replay gt_replay_begin(const gt_call_log *log)
{
    return (gt_replay){GT_NONE, GT_NONE, GT_NONE, gt_max(LEAST_BUDGET, RUNS_PER_NODE * log->nodes)};
}

static void admit_trials(trial_round *round, gt_replay *replay, gt_trial *const *trials,
                         size_t count)
{
    size_t most = 4 + SIMULATOR_MEMORY_BYTES / gt_simulator_size(round->log);
    for (size_t i = 0; i < count && round->running.count < most; i++) {
        int64_t nodes = trials[i]->last_node - trials[i]->first_node + 2 * GT_BATCH_NODES;
        if (!trials[i]->last_node) {
            trials[i]->simulated = true;
        } else if (nodes <= replay->budget) {
            replay->budget -= nodes;
            /* Collectives' recorded ends mean something only with the tracer's cost left in. */
            bool traced = trials[i]->cautious && round->log->collectives.count;
            gt_vector_push(
                &round->running,
                (running_trial){trials[i], NULL, traced ? round->recorded : round->untraced, 0});
        }
    }
}

/* By how much the lead over the baseline grows across the window. `lead_ns` is the lead from where
 * the simulator has come to on. */
static int64_t window_gain(const gt_simulator *simulator, const gt_simulator *baseline,
                           int64_t lead_ns)
{
    int64_t leads[2];
    for (int end = 0; end < 2; end++)
        leads[end] = simulator->window_ns[end] == GT_NONE
                         ? lead_ns
                         : baseline->window_ns[end] - simulator->window_ns[end];
    return gt_max(0, gt_min(leads[1] - leads[0], lead_ns));
}

static void conclude(running_trial *running, int64_t saving_ns, int64_t at_most_ns)
{
    gt_trial *trial = running->trial;
    trial->simulated = true;
    trial->saving_ns = gt_max(0, saving_ns);
    while (trial->leads && running->collectives < running->simulator->log->collectives.count)
        trial->leads[running->collectives++] = saving_ns;
    const int64_t *window = running->simulator->log->window_nodes;
    trial->window_saving_ns = trial->first_node > window[0] && trial->last_node <= window[1]
                                  ? trial->saving_ns
                                  : window_gain(running->simulator, running->baseline, saving_ns);
    trial->at_most_ns = gt_max(trial->saving_ns, at_most_ns);
    /* A thread that is joined may only have been running until it was told to stop. */
    const gt_clock_layout *layout = &running->simulator->layout;
    for (gt_clock_id clock = layout->threads + GT_THREAD_JOINING; clock < layout->sets;
         clock += GT_THREAD_CLOCKS)
        trial->at_most_ns = gt_max(trial->at_most_ns, running->baseline->clocks[clock] -
                                                          running->simulator->clocks[clock]);
    for (int64_t cause = gt_causes_count(running->simulator->log->causes); cause > 0; cause--) {
        int64_t more_ns =
            running->simulator->blocked_ns[cause] - running->baseline->blocked_ns[cause];
        if (!trial->changes[cause] && more_ns > trial->moved_ns) {
            trial->moved_to = cause;
            trial->moved_ns = more_ns;
        }
    }
    gt_simulator_free(running->simulator);
    running->simulator = NULL;
}

static void widen(gt_span *gains, const running_trial *running, gt_clock_id clock)
{
    int64_t gain_ns = running->baseline->clocks[clock] - running->simulator->clocks[clock];
    gains->start_ns = gt_min(gains->start_ns, gain_ns);
    gains->end_ns = gt_max(gains->end_ns, gain_ns);
}

/* Once everything that is at work is ahead by the same time, it stays so. Collectives that keep
 * their recorded ends can take a lead back at any later point. */
static void try_to_settle(const trial_round *round, running_trial *running,
                          const gt_node_batch *batch)
{
    int64_t since = batch->first_node - running->trial->last_node;
    if (since <= 0 || running->baseline == round->recorded || !batch->ops.count)
        return;
    gt_span gains = {INT64_MAX, INT64_MIN};
    for (size_t i = 0; i < batch->nodes.count; i++) {
        const gt_node *node = &batch->nodes.items[i];
        if (!node->unmatched &&
            round->log
                ->working[(node->thread - running->simulator->layout.threads) / GT_THREAD_CLOCKS])
            widen(&gains, running, node->thread);
    }
    for (size_t i = 0; i < batch->ops.count; i++) {
        widen(&gains, running, batch->ops.items[i].stream);
        widen(&gains, running, batch->ops.items[i].context);
    }
    if (gains.start_ns == gains.end_ns)
        conclude(running, gains.start_ns, 0);
    else if (since > SETTLING_NODES)
        conclude(running, gains.start_ns, gains.end_ns);
}

static void note_leads(const trial_round *round, running_trial *running)
{
    running->collectives = round->collectives;
    for (size_t i = 0; running->trial->leads && i < running->simulator->arrivals.count; i++)
        running->trial->leads[running->collectives++] =
            running->baseline->arrivals.items[i] - running->simulator->arrivals.items[i];
}

static void run_batch(trial_round *round, const gt_node_batch *batch)
{
    int64_t next_node = batch->first_node + (int64_t)batch->nodes.count;
    running_trial *end = round->running.items + round->running.count;
    for (running_trial *running = round->running.items; running < end; running++) {
        gt_trial *trial = running->trial;
        if (!running->simulator && !trial->simulated && trial->first_node < next_node) {
            gt_conditions conditions =
                gt_trial_conditions(trial, running->baseline == round->untraced);
            running->simulator = gt_simulator_new(round->log, running->baseline, conditions);
        }
        if (running->simulator)
            gt_simulator_run(running->simulator, batch, NULL);
    }
    gt_simulator_run(round->recorded, batch, NULL);
    gt_simulator_run(round->untraced, batch, NULL);
    for (running_trial *running = round->running.items; running < end; running++)
        if (running->simulator) {
            note_leads(round, running);
            try_to_settle(round, running, batch);
        }
    round->collectives += round->recorded->arrivals.count;
}

/* The most that a thread gains, of those that now end before another without being joined. */
static int64_t lone_gain(const trial_round *round, const running_trial *running)
{
    const int64_t *clocks = running->simulator->clocks;
    int64_t latest_ns = GT_LONG_AGO, gain_ns = 0;
    int64_t threads = (int64_t)round->log->trace->threads.count;
    for (int64_t thread = 0; thread <= threads; thread++)
        if (round->log->working[thread])
            latest_ns =
                gt_max(latest_ns, clocks[gt_clocks_thread(&running->simulator->layout, thread)]);
    for (int64_t thread = 0; thread <= threads; thread++) {
        gt_clock_id clock = gt_clocks_thread(&running->simulator->layout, thread);
        if (round->log->working[thread] && clocks[clock] < latest_ns &&
            !gt_dependencies_is_joined(round->graph, thread))
            gain_ns = gt_max(gain_ns, running->baseline->clocks[clock] - clocks[clock]);
    }
    return gain_ns;
}

static int64_t length_of(const trial_round *round, const gt_simulator *simulator)
{
    return gt_clocks_last_moment(round->log, simulator->clocks) +
           gt_dependencies_tail(round->graph);
}

void gt_replay_try(gt_replay *replay, gt_call_log *log, gt_trial *const *trials, size_t count)
{
    trial_round round = {.log = log,
                         .recorded = gt_simulator_new(log, NULL, (gt_conditions){0}),
                         .untraced =
                             gt_simulator_new(log, NULL, (gt_conditions){.untraced = true})};
    bool first = replay->replayed_ns == GT_NONE;
    replay->budget -= first ? 0 : RUNS_PER_BUILD * log->nodes;
    gt_vector_reserve(&round.running, count);
    admit_trials(&round, replay, trials, count);
    if (first || round.running.count) {
        round.graph = gt_dependencies_new(log);
        for (const gt_node_batch *batch; (batch = gt_dependencies_next(round.graph)) != NULL;)
            run_batch(&round, batch);
        replay->replayed_ns = length_of(&round, round.recorded);
        replay->untraced_ns = length_of(&round, round.untraced);
        replay->tracer_ns =
            window_gain(round.untraced, round.recorded, replay->replayed_ns - replay->untraced_ns);
        for (size_t i = 0; i < round.running.count; i++) {
            running_trial *running = &round.running.items[i];
            if (running->simulator)
                conclude(running,
                         length_of(&round, running->baseline) -
                             length_of(&round, running->simulator),
                         lone_gain(&round, running));
        }
        gt_dependencies_free(round.graph);
    }
    gt_simulator_free(round.recorded);
    gt_simulator_free(round.untraced);
    gt_vector_free(&round.running);
}
