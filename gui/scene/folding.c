/* Where rows lie, and which of them fold to make room. */
#include "gui/scene/layout.h"

enum {
    HEADING_HEIGHT = 22,
    COUNTER_HEIGHT = 28,
    FOLDED_CHART_HEIGHT = 17,
    FLAT_PART = 8, /* of its peak: a level that moves by less is flat */
    FLAT_BYTES = 1 << 20,
    FLAT_SAMPLES = 256,
    LEAST_CHART_HEIGHT = 66,
    MOST_STRETCH = 70,
    MOST_OPEN_LEVELS = 3, /* of work that overlaps without nesting */
};

static bool is_chart(const gt_row *row)
{
    return row->type == GT_ROW_MEMORY && !row->folded;
}

static int height_of(const gt_row *row)
{
    if (is_chart(row)) {
        int height = GT_ROW_HEIGHT + 6;
        for (size_t i = 0; i < row->tracks.count; i++)
            height += gt_track_is_counter(row->tracks.items[i]->type) ? GT_LEGEND_LINE : 0;
        return (int)gt_max(height, row->device ? LEAST_CHART_HEIGHT : GT_ROW_HEIGHT * 2 + 6);
    }
    if (row->type >= GT_ROW_MEMORY && row->folded)
        return FOLDED_CHART_HEIGHT;
    return row->type == GT_ROW_COUNTER ? COUNTER_HEIGHT
           : row->type <= GT_ROW_GPU   ? HEADING_HEIGHT
                                       : GT_ROW_HEIGHT;
}

void gt_layout_arrange(gt_layout *layout)
{
    const gt_row *folder = NULL;
    layout->height = 0;
    for (size_t i = 0; i < layout->rows.count; i++) {
        gt_row *row = &layout->rows.items[i];
        bool hidden = folder && row->depth > folder->depth;
        if (!hidden)
            folder = row->folded ? row : NULL;
        row->y = layout->height;
        row->height = hidden ? 0 : height_of(row) + (is_chart(row) ? layout->stretch : 0);
        layout->height += row->height;
    }
}

void gt_layout_stretch(gt_layout *layout, int room)
{
    layout->stretch = 0;
    gt_layout_arrange(layout);
    int charts = 0;
    for (size_t i = 0; i < layout->rows.count; i++)
        charts += layout->rows.items[i].height && is_chart(&layout->rows.items[i]);
    if (charts && room > layout->height) {
        layout->stretch = (int)gt_min(MOST_STRETCH, (room - layout->height) / charts);
        gt_layout_arrange(layout);
    }
}

gt_row *gt_layout_row(const gt_layout *layout, const gt_track *track)
{
    const size_t *index = gt_map_find(&layout->row_of_track, (int64_t)(intptr_t)track, 0);
    return index ? &layout->rows.items[*index] : NULL;
}

gt_row *gt_layout_parent(const gt_layout *layout, const gt_row *row)
{
    for (size_t i = (size_t)(row - layout->rows.items); i-- > 0;)
        if (layout->rows.items[i].depth < row->depth)
            return &layout->rows.items[i];
    return NULL;
}

gt_row *gt_layout_last_under(const gt_layout *layout, const gt_row *row)
{
    size_t last = (size_t)(row - layout->rows.items);
    while (last + 1 < layout->rows.count && layout->rows.items[last + 1].depth > row->depth)
        last++;
    return &layout->rows.items[last];
}

gt_row *gt_layout_shown(const gt_layout *layout, gt_row *row)
{
    while (row && row->height == 0)
        row = gt_layout_parent(layout, row);
    return row;
}

gt_row *gt_layout_at(const gt_layout *layout, int y)
{
    for (size_t i = 0; i < layout->rows.count; i++) {
        gt_row *row = &layout->rows.items[i];
        if (y >= row->y && y < row->y + row->height)
            return row;
    }
    return NULL;
}

void gt_layout_fold(gt_layout *layout, gt_row *row, bool folded)
{
    row->folded = folded && row->foldable;
    row->chosen = true;
    gt_layout_arrange(layout);
}

typedef struct {
    int64_t least, most;
} level_range;

static void add_levels(void *context, const gt_mark *marks, size_t count)
{
    level_range *range = context;
    for (size_t i = 0; i < count; i++) {
        range->least = gt_min(range->least, marks[i].label);
        range->most = gt_max(range->most, marks[i].amount);
    }
}

