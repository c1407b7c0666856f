/* Arranges a trace's tracks into the timeline's rows: a tree by process, then by thread, GPU and
 * stream, whose branches the user can fold. */
#ifndef GT_SCENE_LAYOUT_H
#define GT_SCENE_LAYOUT_H

#include "gui/scene/scene.h"

enum {
    GT_ROW_HEIGHT = 20,
    GT_LEGEND_LINE = 15,
};

typedef enum {
    GT_ROW_PROCESS,
    GT_ROW_GPU, /* shows all of its streams in one line */
    GT_ROW_SPANS,
    GT_ROW_MEMORY,
    GT_ROW_COUNTER,
} gt_row_type;

typedef struct {
    gt_row_type type;
    gt_scene_part *part;
    int64_t process, device;
    gt_track_list tracks;
    gt_track_list summary; /* what stands for the rows under it while it is folded */
    char *name;            /* printable; NULL for a row that continues the one above */
    const char *caption;   /* may be NULL */
    int depth;             /* a row folds the deeper ones that follow it */
    bool foldable, folded;
    bool flat;     /* a chart that hardly varies in view, and so is folded unless chosen */
    bool chosen;   /* the user folded or unfolded it, so it stays that way */
    int y, height; /* the height is 0 while it is folded away */
} gt_row;

/* A zeroed one is empty. */
typedef struct {
    GT_VECTOR(gt_row) rows;
    gt_map row_of_track;
    int height;
    int stretch; /* added to the height of each memory chart */
} gt_layout;

/* Rows must not be pointed to until the last part is added. */
void gt_layout_add(gt_layout *layout, gt_scene_part *part, bool titled);
void gt_layout_free(gt_layout *layout);

/* The row that holds the track, even while that is folded away. NULL for NULL or another's. */
gt_row *gt_layout_row(const gt_layout *layout, const gt_track *track);
/* The row itself, or the folded one that stands for it. NULL stays NULL. */
gt_row *gt_layout_shown(const gt_layout *layout, gt_row *row);
/* NULL at the top. */
gt_row *gt_layout_parent(const gt_layout *layout, const gt_row *row);
gt_row *gt_layout_at(const gt_layout *layout, int y);
/* The last row that it folds, or itself. */
gt_row *gt_layout_last_under(const gt_layout *layout, const gt_row *row);

void gt_layout_fold(gt_layout *layout, gt_row *row, bool folded);
/* Unfolds both rows, folds others if the room is short, and returns how far to scroll down to show
 * as much of the two as fits, `first` above all. */
int gt_layout_reveal(gt_layout *layout, gt_row *first, gt_row *second, int room);
/* Folds the charts that hardly vary in the stretch, but for `kept`, and unfolds the others. */
void gt_layout_fold_flat(gt_layout *layout, int64_t start_ns, int64_t end_ns, const gt_row *kept);
/* Gives memory charts some of the room that the rows leave. */
void gt_layout_stretch(gt_layout *layout, int room);
/* Sets each row's place from what is folded. */
void gt_layout_arrange(gt_layout *layout);

static inline const gt_track_list *gt_row_tracks(const gt_row *row)
{
    return row->folded && row->summary.count ? &row->summary : &row->tracks;
}

#endif
