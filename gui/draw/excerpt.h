/* Draws a stretch of one trace in a few rows: its busiest threads and streams. Excerpts of two runs
 * at one scale show what has changed in a step. */
#ifndef GT_DRAW_EXCERPT_H
#define GT_DRAW_EXCERPT_H

#include "gui/draw/drawing.h"

enum {
    GT_MOST_EXCERPT_ROWS = 8
};

typedef struct {
    const gt_view *view; /* of one trace */
    gt_span span;
    const gt_track *rows[GT_MOST_EXCERPT_ROWS];
    int row_count;
    bool has_more_streams;
} gt_excerpt;

gt_excerpt gt_excerpt_of(const gt_view *view, gt_span span);
/* At the painter's whole width, which stands for `width_ns`. Each row takes GT_ROW_HEIGHT. */
void gt_draw_excerpt(gt_painter *p, const gt_excerpt *excerpt, int top, int64_t width_ns);
/* The times from the start of the excerpts. */
void gt_draw_excerpt_ruler(gt_painter *p, int top, int64_t width_ns);

#endif
