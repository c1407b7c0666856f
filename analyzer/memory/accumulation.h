/* Tells whether the things that one line makes (blocks of memory, streams, events) keep piling up
 * as its process works.
 *
 * For each k, it remembers the moment since which the line has always held more than k. Scratch
 * comes and goes above those moments, and leaves no mark. In a leak they are spread over the work
 * up to its end; in set-up, warm-up and a cache that fills, they stop or thin out. One is kept for
 * each live thing. */
#ifndef GT_MEMORY_ACCUMULATION_H
#define GT_MEMORY_ACCUMULATION_H

#include "analyzer/memory/clocks.h"
#include "common/vector.h"

typedef struct {
    int64_t time_ns;
    int64_t bytes;                                         /* that the line held just before */
    int64_t work, named_step, process_round, launch_stack; /* from the process's clock */
    int64_t step;  /* named or inferred; it words a rate, and decides nothing */
    int64_t round; /* changes only where the program has surely gone round a loop */
    int64_t turn;  /* changes wherever it may have */
} gt_birth;

/* A zeroed one is empty. */
typedef struct {
    GT_VECTOR(gt_birth) births; /* as at the latest birth; the first `live` still hold */
    size_t live, most;
    gt_birth first, at_most;
    size_t deepest_fall; /* from `most` to just before a later birth */
    size_t last_fall;    /* the latest between two births, at `last_fall_work` */
    int64_t last_fall_work;
    /* The longest life that has ended since the last birth, and between `at_most` and that birth.
     */
    int64_t ended_life_ns, evicted_life_ns;
} gt_accumulation;

/* Both `round` and `turn` are the process's plain ones. */
gt_birth gt_birth_now(const gt_process_clock *clock, int64_t time_ns, int64_t step, int64_t bytes);
void gt_accumulation_add(gt_accumulation *accumulation, gt_birth birth);
/* `life_ns` is how long the thing lived, or 0 if that is not known. */
void gt_accumulation_remove(gt_accumulation *accumulation, int64_t life_ns);
void gt_accumulation_free(gt_accumulation *accumulation);

typedef struct {
    int64_t fewest_turns; /* that show a loop where rounds do not */
    bool trusts_rounds;
    bool is_large; /* a large part of the peak, so it counts even in a short part of the run */
} gt_growth_test;

/* All zeros if nothing piles up. */
typedef struct {
    int64_t count, bytes; /* gained */
    int64_t start_ns, end_ns;
    int64_t rounds;
    double bytes_per_ns;
    /* It gained in `bursts` runs of steps, `period` steps apart; a period of 1 means in each step.
     * Both are 0 without steps. */
    int64_t bursts, period;
    double bytes_per_burst;
} gt_growth;

/* Call when the trace has ended. */
gt_growth gt_accumulation_growth(const gt_accumulation *accumulation, const gt_clocks *clocks,
                                 int64_t process, gt_growth_test test);

#endif
