/* Replays the run with a finding fixed, and gives its calls and GPU operations at their new times,
 * for the viewer. The tracer's cost is left in, so the result lines up with the recording until the
 * first fixed call. It uses the analysis's database connections, so no other thread may use them
 * meanwhile. */
#ifndef GT_SESSION_WHATIF_H
#define GT_SESSION_WHATIF_H

#include "analyzer/session/analysis.h"
#include "store/feed.h"

#define GT_WHATIF_ALL (-1)

/* A zeroed one changes nothing. */
typedef struct {
    int64_t rank;   /* the finding to fix, or GT_WHATIF_ALL */
    int64_t launch; /* a call whose first GPU operation is to take longer */
    int64_t longer_ns;
} gt_whatif_change;

/* Gets rows as the feed gives them, with their own ids and with start_ns and duration_ns replaced.
 * They come in recorded order, so each thread's calls are in replayed order too. Left out are
 * nested calls, calls that neither queue work nor can wait, calls that the fix removes, and
 * operations without times. */
typedef void gt_whatif_visit(void *context, const gt_feed_item *item);

/* Whether replay has a fix for it. It has none for a leak, say, or for a full GPU. */
bool gt_whatif_can_fix(const gt_analysis *analysis, int64_t rank);

/* Reads the trace twice, in bounded memory, and sets `duration_ns` to the replayed length of the
 * whole trace. `visit` and `progress` may be NULL. False if it failed or was cancelled. */
bool gt_whatif_run(const gt_analysis *analysis, const gt_whatif_change *change,
                   gt_whatif_visit *visit, void *context, const gt_progress *progress,
                   int64_t *duration_ns, gt_error *error);

#endif
