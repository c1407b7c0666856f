/* The processes and threads that are sampled, with what is remembered of each between samples. */
#ifndef GT_RECORD_SAMPLING_PROCESS_TREE_H
#define GT_RECORD_SAMPLING_PROCESS_TREE_H

#include "collector/record/sampling/history.h"
#include "collector/record/sampling/methods.h"
#include "collector/record/sampling/perf_clock.h"
#include "collector/record/sampling/proc_task.h"
#include "collector/record/sampling/python_process.h"

typedef struct {
    pid_t pid;
    gt_process_news news;
    size_t thread_count;
    bool is_fast; /* its main thread is */
    gt_address_space space;
    gt_python_process python;
    int64_t described_ns;
    const char *described_program;
} gt_sampled_process;

typedef struct {
    gt_sampled_process *process;
    gt_thread_news news;
    gt_thread_history history;
    int64_t due_ns, period_ns;
    int64_t found_ns, describe_ns;
    pid_t tid;
    int times_file;   /* its schedstat, or its stat where there is none */
    int call_file;    /* its syscall; -1 until that has been opened */
    bool is_fast;     /* it calls CUDA, or is a main thread that may */
    bool is_punctual; /* it is to be sampled right at `due_ns`, not in the nearest round */
    bool has_changed; /* it has run since it was last described */

    /* Of its latest sample. */
    gt_task_times times;
    gt_task_call call;
    gt_activity activity;
    uint64_t python_hash, python_anchor;
    int64_t python_repeats; /* snapshots since that hash was first seen */
    int64_t sampled_ns, blocked_ns, ready_ns;
    int refusals;     /* in a row */
    bool is_settled;  /* another look would find no more, unless it runs */
    bool has_resumed; /* it has had a core since it was last blocked */
    bool had_run;     /* since the sample before it */
    bool has_python;

    gt_perf_clock *clock; /* opened when it is first seen to run */
    int64_t clock_retry_ns, clock_period_ns, clock_set_ns, clock_set_ran_ns;
    int64_t snapshot_ns, snapshot_ran_ns; /* the latest, and `times.ran_ns` when it was seen */
    int64_t counted_ns, counted_turns;    /* when its rate of context switches was last judged */
    bool switches_often;
} gt_sampled_thread;

typedef struct {
    const gt_methods *methods;
    gt_sample_batch *batch; /* gets their rows and spans */
    gt_binaries binaries;
    gt_map processes, by_tid;
    GT_VECTOR(gt_sampled_thread *) threads;
    int64_t processes_seen, threads_seen;
    size_t most_threads; /* for which there are descriptors */
    bool has_overflowed;
    bool lacks_rings; /* a thread has run without a perf clock, for want of locked memory */
} gt_process_tree;

void gt_process_tree_init(gt_process_tree *tree, const gt_methods *methods, gt_sample_batch *batch);
/* Its threads must have been removed. */
void gt_process_tree_free(gt_process_tree *tree);

/* NULL if it is not sampled. */
gt_sampled_process *gt_process_tree_process(const gt_process_tree *tree, pid_t pid);
gt_sampled_thread *gt_process_tree_thread(const gt_process_tree *tree, pid_t tid);
/* By the number that the process itself sees. */
gt_sampled_thread *gt_process_tree_own_thread(const gt_process_tree *tree,
                                              const gt_sampled_process *process, pid_t own_tid);

/* Adds a thread, and its process if that is new. NULL if it has ended, or there is no room. */
gt_sampled_thread *gt_process_tree_add(gt_process_tree *tree, pid_t tid,
                                       const gt_task_identity *identity, int64_t now_ns);
/* Puts the last thread in its place. A process goes with its last thread. */
void gt_process_tree_remove(gt_process_tree *tree, size_t index, int64_t now_ns);
/* Reads names, cores and quota again if it is time to, less and less often. */
void gt_process_tree_describe(gt_process_tree *tree, gt_sampled_thread *thread, int64_t now_ns);

bool gt_process_tree_read_stat(const gt_sampled_thread *thread, gt_task_stat *stat);

#endif
