#include "analyzer/session/whatif.h"

#include <stdlib.h>

#include "analyzer/replay/replay.h"
#include "common/alloc.h"

/* Writing the call log takes this part of the time, and simulating it beside the feed the rest. */
#define LOG_PART 0.5

enum {
    ITEMS_PER_REPORT = 1 << 14
};

typedef struct {
    const gt_analysis *analysis;
    const gt_whatif_change *change;
    const gt_progress *progress;
    gt_whatif_visit *visit;
    void *context;
    gt_feed *feed; /* kept level with the simulator, for the rows */
    GT_VECTOR(gt_gpu_op_row) ops;
} whatif;

static void open_remedy(gt_cursor *cursor, const gt_table *table, const gt_analysis *analysis,
                        int64_t rank)
{
    int64_t finding = rank == GT_WHATIF_ALL ? 0 : gt_analysis_finding(analysis, rank)->id;
    gt_cursor_open(cursor, analysis->derived, table, "WHERE coalesce(finding, 0) = ?1 AND ?2");
    gt_cursor_seek(cursor, finding, rank == GT_WHATIF_ALL || finding);
}

static bool has_row(const gt_table *table, void *row, const gt_analysis *analysis, int64_t rank)
{
    gt_cursor cursor;
    gt_error error;
    open_remedy(&cursor, table, analysis, rank);
    bool any = gt_cursor_next(&cursor, row);
    return gt_cursor_close(&cursor, &error) && any;
}

bool gt_whatif_can_fix(const gt_analysis *analysis, int64_t rank)
{
    return has_row(&gt_remedy_table, &(gt_remedy_row){0}, analysis, rank) ||
           has_row(&gt_host_cut_table, &(gt_host_cut_row){0}, analysis, rank);
}

static bool read_trial(const whatif *job, gt_trial *trial, const gt_call_log *log, gt_error *error)
{
    gt_cursor cursor;
    open_remedy(&cursor, &gt_remedy_table, job->analysis, job->change->rank);
    for (gt_remedy_row row; gt_cursor_next(&cursor, &row);)
        if (row.cause >= 1 && row.cause <= gt_causes_count(log->causes))
            gt_trial_change(trial, log, row.cause, (unsigned)row.changes);
    if (!gt_cursor_close(&cursor, error))
        return false;
    open_remedy(&cursor, &gt_host_cut_table, job->analysis, job->change->rank);
    for (gt_host_cut_row row; gt_cursor_next(&cursor, &row);)
        gt_trial_cut_host_time(trial, log, row.process, (gt_span){row.start_ns, row.end_ns});
    return gt_cursor_close(&cursor, error);
}

static bool go_on(const whatif *job, double fraction, gt_error *error)
{
    return gt_progress_report(job->progress, "Replaying", fraction) ||
           gt_error_set(error, "the replay was cancelled");
}

static bool write_log(const whatif *job, gt_run *run, gt_call_log *log, gt_error *error)
{
    gt_feed *feed = gt_feed_open(run->trace, GT_RUN_FEED);
    int64_t whole_ns = gt_max(1, run->trace->duration_ns);
    size_t read = 0;
    bool ok = true;
    for (const gt_feed_item *item; ok && (item = gt_feed_next(feed)) != NULL;) {
        const gt_call *call = gt_run_advance(run, item);
        if (call)
            gt_call_log_add(log, call);
        double part = (double)gt_max(0, gt_min(item->time_ns, whole_ns)) / (double)whole_ns;
        ok = read++ % ITEMS_PER_REPORT || go_on(job, LOG_PART * part, error);
    }
    return gt_feed_close(feed, error) && ok;
}

static bool is_item_of(const gt_feed_item *item, const gt_node *node)
{
    return item->call ? item->call->id == node->id : (item->ops->launch & ~INT64_C(1)) == node->id;
}

