/* The dependency graph is the second stage of replay: the call log turned into durations and edges.
 * It is built and handed out in batches, so it is never in memory whole.
 *
 * Every thread, event and work set (cuda/ordering.h) has a clock, which holds the time at which it
 * is next free. A node stands for one call. It names the clocks that the call and its GPU
 * operations wait for, and says how long they take after that. No node is tied to its recorded
 * time, yet running them unchanged gives every recorded time back: of the edges into an operation,
 * the one that held it last gets the measured delay, and the others a typical delay that is no
 * longer. */
#ifndef GT_REPLAY_DEPENDENCY_GRAPH_H
#define GT_REPLAY_DEPENDENCY_GRAPH_H

#include "analyzer/replay/call_log.h"
#include "analyzer/replay/node.h"

gt_clock_layout gt_clocks_layout(const gt_call_log *log);
/* Sets clocks to what they are before the first node. */
void gt_clocks_reset(const gt_clock_layout *layout, int64_t *clocks);
/* When the last GPU work, or the last call of a working thread, ends. */
int64_t gt_clocks_last_moment(const gt_call_log *log, const int64_t *clocks);

static inline gt_clock_id gt_clocks_thread(const gt_clock_layout *layout, int64_t thread)
{
    return layout->threads + GT_THREAD_CLOCKS * (gt_clock_id)thread;
}

/* Rewinds the call log. */
gt_dependencies *gt_dependencies_new(gt_call_log *log);
void gt_dependencies_free(gt_dependencies *graph);
/* NULL at the end. It lasts until the next. */
gt_node_batch *gt_dependencies_next(gt_dependencies *graph);
/* After the last batch: the host work from gt_clocks_last_moment to the end of the trace. */
int64_t gt_dependencies_tail(const gt_dependencies *graph);
/* Whether another thread has gone on from this one's last call so far. */
bool gt_dependencies_is_joined(const gt_dependencies *graph, int64_t thread);

#endif
