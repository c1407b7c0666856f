/* Managed memory as address against time. Each transfer is a mark in its lanes, and between
 * transfers a lane is tinted by the side that it last moved to. Thrashing is a striped lane. */
#include <inttypes.h>
#include <string.h>

#include "common/alloc.h"
#include "common/text.h"
#include "gui/draw/drawing.h"

enum {
    RESTING = 30,      /* of 256: the tint between transfers */
    RESTING_HOT = 110, /* likewise in a lane that thrashes */
    MARKER_WIDTH = 4,
    LABEL_HEIGHT = 14,
};

gt_box gt_drawing_lane(const gt_row *row, gt_box box, int64_t level)
{
    int top = gt_row_lane_bottom(row, level + 1);
    return (gt_box){box.x, box.y + top, box.width, gt_row_lane_bottom(row, level) - top};
}

static gt_colour colour_of(const gt_drawing *d, const gt_track *track)
{
    return gt_theme_event(d->theme, track, track->owner);
}

static gt_colour both_ways(const gt_drawing *d)
{
    return d->theme->ink;
}

/* Of the lane's last transfer that ends before the moment; 0 if there is none. */
static gt_colour side_at(const gt_drawing *d, const gt_track *const *tracks, size_t count,
                         int64_t time_ns)
{
    gt_event last = {0};
    for (size_t i = 0; i < count; i++) {
        gt_event before = gt_track_event(
            tracks[i], gt_track_find(tracks[i], time_ns - tracks[i]->timeline->offset_ns) - 1);
        if (before.track && (!last.track || before.mark.end_ns > last.mark.end_ns))
            last = before;
    }
    return last.track ? colour_of(d, last.track) : 0;
}

/* `moves` has the colour of each column's transfers, or 0. */
static void gather_moves(gt_drawing *d, const gt_track *const *tracks, size_t count,
                         gt_colour *moves)
{
    memset(moves, 0, (size_t)d->width * sizeof *moves);
    for (size_t i = 0; i < count; i++) {
        gt_colour colour = colour_of(d, tracks[i]);
        gt_pixels_clear(&d->line, &d->view->shown);
        gt_pixels_add_spans(&d->line, tracks[i]);
        for (int x = 0; x < d->width; x++)
            if (d->line.pixels.items[x].busy > 0)
                moves[x] = moves[x] && moves[x] != colour ? both_ways(d) : colour;
    }
}

static void draw_lane(gt_drawing *d, const gt_track *const *tracks, size_t count, gt_box box,
                      unsigned resting, gt_colour *moves)
{
    gather_moves(d, tracks, count, moves);
    gt_colour side = side_at(d, tracks, count, d->view->shown.start_ns);
    int last = gt_drawing_last_column(d, tracks[0]->timeline);
    for (int x = 0; x < d->width; x++) {
        if (moves[x])
            side = moves[x];
        else if (side == both_ways(d))
            side = side_at(d, tracks, count, gt_viewport_time(&d->view->shown, x + 1));
        d->colours[x] = moves[x]            ? moves[x]
                        : side && x <= last ? gt_colour_mix(d->backdrop[x], side, resting)
                                            : d->backdrop[x];
    }
    gt_paint_strip(d->p, box, d->colours);
}

static void write_note(gt_drawing *d, gt_box lane, gt_colour colour, gt_font font, const char *text)
{
    gt_box box = {lane.x + 6, lane.y + lane.height - LABEL_HEIGHT,
                  gt_text_width(d->p, font, text) + 6, LABEL_HEIGHT};
    gt_paint_wash(d->p, box, d->theme->paper, 0.85);
    gt_paint_text(d->p, gt_box_inset(box, 3, 0), font, colour, text);
}

