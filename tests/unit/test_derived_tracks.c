/* The tracks that repeat a report's figures over time, held against those on real recordings. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "analyzer/session/analysis.h"
#include "analyzer/timeline/owner_chart.h"
#include "common/alloc.h"
#include "common/text.h"
#include "store/database.h"

enum {
    WIDTH = 300
};

typedef struct {
    gt_analysis *analysis;
    gt_page_cache *cache;
    gt_timeline *timeline;
    gt_owner_charts charts;
} opened;

static const gt_owner_chart *open_recording(opened *o, const char *name)
{
    /* With an option, the analysis is not kept in the user's cache. */
    static const char *nowhere = "/nowhere";
    static const gt_options options = {.libraries = {&nowhere, 1, 1}};
    gt_error error;
    const char *source = getenv("GT_SOURCE");
    char *path = gt_format("%s/samples/recordings/%s.gputrace.gz", source ? source : ".", name);
    o->analysis = gt_analysis_open(path, &options, NULL, &error);
    free(path);
    assert_non_null(o->analysis);
    o->cache = gt_page_cache_new(1 << 20);
    o->timeline =
        gt_timeline_open(o->analysis->trace, o->analysis->derived, false, o->cache, &error);
    assert_true(gt_owner_charts_load(&o->charts, o->timeline, &error));
    return o->charts.charts.items;
}

static void close_recording(opened *o)
{
    gt_owner_charts_free(&o->charts);
    gt_timeline_close(o->timeline);
    gt_page_cache_free(o->cache);
    gt_analysis_close(o->analysis);
}

static int64_t number(const opened *o, const char *sql, const char *parameter)
{
    gt_error error;
    int64_t value;
    assert_true(gt_database_number(o->analysis->derived, sql, parameter, &value, &error));
    return value;
}

static const gt_track *only_track(const opened *o, gt_track_type type)
{
    const gt_track *found = NULL;
    for (size_t i = 0; i < o->timeline->tracks.count; i++) {
        if (o->timeline->tracks.items[i].type != type)
            continue;
        assert_null(found);
        found = &o->timeline->tracks.items[i];
    }
    assert_non_null(found);
    return found;
}

static void at_the_peak_the_bands_are_the_reports_owners(void **state)
{
    (void)state;
    static const char *const names[] = {"known-peak-faulty", "torch-memory-growth",
                                        "cupy-memory-faulty"};
    for (size_t n = 0; n < GT_COUNT(names); n++) {
        opened o;
        const gt_owner_chart *chart = open_recording(&o, names[n]);
        int64_t peak_ns = number(&o, "SELECT at_ns FROM memory_peak WHERE kind = 'device'", NULL);
        int64_t peak = number(&o, "SELECT bytes FROM memory_peak WHERE kind = 'device'", NULL);
        int64_t sum = 0;
        for (size_t i = 0; i < chart->count; i++) {
            const gt_memory_band_row *row = chart->bands[i].row;
            int64_t bytes = gt_owner_chart_bytes(chart, i, peak_ns);
            sum += bytes;
            if (row->kind == GT_BAND_OTHERS || bytes == 0)
                continue;
            char *sql = gt_format("SELECT count(*) FROM memory_owner WHERE moment = 'peak' AND "
                                  "bytes = %lld AND instr(label, ?1)",
                                  (long long)bytes);
            assert_true(number(&o, sql, row->name) > 0);
            free(sql);
        }
        assert_int_equal(sum, peak);
        assert_int_equal(gt_owner_chart_most(chart), peak);
        close_recording(&o);
    }
}

static void the_owner_that_grows_is_lowest_and_rises(void **state)
{
    (void)state;
    opened o;
    const gt_owner_chart *chart = open_recording(&o, "torch-memory-growth");
    const gt_memory_band_row *lowest = chart->bands[0].row;
    char *line = gt_format(
        ":%lld", (long long)number(&o, "SELECT line FROM finding WHERE kind = 'growth'", NULL));
    assert_true(lowest->grows && gt_text_ends(lowest->name, line));
    free(line);
    const gt_summary_row *summary = o.analysis->summary;
    gt_viewport view = gt_viewport_of(summary->window_start_ns, summary->last_step_ns, WIDTH);
    int64_t *edges = gt_owner_chart_edges(chart, &view);
    assert_true(edges[WIDTH * 9 / 10] > 2 * edges[WIDTH / 10]);
    for (size_t i = WIDTH; i < chart->count * WIDTH; i++)
        assert_true(edges[i] >= edges[i - WIDTH]);
    free(edges);
    close_recording(&o);

    chart = open_recording(&o, "torch-memory-steady");
    for (size_t i = 0; i < chart->count; i++)
        assert_false(chart->bands[i].row->grows);
    close_recording(&o);
}

/* Queued work's shortest gaps are left off the track, and the budget's last row is only the rest.
 */
static void idle_time_adds_up_to_the_budgets_rows(void **state)
{
    (void)state;
    static const char *const names[] = {"gpt2-launch-bound", "torch-item-faulty",
                                        "free-in-loop-faulty"};
    for (size_t n = 0; n < GT_COUNT(names); n++) {
        opened o;
        open_recording(&o, names[n]);
        const gt_track *idle = only_track(&o, GT_TRACK_IDLE);
        int64_t sum_ns = 0;
        for (size_t i = 0; i < idle->labels.count; i++) {
            char *sql = gt_format("SELECT ns FROM budget WHERE id = %lld AND finding IS NOT NULL",
                                  (long long)idle->labels.items[i].label);
            int64_t ns = number(&o, sql, NULL);
            free(sql);
            if (ns == GT_NONE)
                continue;
            assert_int_equal(idle->labels.items[i].amount, ns);
            sum_ns += ns;
        }
        assert_int_equal(sum_ns,
                         number(&o, "SELECT sum(ns) FROM budget WHERE finding IS NOT NULL", NULL));
        close_recording(&o);
    }
}

static void the_steps_after_warm_up_are_the_window(void **state)
{
    (void)state;
    opened o;
    open_recording(&o, "gpt2-launch-bound");
    const gt_track *steps = only_track(&o, GT_TRACK_STEPS);
    const gt_summary_row *summary = o.analysis->summary;
    assert_int_equal(steps->total.count, summary->steps);
    gt_mark steady = gt_track_sum(steps, summary->window_start_ns, summary->last_step_ns);
    assert_int_equal(steady.count, summary->window_steps);
    assert_int_equal(steady.amount, summary->window_ns);
    close_recording(&o);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(at_the_peak_the_bands_are_the_reports_owners),
        cmocka_unit_test(the_owner_that_grows_is_lowest_and_rises),
        cmocka_unit_test(idle_time_adds_up_to_the_budgets_rows),
        cmocka_unit_test(the_steps_after_warm_up_are_the_window),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
