#include "analyzer/export/tracks.h"

#include <inttypes.h>

#include "common/alloc.h"
#include "common/number.h"
#include "common/vector.h"

enum {
    MOST_LANES = 256,
    /* Above every real thread id, which a viewer would take for the thread of that number. */
    FIRST_TID = 1 << 23,
};

typedef struct {
    int64_t tid;
    GT_VECTOR(int64_t) ends; /* of the slices that are open, outermost first */
} lane_state;

gt_export_tracks gt_tracks_open(FILE *out)
{
    gt_export_tracks tracks = {.json = gt_json_open(out, false), .lanes = GT_MAP(lane_state)};
    gt_json_begin_object(tracks.json, NULL);
    gt_json_string(tracks.json, "displayTimeUnit", "ns");
    gt_json_begin_array(tracks.json, "traceEvents");
    return tracks;
}

void gt_tracks_close(gt_export_tracks *tracks)
{
    gt_json_end_array(tracks->json);
    gt_json_end_object(tracks->json);
    gt_json_close(tracks->json);
    size_t at = 0;
    for (lane_state *lane; (lane = gt_map_next(&tracks->lanes, &at, NULL)) != NULL;)
        gt_vector_free(&lane->ends);
    gt_map_free(&tracks->lanes);
}

/* The format counts in microseconds. */
static void write_time(gt_json *json, const char *key, int64_t ns)
{
    char digits[32];
    snprintf(digits, sizeof digits, "%s%" PRId64 ".%03d", ns < 0 ? "-" : "", imaxabs(ns / 1000),
             abs((int)(ns % 1000)));
    gt_json_decimal(json, key, digits);
}

static void begin_event(gt_json *json, const char *phase, const char *name, gt_lane lane)
{
    gt_json_begin_object(json, NULL);
    gt_json_string(json, "ph", phase);
    gt_json_string(json, "name", name ? name : "unnamed");
    gt_json_number(json, "pid", lane.pid);
    gt_json_number(json, "tid", lane.tid);
}

static void write_name(gt_export_tracks *tracks, const char *what, gt_lane lane, const char *name)
{
    begin_event(tracks->json, "M", what, lane);
    gt_json_begin_object(tracks->json, "args");
    gt_json_string(tracks->json, "name", name);
    gt_tracks_end_slice(tracks);
}

char *gt_tracks_thread_name(int64_t tid, const char *name, const char *part)
{
    return name ? gt_format("thread %" PRId64 " (%s)%s", tid, name, part)
                : gt_format("thread %" PRId64 "%s", tid, part);
}

void gt_tracks_name_process(gt_export_tracks *tracks, int64_t pid, const char *name)
{
    write_name(tracks, "process_name", (gt_lane){pid, 0}, name);
}

static bool fits(lane_state *lane, bool nests, int64_t start_ns, int64_t end_ns)
{
    size_t open = lane->ends.count;
    while (open > 0 && lane->ends.items[open - 1] <= start_ns)
        open--;
    if (open > 0 && (!nests || lane->ends.items[open - 1] < end_ns))
        return false;
    lane->ends.count = open;
    gt_vector_push(&lane->ends, end_ns);
    return true;
}

gt_lane gt_tracks_place(gt_export_tracks *tracks, const gt_export_track *track, int64_t start_ns,
                        int64_t end_ns)
{
    for (int number = 0;; number++) {
        bool added;
        lane_state *lane = gt_map_put(&tracks->lanes, track->key, number, &added);
        if (added) {
            lane->tid = FIRST_TID + tracks->lane_count++;
            write_name(tracks, "thread_name", (gt_lane){track->pid, lane->tid}, track->name);
        }
        if (fits(lane, track->nests, start_ns, end_ns) || number == MOST_LANES)
            return (gt_lane){track->pid, lane->tid};
    }
}

void gt_tracks_begin_slice(gt_export_tracks *tracks, gt_lane lane, const char *category,
                           const char *name, int64_t start_ns, int64_t duration_ns)
{
    gt_json *json = tracks->json;
    begin_event(json, duration_ns == GT_NONE ? "i" : "X", name, lane);
    gt_json_string(json, "cat", category);
    write_time(json, "ts", start_ns);
    if (duration_ns == GT_NONE)
        gt_json_string(json, "s", "t");
    else
        write_time(json, "dur", duration_ns);
    gt_json_begin_object(json, "args");
}

void gt_tracks_end_slice(gt_export_tracks *tracks)
{
    gt_json_end_object(tracks->json);
    gt_json_end_object(tracks->json);
}

void gt_tracks_flow(gt_export_tracks *tracks, gt_lane lane, const char *name, int64_t id,
                    bool is_head, int64_t time_ns)
{
    gt_json *json = tracks->json;
    begin_event(json, is_head ? "f" : "s", name, lane);
    gt_json_string(json, "cat", name);
    gt_json_number(json, "id", id);
    write_time(json, "ts", time_ns);
    if (is_head)
        gt_json_string(json, "bp", "e");
    gt_json_end_object(json);
}

void gt_tracks_counter(gt_export_tracks *tracks, int64_t pid, const char *name, int64_t time_ns,
                       int64_t bytes)
{
    begin_event(tracks->json, "C", name, (gt_lane){pid, 0});
    write_time(tracks->json, "ts", time_ns);
    gt_json_begin_object(tracks->json, "args");
    gt_json_number(tracks->json, "bytes", bytes);
    gt_tracks_end_slice(tracks);
}
