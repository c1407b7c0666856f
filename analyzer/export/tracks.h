/* Writes events in the Chrome trace format. Perfetto drops a slice that overlaps another on its
 * track without lying inside it, so such a slice is moved to a further lane of that track. */
#ifndef GT_EXPORT_TRACKS_H
#define GT_EXPORT_TRACKS_H

#include "analyzer/report/json.h"
#include "common/map.h"

typedef struct {
    gt_json *json;
    gt_map lanes; /* by track and number */
    int64_t lane_count;
} gt_export_tracks;

typedef struct {
    int64_t key; /* tells it from all others */
    int64_t pid;
    const char *name;
    bool nests; /* its slices come in the order of their starts, and may lie inside each other */
} gt_export_track;

/* Where a slice went. */
typedef struct {
    int64_t pid, tid;
} gt_lane;

gt_export_tracks gt_tracks_open(FILE *out);
void gt_tracks_close(gt_export_tracks *tracks);

/* "thread 7 (name)", and then `part`. The caller frees it. */
char *gt_tracks_thread_name(int64_t tid, const char *name, const char *part);
void gt_tracks_name_process(gt_export_tracks *tracks, int64_t pid, const char *name);
gt_lane gt_tracks_place(gt_export_tracks *tracks, const gt_export_track *track, int64_t start_ns,
                        int64_t end_ns);
/* Leaves the event's `args` open, for the caller's keys. A duration of GT_NONE makes an instant. */
void gt_tracks_begin_slice(gt_export_tracks *tracks, gt_lane lane, const char *category,
                           const char *name, int64_t start_ns, int64_t duration_ns);
void gt_tracks_end_slice(gt_export_tracks *tracks);
/* One end of an arrow, bound to the slice that is open on the lane at that moment. */
void gt_tracks_flow(gt_export_tracks *tracks, gt_lane lane, const char *name, int64_t id,
                    bool is_head, int64_t time_ns);
void gt_tracks_counter(gt_export_tracks *tracks, int64_t pid, const char *name, int64_t time_ns,
                       int64_t bytes);

#endif
