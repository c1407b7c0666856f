/* Where rows lie, and which of them fold to make room. */
#include "gui/scene/layout.h"

enum {
    HEADING_HEIGHT = 22,
    COUNTER_HEIGHT = 28,
    FOLDED_CHART_HEIGHT = 17,
    THIN_HEIGHT = 17,
    SQUEEZED_HEIGHT = 3,
    SQUEEZED_PART = 50, /* of the view: a level that fills less has no room for a name */
    LANES_HEIGHT = 144,
    MOST_LANE_HEIGHT = 24,
    MOST_DEPTH = 8,
    FLAT_PART = 8, /* of its peak: a level that moves by less is flat */
    FLAT_BYTES = 1 << 20,
    FLAT_SAMPLES = 256,
    LEAST_CHART_HEIGHT = 66,
    MOST_STRETCH = 70,
    MOST_OPEN_LEVELS = 3, /* of work that overlaps without nesting */
};

static bool is_chart(const gt_row *row)
{
    return (row->type == GT_ROW_MEMORY || row->type == GT_ROW_OWNERS) && !row->folded;
}

static int height_of(const gt_row *row)
{
    if (row->type == GT_ROW_ADDRESSES && !row->folded) {
        int lanes = (int)gt_max(1, row->lane_count);
        return (int)gt_max(gt_min(LANES_HEIGHT / lanes, MOST_LANE_HEIGHT) * lanes +
                               2 * GT_LANES_MARGIN,
                           GT_ROW_HEIGHT + 6 + 4 * GT_LEGEND_LINE);
    }
    if (row->type == GT_ROW_SPANS && !row->name &&
        row->tracks.items[0]->type >= GT_TRACK_GPU_RANGES)
        return row->squeezed ? SQUEEZED_HEIGHT : THIN_HEIGHT;
    if (is_chart(row)) {
        int height = GT_ROW_HEIGHT + 6;
        for (size_t i = 0; i < row->tracks.count; i++)
            height += gt_track_is_counter(row->tracks.items[i]->type) ? GT_LEGEND_LINE : 0;
        return (int)gt_max(height, row->device ? LEAST_CHART_HEIGHT : GT_ROW_HEIGHT * 2 + 6);
    }
    if (row->type >= GT_ROW_ADDRESSES && row->folded)
        return FOLDED_CHART_HEIGHT;
    return row->type == GT_ROW_COUNTER ? COUNTER_HEIGHT
           : row->type <= GT_ROW_GPU   ? HEADING_HEIGHT
                                       : GT_ROW_HEIGHT;
}

static void set_heights(gt_layout *layout)
{
    /* By depth, counting from that above the processes. */
    bool closed[MOST_DEPTH + 1] = {false}, on_top[MOST_DEPTH + 1] = {false};
    for (size_t i = 0; i < layout->rows.count; i++) {
        gt_row *row = &layout->rows.items[i];
        bool away = row->hidden || (closed[row->depth] && !row->pinned);
        closed[row->depth + 1] = away || row->folded;
        row->on_top = on_top[row->depth + 1] = row->pinned || on_top[row->depth];
        row->height = away ? 0 : height_of(row) + (is_chart(row) ? layout->stretch : 0);
    }
}

typedef enum {
    TIER_PINNED,
    TIER_RAISED,
    TIER_REST,
} row_tier;

static row_tier tier_of(const gt_layout *layout, const gt_row *row)
{
    const gt_row *raised = layout->raised;
    bool of_ranks = row->party || row == layout->rows.items;
    return row->on_top ? TIER_PINNED
           : raised && (of_ranks || (row->part == raised->part && row->process == raised->process))
               ? TIER_RAISED
               : TIER_REST;
}

