/* The simulator is the last stage of replay: it runs the dependency graph's nodes in order and
 * advances the clocks, with the calls of some causes changed. */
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
    /* A large pageable copy runs at the speed of a pinned one, and the call stays what it is: only
     * an asynchronous upload stops blocking. */
    GT_CHANGE_PINNED = 8,
} gt_change;

typedef struct {
    const unsigned char *changes; /* gt_change flags, by cause; NULL for none */
    bool untraced;                /* the tracer's cost is taken out */
    /* Assumes the worst of what the trace cannot tell: no collective ends earlier than it did,
     * and pinning speeds up copies only if the trace shows by how much. */
    bool cautious;
    /* By process, or NULL: merged stretches of the recording whose host time is taken out. */
    const gt_span_list *host_cuts;
} gt_conditions;

/* Told of each node once it has run. `ops` has a span for each of the node's operations. */
typedef struct {
    void (*node)(void *context, const gt_node *node, gt_span call, bool removed,
                 const gt_node_op *ops, const gt_span *times);
    void *context;
} gt_node_observer;

typedef struct {
    const gt_call_log *log;
    gt_conditions conditions;
    gt_clock_layout layout;
    int64_t *clocks;
    int64_t *blocked_ns;  /* so far, by cause */
    int64_t window_ns[2]; /* how far the run had come after the log's window_nodes, or GT_NONE */
    gt_bookings *bookings;
    GT_VECTOR(gt_span) times;
    GT_VECTOR(int64_t) arrivals; /* when each collective of the last batch started */
} gt_simulator;

/* It starts where `from` has got to, or at the beginning if that is NULL. */
gt_simulator *gt_simulator_new(const gt_call_log *log, const gt_simulator *from,
                               gt_conditions conditions);
void gt_simulator_free(gt_simulator *simulator);
size_t gt_simulator_size(const gt_call_log *log);

/* `observer` may be NULL. */
void gt_simulator_run(gt_simulator *simulator, const gt_node_batch *batch,
                      const gt_node_observer *observer);

#endif
