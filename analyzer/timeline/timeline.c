#include "analyzer/timeline/timeline.h"

#include <string.h>

#include "common/alloc.h"
#include "store/database.h"

/* Two generations: a page that is used moves to the young one, and when that is half the budget
 * the old one is dropped. */
struct gt_page_cache {
    gt_map young, old;
    size_t young_bytes, most_bytes;
    gt_marks scratch;
    int64_t requests;
};

gt_page_cache *gt_page_cache_new(size_t most_bytes)
{
    gt_page_cache *cache = GT_NEW(gt_page_cache);
    cache->young = cache->old = GT_MAP(gt_marks);
    cache->most_bytes = most_bytes;
    return cache;
}

static void age(gt_page_cache *cache)
{
    size_t position = 0;
    for (gt_marks *page; (page = gt_map_next(&cache->old, &position, NULL)) != NULL;)
        gt_vector_free(page);
    gt_map_free(&cache->old);
    cache->old = cache->young;
    cache->young = GT_MAP(gt_marks);
    cache->young_bytes = 0;
}

void gt_page_cache_free(gt_page_cache *cache)
{
    age(cache);
    age(cache);
    gt_vector_free(&cache->scratch);
    free(cache);
}

int64_t gt_page_cache_requests(const gt_page_cache *cache)
{
    return cache->requests;
}

static gt_marks read_page(const gt_track *track, size_t position)
{
    gt_timeline *timeline = track->timeline;
    gt_marks *read = &timeline->cache->scratch;
    gt_packing packing = position >= track->tier_starts[1]  ? GT_PACK_FOLDED
                         : gt_track_is_counter(track->type) ? GT_PACK_SAMPLES
                                                            : GT_PACK_SPANS;
    gt_track_page_row row;
    read->count = 0;
    gt_cursor_seek(&timeline->pages, track->pages.items[position].label, 0);
    /* Stepping on to the end gives up the lock on the file. */
    while (gt_cursor_next(&timeline->pages, &row))
        gt_marks_unpack(row.marks, packing, read);
    timeline->damaged |= read->count == 0;
    gt_marks page = {gt_realloc(NULL, read->count + 1, sizeof(gt_mark)), read->count, read->count};
    if (read->count)
        memcpy(page.items, read->items, read->count * sizeof(gt_mark));
    return page;
}

static gt_marks page_at(const gt_track *track, size_t position)
{
    gt_page_cache *cache = track->timeline->cache;
    int64_t whose = (int64_t)(intptr_t)track, which = (int64_t)position;
    cache->requests++;
    const gt_marks *kept = gt_map_find(&cache->young, whose, which);
    if (kept)
        return *kept;
    kept = gt_map_find(&cache->old, whose, which);
    gt_marks page = kept ? *kept : read_page(track, position);
    gt_map_remove(&cache->old, whose, which);
    if (cache->young_bytes > cache->most_bytes / 2)
        age(cache);
    cache->young_bytes += page.count * sizeof(gt_mark);
    return *(gt_marks *)gt_map_put(&cache->young, whose, which, NULL) = page;
}

/* False unless the pages form the tree that a builder leaves. */
static bool index_pages(gt_track *track, int64_t leaves)
{
    if (leaves < 1 || (uint64_t)leaves > track->pages.count)
        return false;
    for (size_t count = (size_t)leaves;; count = (count + GT_PAGE_FANOUT - 1) / GT_PAGE_FANOUT) {
        track->tier_starts[track->root_tier + 1] = track->tier_starts[track->root_tier] + count;
        if (count == 1 || track->root_tier + 1 == GT_MOST_TIERS)
            break;
        track->root_tier++;
    }
    track->total = *gt_vector_last(&track->pages);
    return track->tier_starts[track->root_tier + 1] == track->pages.count &&
           (track->total.count + GT_PAGE_EVENTS - 1) / GT_PAGE_EVENTS == leaves;
}

