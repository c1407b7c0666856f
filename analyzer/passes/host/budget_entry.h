/* An entry is one way in which the window's time is spent, at one site. This module holds the
 * entries that the rest of the folder books time in. */
#ifndef GT_PASSES_HOST_BUDGET_ENTRY_H
#define GT_PASSES_HOST_BUDGET_ENTRY_H

#include "analyzer/passes/host/step_costs.h"
#include "analyzer/run/run.h"
#include "common/record_file.h"

typedef enum {
    GT_SPENT_WORKING,       /* kernels, memsets and copies within the GPU */
    GT_SPENT_COPYING,       /* between host and GPU, with no kernel running */
    GT_SPENT_COMMUNICATING, /* in collectives, with nothing else running */
    GT_SPENT_AFTER_WAIT,
    GT_SPENT_LAUNCHING, /* short gaps */
    GT_SPENT_ON_HOST,   /* long ones that were not sampled */
    GT_SPENT_IN_CALL,   /* a slow CUDA call that queues nothing, such as an allocation */
    GT_SPENT_LOADING,
    GT_SPENT_COMPILING,
    GT_SPENT_MIGRATING,
    GT_SPENT_QUEUED, /* work was queued, and had yet to start */
    /* Only samples show these. */
    GT_SPENT_COMPUTING,
    GT_SPENT_BLOCKED,
    GT_SPENT_WITHOUT_GIL,
    GT_SPENT_COLLECTING,
    GT_SPENT_WITHOUT_CORE,
    GT_SPENT_COUNT,
} gt_spent;

/* Below this size a copy's time is mostly that of starting it. */
#define GT_TINY_COPY_BYTES (64 << 10)
#define GT_LONGEST_PAUSES 3

typedef struct {
    int64_t start_ns, ns, step;
} gt_budget_pause;

/* What most of some time went to: a line or a label, and how much. */
typedef struct {
    const void *what;
    int64_t ns;
} gt_leader;

/* What an entry's time in the GPU's gaps is tallied by. */
typedef enum {
    GT_TALLY_LINE,     /* the site of the thread that launches next */
    GT_TALLY_USER,     /* the label of the user's line underneath, or of another thread's */
    GT_TALLY_FUNCTION, /* likewise of that line's function */
    GT_TALLY_LIBRARY,  /* and of the library function under it */
    GT_TALLY_RANGE,    /* without samples: the name of the range that covers the pause */
    GT_TALLY_COMPILED, /* a function of the user's that a compiler runs, or has just compiled */
    GT_TALLIES,
} gt_tally;

typedef struct {
    gt_spent how;
    const gt_site *site, *site_before; /* each may be NULL */
    const gt_framework *framework;
    const char *call;
    const char *subject; /* the range that covers it, or the function that is compiled */
    gt_finding *finding;
    const char *text;    /* of its row, once it has one */
    int64_t merged_into; /* the entry that has taken it over, or 0 */
    int64_t ns, count;
    int64_t steps, last_step; /* in how many steps it came up */
    int64_t first_ns, last_ns;
    gt_budget_pause longest[GT_LONGEST_PAUSES]; /* the longest first */
    int64_t stack, process;                     /* of the first of those */
    int64_t votes;                              /* for a site that is chosen by most of the time */
    int64_t gap_ns;                             /* of `ns`, the part in the gap in hand */
    int64_t step_ns;                            /* and that in `last_step` */
    int64_t tuning_ns;        /* and that in steps in which its line compiled or autotuned */
    const gt_finding *tuning; /* the wait for that, if there was one */
    int64_t own_ns;           /* for the launching of all sites together: that of `site` */
    int64_t graphs;           /* of `count` */
    /* For copies, `count` is of the copies, and `ns` includes `idle_ns`. */
    int64_t idle_ns;
    int64_t bytes, pageable_bytes, uploaded_bytes, returned_bytes;
    int64_t last_bytes, repeats; /* how many were as large as the one before */
    /* The whole of its time in the pauses that starved the GPU, with the part in which the GPU was
     * still at work. Past a limit none are kept, and `has_all_cuts` is false. */
    gt_cut_list cuts;
    bool has_all_cuts;
    int64_t kept_ns; /* of `ns`, what its fix is expected to leave */
    /* From samples. */
    int64_t sampled_ns; /* in the GPU's gaps, with what was booked to a wait before it */
    int64_t sample_stack, sample_ns; /* of its longest sample; once elected, at the leading line */
    int64_t state, system_call, holder;
    int64_t restart_ns, fetch_ns; /* of `sampled_ns`, the loader's own thread in those tasks */
    int64_t first_batch_ns;       /* and all of the pauses in which it restarts */
    int64_t restart_pause_ns;     /* the start of the last such pause */
    int64_t worker_ns, busy_ns;   /* sums over the other threads that it waited for, meanwhile */
    gt_leader leaders[GT_TALLIES];
} gt_budget_entry;

