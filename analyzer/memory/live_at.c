/* What is live at a chosen moment, from the memory events alone. */
#include "analyzer/memory/live.h"
#include "common/text.h"
#include "store/feed.h"

/* What autograd's threads allocate belongs to the .backward() line, which made the first gradient.
 */
static const gt_site *site_of(const gt_trace *trace, gt_sites *sites,
                              const gt_memory_event_row *event, gt_map *backward)
{
    const gt_site *site = gt_sites_of_stack(sites, gt_live_asker(trace, sites, event));
    if (gt_site_is_known(site) && gt_text_ends(site->via, "backward"))
        *(const gt_site **)gt_map_put(backward, event->process, 0, NULL) = site;
    const gt_site *const *line = gt_map_find(backward, event->process, 0);
    return line && site->in_autograd && !gt_site_is_known(site)
               ? gt_sites_move(sites, site, NULL, *line, NULL)
               : site;
}

gt_live *gt_live_at(const gt_trace *trace, gt_sites *sites, int64_t time_ns,
                    const gt_progress *progress, gt_error *error)
{
    gt_live *live = gt_live_new(trace);
    gt_feed *feed = gt_feed_open(trace, 1U << GT_FEED_MEMORY | 1U << GT_FEED_POOL_SAMPLE);
    gt_map backward = GT_MAP(const gt_site *);
    bool wanted = true;
    const gt_feed_item *item;
    for (size_t read = 1; wanted && (item = gt_feed_next(feed)) != NULL && item->time_ns <= time_ns;
         read++) {
        if (item->type == GT_FEED_MEMORY)
            gt_live_apply(live, item->memory, site_of(trace, sites, item->memory, &backward), true);
        else
            gt_live_sample(live, item->pool_sample, true);
        if (read % 16384 == 0 && time_ns > 0)
            wanted = gt_progress_report(progress, "Finding the owners",
                                        (double)item->time_ns / (double)time_ns);
    }
    gt_map_free(&backward);
    gt_live_advance(live, time_ns);
    if (gt_feed_close(feed, error) && (wanted || gt_error_set(error, "Cancelled.")))
        return live;
    gt_live_free(live);
    return NULL;
}