static bool add_track(gt_timeline *timeline, const gt_track_row *row)
{
    if (row->type < 0 || row->type >= GT_TRACK_TYPES)
        return false;
    gt_vector_push(&timeline->tracks, (gt_track){.timeline = timeline,
                                                 .type = (gt_track_type)row->type,
                                                 .process = row->process,
                                                 .device = row->device,
                                                 .owner = row->owner,
                                                 .level = row->level});
    gt_track *track = gt_vector_last(&timeline->tracks);
    gt_marks_unpack(row->pages, GT_PACK_FOLDED, &track->pages);
    gt_marks_unpack(row->labels, GT_PACK_FOLDED, &track->labels);
    if (!index_pages(track, row->leaves))
        return false;
    timeline->first_ns = gt_min(timeline->first_ns, track->total.start_ns);
    timeline->last_ns = gt_max(timeline->last_ns, track->total.end_ns);
    return true;
}

sqlite3 *gt_timeline_scratch(gt_error *error)
{
    sqlite3 *db = gt_database_open("", SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, error);
    if (db && gt_database_run(db, "PRAGMA journal_mode = OFF; BEGIN", error) &&
        gt_database_run(db, gt_findings_sql, error))
        return db;
    sqlite3_close(db);
    return NULL;
}

gt_timeline *gt_timeline_open(const gt_trace *trace, sqlite3 *db, bool owns_db,
                              gt_page_cache *cache, gt_error *error)
{
    gt_timeline *timeline = GT_NEW(gt_timeline);
    *timeline = (gt_timeline){.trace = trace, .db = db, .owns_db = owns_db, .cache = cache};
    timeline->first_ns = GT_TIME_LIMIT;
    gt_cursor_open(&timeline->pages, db, &gt_track_page_table, "WHERE id = ?1");
    gt_cursor tracks;
    gt_track_row row;
    bool sound = true;
    gt_cursor_open(&tracks, db, &gt_track_table, "ORDER BY process, device, owner, type, level");
    while (sound && gt_cursor_next(&tracks, &row))
        sound = add_track(timeline, &row);
    if (gt_cursor_close(&tracks, error) && sound &&
        gt_rows_load(&timeline->address_lanes, db, &gt_address_lane_table, NULL, error))
        return timeline;
    if (!sound)
        gt_error_set(error, "%s is damaged: its tracks cannot be read; copy it again", trace->name);
    gt_timeline_close(timeline);
    return NULL;
}

void gt_timeline_close(gt_timeline *timeline)
{
    if (timeline == NULL)
        return;
    /* Pages are kept by their tracks' addresses, which may soon be used again. */
    age(timeline->cache);
    age(timeline->cache);
    for (size_t i = 0; i < timeline->tracks.count; i++) {
        gt_vector_free(&timeline->tracks.items[i].pages);
        gt_vector_free(&timeline->tracks.items[i].labels);
    }
    gt_vector_free(&timeline->tracks);
    gt_map_free(&timeline->waits);
    gt_rows_free(&timeline->address_lanes);
    gt_cursor_close(&timeline->pages, NULL);
    if (timeline->owns_db)
        sqlite3_close(timeline->db);
    free(timeline);
}

int64_t gt_track_find(const gt_track *track, int64_t time_ns)
{
    size_t leaf = gt_marks_find(track->pages.items, track->tier_starts[1], time_ns);
    if (leaf == track->tier_starts[1])
        return track->total.count;
    size_t within = 0;
    if (track->pages.items[leaf].start_ns < time_ns) {
        gt_marks page = page_at(track, leaf);
        within = gt_marks_find(page.items, page.count, time_ns);
    }
    return gt_min((int64_t)(leaf * GT_PAGE_EVENTS + within), track->total.count);
}

const gt_mark *gt_track_events(const gt_track *track, int64_t index, size_t *count)
{
    static const gt_mark nothing = {0};
    *count = 1;
    if (index < 0 || index >= track->total.count)
        return &nothing;
    gt_marks page = page_at(track, (size_t)index / GT_PAGE_EVENTS);
    size_t within = (size_t)index % GT_PAGE_EVENTS;
    if (within >= page.count)
        return &nothing;
    *count = page.count - within;
    return page.items + within;
}

gt_event gt_track_event(const gt_track *track, int64_t index)
{
    size_t count;
    const gt_mark *mark = gt_track_events(track, index, &count);
    return mark->count ? (gt_event){track, index, *mark} : (gt_event){0};
}

