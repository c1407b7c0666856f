/* Lays host samples out as tracks: each thread's state with the user's line, and under it the
 * stack as a flame chart. To fit a few rows, that has the user's frames, then the library function
 * that they call and the innermost one. */
#ifndef GT_TIMELINE_THREAD_TRACKS_H
#define GT_TIMELINE_THREAD_TRACKS_H

#include "analyzer/attribution/site.h"
#include "analyzer/timeline/builder.h"

typedef struct gt_thread_tracks gt_thread_tracks;

gt_thread_tracks *gt_thread_tracks_new(const gt_trace *trace, gt_sites *sites, gt_builder *builder);
void gt_thread_tracks_free(gt_thread_tracks *tracks);

/* Samples come in the order that they start. */
void gt_thread_tracks_take(gt_thread_tracks *tracks, const gt_host_sample_row *sample);
void gt_thread_tracks_finish(gt_thread_tracks *tracks);

#endif
