/* Reduces the visible part of a track to one line of pixels, and lists the events that are wide
 * enough to be drawn singly. */
#ifndef GT_TIMELINE_PIXELS_H
#define GT_TIMELINE_PIXELS_H

#include "analyzer/timeline/timeline.h"
#include "analyzer/timeline/viewport.h"

typedef struct {
    float busy;     /* the share of its time that events take; above 0 if it has any */
    float heaviest; /* the share of the event that gave the label */
    int64_t label;
} gt_pixel;

typedef struct {
    const gt_track *track;
    gt_mark mark;
    double left, right; /* cut off just outside the view */
} gt_slice;

/* A zeroed one is empty. */
typedef struct {
    gt_viewport view;
    int width;
    GT_VECTOR(gt_pixel) pixels;
    GT_VECTOR(gt_slice) slices; /* events of 3 pixels or more, and moments that stand alone */
} gt_pixels;

void gt_pixels_clear(gt_pixels *line, const gt_viewport *view);
/* Adds a track's spans to those that the line has. */
void gt_pixels_add_spans(gt_pixels *line, const gt_track *track);
/* Sets each pixel's label to the counter's highest value in it, or GT_NONE if it has none yet. */
void gt_pixels_set_counter(gt_pixels *line, const gt_track *track);
void gt_pixels_free(gt_pixels *line);

#endif
