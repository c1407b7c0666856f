/* Writes host samples as Perfetto's slices: a track for each sampled thread, and a slice for each
 * sample, named by its state and by the user's line or else the innermost function. */
#ifndef GT_EXPORT_SAMPLE_TRACKS_H
#define GT_EXPORT_SAMPLE_TRACKS_H

#include "analyzer/attribution/site.h"
#include "analyzer/export/tracks.h"

typedef struct gt_sample_tracks gt_sample_tracks;

/* `pids` has the pid to show for each id of host_process, and for 0. All arguments must outlast the
 * result. The tracks' keys are negative. */
gt_sample_tracks *gt_sample_tracks_new(const gt_trace *trace, gt_sites *sites,
                                       gt_export_tracks *tracks, const int64_t *pids);
void gt_sample_tracks_free(gt_sample_tracks *samples);

void gt_sample_tracks_write(gt_sample_tracks *samples, const gt_host_sample_row *sample);

#endif