void gt_layout_arrange(gt_layout *layout)
{
    set_heights(layout);
    layout->height = 0;
    int position = 0;
    for (row_tier tier = TIER_PINNED; tier <= TIER_REST; tier++) {
        for (size_t i = 0; i < layout->order.count; i++) {
            gt_row *row = &layout->rows.items[layout->order.items[i]];
            if (tier_of(layout, row) != tier)
                continue;
            row->position = position++;
            row->y = layout->height;
            layout->height += row->height;
        }
        layout->pinned_height = tier == TIER_PINNED ? layout->height : layout->pinned_height;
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

/* The lanes that thrash get a third of the room at least, so that one page's pattern can be read.
 */
int gt_row_lane_bottom(const gt_row *row, int64_t level)
{
    int64_t hot = 0, hot_below = 0, count = gt_max(1, row->lane_count);
    level = gt_max(0, gt_min(level, count));
    for (int i = 0; i < row->lane_count; i++) {
        hot += row->lanes[i].thrashes != 0;
        hot_below += row->lanes[i].thrashes && i < level;
    }
    int64_t extra = hot ? (count - hot) / (2 * hot) : 0, room = row->height - 2 * GT_LANES_MARGIN;
    return row->height - GT_LANES_MARGIN -
           (int)(room * (level + extra * hot_below) / (count + extra * hot));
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
        row = row->hidden ? NULL : gt_layout_parent(layout, row);
    return row;
}

/* Their rows follow the first, in the order of the parties. */
gt_row *gt_layout_rank(const gt_layout *layout, const gt_party *party)
{
    if (layout->rows.count < 2 || layout->rows.items[1].party == NULL)
        return NULL;
    return &layout->rows.items[1 + (party - layout->rows.items[1].party)];
}

gt_row *gt_layout_find(const gt_layout *layout, const gt_row *row, gt_track_type type)
{
    gt_row *last = gt_layout_last_under(layout, row);
    for (gt_row *under = last - (last - row) + 1; under <= last; under++)
        if (under->type != GT_ROW_GPU && under->tracks.count &&
            under->tracks.items[0]->type == type)
            return under;
    return NULL;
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
           (row->type != GT_ROW_COUNTER && moved < FLAT_BYTES);
}

static bool has_little(const gt_row *row, int64_t start_ns, int64_t end_ns)
{
    const gt_track *track = row->type == GT_ROW_SPANS ? row->tracks.items[0] : NULL;
    if (track == NULL || track->type != GT_TRACK_FRAMES || track->level == 0)
        return false;
    int64_t offset_ns = track->timeline->offset_ns;
    return gt_track_sum(track, start_ns - offset_ns, end_ns - offset_ns).amount <=
           (end_ns - start_ns) / SQUEEZED_PART;
}

bool gt_layout_unsqueeze(gt_layout *layout, int64_t start_ns, int64_t end_ns)
{
    bool any = false;
    for (size_t i = 0; i < layout->rows.count; i++) {
        gt_row *row = &layout->rows.items[i];
        if (row->squeezed && row->height && !has_little(row, start_ns, end_ns)) {
            row->squeezed = false;
            any = true;
        }
    }
    return any;
}

void gt_layout_fold_flat(gt_layout *layout, int64_t start_ns, int64_t end_ns, const gt_row *kept)
{
    for (size_t i = 0; i < layout->rows.count; i++) {
        gt_row *row = &layout->rows.items[i];
        row->squeezed = has_little(row, start_ns, end_ns);
        if (row->type >= GT_ROW_MEMORY && !row->chosen)
            row->folded = row->flat = row != kept && is_flat(row, start_ns, end_ns);
    }
    gt_layout_arrange(layout);
}

static bool starts(const gt_row *row, gt_track_type type)
{
    return row->type == GT_ROW_SPANS && row->name && row->tracks.items[0]->type == type;
}

static bool is_thread(const gt_row *row)
{
    return starts(row, GT_TRACK_STATES) ||
           (row->type == GT_ROW_SPANS && row->name && row->tracks.items[0]->type < GT_TRACK_OPS);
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
        row->hidden &= row != first && row != second;
        if (!row->foldable)
            continue;
        bool crowded =
            row->type == GT_ROW_SPANS && !is_thread(row) && row->summary.count > MOST_OPEN_LEVELS;
        bool between = row->position > first->position && row->position < second->position;
        if (holds(layout, row, first) || holds(layout, row, second))
            row->folded = row->hidden = false;
        else if (!row->chosen && !row->on_top)
            row->folded = crowded || row->flat || (how >= FOLD_OTHER_THREADS && is_thread(row)) ||
                          (how == FOLD_ALL_OTHERS && between);
    }
    gt_layout_arrange(layout);
}

int gt_layout_reveal(gt_layout *layout, gt_row *first, gt_row *second, int room)
{
    bool in_order = first->position < second->position;
    gt_row *upper = in_order ? first : second, *lower = in_order ? second : first;
    layout->stretch = 0;
    fold_under(layout, FOLD_CROWDS, upper, lower);
    gt_row *gpu = gt_layout_parent(layout, lower), *last = lower;
    while (last < gt_layout_last_under(layout, gpu ? gpu : lower) && lower->type == GT_ROW_SPANS &&
           (last[1].type == GT_ROW_SPANS || last[1].type == GT_ROW_ADDRESSES) &&
           !is_thread(&last[1]))
        last++;
    if (last->y + last->height > room)
        fold_under(layout, FOLD_OTHER_THREADS, upper, lower);
    int pinned = layout->pinned_height;
    if (lower->y + lower->height - upper->y > room - pinned && !upper->on_top)
        fold_under(layout, FOLD_ALL_OTHERS, upper, lower);
    /* The second row's neighbours are shown too, but not at the cost of the row above the first. */
    int context =
        (upper->on_top ? lower : upper)->y - pinned - (upper->name ? 0 : 2 * GT_ROW_HEIGHT);
    int64_t scroll =
        gt_max(lower->y + lower->height - room, gt_min(last->y + last->height - room, context));
    const gt_row *cut = gt_layout_at(layout, (int)scroll + pinned - 1);
    scroll = cut ? cut->y + cut->height - pinned : scroll;
    return (int)gt_max(0, gt_min(scroll, (first->on_top ? second : first)->y - pinned));
}
