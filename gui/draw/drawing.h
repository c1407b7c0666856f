/* Draws one frame of the timeline. gt_draw_view is the entry; the rest is shared by the files that
 * draw its parts: spans, charts, addresses, margins and notes. */
#ifndef GT_DRAW_DRAWING_H
#define GT_DRAW_DRAWING_H

#include "analyzer/timeline/pixels.h"
#include "gui/draw/painter.h"
#include "gui/scene/view.h"

/* Fills the top of the painter's surface, as large as the view is. `hint` may be NULL. */
void gt_draw_view(gt_painter *p, gt_view *view, const char *hint);

/* What follows is for the files of this folder. */

typedef struct {
    gt_painter *p;
    const gt_theme *theme;
    gt_view *view;
    int width; /* of the tracks */
    gt_ticks ticks;
    gt_pixels line;
    gt_colour *backdrop, *colours; /* one for each column of the tracks */
    int *heights;
    int scroll;       /* of the rows being drawn: 0 for the pinned ones */
    gt_events stalls; /* of the chosen finding, in the pane being drawn, and wide enough to tell */
} gt_drawing;

/* Held within a few pixels of the tracks. */
int gt_drawing_x(const gt_drawing *d, int64_t time_ns);
/* The tracks' part of the row. */
gt_box gt_drawing_row(const gt_drawing *d, const gt_pane *pane, const gt_row *row);
/* A level says nothing of the time after its trace has ended, which is in this column. */
int gt_drawing_last_column(const gt_drawing *d, const gt_timeline *timeline);
/* The moment whose levels a legend gives: under the pointer, the selected one, or GT_NONE. */
int64_t gt_drawing_legend_time(const gt_drawing *d);
/* A swatch left of the box, a name, and a value unless that is NULL. */
void gt_drawing_legend_line(gt_drawing *d, gt_box line, gt_colour colour, const char *name,
                            const char *value);
gt_colour gt_drawing_wait_colour(const gt_drawing *d, const gt_track *track);
/* A hatched band. */
void gt_drawing_band(gt_drawing *d, gt_box box, gt_colour colour);
/* Clears the hatching behind its text. */
void gt_drawing_band_label(gt_drawing *d, gt_box band, gt_font font, gt_colour colour,
                           const char *text);
/* A boxed label beside the anchor, on whichever side has room. */
void gt_drawing_tag(gt_drawing *d, gt_box anchor, gt_colour colour, const char *text);
/* In the middle of the area, if it fits there. */
void gt_drawing_tag_within(gt_drawing *d, gt_box area, gt_colour colour, const char *text);

void gt_draw_spans(gt_drawing *d, const gt_row *row, gt_box box);
void gt_draw_chart(gt_drawing *d, const gt_row *row, gt_box box);
/* The layers' names and values, in the gutter. */
void gt_draw_legend(gt_drawing *d, const gt_row *row, gt_box box);
void gt_draw_owners(gt_drawing *d, const gt_row *row, gt_box box);
/* `line` is the legend's first. */
void gt_draw_owners_legend(gt_drawing *d, const gt_row *row, gt_box line);
void gt_draw_addresses(gt_drawing *d, const gt_row *row, gt_box box);
void gt_draw_addresses_legend(gt_drawing *d, const gt_row *row, gt_box box);
/* The lane's part of a row of addresses. */
gt_box gt_drawing_lane(const gt_row *row, gt_box box, int64_t level);
/* Over a rank's row: the parts of its collectives in which it waits for another. */
void gt_draw_rank_waits(gt_drawing *d, const gt_row *row, gt_box box);
/* The selected collective, on the rows of its ranks. */
void gt_draw_collective(gt_drawing *d, const gt_pane *pane);
/* Stalls' arrows and idle time, and the selection. */
void gt_draw_notes(gt_drawing *d, const gt_pane *pane);
void gt_draw_overview(gt_drawing *d);
void gt_draw_ruler(gt_drawing *d);
void gt_draw_divider(gt_drawing *d);
void gt_draw_footer(gt_drawing *d, const char *hint);

#endif
