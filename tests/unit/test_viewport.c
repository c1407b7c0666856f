#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "analyzer/timeline/viewport.h"
#include "common/error.h"

#define HOUR INT64_C(3600000000000)
#define WIDTH 1700.0

#define assert_near(actual, expected, slack) assert_true(fabs((actual) - (expected)) <= (slack))

static void the_whole_trace_fits_with_a_margin(void **state)
{
    (void)state;
    gt_viewport view = gt_viewport_of(0, HOUR, WIDTH);
    assert_near(gt_viewport_x(&view, 0), 17, 1e-6);
    assert_near(gt_viewport_x(&view, HOUR), WIDTH - 17, 1e-6);
}

static void single_nanoseconds_are_told_apart_at_the_end_of_an_hour(void **state)
{
    (void)state;
    const int64_t origins[] = {0, 24 * 365 * HOUR};
    for (size_t i = 0; i < GT_COUNT(origins); i++) {
        int64_t late_ns = origins[i] + HOUR - 1001;
        gt_viewport view = gt_viewport_of(origins[i], origins[i] + HOUR, WIDTH);
        gt_viewport_show(&view, late_ns, late_ns + 1, 1);
        assert_near(gt_viewport_x(&view, late_ns), WIDTH / 2 - GT_MOST_PIXELS_PER_NS / 2, 1e-6);
        for (int64_t time_ns = late_ns - 10; time_ns <= late_ns + 10; time_ns++) {
            double x = gt_viewport_x(&view, time_ns);
            assert_near(gt_viewport_x(&view, time_ns + 1) - x, GT_MOST_PIXELS_PER_NS, 1e-6);
            assert_int_equal(gt_viewport_time(&view, x - 31), time_ns);
            assert_int_equal(gt_viewport_time(&view, x + 31), time_ns);
        }
    }
}

static void the_moment_under_the_pointer_stays_there_from_an_hour_to_a_nanosecond(void **state)
{
    (void)state;
    const int64_t moment_ns = HOUR - 123456789012;
    gt_viewport view = gt_viewport_of(0, HOUR, WIDTH);
    double x = gt_viewport_x(&view, moment_ns);
    for (int turn = 0; turn < 100; turn++) {
        gt_viewport_zoom(&view, x, 1.35);
        assert_near(gt_viewport_x(&view, moment_ns), x, 0.5);
    }
    assert_near(view.ns_per_pixel, 1 / GT_MOST_PIXELS_PER_NS, 0);
    assert_int_equal(gt_viewport_time(&view, x), moment_ns);
}

static void pans_of_less_than_a_nanosecond_add_up(void **state)
{
    (void)state;
    gt_viewport view = gt_viewport_of(0, HOUR, WIDTH);
    gt_viewport_show(&view, HOUR - 5000, HOUR - 4999, 1);
    int64_t before_ns = gt_viewport_time(&view, 10);
    for (int pixel = 0; pixel < 100 * (int)GT_MOST_PIXELS_PER_NS; pixel++)
        gt_viewport_pan(&view, 1);
    assert_int_equal(gt_viewport_time(&view, 10), before_ns + 100);
}

static void the_view_never_leaves_the_trace(void **state)
{
    (void)state;
    gt_viewport view = gt_viewport_of(1000, HOUR, WIDTH), whole = view;
    gt_viewport_zoom(&view, 300, 1e-9);
    assert_near(view.ns_per_pixel, whole.ns_per_pixel, 0);
    gt_viewport_zoom(&view, 300, 1e9);
    gt_viewport_pan(&view, 1e30);
    assert_near(gt_viewport_x(&view, HOUR), WIDTH - 17, 1e-6);
    gt_viewport_pan(&view, -1e30);
    assert_near(gt_viewport_x(&view, 1000), 17, 1e-6);
}

static void an_empty_trace_in_no_room_still_has_a_view(void **state)
{
    (void)state;
    gt_viewport view = gt_viewport_of(0, 0, -40);
    gt_viewport_zoom(&view, 0, 2);
    gt_viewport_resize(&view, WIDTH);
    assert_true(isfinite(gt_viewport_x(&view, 0)));
    assert_int_equal(gt_viewport_ticks(&view, 90).step_ns, 2);
}

static void resizing_keeps_the_stretch(void **state)
{
    (void)state;
    gt_viewport view = gt_viewport_of(0, HOUR, WIDTH);
    gt_viewport_show(&view, HOUR / 2, HOUR / 2 + 1000, 1);
    gt_viewport_resize(&view, 777);
    assert_int_equal(gt_viewport_time(&view, 0), HOUR / 2);
    assert_int_equal(gt_viewport_time(&view, 777), HOUR / 2 + 1000);
}