/* What the budget needs to know of a call once the GPU has come to its work. */
typedef struct {
    const gt_site *site;
    const gt_site *site_before; /* of the process's call before it; NULL for the first */
    int64_t thread, process, stack, step;
    int64_t copies;             /* the entry of its copies between host and GPU, or 0 */
    int64_t collective, stream; /* the operation's name if it is one, or else 0 */
    int64_t id;                 /* the operation's `launch` */
    int64_t queued_ns;          /* when the call returned; GT_NONE if it was not recorded */
    int64_t blocked_ns;         /* how long its process had waited for GPUs by then */
    int64_t launched_ns;        /* and how much work its GPU had been given */
    bool is_graph;
    /* The pause before it, in which its process neither queued work nor waited for any. */
    int64_t pause_start_ns;
    int64_t driver;         /* the last thread that called from a line of the user's */
    int64_t user_stacks[2]; /* of the last such calls before the pause and up to its end */
    int64_t task_stack;     /* of a call in it or at its end that shows a task, or 0 */
    int64_t range;          /* the name of a range that covers most of it, or 0 */
} gt_launch;

/* The entries with most of a GPU's idle time since its last collective. A zeroed one is empty. */
typedef struct {
    gt_step_cost costs[8];
} gt_lead_up;

/* A stretch of a GPU's idle time, as it is logged for the timeline. */
typedef struct {
    int64_t entry, stream; /* the stream is that of the work after it */
    int64_t end_ns, ns;
} gt_idle_piece;

/* Entry 0 is the GPU's own work, so 0 can stand for no other entry. */
typedef struct {
    gt_run *run;
    const gt_span *window;
    size_t window_count;
    GT_VECTOR(gt_budget_entry) list;
    gt_map ids;
    gt_map tallies;
    gt_map examples;                 /* by entry and line: the longest sample there */
    int64_t cuts;                    /* in all the entries */
    int64_t loader_calls, loader_ns; /* a data loader's ranges, in the whole run */
    gt_step_costs steps;
    int64_t communicating;    /* the one entry of that kind, or 0 */
    gt_lead_up *lead_up;      /* of the GPU whose time is being booked; may be NULL */
    int64_t idle_stream;      /* while idle time is being booked, the next work's; else GT_NONE */
    gt_record_file *idle_log; /* of gt_idle_piece */
} gt_budget_entries;

void gt_budget_entries_init(gt_budget_entries *entries, gt_run *run);
void gt_budget_entries_free(gt_budget_entries *entries);

/* Finds or makes one, which may move the others. `detail` tells apart those of one kind at one
 * place. */
int64_t gt_budget_entries_find(gt_budget_entries *entries, gt_spent how, const gt_site *site,
                               int64_t detail);
/* The entry that now stands for this one. */
int64_t gt_budget_entries_root(const gt_budget_entries *entries, int64_t id);
void gt_budget_entries_merge(gt_budget_entries *entries, int64_t into, int64_t from);

/* How much of the span lies in the window. */
int64_t gt_budget_entries_covered(const gt_budget_entries *entries, gt_span span);
/* `ns` of the span's time in the window goes to the entry. */
void gt_budget_entries_book(gt_budget_entries *entries, int64_t id, gt_span span, int64_t ns);
void gt_budget_entries_cut(gt_budget_entries *entries, int64_t id, int64_t process, gt_span span);
/* A NULL `what` is left out. */
void gt_budget_entries_tally(gt_budget_entries *entries, int64_t id, gt_tally tally,
                             const void *what, int64_t ns);
void gt_budget_entries_tally_line(gt_budget_entries *entries, int64_t id, const gt_site *line,
                                  int64_t stack, int64_t ns);
/* Sets every entry's leaders, once no more are merged. */
void gt_budget_entries_elect(gt_budget_entries *entries);

/* Empties it, and returns the entry that had most. */
gt_step_cost gt_lead_up_take(gt_lead_up *lead_up);

/* The place to name with its row's words; NULL if it has none. */
const gt_site *gt_budget_entry_site(const gt_budget_entry *entry);
/* Counts one occurrence, whose call or whose next launch is `launch`. */
void gt_budget_entry_occurs(gt_budget_entry *entry, gt_span span, const gt_launch *launch);
/* Turns its times, which are sums over GPUs, into their mean. */
void gt_budget_entry_average(gt_budget_entry *entry, int64_t gpus);
/* After all votes, `leader` is the place that has more than half of the time, if one has. */
void gt_budget_entry_vote(const gt_site **leader, int64_t *votes, const gt_site *site, int64_t ns);

static inline bool gt_site_is_line(const gt_site *site)
{
    return site && (site->file || site->module);
}

#endif
