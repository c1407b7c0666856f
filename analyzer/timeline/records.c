#include "analyzer/timeline/records.h"

#include <string.h>

enum {
    MOST_LINKS = 10000,
    MOST_KEPT_WAITS = 4096,
    /* Rows of one moment take the time keys that follow it. */
    KEY_SLACK_NS = 1000,
    SAMPLES_READ_NS = 200000000,
};

typedef bool row_test(const void *row, const gt_event *event);

/* The first row of the clause that passes the test, if there is one. Its text is not valid. */
static bool find_row(sqlite3 *db, const gt_table *table, const char *clause, int64_t first,
                     int64_t second, row_test *test, const gt_event *event, void *row)
{
    gt_cursor cursor;
    bool found = false;
    gt_cursor_open(&cursor, db, table, clause);
    gt_cursor_seek(&cursor, first, second);
    while (!found && gt_cursor_next(&cursor, row))
        found = test == NULL || test(row, event);
    gt_cursor_close(&cursor, NULL);
    if (!found)
        memcpy(row, table->blank, table->row_size);
    return found;
}

static bool find_timed(const gt_event *event, const gt_table *table, row_test *test, void *row)
{
    const gt_timeline *timeline = event->track->timeline;
    int64_t first = gt_time_key(event->mark.start_ns);
    int64_t last =
        timeline->replayed ? first - 1 : gt_time_key(event->mark.start_ns + KEY_SLACK_NS);
    return find_row(timeline->trace->db, table, "WHERE id BETWEEN ?1 AND ?2", first, last, test,
                    event, row);
}

static bool same_span(const gt_event *event, int64_t start_ns, int64_t duration_ns)
{
    return start_ns == event->mark.start_ns &&
           (duration_ns < 0 || start_ns + duration_ns == event->mark.end_ns);
}

static bool is_call(const void *row, const gt_event *event)
{
    const gt_call_row *call = row;
    return call->thread == event->track->owner && call->api == event->mark.label &&
           same_span(event, call->start_ns,
                     call->flags & GT_CALL_UNFINISHED ? GT_NONE : call->duration_ns);
}

bool gt_records_call(const gt_event *event, gt_call_row *row)
{
    return find_timed(event, &gt_call_table, is_call, row);
}

static bool is_range(const void *row, const gt_event *event)
{
    const gt_time_range_row *range = row;
    return range->thread == event->track->owner && range->name == event->mark.label &&
           same_span(event, range->start_ns, range->duration_ns);
}

bool gt_records_range(const gt_event *event, gt_time_range_row *row)
{
    return find_timed(event, &gt_time_range_table, is_range, row);
}

static bool is_migration(const void *row, const gt_event *event)
{
    const gt_migration_row *migration = row;
    return gt_label_of_migration(migration) == event->mark.label &&
           same_span(event, migration->start_ns, migration->duration_ns);
}

bool gt_records_migration(const gt_event *event, gt_migration_row *row)
{
    return find_timed(event, &gt_migration_table, is_migration, row);
}

static bool is_refusal(const void *row, const gt_event *event)
{
    const gt_memory_event_row *refusal = row;
    return refusal->action == GT_MEMORY_REFUSED && refusal->process == event->track->process;
}

bool gt_records_refusal(const gt_event *event, gt_memory_event_row *row)
{
    return find_timed(event, &gt_memory_event_table, is_refusal, row);
}

bool gt_records_sample(const gt_event *event, gt_host_sample_row *row)
{
    int64_t end_ns = gt_min(event->mark.end_ns, event->mark.start_ns + SAMPLES_READ_NS);
    gt_cursor cursor;
    gt_cursor_open(&cursor, event->track->timeline->trace->db, &gt_host_sample_table,
                   "WHERE id >= ?1 AND id < ?2");
    gt_cursor_seek(&cursor, gt_time_key(event->mark.start_ns), gt_time_key(end_ns + KEY_SLACK_NS));
    *row = gt_host_sample_blank;
    for (gt_host_sample_row next; gt_cursor_next(&cursor, &next);)
        if (next.thread == event->track->owner && next.start_ns < end_ns &&
            next.duration_ns > row->duration_ns)
            *row = next;
    gt_cursor_close(&cursor, NULL);
    return row->id != 0;
}

static bool is_op(const void *row, const gt_event *event)
{
    const gt_gpu_op_row *op = row;
    return op->stream == event->track->owner && gt_label_of_op(op) == event->mark.label &&
           same_span(event, op->start_ns, op->duration_ns);
}

/* Operations are stored by their launch, which lies at most a queue's length before them, unless
 * the clocks disagreed. */
bool gt_records_op(const gt_event *event, gt_gpu_op_row *row)
{
    const gt_timeline *timeline = event->track->timeline;
    int64_t start_ns = event->mark.start_ns, key = gt_time_key(start_ns + KEY_SLACK_NS);
    *row = gt_gpu_op_blank;
    if (timeline->replayed)
        return false;
    return find_row(timeline->trace->db, &gt_gpu_op_table,
                    "WHERE launch <= ?1 AND start_ns = ?2 ORDER BY launch DESC", key, start_ns,
                    is_op, event, row) ||
           find_row(timeline->trace->db, &gt_gpu_op_table, "WHERE launch > ?1 AND start_ns = ?2",
                    key, start_ns, is_op, event, row);
}

