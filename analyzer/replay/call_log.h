/* The call log is the first stage of replay: a compact copy of the calls that queue GPU work or can
 * wait for it, which can be read many times over. All other calls count as host time. The log also
 * holds what is known only once every call has been seen, such as typical launch times.
 *
 * dependency_graph.h turns each logged call into a node, and simulator.h runs the nodes. */
#ifndef GT_REPLAY_CALL_LOG_H
#define GT_REPLAY_CALL_LOG_H

#include "analyzer/cuda/engine.h"
#include "analyzer/replay/cause.h"
#include "analyzer/replay/thread_handoff.h"

/* Threads, contexts, streams and devices are ids that exist in the trace, or 0. */
typedef struct {
    int64_t start_ns, duration_ns;
    int64_t id; /* or, for unmatched operations, their even launch */
    int64_t thread, api, role, op_count;
    int64_t tracer_before_ns; /* the tracer's time since the thread's last call here */
    int64_t stream, context, scope, cause, spare;
    int64_t event; /* a number for its handle, from 1 to the log's `events`; 0 if unknown */
    int64_t tracer_inside_ns;
    int64_t blocked_ns, waited_stream, holder; /* of its stall; the holder is a thread */
} gt_logged_call;

/* A call's timed operations, in the order that they started. */
typedef struct {
    int64_t start_ns, duration_ns;
    int64_t stream, engine, share;
    int64_t index; /* among the call's */
    int64_t pageable_bytes, collective;
} gt_logged_op;

typedef struct {
    int64_t device, start_ns;
} gt_logged_collective;

/* What things usually take in this trace: used where a replay brings out a time that was hidden. */
typedef struct {
    int64_t call_ns;    /* a call that queues one operation and does not wait */
    int64_t latency_ns; /* from the end of that call until it starts on an idle stream */
    int64_t gap_ns;     /* between operations that are queued on one stream */
    double pinned_ns_per_byte;
    bool pinned_is_guessed; /* the trace has no large copy to or from pinned memory */
} gt_typical;

typedef struct gt_call_log_state gt_call_log_state;

typedef struct {
    const gt_trace *trace;
    gt_ordering *ordering;
    gt_causes *causes;
    gt_handoffs *handoffs;
    int64_t nodes;           /* the number of logged calls, which as nodes count from 1 */
    int64_t events;          /* the number of distinct event handles */
    int64_t window_nodes[2]; /* the last node before the window, and the last within it */
    gt_typical typical;
    bool *working; /* by thread: it queued work or waited, and so is no mere watchdog */
    bool *crowded; /* by device: more than one stream used it */
    GT_VECTOR(gt_logged_collective) collectives; /* in the order of their nodes */
    gt_call_log_state *state;
} gt_call_log;

/* Whether the trace has what replay needs. */
bool gt_call_log_is_possible(const gt_trace *trace);
gt_call_log *gt_call_log_new(gt_run *run);
void gt_call_log_free(gt_call_log *log);

void gt_call_log_add(gt_call_log *log, const gt_call *call);
/* Ends the adding, and goes back to the first call. */
void gt_call_log_rewind(gt_call_log *log);
/* NULL at the end. The call and its operations last until the next. */
const gt_logged_call *gt_call_log_next(gt_call_log *log, const gt_logged_op **ops);
/* False if the call log is not whole. */
bool gt_call_log_check(const gt_call_log *log, gt_error *error);

#endif
