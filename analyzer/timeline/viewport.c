#include "analyzer/timeline/viewport.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#define MARGIN 0.01 /* of the width, on either side of the trace */
#define MILLISECOND INT64_C(1000000)
#define SECOND INT64_C(1000000000)

static double held_scale(const gt_viewport *view, double ns_per_pixel)
{
    double widest = (double)(view->last_ns - view->first_ns) / (view->width * (1 - 2 * MARGIN));
    return fmax(1 / GT_MOST_PIXELS_PER_NS, fmin(ns_per_pixel, widest));
}

static void set_start(gt_viewport *view, int64_t base_ns, double beyond_ns)
{
    double whole = floor(beyond_ns);
    view->start_ns = base_ns + (int64_t)whole;
    view->fraction = beyond_ns - whole;
}

static void place(gt_viewport *view, int64_t base_ns, double beyond_ns)
{
    double span = view->width * view->ns_per_pixel, margin = span * MARGIN;
    if (beyond_ns + span - margin > (double)(view->last_ns - base_ns)) {
        base_ns = view->last_ns;
        beyond_ns = margin - span;
    }
    if (beyond_ns + margin < (double)(view->first_ns - base_ns)) {
        base_ns = view->first_ns;
        beyond_ns = -margin;
    }
    set_start(view, base_ns, beyond_ns);
}

gt_viewport gt_viewport_of(int64_t first_ns, int64_t last_ns, double width)
{
    gt_viewport view = {
        .width = fmax(width, 1), .first_ns = first_ns, .last_ns = gt_max(last_ns, first_ns + 1)};
    gt_viewport_fit(&view);
    return view;
}

void gt_viewport_resize(gt_viewport *view, double width)
{
    double span = view->width * view->ns_per_pixel;
    view->width = fmax(width, 1);
    view->ns_per_pixel = held_scale(view, span / view->width);
    place(view, view->start_ns, view->fraction);
}

void gt_viewport_show(gt_viewport *view, int64_t start_ns, int64_t end_ns, double share)
{
    double length = (double)(end_ns - start_ns);
    view->ns_per_pixel = held_scale(view, length / (view->width * share));
    place(view, start_ns, (length - view->width * view->ns_per_pixel) / 2);
}

void gt_viewport_fit(gt_viewport *view)
{
    gt_viewport_show(view, view->first_ns, view->last_ns, 1 - 2 * MARGIN);
}

void gt_viewport_centre(gt_viewport *view, int64_t time_ns)
{
    place(view, time_ns, -view->width * view->ns_per_pixel / 2);
}

void gt_viewport_zoom(gt_viewport *view, double x, double factor)
{
    double before = view->ns_per_pixel;
    view->ns_per_pixel = held_scale(view, before / factor);
    place(view, view->start_ns, view->fraction + x * (before - view->ns_per_pixel));
}

void gt_viewport_pan(gt_viewport *view, double pixels)
{
    place(view, view->start_ns, view->fraction + pixels * view->ns_per_pixel);
}

gt_viewport gt_viewport_between(const gt_viewport *from, const gt_viewport *to, double progress)
{
    gt_viewport view = *to;
    double change = from->ns_per_pixel - to->ns_per_pixel;
    view.ns_per_pixel *= pow(from->ns_per_pixel / to->ns_per_pixel, 1 - progress);
    double left = fabs(change) > to->ns_per_pixel * 1e-6
                      ? (view.ns_per_pixel - to->ns_per_pixel) / change
                      : 1 - progress;
    double distance = (double)(from->start_ns - to->start_ns) + from->fraction - to->fraction;
    set_start(&view, to->start_ns, to->fraction + distance * left);
    return view;
}

int64_t gt_viewport_time(const gt_viewport *view, double x)
{
    /* A pointer far outside the window, over a view that is years wide, must not overflow. */
    return view->start_ns +
           llround(fmax(-1e18, fmin(view->fraction + x * view->ns_per_pixel, 1e18)));
}

static int64_t round_down(int64_t value, int64_t step)
{
    return value - (value % step + step) % step;
}

gt_ticks gt_viewport_ticks(const gt_viewport *view, double least_pixels_apart)
{
    double least = fmin(least_pixels_apart * view->ns_per_pixel, 1e18);
    int64_t power = 1;
    while ((double)power * 5 < least)
        power *= 10;
    int multiple = (double)power >= least ? 1 : (double)power * 2 >= least ? 2 : 5;
    gt_ticks ticks = {.step_ns = power * multiple, .unit_ns = 1};
    while (ticks.unit_ns < SECOND && ticks.unit_ns * 100 <= ticks.step_ns)
        ticks.unit_ns *= 1000;
    ticks.first_ns = round_down(view->start_ns, ticks.step_ns);
    if (ticks.step_ns >= MILLISECOND && gt_viewport_time(view, view->width) >= SECOND)
        ticks.unit_ns = SECOND;
    if (ticks.unit_ns < SECOND && view->start_ns > 0)
        ticks.base_ns = round_down(view->start_ns, ticks.unit_ns * 1000);
    return ticks;
}

gt_figure gt_ticks_label(const gt_ticks *ticks, int64_t time_ns)
{
    int64_t unit = ticks->unit_ns;
    int64_t base_ns = ticks->base_ns ? round_down(time_ns, unit * 1000) : 0;
    if (base_ns && base_ns == time_ns)
        return gt_exact_time(time_ns);
    int decimals = 0;
    for (int64_t digit = unit; digit > ticks->step_ns; digit /= 10)
        decimals++;
    gt_figure figure;
    snprintf(figure.text, sizeof figure.text, "%s%.*f %s", base_ns ? "+" : "", decimals,
             (double)(time_ns - base_ns) / (double)unit,
             unit == 1             ? "ns"
             : unit == 1000        ? "us"
             : unit == MILLISECOND ? "ms"
                                   : "s");
    return figure;
}

gt_figure gt_exact_time(int64_t time_ns)
{
    int64_t size = time_ns < 0 ? -time_ns : time_ns, rest = size % SECOND;
    char digits[24];
    snprintf(digits, sizeof digits, ".%03d %03d %03d", (int)(rest / 1000000),
             (int)(rest / 1000 % 1000), (int)(rest % 1000));
    int length = rest % 1000 ? 12 : rest % 1000000 ? 8 : rest ? 4 : 0;
    gt_figure figure;
    snprintf(figure.text, sizeof figure.text, "%s%" PRId64 "%.*s s", time_ns < 0 ? "-" : "",
             size / SECOND, length, digits);
    return figure;
}
