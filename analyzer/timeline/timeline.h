/* Reads the tracks of one trace, page by page (see mark.h), through a cache of bounded size. */
#ifndef GT_TIMELINE_TIMELINE_H
#define GT_TIMELINE_TIMELINE_H

#include "analyzer/timeline/mark.h"
#include "analyzer/timeline/track.h"
#include "common/map.h"

typedef struct gt_timeline gt_timeline;
typedef struct gt_page_cache gt_page_cache;

enum {
    GT_MOST_TIERS = 16
};

typedef struct {
    gt_timeline *timeline;
    gt_track_type type;
    int64_t process, device, owner, level;
    gt_mark total;   /* of all its events; the label means nothing */
    gt_marks labels; /* each label, with the extent, count and summed length of its events */
    gt_marks pages;  /* their totals, labelled with their ids: leaves first, the root last */
    size_t tier_starts[GT_MOST_TIERS + 1];
    int root_tier;
} gt_track;

typedef GT_VECTOR(const gt_track *) gt_track_list;

struct gt_timeline {
    const gt_trace *trace;
    GT_VECTOR(gt_track) tracks; /* by process, GPU, owner, type and level */
    int64_t first_ns, last_ns;  /* of its events */
    int64_t offset_ns;          /* where its clock starts among those of the other traces on show */
    void *owner;                /* for the caller's use */
    gt_rows address_lanes;
    sqlite3 *db;
    bool owns_db;
    gt_cursor pages;
    gt_page_cache *cache;
    bool replayed; /* its events have no rows in the trace */
    gt_map waits;  /* kept by records.h */
    bool damaged;  /* a page could not be read, and shows as empty */
};

/* One event of a track. A zeroed one is none. */
typedef struct {
    const gt_track *track;
    int64_t index;
    gt_mark mark;
} gt_event;

/* Timelines that are used on one thread share a cache, which must outlast them. */
gt_page_cache *gt_page_cache_new(size_t most_bytes);
void gt_page_cache_free(gt_page_cache *cache);
/* How many pages were asked of it so far, whether or not it had them. */
int64_t gt_page_cache_requests(const gt_page_cache *cache);

/* An empty private database for a gt_builder to fill. */
sqlite3 *gt_timeline_scratch(gt_error *error);
/* Reads the tracks in `db`. With `owns_db` it closes that, on failure too. */
gt_timeline *gt_timeline_open(const gt_trace *trace, sqlite3 *db, bool owns_db,
                              gt_page_cache *cache, gt_error *error);
void gt_timeline_close(gt_timeline *timeline);

/* Events are numbered from 0 to total.count - 1. This gives the first that ends at or after the
 * moment, or total.count. */
int64_t gt_track_find(const gt_track *track, int64_t time_ns);
/* None if there is no event of that number. */
gt_event gt_track_event(const gt_track *track, int64_t index);
/* The event that covers the moment or, failing that, the nearest within `slack_ns`. */
gt_event gt_track_nearest(const gt_track *track, int64_t time_ns, int64_t slack_ns);
/* The number of the first event that starts at or after the moment, or total.count. */
int64_t gt_track_find_start(const gt_track *track, int64_t time_ns);
/* That event and those after it in its page, valid until any track is read again. */
const gt_mark *gt_track_events(const gt_track *track, int64_t index, size_t *count);
/* A counter's value at the moment; GT_NONE before its first sample. */
int64_t gt_track_value(const gt_track *track, int64_t time_ns);
/* When a counter first has its highest value, which is total.amount. */
int64_t gt_track_peak_time(const gt_track *track);

/* A visitor must not read tracks itself. */
typedef void gt_mark_visitor(void *context, const gt_mark *marks, size_t count);

/* Visits, in order, marks that hold every event which touches the stretch. Those that fold several
 * events are no longer than `resolution_ns`. */
void gt_track_walk(const gt_track *track, int64_t start_ns, int64_t end_ns, double resolution_ns,
                   gt_mark_visitor *visit, void *context);
/* How many spans overlap the stretch, and for how long. Exact, and as cheap as two searches. */
gt_mark gt_track_sum(const gt_track *track, int64_t start_ns, int64_t end_ns);

#endif
