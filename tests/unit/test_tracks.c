/* Tracks and their summaries, held against the plain list of events that they were built from. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "analyzer/timeline/builder.h"
#include "analyzer/timeline/pixels.h"
#include "common/alloc.h"
#include "store/database.h"

enum {
    EVENTS = 200000,
    WIDTH = 1700,
};

typedef struct {
    gt_trace trace;
    sqlite3 *db;
    gt_inserter out;
    gt_builder *builder;
    gt_page_cache *cache;
    gt_timeline *timeline;
    gt_marks events;
    uint64_t random;
} bench;

static const gt_track_group calls = {GT_TRACK_CALLS, 1, 0, 1};
static const gt_track_group allocated = {GT_TRACK_ALLOCATED, 1, 1, 0};

static int set_up(void **state)
{
    gt_error error;
    bench *b = *state = GT_NEW(bench);
    b->trace.name = "test";
    b->db = gt_timeline_scratch(&error);
    gt_inserter_init(&b->out, b->db);
    b->builder = gt_builder_new(&b->out);
    b->cache = gt_page_cache_new(1 << 20);
    return 0;
}

static int tear_down(void **state)
{
    bench *b = *state;
    gt_timeline_close(b->timeline);
    sqlite3_close(b->db);
    gt_builder_free(b->builder);
    gt_page_cache_free(b->cache);
    gt_vector_free(&b->events);
    free(b);
    return 0;
}

static const gt_track *finish(bench *b)
{
    gt_error error;
    gt_builder_finish(b->builder);
    assert_true(gt_inserter_close(&b->out, &error));
    b->timeline = gt_timeline_open(&b->trace, b->db, false, b->cache, &error);
    assert_non_null(b->timeline);
    return b->timeline->tracks.items;
}

static int64_t below(bench *b, int64_t limit)
{
    b->random = b->random * 6364136223846793005U + 1442695040888963407U;
    return (int64_t)(b->random >> 16) % limit;
}

/* Bursts of short events, with a few long ones and long pauses, over about an hour. */
static const gt_track *add_bursts(bench *b)
{
    int64_t now_ns = 0;
    for (int i = 0; i < EVENTS; i++) {
        now_ns += below(b, 5000) ? below(b, 3000) : below(b, 180000000000);
        int64_t length_ns = 1 + below(b, below(b, 3000) ? 9000 : 2000000000);
        gt_mark event = {now_ns, now_ns + length_ns, 1, length_ns, below(b, 50)};
        gt_vector_push(&b->events, event);
        gt_builder_span(b->builder, calls, 0, event.start_ns, event.end_ns, event.label);
        now_ns = event.end_ns;
    }
    return finish(b);
}

static void every_event_reads_back_and_is_found_by_its_time(void **state)
{
    bench *b = *state;
    const gt_track *track = add_bursts(b);
    assert_int_equal(b->timeline->tracks.count, 1);
    assert_int_equal(track->total.count, EVENTS);
    for (int64_t i = 0; i < EVENTS; i++) {
        const gt_mark *expected = &b->events.items[i];
        gt_event event = gt_track_event(track, i);
        assert_memory_equal(&event.mark, expected, sizeof *expected);
        assert_int_equal(gt_track_find_start(track, expected->start_ns), i);
        assert_int_equal(gt_track_find(track, expected->end_ns), i);
    }
    assert_null(gt_track_event(track, EVENTS).track);
    assert_null(gt_track_event(track, -1).track);
}

static void sums_are_exact(void **state)
{
    bench *b = *state;
    const gt_track *track = add_bursts(b);
    for (int round = 0; round < 60; round++) {
        int64_t start_ns = b->events.items[below(b, EVENTS)].start_ns + below(b, 5000);
        int64_t end_ns = start_ns + 1 + below(b, INT64_C(1) << (round % 30 + 13));
        gt_mark expected = {0}, sum = gt_track_sum(track, start_ns, end_ns);
        for (const gt_mark *e = b->events.items; e < b->events.items + EVENTS; e++) {
            int64_t inside_ns = gt_min(e->end_ns, end_ns) - gt_max(e->start_ns, start_ns);
            expected.count += inside_ns > 0;
            expected.amount += gt_max(0, inside_ns);
        }
        assert_int_equal(sum.count, expected.count);
        assert_int_equal(sum.amount, expected.amount);
    }
}

static bool is_lit_near(const gt_pixels *line, int x)
{
    for (int near = (int)gt_max(0, x - 2); near <= x + 2 && near < WIDTH; near++)
        if (line->pixels.items[near].busy > 0)
            return true;
    return false;
}

static void check_line(const bench *b, const gt_pixels *line)
{
    bool wanted[WIDTH] = {0};
    double busy = 0, expected = 0;
    size_t wide = 0;
    for (const gt_mark *e = b->events.items; e < b->events.items + EVENTS; e++) {
        double left = gt_viewport_x(&line->view, e->start_ns);
        double right = gt_viewport_x(&line->view, e->end_ns);
        if (right < 0 || left >= WIDTH)
            continue;
        wide += right - left >= 3;
        expected += fmin(right, WIDTH) - fmax(left, 0);
        for (int x = (int)fmax(left - 2, 0); x <= (int)fmin(right + 2, WIDTH - 1); x++)
            wanted[x] = true;
        assert_true(is_lit_near(line, (int)fmax(left, 0)));
    }
    for (int x = 0; x < WIDTH; x++) {
        busy += line->pixels.items[x].busy;
        assert_true(wanted[x] || line->pixels.items[x].busy == 0);
    }
    assert_true(fabs(busy - expected) < 3);
    assert_int_equal(line->slices.count, wide);
}

