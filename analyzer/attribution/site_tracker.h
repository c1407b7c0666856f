/* Which site is to blame for what a thread does at one moment of a trace. A stack alone cannot
 * always tell: autograd's and XLA's threads run no user code, and an imported trace may have only
 * ranges. So this follows the feed, and keeps each thread's open ranges, and each process's
 * backward pass and latest samples.
 *
 * The report and the viewer both ask here, and so name the same lines. */
#ifndef GT_ATTRIBUTION_SITE_TRACKER_H
#define GT_ATTRIBUTION_SITE_TRACKER_H

#include "analyzer/attribution/range.h"
#include "analyzer/attribution/site.h"
#include "store/feed.h"

/* The feed's types that it must be given. */
#define GT_SITE_TRACKER_FEED                                                                       \
    (1U << GT_FEED_HOST_SAMPLE | 1U << GT_FEED_RANGE | 1U << GT_FEED_CALL | 1U << GT_FEED_MEMORY)

typedef struct gt_site_tracker gt_site_tracker;

/* `sites` must outlive it. */
gt_site_tracker *gt_site_tracker_new(const gt_trace *trace, gt_sites *sites);
void gt_site_tracker_free(gt_site_tracker *tracker);
/* Goes back to the start of the trace. The same moments then give the same sites again. */
void gt_site_tracker_rewind(gt_site_tracker *tracker);
void gt_site_tracker_advance(gt_site_tracker *tracker, const gt_feed_item *item);

/* The user's line, the line that started the backward pass for autograd's threads, the line last
 * sampled in the framework for its other threads, or else the enclosing operator or range. `stack`
 * may be 0. Never NULL. */
const gt_site *gt_site_tracker_site(gt_site_tracker *tracker, int64_t thread, int64_t stack);
/* The ranges open on the thread now, outermost first. */
const gt_time_range_row *gt_site_tracker_ranges(gt_site_tracker *tracker, int64_t thread,
                                                size_t *count);

#endif