static void a_glide_keeps_the_pointers_moment_and_ends_at_its_goal(void **state)
{
    (void)state;
    gt_viewport from = gt_viewport_of(0, HOUR, WIDTH);
    gt_viewport_show(&from, HOUR - 9000000, HOUR - 1000000, 1);
    gt_viewport to = from;
    gt_viewport_zoom(&to, 400, 1000);
    for (int step = 0; step <= 10; step++) {
        gt_viewport view = gt_viewport_between(&from, &to, step / 10.0);
        assert_int_equal(gt_viewport_time(&view, 400), gt_viewport_time(&from, 400));
        assert_near(view.ns_per_pixel / from.ns_per_pixel, pow(1000, -step / 10.0), 1e-9);
    }
    to = from;
    gt_viewport_pan(&to, -200);
    gt_viewport halfway = gt_viewport_between(&from, &to, 0.5);
    assert_int_equal(gt_viewport_time(&halfway, 100), gt_viewport_time(&from, 0));
}

static void ticks_are_round_and_far_enough_apart_at_every_zoom(void **state)
{
    (void)state;
    gt_viewport view = gt_viewport_of(0, HOUR, WIDTH);
    for (int turn = 0; turn < 100; turn++, gt_viewport_zoom(&view, 1600, 1.35)) {
        gt_ticks ticks = gt_viewport_ticks(&view, 90);
        double apart = (double)ticks.step_ns / view.ns_per_pixel;
        assert_true(apart >= 90 && apart <= 90 * 2.5);
        assert_int_equal(ticks.first_ns % ticks.step_ns, 0);
        assert_true(ticks.first_ns <= view.start_ns);
        assert_string_not_equal(gt_ticks_label(&ticks, ticks.first_ns).text,
                                gt_ticks_label(&ticks, ticks.first_ns + ticks.step_ns).text);
    }
}

static void ticks_are_labelled_from_a_round_base(void **state)
{
    (void)state;
    gt_viewport view = gt_viewport_of(0, HOUR, WIDTH);
    gt_viewport_show(&view, HOUR - 877, HOUR - 837, 1);
    gt_ticks ticks = gt_viewport_ticks(&view, 90);
    assert_string_equal(gt_exact_time(ticks.base_ns).text, "3599.999 999 s");
    assert_string_equal(gt_ticks_label(&ticks, ticks.first_ns).text, "+120 ns");
    assert_string_equal(gt_exact_time(HOUR - 877).text, "3599.999 999 123 s");
    assert_string_equal(gt_exact_time(-1500000000).text, "-1.500 s");
}

static void assert_labels(int64_t start_ns, int64_t end_ns, int64_t tick_ns, const char *at,
                          const char *next)
{
    gt_viewport view = gt_viewport_of(0, HOUR, WIDTH);
    gt_viewport_show(&view, start_ns, end_ns, 1);
    gt_ticks ticks = gt_viewport_ticks(&view, 90);
    assert_string_equal(gt_ticks_label(&ticks, tick_ns).text, at);
    assert_string_equal(gt_ticks_label(&ticks, tick_ns + ticks.step_ns).text, next);
}

static void no_label_counts_past_a_thousand_from_its_base(void **state)
{
    (void)state;
    assert_labels(9800000000, 10100000000, 10060000000, "10.06 s", "10.08 s");
    assert_labels(9998000000, 10001000000, 10000000000, "10 s", "+0.2 ms");
    assert_labels(9000800000, 9001100000, 9001000000, "9.001 s", "+20 us");
    assert_labels(100000000, 400000000, 200000000, "200 ms", "220 ms");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_whole_trace_fits_with_a_margin),
        cmocka_unit_test(single_nanoseconds_are_told_apart_at_the_end_of_an_hour),
        cmocka_unit_test(the_moment_under_the_pointer_stays_there_from_an_hour_to_a_nanosecond),
        cmocka_unit_test(pans_of_less_than_a_nanosecond_add_up),
        cmocka_unit_test(the_view_never_leaves_the_trace),
        cmocka_unit_test(an_empty_trace_in_no_room_still_has_a_view),
        cmocka_unit_test(resizing_keeps_the_stretch),
        cmocka_unit_test(a_glide_keeps_the_pointers_moment_and_ends_at_its_goal),
        cmocka_unit_test(ticks_are_round_and_far_enough_apart_at_every_zoom),
        cmocka_unit_test(ticks_are_labelled_from_a_round_base),
        cmocka_unit_test(no_label_counts_past_a_thousand_from_its_base),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