gt_event gt_track_nearest(const gt_track *track, int64_t time_ns, int64_t slack_ns)
{
    int64_t index = gt_track_find(track, time_ns);
    gt_event before = gt_track_event(track, index - 1), after = gt_track_event(track, index);
    int64_t behind = before.track ? time_ns - before.mark.end_ns : INT64_MAX;
    int64_t ahead = after.track ? after.mark.start_ns - time_ns : INT64_MAX;
    return gt_min(behind, ahead) > slack_ns ? (gt_event){0} : ahead <= behind ? after : before;
}

int64_t gt_track_find_start(const gt_track *track, int64_t time_ns)
{
    int64_t index = gt_track_find(track, time_ns);
    for (gt_event event; (event = gt_track_event(track, index)).track; index++)
        if (event.mark.start_ns >= time_ns)
            break;
    return index;
}

int64_t gt_track_value(const gt_track *track, int64_t time_ns)
{
    int64_t after = gt_track_find(track, time_ns + 1);
    return after == 0 ? GT_NONE : gt_track_event(track, after - 1).mark.label;
}

int64_t gt_track_peak_time(const gt_track *track)
{
    size_t leaf = 0;
    while (leaf + 1 < track->tier_starts[1] &&
           track->pages.items[leaf].amount < track->total.amount)
        leaf++;
    gt_marks page = page_at(track, leaf);
    for (size_t i = 0; i < page.count; i++)
        if (page.items[i].amount == track->total.amount)
            return page.items[i].start_ns;
    return track->total.start_ns;
}

typedef struct {
    const gt_track *track;
    int64_t start_ns, end_ns;
    double resolution_ns;
    bool whole_pages; /* a page that lies inside the stretch is visited as its total */
    gt_mark_visitor *visit;
    void *context;
} walk;

static void walk_page(const walk *w, int tier, size_t index)
{
    const gt_track *track = w->track;
    size_t position = track->tier_starts[tier] + index;
    if (position >= track->tier_starts[tier + 1])
        return;
    const gt_mark *total = &track->pages.items[position];
    if (total->end_ns < w->start_ns || total->start_ns > w->end_ns)
        return;
    if (w->whole_pages && total->start_ns > w->start_ns && total->end_ns < w->end_ns) {
        w->visit(w->context, total, 1);
    } else if (tier > 0 && (double)gt_page_resolution(total) > w->resolution_ns) {
        for (size_t child = 0; child < GT_PAGE_FANOUT; child++)
            walk_page(w, tier - 1, index * GT_PAGE_FANOUT + child);
    } else {
        gt_marks page = page_at(track, position);
        size_t first = gt_marks_find(page.items, page.count, w->start_ns);
        size_t end = first + gt_marks_find(page.items + first, page.count - first, w->end_ns);
        while (end < page.count && page.items[end].start_ns <= w->end_ns)
            end++;
        w->visit(w->context, page.items + first, end - first);
    }
}

void gt_track_walk(const gt_track *track, int64_t start_ns, int64_t end_ns, double resolution_ns,
                   gt_mark_visitor *visit, void *context)
{
    walk_page(&(walk){track, start_ns, end_ns, resolution_ns, false, visit, context},
              track->root_tier, 0);
}

static void add_overlap(void *context, const gt_mark *marks, size_t count)
{
    gt_mark *sum = context;
    for (const gt_mark *mark = marks; mark < marks + count; mark++) {
        int64_t inside = gt_min(mark->end_ns, sum->end_ns) - gt_max(mark->start_ns, sum->start_ns);
        if (inside <= 0 && mark->amount > 0)
            continue;
        sum->count = gt_sum(sum->count, mark->count);
        sum->amount = gt_sum(sum->amount, mark->count > 1 ? mark->amount : inside);
    }
}

gt_mark gt_track_sum(const gt_track *track, int64_t start_ns, int64_t end_ns)
{
    gt_mark sum = {.start_ns = start_ns, .end_ns = end_ns};
    walk_page(&(walk){track, start_ns, end_ns, 0, true, add_overlap, &sum}, track->root_tier, 0);
    return sum;
}
