/* The last stage of replay: runs a plan's clocks, with some causes changed. */
#ifndef GT_REPLAY_SIMULATOR_H
#define GT_REPLAY_SIMULATOR_H

#include "analyzer/replay/dependency_graph.h"

/* What a fix does to the calls of a cause. */
typedef enum {
    GT_CHANGE_NO_WAIT = 1,
    /* A copy becomes asynchronous, from pinned memory and on the stream that it serves. A
     * synchronize goes, and so do a free and its allocation once the buffer is kept. */
    GT_CHANGE_CHEAP = 2,
    /* A stream no longer waits for the event, or work no longer follows the legacy rules. */
    GT_CHANGE_UNORDERED = 4,
} gt_change;

typedef struct {
    const unsigned char *changes; /* gt_change flags, by cause; NULL for none */
    bool untraced;                /* the tracer's cost is taken out */
    /* Assumes the worst of what the trace cannot tell: no collective ends earlier than it did,
     * and pinning speeds up copies only if the trace shows by how much. */
    bool cautious;
} gt_conditions;

/* Told of each step once it has run. `ops` has a span for each of the step's operations. */
typedef struct {
    void (*step)(void *context, const gt_node *step, gt_span call, bool removed,
                 const gt_plan_op *ops, const gt_span *times);
    void *context;
} gt_witness;

typedef struct {
    const gt_call_log *script;
    gt_conditions conditions;
    gt_layout layout;
    int64_t *clocks;
    int64_t *blocked_ns; /* so far, by cause */
    gt_bookings *bookings;
    GT_VECTOR(gt_span) times;
} gt_simulator;

/* It starts where `from` has got to, or at the beginning if that is NULL. */
gt_simulator *gt_simulator_new(const gt_call_log *script, const gt_simulator *from,
                               gt_conditions conditions);
void gt_simulator_free(gt_simulator *player);
size_t gt_simulator_size(const gt_call_log *script);

/* `witness` may be NULL. */
void gt_simulator_run(gt_simulator *player, const gt_node_batch *stretch,
                      const gt_witness *witness);

#endif
