#include "analyzer/timeline/pixels.h"

#include <math.h>
#include <string.h>

#define FOLDED_PIXELS 1.5 /* how wide a mark of several events may be */
#define SLICE_PIXELS 3.0
#define TRACE_OF_BUSY 1e-6F

typedef struct {
    gt_pixels *line;
    const gt_track *track;
    gt_viewport view; /* on the track's clock */
    int done;         /* for a counter: the pixels before this one are final */
    int64_t value;
} painter;

void gt_pixels_clear(gt_pixels *line, const gt_viewport *view)
{
    line->view = *view;
    line->width = (int)ceil(view->width);
    gt_vector_reserve(&line->pixels, (size_t)line->width + 1);
    memset(line->pixels.items, 0, ((size_t)line->width + 1) * sizeof(gt_pixel));
    line->slices.count = 0;
}

void gt_pixels_free(gt_pixels *line)
{
    gt_vector_free(&line->pixels);
    gt_vector_free(&line->slices);
}

static inline void cover(gt_pixel *pixel, double share, int64_t label)
{
    float added = (float)share + TRACE_OF_BUSY;
    bool heavier = added > pixel->heaviest;
    pixel->busy += added;
    pixel->label = heavier ? label : pixel->label;
    pixel->heaviest = heavier ? added : pixel->heaviest;
}

static inline double within(double x, double least, double most)
{
    return x < least ? least : x > most ? most : x;
}

static void add_spans(void *context, const gt_mark *marks, size_t count)
{
    painter *p = context;
    gt_pixel *pixels = p->line->pixels.items;
    double scale = 1 / p->view.ns_per_pixel, width = p->line->width;
    bool moments = gt_track_kinds[p->track->type].moments;
    for (const gt_mark *mark = marks; mark < marks + count; mark++) {
        double start = ((double)(mark->start_ns - p->view.start_ns) - p->view.fraction) * scale;
        double end = ((double)(mark->end_ns - p->view.start_ns) - p->view.fraction) * scale;
        if (end < 0 || start >= width)
            continue;
        double left = within(start, 0, width), right = within(end, 0, width);
        int first = (int)left, last = (int)right;
        bool alone = moments && pixels[first].busy == 0;
        if (first == last) {
            cover(&pixels[first], start < 0 ? right : (double)mark->amount * scale, mark->label);
        } else {
            double density = (double)mark->amount / (double)(mark->end_ns - mark->start_ns);
            cover(&pixels[first], density * (first + 1 - left), mark->label);
            for (int x = first + 1; x < last; x++)
                cover(&pixels[x], density, mark->label);
            if (right > last)
                cover(&pixels[last], density * (right - last), mark->label);
        }
        if (alone || end - start >= SLICE_PIXELS)
            gt_vector_push(&p->line->slices, (gt_slice){p->track, *mark, within(start, -4, width),
                                                        within(end, 0, width + 4)});
    }
}

static void walk(painter *p, gt_mark_visitor *visit)
{
    gt_track_walk(p->track, p->view.start_ns, gt_viewport_time(&p->view, p->line->width) + 1,
                  p->view.ns_per_pixel * FOLDED_PIXELS, visit, p);
}

void gt_pixels_add_spans(gt_pixels *line, const gt_track *track)
{
    walk(
        &(painter){line, track, gt_viewport_shifted(&line->view, track->timeline->offset_ns), 0, 0},
        add_spans);
}

static void hold_value(painter *p, int until)
{
    for (; p->done <= until; p->done++)
        p->line->pixels.items[p->done].label = p->value;
}

static void add_samples(void *context, const gt_mark *marks, size_t count)
{
    painter *p = context;
    for (const gt_mark *mark = marks; mark < marks + count; mark++) {
        int x = (int)within(gt_viewport_x(&p->view, mark->start_ns), 0, p->line->width);
        gt_pixel *pixel = &p->line->pixels.items[x];
        hold_value(p, x);
        pixel->label = gt_max(pixel->label, mark->amount);
        p->value = mark->label;
    }
}

void gt_pixels_set_counter(gt_pixels *line, const gt_track *track)
{
    painter p = {line, track, gt_viewport_shifted(&line->view, track->timeline->offset_ns), 0, 0};
    p.value = gt_track_value(track, p.view.start_ns - 1);
    walk(&p, add_samples);
    hold_value(&p, line->width);
}
