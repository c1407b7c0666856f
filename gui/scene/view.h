/* A view is the state of the timeline widget: the visible time range, the scroll position, the
 * chosen finding and the selection. It uses no GTK. Times are on the scene's clock, and positions
 * are pixels from the top left corner. */
#ifndef GT_SCENE_VIEW_H
#define GT_SCENE_VIEW_H

#include "analyzer/ranks/collective.h"
#include "analyzer/timeline/framing.h"
#include "analyzer/timeline/viewport.h"
#include "gui/scene/layout.h"
#include "gui/scene/occurrence.h"
#include "gui/scene/search.h"
#include "gui/scene/whatif.h"

enum {
    GT_GUTTER = 184, /* the names, left of the tracks */
    GT_OVERVIEW_HEIGHT = 28,
    GT_RULER_HEIGHT = 22,
    GT_DIVIDER_HEIGHT = 24, /* above the replayed pane */
    GT_FOOTER_HEIGHT = 22,
    GT_SCROLLBAR = 10,
};

typedef struct {
    gt_layout layout;
    int top, height, scroll;
} gt_pane;

/* The height at the pane's top that does not scroll. Pinned rows scroll too if they leave too
 * little room. */
static inline int gt_pane_pinned(const gt_pane *pane)
{
    return pane->layout.pinned_height <= pane->height * 3 / 4 ? pane->layout.pinned_height : 0;
}

typedef enum {
    GT_SELECTED_FINDING, /* or nothing, in a scene without findings */
    GT_SELECTED_EVENT,
    GT_SELECTED_MOMENT, /* of a memory row */
    GT_SELECTED_RANGE,
} gt_selected;

typedef struct {
    gt_selected type;
    gt_event event;           /* for a finding that is no wait, the call at its moment, if any */
    gt_events links;          /* of that event */
    gt_row *row;              /* of a moment, or of a finding that is no wait */
    int64_t start_ns, end_ns; /* for a finding, the GPU's idle gap that it is about, if any */
    gt_collective collective; /* that the event is a kernel of, if any */
} gt_pick;

typedef struct {
    gt_scene *scene;
    int width, height;
    /* Commands move the goal. What is shown follows it, at once or over a few frames. */
    gt_viewport goal, shown;
    gt_pane recorded, replayed;
    const gt_listed *finding; /* NULL if there is none */
    gt_occurrence occurrence;
    gt_pick selection;
    gt_search search;
    gt_scene_part *whatif; /* the finding's replay, or NULL */
    int64_t whatif_duration_ns;
    bool whatif_at_start;         /* the two timelines line up there, and not at the occurrence */
    int pointer_x;                /* negative while it is elsewhere */
    const gt_row *dragged, *drop; /* a row on its way past that sibling; each may be NULL */
    GT_VECTOR(int) overview;      /* the height of each of its columns, once it has been drawn */
} gt_view;

typedef enum {
    GT_ZONE_NONE,
    GT_ZONE_OVERVIEW,
    GT_ZONE_RULER,
    GT_ZONE_GUTTER,
    GT_ZONE_TRACKS,
    GT_ZONE_SCROLLBAR,
} gt_zone;

typedef struct {
    gt_zone zone;
    gt_pane *pane; /* may be NULL, like the row and the event */
    gt_row *row;
    gt_event event;
    int64_t time_ns;
} gt_hit;

/* Takes the scene over. Nothing is chosen yet. */
gt_view *gt_view_new(gt_scene *scene, int width, int height);
void gt_view_free(gt_view *view);
void gt_view_resize(gt_view *view, int width, int height);
void gt_view_scroll(gt_pane *pane, int pixels);
/* The whole scene, as the overview shows it. */
gt_viewport gt_view_whole(const gt_view *view);
gt_hit gt_view_hit(gt_view *view, double x, double y);
/* The pane that holds the track, and the row there. */
gt_pane *gt_view_pane(gt_view *view, const gt_track *track, gt_row **row);

/* These select, and leave the view where it is. Choosing another finding ends its what-if. */
void gt_view_choose(gt_view *view, const gt_listed *finding, gt_occurrence occurrence);
void gt_view_select_event(gt_view *view, const gt_event *event);
void gt_view_select_moment(gt_view *view, gt_row *row, int64_t time_ns);
void gt_view_select_range(gt_view *view, int64_t from_ns, int64_t to_ns);
/* A stretch of the part's own clock as the range. Revealing it shows that part's first GPU. */
void gt_view_select_stretch(gt_view *view, const gt_scene_part *part, gt_span span);
/* The selected range, or the stretch of a selected step or range; else a zeroed span. */
gt_span gt_view_selected_span(const gt_view *view);
/* Back to the chosen finding. */
void gt_view_deselect(gt_view *view);
/* Of the chosen finding, which there must be, at the chosen occurrence. */
gt_framing gt_view_framing(const gt_view *view);
/* The highest point of the next memory row. False if there is none. */
bool gt_view_select_peak(gt_view *view);

/* Scrolls and unfolds until the selection's rows show. */
void gt_view_reveal(gt_view *view);
/* Also zooms to it. */
void gt_view_frame(gt_view *view);
/* Likewise, but only if it is out of view or too small to see. */
void gt_view_follow(gt_view *view);
void gt_view_fit(gt_view *view);
/* Folds the charts that hardly vary in view. Framing and fitting do this too. */
void gt_view_fold_flat(gt_view *view);

/* Shows the chosen finding's replay under the recording. NULL hides it. */
bool gt_view_set_whatif(gt_view *view, gt_replayed *replayed, gt_error *error);

/* The layer whose peak the report gives, or else the row's first. NULL if it has no layers. */
const gt_track *gt_row_main_layer(const gt_row *row);
/* When that layer is highest, on the scene's clock. Of several such moments, the report's. */
int64_t gt_row_peak_time(const gt_row *row);

#endif
