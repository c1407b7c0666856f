/* What is live at a chosen moment, for the viewer. */
#include "analyzer/attribution/site_tracker.h"
#include "analyzer/memory/live.h"

static void apply(gt_live *live, gt_sites *sites, gt_site_tracker *tracker,
                  gt_memory_event_row event)
{
    event.stack = gt_live_requester(live->trace, sites, &event);
    gt_live_apply(live, &event, gt_site_tracker_site(tracker, event.thread, event.stack), true);
}

gt_live *gt_live_at(const gt_trace *trace, gt_sites *sites, int64_t time_ns,
                    const gt_progress *progress, gt_error *error)
{
    gt_live *live = gt_live_new(trace);
    gt_feed *feed = gt_feed_open(trace, GT_SITE_TRACKER_FEED | 1U << GT_FEED_POOL_SAMPLE);
    gt_site_tracker *tracker = gt_site_tracker_new(trace, sites);
    bool wanted = true;
    const gt_feed_item *item;
    for (size_t read = 1; wanted && (item = gt_feed_next(feed)) != NULL && item->time_ns <= time_ns;
         read++) {
        gt_site_tracker_advance(tracker, item);
        if (item->type == GT_FEED_MEMORY)
            apply(live, sites, tracker, *item->memory);
        else if (item->type == GT_FEED_POOL_SAMPLE)
            gt_live_sample(live, item->pool_sample, true);
        if (read % 16384 == 0 && time_ns > 0)
            wanted = gt_progress_report(progress, "Finding the owners",
                                        (double)item->time_ns / (double)time_ns);
    }
    gt_site_tracker_free(tracker);
    gt_live_advance(live, time_ns);
    if (gt_feed_close(feed, error) && (wanted || gt_error_set(error, "Cancelled.")))
        return live;
    gt_live_free(live);
    return NULL;
}
