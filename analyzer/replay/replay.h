/* Replay answers "how long would the run take with this fix?". A trial is one set of changes, and
 * many trials are simulated in one reading of the call log. Each runs only from the first call that
 * it changes until its effect has settled, so one that touches only start-up is nearly free. */
#ifndef GT_REPLAY_REPLAY_H
#define GT_REPLAY_REPLAY_H

#include "analyzer/replay/simulator.h"

typedef struct {
    unsigned char *changes;  /* gt_change flags, by cause */
    gt_span_list *host_cuts; /* by process; NULL if it has none */
    size_t process_count;
    bool cautious;                 /* as in gt_conditions */
    int64_t first_node, last_node; /* that it changes */
    /* NULL, or room for how much earlier each of the log's collectives starts. It is the trial's.
     */
    int64_t *leads;

    bool simulated;
    int64_t saving_ns;
    int64_t window_saving_ns; /* the part of it that is gained within the window */
    /* More, if a thread gains more than one that nothing is known to tie it to. */
    int64_t at_most_ns;
    int64_t moved_to, moved_ns; /* the unchanged cause whose waits grew most, and by how much */
} gt_trial;

typedef struct {
    int64_t replayed_ns; /* the length of the trace with nothing changed */
    int64_t untraced_ns; /* and with the tracer's cost taken out */
    int64_t tracer_ns;   /* the difference between the two within the window */
    int64_t budget;      /* how many more nodes may be simulated */
} gt_replay;

gt_trial *gt_trial_new(const gt_call_log *log);
gt_trial *gt_trial_copy(const gt_call_log *log, const gt_trial *trial);
void gt_trial_free(gt_trial *trial);
void gt_trial_change(gt_trial *trial, const gt_call_log *log, int64_t cause, unsigned changes);
/* Takes out whatever host time the process's threads spent between their calls in this stretch of
 * the recording: a framework's own threads wait for the one that is cut, and no trace shows that.
 * Time that several stretches cover goes once. Time after a thread's last call stays. */
void gt_trial_cut_host_time(gt_trial *trial, const gt_call_log *log, int64_t process,
                            gt_span stretch);
/* Adds all the changes of another trial. */
void gt_trial_add(gt_trial *trial, const gt_call_log *log, const gt_trial *other);
/* What a simulator needs to run the trial. It lasts until the trial is changed. */
gt_conditions gt_trial_conditions(gt_trial *trial, bool untraced);

/* Whether it pins memory whose speed the trace does not show. The call log must have been rewound.
 */
bool gt_trial_guesses_speed(const gt_trial *trial, const gt_call_log *log);

/* A budget that keeps replay's time in proportion to that of reading the trace. */
gt_replay gt_replay_begin(const gt_call_log *log);
/* Simulates the trials that the budget allows, of which the first have the first claim. */
void gt_replay_try(gt_replay *replay, gt_call_log *log, gt_trial *const *trials, size_t count);

#endif