/* How far a counter moves within a stretch of the scene's clock. */
static int64_t variation(const gt_track *track, int64_t start_ns, int64_t end_ns)
{
    int64_t offset_ns = track->timeline->offset_ns;
    int64_t first = gt_track_value(track, start_ns - offset_ns);
    level_range range = {first == GT_NONE ? INT64_MAX : first, gt_max(0, first)};
    gt_track_walk(track, start_ns - offset_ns, end_ns - offset_ns,
                  (double)(end_ns - start_ns) / FLAT_SAMPLES, add_levels, &range);
    return gt_max(0, range.most - range.least);
}

/* Layers are measured against the highest that the program itself allocated. */
static bool is_flat(const gt_row *row, int64_t start_ns, int64_t end_ns)
{
    int64_t moved = 0, peak = 0, own_peak = 0;
    for (size_t i = 0; i < row->tracks.count; i++) {
        const gt_track *track = row->tracks.items[i];
        if (!gt_track_is_counter(track->type))
            return false;
        moved = gt_max(moved, variation(track, start_ns, end_ns));
        peak = gt_max(peak, track->total.amount);
        own_peak = track->type == GT_TRACK_ALLOCATED ? track->total.amount : own_peak;
    }
    return moved <= (own_peak ? own_peak : peak) / FLAT_PART ||
           (row->type == GT_ROW_MEMORY && moved < FLAT_BYTES);
}

void gt_layout_fold_flat(gt_layout *layout, int64_t start_ns, int64_t end_ns, const gt_row *kept)
{
    for (size_t i = 0; i < layout->rows.count; i++) {
        gt_row *row = &layout->rows.items[i];
        if (row->type >= GT_ROW_MEMORY && !row->chosen)
            row->folded = row->flat = row != kept && is_flat(row, start_ns, end_ns);
    }
    gt_layout_arrange(layout);
}

static bool is_thread(const gt_row *row)
{
    return row->type == GT_ROW_SPANS && row->name && row->tracks.items[0]->type < GT_TRACK_OPS;
}

static bool holds(const gt_layout *layout, const gt_row *row, const gt_row *wanted)
{
    return wanted >= row && wanted <= gt_layout_last_under(layout, row);
}

typedef enum {
    FOLD_CROWDS,
    FOLD_OTHER_THREADS,
    FOLD_ALL_OTHERS,
} pressure;

static void fold_under(gt_layout *layout, pressure how, const gt_row *first, const gt_row *second)
{
    for (size_t i = 0; i < layout->rows.count; i++) {
        gt_row *row = &layout->rows.items[i];
        if (!row->foldable)
            continue;
        bool crowded = row->type == GT_ROW_SPANS && !is_thread(row) &&
                       gt_layout_last_under(layout, row) - row >= MOST_OPEN_LEVELS;
        if (holds(layout, row, first) || holds(layout, row, second))
            row->folded = false;
        else if (!row->chosen)
            row->folded = crowded || row->flat || (how >= FOLD_OTHER_THREADS && is_thread(row)) ||
                          (how == FOLD_ALL_OTHERS && row > first && row < second);
    }
    gt_layout_arrange(layout);
}

int gt_layout_reveal(gt_layout *layout, gt_row *first, gt_row *second, int room)
{
    gt_row *upper = first < second ? first : second, *lower = first < second ? second : first;
    layout->stretch = 0;
    fold_under(layout, FOLD_CROWDS, upper, lower);
    gt_row *gpu = gt_layout_parent(layout, lower), *last = lower;
    while (last < gt_layout_last_under(layout, gpu ? gpu : lower) && lower->type == GT_ROW_SPANS &&
           last[1].type == GT_ROW_SPANS && !is_thread(&last[1]))
        last++;
    if (last->y + last->height > room)
        fold_under(layout, FOLD_OTHER_THREADS, upper, lower);
    if (lower->y + lower->height - upper->y > room)
        fold_under(layout, FOLD_ALL_OTHERS, upper, lower);
    /* The second row's neighbours are shown too, but not at the cost of the row above the first. */
    int context = upper->y - (upper->name ? 0 : 2 * GT_ROW_HEIGHT);
    int64_t scroll =
        gt_max(lower->y + lower->height - room, gt_min(last->y + last->height - room, context));
    const gt_row *cut = gt_layout_at(layout, (int)scroll - 1);
    scroll = cut ? cut->y + cut->height : scroll;
    return (int)gt_max(0, gt_min(scroll, first->y));
}
