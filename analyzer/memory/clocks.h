/* Counts how far each process has got in its work, in several units, since few programs mark their
 * steps: kernel launches, rounds of a loop, named steps, and forward and backward passes. Leaks are
 * measured against these clocks (accumulation.h), and tensors' lifetimes too. */
#ifndef GT_MEMORY_CLOCKS_H
#define GT_MEMORY_CLOCKS_H

#include "analyzer/attribution/phase.h"
#include "analyzer/cuda/call.h"

typedef struct {
    int64_t work;   /* kernel launches; where there are none, allocations that follow a free */
    int64_t rounds; /* stretches that have both a launch, and a free or a wait for the GPU */
    int64_t steps;  /* ranges that mark steps */
    int64_t forward_passes; /* entries into a model from outside it */
    /* Times that the first allocation of a forward pass was made. That counts passes which follow
     * one another directly, but also the layers of a model that starts with a loop. */
    int64_t forward_starts;
    int64_t backward_ends, optimizer_ends;
    int64_t launch_stack;  /* of the latest launch */
    int64_t busy_until_ns; /* when the work launched so far ends */
} gt_process_clock;

typedef struct {
    int64_t first, last;
} gt_work_span;

typedef struct gt_clocks gt_clocks;

gt_clocks *gt_clocks_new(const gt_trace *trace);
void gt_clocks_free(gt_clocks *clocks);

void gt_clocks_call(gt_clocks *clocks, const gt_call *call);
/* An allocation or a release. `selected` is false outside --range, where work does not count. */
void gt_clocks_memory(gt_clocks *clocks, const gt_memory_event_row *event, bool selected);
/* A range that marks a step has begun. Only the first thread of a process to have one counts. */
void gt_clocks_step(gt_clocks *clocks, int64_t thread);

const gt_process_clock *gt_clocks_of(const gt_clocks *clocks, int64_t process);
/* The process's `work` at the first and the last launch from this stack; all its work if those are
 * not known. */
gt_work_span gt_clocks_launches(const gt_clocks *clocks, int64_t process, int64_t stack);
/* The stack's phase. On a thread that runs backward passes, no phase means GT_PHASE_BACKWARD; the
 * thread that only starts one is not in it. */
gt_stack_phase gt_clocks_phase(gt_clocks *clocks, int64_t thread, int64_t stack);

#endif
