/* Maps between time and pixels for the stretch that is on screen, and places the ruler's ticks.
 * The left edge is a whole nanosecond and a fraction, so that no precision is lost however late
 * in a trace it lies. */
#ifndef GT_TIMELINE_VIEWPORT_H
#define GT_TIMELINE_VIEWPORT_H

#include "common/units.h"

#define GT_MOST_PIXELS_PER_NS 64.0

typedef struct {
    int64_t start_ns;
    double fraction; /* of a nanosecond, from 0 up to 1 */
    double ns_per_pixel;
    double width;              /* in pixels */
    int64_t first_ns, last_ns; /* the view never leaves these, but for a margin */
} gt_viewport;

/* Shows all of it. */
gt_viewport gt_viewport_of(int64_t first_ns, int64_t last_ns, double width);
/* Keeps the same stretch in view. */
void gt_viewport_resize(gt_viewport *view, double width);
/* Centres the stretch, and lets it take `share` of the width. */
void gt_viewport_show(gt_viewport *view, int64_t start_ns, int64_t end_ns, double share);
void gt_viewport_fit(gt_viewport *view);
void gt_viewport_centre(gt_viewport *view, int64_t time_ns);
/* Magnifies by `factor`; the moment at `x` stays there. */
void gt_viewport_zoom(gt_viewport *view, double x, double factor);
/* Positive pixels move towards later times. */
void gt_viewport_pan(gt_viewport *view, double pixels);
/* A view on the way from one to another, as `progress` runs from 0 to 1. A moment that has the
 * same place in both keeps it. */
gt_viewport gt_viewport_between(const gt_viewport *from, const gt_viewport *to, double progress);

static inline double gt_viewport_x(const gt_viewport *view, int64_t time_ns)
{
    return ((double)(time_ns - view->start_ns) - view->fraction) / view->ns_per_pixel;
}

/* The nearest nanosecond. */
int64_t gt_viewport_time(const gt_viewport *view, double x);

/* The same view, for a trace whose clock starts at `offset_ns`. */
static inline gt_viewport gt_viewport_shifted(const gt_viewport *view, int64_t offset_ns)
{
    gt_viewport shifted = *view;
    shifted.start_ns -= offset_ns;
    return shifted;
}

/* Ticks lie on multiples of step_ns, and are labelled by their distance from base_ns. Unless that
 * is 0, a tick a thousand units further gives its time in full, and those after it count from
 * there. */
typedef struct {
    int64_t first_ns, step_ns, base_ns, unit_ns;
} gt_ticks;

gt_ticks gt_viewport_ticks(const gt_viewport *view, double least_pixels_apart);
gt_figure gt_ticks_label(const gt_ticks *ticks, int64_t time_ns);
/* Seconds with as many groups of three digits as it takes: "1.204 330 s". */
gt_figure gt_exact_time(int64_t time_ns);

#endif