bool gt_records_call_by_id(const gt_timeline *timeline, int64_t id, gt_call_row *row)
{
    return find_row(timeline->trace->db, &gt_call_table, "WHERE id = ?1", id, 0, NULL, NULL, row);
}

static gt_event find_event(const gt_timeline *timeline, gt_track_type type, int64_t owner,
                           int64_t start_ns, int64_t label)
{
    for (size_t i = 0; start_ns != GT_NONE && i < timeline->tracks.count; i++) {
        const gt_track *track = &timeline->tracks.items[i];
        if (track->type != type || track->owner != owner)
            continue;
        gt_event event = gt_track_event(track, gt_track_find_start(track, start_ns));
        for (; event.track && event.mark.start_ns == start_ns;
             event = gt_track_event(track, event.index + 1))
            if (event.mark.label == label)
                return event;
    }
    return (gt_event){0};
}

static gt_event op_event(const gt_timeline *timeline, const gt_gpu_op_row *op)
{
    return find_event(timeline, GT_TRACK_OPS, op->stream, op->start_ns, gt_label_of_op(op));
}

gt_event gt_records_call_event(const gt_timeline *timeline, int64_t id)
{
    gt_call_row call;
    if (!gt_records_call_by_id(timeline, id, &call))
        return (gt_event){0};
    return find_event(timeline, GT_TRACK_CALLS, call.thread, call.start_ns, call.api);
}

gt_event gt_records_call_at(const gt_timeline *timeline, int64_t time_ns)
{
    gt_event ending = {0};
    for (size_t i = 0; i < timeline->tracks.count; i++) {
        const gt_track *track = &timeline->tracks.items[i];
        if (track->type != GT_TRACK_CALLS || track->level > 0)
            continue;
        gt_event event = gt_track_event(track, gt_track_find_start(track, time_ns));
        if (event.track && event.mark.start_ns == time_ns)
            return event;
        event = gt_track_nearest(track, time_ns, 0);
        if (event.track && event.mark.end_ns == time_ns)
            ending = event;
    }
    return ending;
}

static gt_wait read_wait(const gt_event *event)
{
    const gt_timeline *timeline = event->track->timeline;
    gt_wait wait = {.end_ns = event->mark.end_ns, .after = gt_aftermath_blank};
    gt_stall_row stall;
    if (!find_row(timeline->db, &gt_stall_table, "WHERE id >= ?1 AND thread = ?2 LIMIT 1",
                  gt_time_key(event->mark.start_ns), event->track->owner, NULL, NULL, &stall))
        return wait;
    wait.call = stall.id;
    wait.end_ns = gt_max(wait.end_ns, stall.start_ns + stall.duration_ns);
    find_row(timeline->db, &gt_aftermath_table, "WHERE id = ?1", stall.id, 0, NULL, NULL,
             &wait.after);
    gt_gpu_op_row op;
    if (stall.waited_launch != GT_NONE &&
        find_row(timeline->trace->db, &gt_gpu_op_table, "WHERE launch = ?1 AND sequence = ?2",
                 stall.waited_launch, stall.waited_sequence, NULL, NULL, &op))
        wait.waited = op_event(timeline, &op);
    return wait;
}

gt_wait gt_records_wait(const gt_event *event)
{
    gt_map *kept = &event->track->timeline->waits;
    if (kept->count == MOST_KEPT_WAITS)
        gt_map_free(kept);
    kept->value_size = sizeof(gt_wait);
    bool added;
    gt_wait *wait = gt_map_put(kept, (int64_t)(intptr_t)event->track, event->index, &added);
    if (added)
        *wait = read_wait(event);
    return *wait;
}

/* GPU work belongs to the outermost call. */
static int64_t outermost_call(const gt_event *event)
{
    gt_call_row call;
    gt_records_call(event, &call);
    const gt_track *top = event->track;
    while (call.depth > 0 && top > top->timeline->tracks.items && top[-1].type == GT_TRACK_CALLS &&
           top[-1].owner == top->owner)
        top--;
    gt_event outer = gt_track_nearest(top, event->mark.start_ns + event->mark.amount / 2, 0);
    if (top != event->track && outer.track)
        gt_records_call(&outer, &call);
    return call.id;
}

static void link_ops(gt_events *links, const gt_timeline *timeline, int64_t call)
{
    gt_cursor cursor;
    gt_gpu_op_row op;
    gt_cursor_open(&cursor, timeline->trace->db, &gt_gpu_op_table, "WHERE launch = ?1 LIMIT ?2");
    gt_cursor_seek(&cursor, call, MOST_LINKS);
    while (call && gt_cursor_next(&cursor, &op)) {
        gt_event work = op_event(timeline, &op);
        if (work.track)
            gt_vector_push(links, work);
    }
    gt_cursor_close(&cursor, NULL);
}

gt_events gt_records_links(const gt_event *event)
{
    const gt_timeline *timeline = event->track->timeline;
    gt_events links = {0};
    gt_gpu_op_row op;
    if (event->track->type == GT_TRACK_CALLS) {
        link_ops(&links, timeline, outermost_call(event));
    } else if (event->track->type == GT_TRACK_OPS && gt_records_op(event, &op)) {
        gt_event call = gt_records_call_event(timeline, op.launch);
        if (call.track)
            gt_vector_push(&links, call);
    }
    return links;
}
