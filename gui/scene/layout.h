/* Arranges a trace's tracks into the timeline's rows: a tree by process, then by thread, GPU and
 * stream, whose branches the user can fold, hide, pin and reorder. */
#ifndef GT_SCENE_LAYOUT_H
#define GT_SCENE_LAYOUT_H

#include "gui/scene/scene.h"

enum {
    GT_ROW_HEIGHT = 20,
    GT_LEGEND_LINE = 15,
    GT_LANES_MARGIN = 4, /* above and below the lanes of addresses */
};

typedef enum {
    GT_ROW_PROCESS,
    GT_ROW_GROUP, /* of sampled threads, or of ranks */
    GT_ROW_GPU,   /* shows all of its streams in one line */
    GT_ROW_RANK,  /* a GPU of a job: its idle time, and then its streams, in one line */
    GT_ROW_SPANS,
    GT_ROW_ADDRESSES, /* managed memory's transfers; its tracks lie one above the other */
    GT_ROW_MEMORY,
    GT_ROW_OWNERS,
    GT_ROW_COUNTER,
} gt_row_type;

typedef struct {
    gt_row_type type;
    gt_scene_part *part;
    int64_t process, device;
    gt_track_list tracks;
    gt_track_list summary;            /* what stands for the rows under it while it is folded */
    const gt_owner_chart *owners;     /* for GT_ROW_OWNERS */
    const gt_address_lane_row *lanes; /* for GT_ROW_ADDRESSES, by level */
    int lane_count;
    const gt_party *party; /* for GT_ROW_RANK */
    char *name;            /* printable; NULL for a row that continues the one above */
    const char *caption;   /* may be NULL */
    int depth;             /* a row folds the deeper ones that follow it */
    bool foldable, folded;
    bool flat;     /* it says little, as a chart that hardly varies in view: folded unless chosen */
    bool squeezed; /* a level of a stack that has little in view, and so is only a line */
    bool chosen;   /* the user folded or unfolded it, so it stays that way */
    bool hidden, pinned; /* by the user, with the rows under it */
    bool on_top;         /* it or a row that it lies under is pinned */
    int position;        /* from the top, among all rows */
    int y, height;       /* the height is 0 while it is hidden or folded away */
} gt_row;

/* A zeroed one is empty. */
typedef struct {
    GT_VECTOR(gt_row) rows;
    GT_VECTOR(size_t) order; /* the rows stay as they were made; the user rearranges this */
    gt_map row_of_track;
    const gt_row *raised; /* a process that comes right after the ranks for now, or NULL */
    int height, pinned_height;
    int stretch; /* added to the height of each memory chart */
} gt_layout;

void gt_layout_free(gt_layout *layout);
/* The row takes its place from the track, and takes the name over. Adding one moves the others. */
gt_row *gt_row_add(gt_layout *layout, gt_row_type type, const gt_track *first, int depth,
                   char *name);
/* To the last row. */
void gt_row_add_track(gt_layout *layout, const gt_track *track);

/* The row that holds the track, even while that is folded away. NULL for NULL or another's. */
gt_row *gt_layout_row(const gt_layout *layout, const gt_track *track);
/* The row itself, or the folded one that stands for it. NULL if it is hidden, and for NULL. */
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
/* Gives the squeezed rows that have come to fill some of the stretch their height back, and says
 * whether there were any. Folding flat charts squeezes rows again. */
bool gt_layout_unsqueeze(gt_layout *layout, int64_t start_ns, int64_t end_ns);
/* Gives memory charts some of the room that the rows leave. */
void gt_layout_stretch(gt_layout *layout, int room);
/* Sets each row's place from what is folded. */
void gt_layout_arrange(gt_layout *layout);

/* NULL if the layout has no rows of ranks. */
gt_row *gt_layout_rank(const gt_layout *layout, const gt_party *party);
/* The first row under `row` with a track of that type, or NULL. */
gt_row *gt_layout_find(const gt_layout *layout, const gt_row *row, gt_track_type type);

/* arranging.c. These take a row with a name, and act on the rows under it too. */

/* The row with a name that this one continues, or itself. */
gt_row *gt_layout_named(const gt_layout *layout, gt_row *row);
void gt_layout_pin(gt_layout *layout, gt_row *row, bool pinned);
void gt_layout_hide(gt_layout *layout, gt_row *row, bool hidden);
/* The shown row with the same parent that is above it or, for a positive direction, below. */
gt_row *gt_layout_sibling(const gt_layout *layout, const gt_row *row, int direction);
/* The row with the same parent that `other` is or lies under. NULL if there is none. */
gt_row *gt_layout_sibling_over(const gt_layout *layout, const gt_row *row, gt_row *other);
/* Moves it past a sibling: above one that is above it, and below one that is below. */
void gt_layout_move(gt_layout *layout, const gt_row *row, const gt_row *sibling);
/* Whether any row is pinned, hidden or moved, and a way back. */
bool gt_layout_is_changed(const gt_layout *layout);
void gt_layout_reset(gt_layout *layout);
/* Its name, after its rank or process if the layout has several. The caller frees it. */
char *gt_layout_title(const gt_layout *layout, const gt_row *row);

/* How far under the top of a row of addresses a lane's lower edge is. Level `lane_count` gives the
 * upper edge of the highest. */
int gt_row_lane_bottom(const gt_row *row, int64_t level);

static inline const gt_track_list *gt_row_tracks(const gt_row *row)
{
    return row->folded && row->summary.count ? &row->summary : &row->tracks;
}

#endif
