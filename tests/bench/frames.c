/* Draws the viewer's timeline at 1920x1080 with no display: `frames TRACE`. It zooms from the whole
 * trace down to single nanoseconds and out again at three places, panning at every step, and prints
 * a line for each frame, as the window does (see gui/window/probe.c). */
#include <inttypes.h>
#include <stdio.h>
#include <time.h>

#include "common/text.h"
#include "gui/draw/drawing.h"

#define ZOOM 1.35

enum {
    WIDTH = 1920,
    HEIGHT = 1080,
    PANS = 3, /* at each zoom */
    PAN_PIXELS = 160,
};

typedef struct {
    gt_view *view;
    gt_letters *letters;
    cairo_surface_t *image;
} screen;

static int64_t cpu_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

static void draw(const screen *s)
{
    int64_t began_ns = gt_monotonic_ns(), began_cpu_ns = cpu_ns();
    s->view->shown = s->view->goal;
    gt_painter painter =
        gt_paint_begin(s->image, (gt_box){0, 0, WIDTH, HEIGHT}, gt_theme_of(false), s->letters);
    gt_draw_view(&painter, s->view, NULL);
    gt_paint_end(&painter);
    int64_t now_ns = gt_monotonic_ns();
    printf("%" PRId64 " %" PRId64 " %" PRId64 " %g\n", now_ns, now_ns - began_ns,
           cpu_ns() - began_cpu_ns, s->view->shown.ns_per_pixel);
}

static void sweep(const screen *s, double x, double factor)
{
    gt_viewport *goal = &s->view->goal;
    for (double before = 0; goal->ns_per_pixel != before;) {
        before = goal->ns_per_pixel;
        gt_viewport_zoom(goal, x, factor);
        draw(s);
        for (int i = 0; i < PANS; i++) {
            gt_viewport_pan(goal, (x < goal->width / 2 ? 1 : -1) * PAN_PIXELS);
            draw(s);
        }
    }
}

int main(int argc, char **argv)
{
    gt_error error = {"usage: frames TRACE"};
    gt_scene *scene =
        argc == 2 ? gt_scene_open((const char *[]){argv[1], NULL}, NULL, NULL, &error) : NULL;
    if (scene == NULL) {
        gt_warn("%s", error.message);
        return 2;
    }
    screen s = {gt_view_new(scene, WIDTH, HEIGHT), gt_letters_new(NULL, 1),
                cairo_image_surface_create(CAIRO_FORMAT_RGB24, WIDTH, HEIGHT)};
    const gt_listed *top = gt_scene_ranked(scene, 1);
    if (top)
        gt_view_choose(s.view, top, gt_occurrence_costliest(top));
    gt_view_frame(s.view);
    draw(&s);
    gt_view_fit(s.view);
    for (int place = 1; place <= 3; place++) {
        sweep(&s, s.view->goal.width * place / 4, ZOOM);
        sweep(&s, s.view->goal.width * place / 4, 1 / ZOOM);
    }
    cairo_surface_destroy(s.image);
    gt_letters_free(s.letters);
    gt_view_free(s.view);
    return 0;
}