/* A line parts allocations and distant addresses. Each part's lowest lane has its name. */
static void name_parts(gt_drawing *d, const gt_row *row, gt_box box)
{
    int free_below = box.y + box.height;
    for (int level = 0; level < row->lane_count; level++) {
        const gt_address_lane_row *lane = &row->lanes[level], *below = level ? lane - 1 : NULL;
        if (below &&
            gt_text_equal(below->place ? below->place : "", lane->place ? lane->place : "") &&
            (lane->place || below->end_address == lane->address))
            continue;
        gt_box strip = gt_drawing_lane(row, box, level);
        int bottom = strip.y + strip.height;
        if (below)
            gt_paint_fill(d->p, (gt_box){box.x, bottom, box.width, 1}, d->theme->rule);
        if ((!below && !lane->place) || bottom > free_below || bottom - LABEL_HEIGHT < box.y)
            continue;
        char *text =
            lane->place ? gt_shown(lane->place) : gt_format("0x%" PRIx64, (uint64_t)lane->address);
        write_note(d, strip, d->theme->faint, GT_FONT_SMALL, text);
        free(text);
        free_below = bottom - LABEL_HEIGHT;
    }
}

/* A bar at the end of each lane that thrashes, and one tag beside the highest of them. */
static void mark_thrashing(gt_drawing *d, const gt_row *row, gt_box box)
{
    gt_box lane = {0};
    for (int level = 0; level < row->lane_count; level++) {
        if (!row->lanes[level].thrashes)
            continue;
        lane = gt_drawing_lane(row, box, level);
        gt_paint_fill(d->p,
                      (gt_box){box.x + box.width - MARKER_WIDTH, lane.y, MARKER_WIDTH, lane.height},
                      d->theme->alarm);
        gt_paint_tell(d->p, "thrashing", "", lane);
    }
    int y = CLAMP(lane.y + (lane.height - GT_ROW_HEIGHT) / 2, box.y,
                  box.y + box.height - GT_ROW_HEIGHT);
    if (lane.width)
        gt_drawing_tag(d,
                       (gt_box){box.x + box.width - MARKER_WIDTH, y, MARKER_WIDTH, GT_ROW_HEIGHT},
                       d->theme->alarm, "thrashes");
}

void gt_draw_addresses(gt_drawing *d, const gt_row *row, gt_box box)
{
    gt_colour *moves = gt_alloc((size_t)d->width + 1, sizeof *moves);
    const gt_track *const *tracks = row->tracks.items;
    for (size_t first = 0, end; first < row->tracks.count; first = end) {
        for (end = first + 1;
             end < row->tracks.count && tracks[end]->level == tracks[first]->level;)
            end++;
        int64_t level = tracks[first]->level;
        if (level >= 0 && level < row->lane_count)
            draw_lane(d, tracks + first, end - first, gt_drawing_lane(row, box, level),
                      row->lanes[level].thrashes ? RESTING_HOT : RESTING, moves);
    }
    free(moves);
    name_parts(d, row, box);
    mark_thrashing(d, row, box);
    gt_paint_tell(d->p, "addresses", "", box);
}

void gt_draw_addresses_legend(gt_drawing *d, const gt_row *row, gt_box box)
{
    gt_box line = {box.x, box.y + GT_ROW_HEIGHT, box.width, GT_LEGEND_LINE};
    const struct {
        gt_colour colour;
        const char *name;
    } key[] = {{d->theme->migration, "to a GPU"},
               {d->theme->to_host, "to the host"},
               {both_ways(d), "both ways"}};
    for (size_t i = 0; i < GT_COUNT(key); i++, line.y += GT_LEGEND_LINE)
        gt_drawing_legend_line(d, line, key[i].colour, key[i].name, NULL);
    if (row->lane_count == 0 || line.y + line.height > box.y + box.height)
        return;
    char *lowest = gt_format("from 0x%" PRIx64, (uint64_t)row->lanes->address);
    line.y = box.y + box.height - line.height - 1;
    gt_paint_text_right(d->p, line, GT_FONT_SMALL, d->theme->faint, lowest);
    free(lowest);
}
