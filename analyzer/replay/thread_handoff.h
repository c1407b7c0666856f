/* Infers which threads hand work to each other. A trace shows no locks or queues, so this is judged
 * from their calls: two threads that are never in CUDA at the same time take turns, as PyTorch's
 * main and backward threads do. Give it all calls twice: to gt_handoffs_learn, and after a rewind
 * to gt_handoffs_follow. */
#ifndef GT_REPLAY_THREAD_HANDOFF_H
#define GT_REPLAY_THREAD_HANDOFF_H

#include "store/trace.h"

typedef struct gt_handoffs gt_handoffs;

/* The threads whose last calls a call had to follow. */
typedef struct {
    const int64_t *threads; /* until the next call */
    int count;
    bool joins; /* one of them ran beside the caller, and has now made its last call */
} gt_followed;

/* Threads are numbered as in the trace, and must exist there or be 0. */
gt_handoffs *gt_handoffs_new(const gt_trace *trace);
void gt_handoffs_free(gt_handoffs *handoffs);

void gt_handoffs_learn(gt_handoffs *handoffs, int64_t thread, int64_t start_ns, int64_t end_ns);
void gt_handoffs_rewind(gt_handoffs *handoffs);
gt_followed gt_handoffs_follow(gt_handoffs *handoffs, int64_t thread, int64_t start_ns,
                               int64_t end_ns);
/* The thread of the process that called last, or 0. */
int64_t gt_handoffs_latest(const gt_handoffs *handoffs, int64_t process);

#endif
