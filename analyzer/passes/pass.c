#include "analyzer/passes/pass.h"

enum {
    ITEMS_PER_REPORT = 1 << 14
};

typedef struct {
    const gt_pass *pass;
    void *state;
    bool reading; /* it takes part in the read that is under way */
} running_pass;

static void deliver(const running_pass *to, const gt_feed_item *item, const gt_call *call)
{
    const gt_pass *pass = to->pass;
    if (item->type == GT_FEED_CALL && pass->call)
        pass->call(to->state, call);
    else if (item->type == GT_FEED_HOST_SAMPLE && pass->host_sample)
        pass->host_sample(to->state, item->host_sample);
    else if (item->type == GT_FEED_RANGE && pass->range)
        pass->range(to->state, item->range);
    else if (item->type == GT_FEED_MEMORY && pass->memory)
        pass->memory(to->state, item->memory);
    else if (item->type == GT_FEED_POOL_SAMPLE && pass->pool_sample)
        pass->pool_sample(to->state, item->pool_sample);
    else if (item->type == GT_FEED_READING && pass->reading)
        pass->reading(to->state, item->reading);
    else if (item->type == GT_FEED_MIGRATION && pass->migration)
        pass->migration(to->state, item->migration);
}

static void read_trace(gt_run *run, const running_pass *members, size_t count,
                       const gt_progress *progress)
{
    gt_error error;
    gt_feed *feed = gt_feed_open(run->trace, GT_FEED_ALL);
    double whole = (double)gt_max(1, run->trace->duration_ns) * 1.001;
    size_t read = 0;
    for (const gt_feed_item *item; !run->failed && (item = gt_feed_next(feed)) != NULL;) {
        const gt_call *call = gt_run_advance(run, item);
        for (size_t i = 0; i < count; i++)
            if (members[i].reading)
                deliver(&members[i], item, call);
        if (++read % ITEMS_PER_REPORT == 0 &&
            !gt_progress_report(progress, "Analyzing",
                                (double)gt_max(0, gt_min(item->time_ns, run->trace->duration_ns)) /
                                    whole)) {
            gt_error_set(&error, "the analysis was cancelled");
            gt_run_fail(run, &error);
        }
    }
    gt_run_end(run);
    if (!gt_feed_close(feed, &error))
        gt_run_fail(run, &error);
}

bool gt_passes_run(gt_run *run, const gt_pass *const *passes, const gt_progress *progress,
                   gt_error *error)
{
    GT_VECTOR(running_pass) members = {0};
    for (; *passes; passes++) {
        void *state = (*passes)->begin(run);
        if (state)
            gt_vector_push(&members, (running_pass){*passes, state, true});
    }
    for (bool again = true; again && !run->failed;) {
        read_trace(run, members.items, members.count, progress);
        again = false;
        for (size_t i = 0; i < members.count && !run->failed; i++) {
            running_pass *one = &members.items[i];
            one->reading = one->reading && one->pass->again && one->pass->again(one->state);
            again |= one->reading;
        }
        if (again)
            gt_run_rewind(run);
    }
    for (size_t i = 0; i < members.count && !run->failed; i++)
        if (members.items[i].pass->finish)
            members.items[i].pass->finish(members.items[i].state);
    for (size_t i = 0; i < members.count; i++)
        if (members.items[i].pass->free)
            members.items[i].pass->free(members.items[i].state);
    gt_vector_free(&members);
    gt_progress_report(progress, "Analyzing", 1);
    if (run->failed)
        *error = run->error;
    return !run->failed;
}
