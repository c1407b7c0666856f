/* Which threads hand work to each other. A trace shows no locks or queues, so this is judged from
 * their calls: two threads that are never in CUDA at the same time take turns, as PyTorch's main
 * and backward threads do. The calls are seen twice: once to learn, and once to ask. */
#ifndef GT_MODEL_TURNS_H
#define GT_MODEL_TURNS_H

#include "schemas/store/trace.h"

typedef struct gt_turns gt_turns;

/* The threads whose last calls a call had to follow. */
typedef struct {
    const int64_t *threads; /* until the next call */
    int count;
    bool joins; /* one of them ran beside the caller, and has now made its last call */
} gt_followed;

/* Threads are numbered as in the trace, and must exist there or be 0. */
gt_turns *gt_turns_new(const gt_trace *trace);
void gt_turns_free(gt_turns *turns);

void gt_turns_learn(gt_turns *turns, int64_t thread, int64_t start_ns, int64_t end_ns);
void gt_turns_rewind(gt_turns *turns);
gt_followed gt_turns_follow(gt_turns *turns, int64_t thread, int64_t start_ns, int64_t end_ns);
/* The thread of the process that called last, or 0. */
int64_t gt_turns_latest(const gt_turns *turns, int64_t process);

#endif