static void at_every_zoom_a_few_pages_show_all_events_and_no_others(void **state)
{
    bench *b = *state;
    const gt_track *track = add_bursts(b);
    gt_viewport view = gt_viewport_of(0, track->total.end_ns, WIDTH);
    gt_pixels line = {0};
    for (int turn = 0; turn < 40; turn++, gt_viewport_zoom(&view, 0, 2)) {
        gt_viewport_centre(&view, b->events.items[below(b, EVENTS)].start_ns);
        int64_t before = gt_page_cache_requests(b->cache);
        gt_pixels_clear(&line, &view);
        gt_pixels_add_spans(&line, track);
        assert_in_range(gt_page_cache_requests(b->cache) - before, 1, 2 * GT_PAGE_FANOUT);
        check_line(b, &line);
    }
    gt_pixels_free(&line);
}

static void a_peak_of_one_nanosecond_shows_in_an_hour(void **state)
{
    bench *b = *state;
    const int64_t apart_ns = 18000000, peak_ns = 123457 * apart_ns + 5;
    for (int64_t i = 1; i <= EVENTS; i++) {
        gt_builder_sample(b->builder, allocated, i * apart_ns, 1000 + i % 2);
        if (i == 123457) {
            gt_builder_sample(b->builder, allocated, peak_ns, 9999);
            gt_builder_sample(b->builder, allocated, peak_ns + 1, 500);
        }
    }
    const gt_track *track = finish(b);
    assert_int_equal(track->total.amount, 9999);
    assert_int_equal(gt_track_peak_time(track), peak_ns);
    assert_int_equal(gt_track_value(track, peak_ns), 9999);
    assert_int_equal(gt_track_value(track, peak_ns + 1), 500);
    assert_true(gt_track_value(track, apart_ns - 1) == GT_NONE);
    gt_viewport view = gt_viewport_of(0, track->total.end_ns, WIDTH);
    gt_pixels line = {0};
    gt_pixels_clear(&line, &view);
    gt_pixels_set_counter(&line, track);
    int peaks = 0;
    for (int x = 20; x < WIDTH - 20; x++) {
        bool peak = line.pixels.items[x].label == 9999;
        assert_true(peak ? fabs(x - gt_viewport_x(&view, peak_ns)) < 3
                         : line.pixels.items[x].label / 2 == 500);
        peaks += peak;
    }
    assert_int_equal(peaks, 1);
    gt_pixels_free(&line);
}

static void spans_that_overlap_go_to_deeper_levels(void **state)
{
    bench *b = *state;
    const int64_t spans[][3] = {{0, 100, 0}, {10, 50, 1}, {20, 30, 2}, {50, 60, 1}, {100, 110, 0}};
    for (size_t i = 0; i < GT_COUNT(spans); i++)
        gt_builder_span(b->builder, calls, 0, spans[i][0], spans[i][1], (int64_t)i);
    const gt_track *tracks = finish(b);
    for (size_t i = 0; i < GT_COUNT(spans); i++)
        assert_int_equal(gt_track_nearest(&tracks[spans[i][2]], spans[i][0] + 1, 0).mark.label, i);
    assert_null(gt_track_nearest(&tracks[2], 35, 4).track);
    assert_non_null(gt_track_nearest(&tracks[2], 35, 5).track);
}

static void damaged_pages_show_as_empty_and_a_damaged_index_is_refused(void **state)
{
    bench *b = *state;
    gt_error error;
    const gt_track *track = add_bursts(b);
    assert_true(gt_database_run(b->db,
                                "UPDATE track_page SET marks = randomblob(3000) WHERE id % 2;"
                                "DELETE FROM track_page WHERE id = 2",
                                &error));
    gt_viewport view = gt_viewport_of(0, track->total.end_ns, WIDTH);
    gt_pixels line = {0};
    for (int turn = 0; turn < 40; turn++, gt_viewport_zoom(&view, 0, 2)) {
        gt_viewport_centre(&view, b->events.items[below(b, EVENTS)].start_ns);
        gt_pixels_clear(&line, &view);
        gt_pixels_add_spans(&line, track);
    }
    gt_pixels_free(&line);
    assert_null(gt_track_event(track, GT_PAGE_EVENTS + 1).track);
    assert_true(b->timeline->damaged);
    assert_true(gt_database_run(b->db, "UPDATE track SET leaves = leaves + 1", &error));
    assert_null(gt_timeline_open(&b->trace, b->db, false, b->cache, &error));
    assert_string_equal(error.message, "test is damaged: its tracks cannot be read; copy it again");
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
    const struct CMUnitTest tests[] = {
        TEST(every_event_reads_back_and_is_found_by_its_time),
        TEST(sums_are_exact),
        TEST(at_every_zoom_a_few_pages_show_all_events_and_no_others),
        TEST(a_peak_of_one_nanosecond_shows_in_an_hour),
        TEST(spans_that_overlap_go_to_deeper_levels),
        TEST(damaged_pages_show_as_empty_and_a_damaged_index_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