static void on_node(void *context, const gt_node *node, gt_span times, bool removed,
                    const gt_node_op *ops, const gt_span *op_times)
{
    whatif *job = context;
    const gt_feed_item *item;
    do
        item = gt_feed_next(job->feed);
    while (item && !is_item_of(item, node));
    if (!item || removed)
        return;
    job->ops.count = 0;
    for (int i = 0; i < node->op_count && (size_t)ops[i].index < item->op_count; i++) {
        gt_gpu_op_row op = item->ops[ops[i].index];
        op.start_ns = op_times[i].start_ns;
        op.duration_ns = op_times[i].end_ns - op.start_ns;
        gt_vector_push(&job->ops, op);
    }
    if (!item->call && !job->ops.count)
        return;
    gt_call_row call = item->call ? *item->call : gt_call_blank;
    call.start_ns = times.start_ns;
    if (call.duration_ns >= 0)
        call.duration_ns = times.end_ns - times.start_ns;
    job->visit(job->context,
               &(gt_feed_item){.type = GT_FEED_CALL,
                               .time_ns = item->call ? call.start_ns : job->ops.items->start_ns,
                               .call = item->call ? &call : NULL,
                               .ops = job->ops.items,
                               .op_count = job->ops.count});
}

static void lengthen(gt_node_batch *batch, const gt_whatif_change *change)
{
    gt_node_op *op = batch->ops.items;
    for (size_t i = 0; i < batch->nodes.count; op += batch->nodes.items[i++].op_count) {
        if (batch->nodes.items[i].id != change->launch || !batch->nodes.items[i].op_count)
            continue;
        int64_t longer_ns = gt_max(-op->duration_ns, gt_min(change->longer_ns, GT_TIME_LIMIT));
        op->duration_ns += longer_ns;
        op->pinned_ns = gt_max(0, op->pinned_ns + longer_ns);
        if (op->work_ns)
            op->work_ns =
                gt_max(0, op->work_ns + (int64_t)((double)longer_ns * op->share / GT_WHOLE_ENGINE));
    }
}

static bool simulate(whatif *job, gt_call_log *log, gt_trial *trial, int64_t *duration_ns,
                     gt_error *error)
{
    gt_dependencies *graph = gt_dependencies_new(log);
    gt_simulator *simulator = gt_simulator_new(log, NULL, gt_trial_conditions(trial, false));
    job->feed = gt_feed_open(log->trace, 1U << GT_FEED_CALL);
    bool ok = true;
    for (gt_node_batch *batch; ok && (batch = gt_dependencies_next(graph)) != NULL;) {
        if (job->change->longer_ns)
            lengthen(batch, job->change);
        gt_simulator_run(simulator, batch, job->visit ? &(gt_node_observer){on_node, job} : NULL);
        double part = (double)batch->first_node / (double)(log->nodes + 1);
        ok = go_on(job, LOG_PART + (1 - LOG_PART) * part, error);
    }
    *duration_ns = gt_clocks_last_moment(log, simulator->clocks) + gt_dependencies_tail(graph);
    gt_simulator_free(simulator);
    gt_dependencies_free(graph);
    return gt_feed_close(job->feed, error) && ok && gt_call_log_check(log, error);
}

bool gt_whatif_run(const gt_analysis *analysis, const gt_whatif_change *change,
                   gt_whatif_visit *visit, void *context, const gt_progress *progress,
                   int64_t *duration_ns, gt_error *error)
{
    if (!gt_call_log_is_possible(analysis->trace))
        return gt_error_set(error,
                            "%s cannot be replayed: it lacks the calls or the GPU operations",
                            analysis->trace->name);
    gt_run *run = gt_run_new(analysis->trace, analysis->options, NULL, error);
    if (!run)
        return false;
    whatif job = {analysis, change, progress, visit, context, NULL, {0}};
    gt_call_log *log = gt_call_log_new(run);
    bool ok = write_log(&job, run, log, error);
    gt_trial *trial = gt_trial_new(log);
    ok =
        ok && read_trial(&job, trial, log, error) && simulate(&job, log, trial, duration_ns, error);
    gt_progress_report(progress, "Replaying", 1);
    gt_trial_free(trial);
    gt_vector_free(&job.ops);
    gt_call_log_free(log);
    gt_run_free(run);
    return ok;
}
