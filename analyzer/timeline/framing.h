/* Decides how an occurrence of a finding is pictured: which events explain it, and which stretch of
 * time shows both its cause and its effect. Times are on the trace's own clock. */
#ifndef GT_TIMELINE_FRAMING_H
#define GT_TIMELINE_FRAMING_H

#include "analyzer/run/ranges.h"
#include "analyzer/timeline/records.h"

typedef struct {
    gt_event wait; /* the stall, or none if the finding is no wait */
    /* For the other findings, each of which may be missing: */
    const gt_track *home; /* a stream, or a track of memory or migrations, where it is best seen */
    gt_event call;        /* that starts or ends at the moment */
    gt_span gap;          /* of the home's GPU, if the finding is about idle time */

    gt_span span; /* zeroed for the whole run */
    double share; /* of the picture's width that the span should take */
} gt_framing;

/* `wait` is the stall if the occurrence is one, and otherwise none. `time_ns` may be GT_NONE. */
gt_framing gt_framing_of(const gt_timeline *timeline, const gt_summary_row *summary,
                         const gt_finding_row *finding, int64_t time_ns, const gt_event *wait);
/* The finding's longest stall; none if it is no wait. */
gt_event gt_framing_costliest_wait(const gt_timeline *timeline, const gt_finding_row *finding);
/* The stretch of a dozen events of a track on either side of a moment. */
gt_span gt_framing_around(const gt_track *track, int64_t time_ns);

#endif
