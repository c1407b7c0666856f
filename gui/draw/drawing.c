#include "gui/draw/drawing.h"

#include <math.h>

#include "common/alloc.h"

enum {
    TICKS_APART = 90,
    INDENT = 10,
    GAP = 5, /* between a tag and what it names */
    PAD = 4,
    TAG_HEIGHT = 18,
    BEYOND = 8, /* pixels outside the tracks that a place is held within */
};

int gt_drawing_x(const gt_drawing *d, int64_t time_ns)
{
    double x = floor(gt_viewport_x(&d->view->shown, time_ns));
    return GT_GUTTER + (int)CLAMP(x, -BEYOND, d->width + BEYOND);
}

gt_box gt_drawing_row(const gt_drawing *d, const gt_pane *pane, const gt_row *row)
{
    int scroll = row->y < gt_pane_pinned(pane) ? 0 : d->scroll;
    return (gt_box){GT_GUTTER, pane->top + row->y - scroll, d->width, row->height};
}

void gt_drawing_tag_within(gt_drawing *d, gt_box area, gt_colour colour, const char *text)
{
    int spare = area.width - gt_text_width(d->p, GT_FONT_BOLD, text) - 2 * PAD;
    gt_box point = {area.x + spare / 2 - GAP, area.y, 0, area.height};
    gt_drawing_tag(d, spare >= 0 ? point : area, colour, text);
}

void gt_drawing_tag(gt_drawing *d, gt_box anchor, gt_colour colour, const char *text)
{
    int wanted = gt_text_width(d->p, GT_FONT_BOLD, text) + 2 * PAD;
    int right = GT_GUTTER + d->width - (anchor.x + anchor.width + GAP);
    int left = anchor.x - GAP - GT_GUTTER;
    bool after = right >= wanted || right >= left;
    int width = MIN(wanted, MAX(after ? right : left, d->width / 2));
    int x = after ? anchor.x + anchor.width + GAP : anchor.x - GAP - width;
    gt_box box = {MAX(GT_GUTTER, MIN(x, GT_GUTTER + d->width - width)),
                  anchor.y + (anchor.height - TAG_HEIGHT) / 2, width, TAG_HEIGHT};
    if (anchor.width)
        gt_paint_fill(
            d->p, (gt_box){after ? box.x - GAP : box.x + width, box.y + TAG_HEIGHT / 2 - 1, GAP, 2},
            colour);
    gt_paint_fill(d->p, box, d->theme->paper);
    gt_paint_outline(d->p, box, colour, 1);
    gt_paint_text(d->p, gt_box_inset(box, PAD, 0), GT_FONT_BOLD, d->theme->ink, text);
}

static void tint(gt_drawing *d, int64_t start_ns, int64_t end_ns, gt_colour colour, unsigned share)
{
    int last = MIN(gt_drawing_x(d, end_ns) - GT_GUTTER, d->width - 1);
    for (int x = MAX(0, gt_drawing_x(d, start_ns) - GT_GUTTER); x <= last; x++)
        d->backdrop[x] = gt_colour_mix(d->backdrop[x], colour, share);
}

/* What lies behind every row: the grid, the chosen stall or gap, and the selected range. */
static void set_backdrop(gt_drawing *d, bool recorded)
{
    const gt_view *view = d->view;
    for (int x = 0; x < d->width; x++)
        d->backdrop[x] = d->theme->paper;
    for (int64_t tick = d->ticks.first_ns; gt_drawing_x(d, tick) < GT_GUTTER + d->width;
         tick += d->ticks.step_ns)
        tint(d, tick, tick, d->theme->grid, 256);
    const gt_event *wait = &view->occurrence.wait;
    if (wait->track && recorded)
        tint(d, gt_event_start(wait), gt_event_end(wait), d->theme->chosen_wait, 26);
    if (view->selection.type == GT_SELECTED_FINDING && recorded &&
        view->selection.end_ns > view->selection.start_ns)
        tint(d, view->selection.start_ns, view->selection.end_ns, d->theme->idle, 22);
    if (view->selection.type == GT_SELECTED_RANGE)
        tint(d, view->selection.start_ns, view->selection.end_ns, d->theme->accent, 36);
}

static void draw_name(gt_drawing *d, const gt_row *row, const char *name, gt_box track)
{
    const gt_theme *theme = d->theme;
    bool heading = row->type <= GT_ROW_GPU;
    int x = 6 + row->depth * INDENT - (row->depth ? INDENT / 2 : 0);
    int right = row->type < GT_ROW_GPU ? GT_GUTTER + d->width : GT_GUTTER - 6;
    gt_box box = {x + 12, track.y, right - x - 12,
                  row->type >= GT_ROW_ADDRESSES && row->type != GT_ROW_COUNTER && !row->folded
                      ? GT_ROW_HEIGHT
                      : track.height};
    if (row->foldable)
        gt_paint_triangle(d->p, x + 4, box.y + box.height / 2.0, !row->folded, theme->faint);
    int used =
        name
            ? gt_paint_text(d->p, box, heading ? GT_FONT_BOLD : GT_FONT_PLAIN, theme->ink, name) + 6
            : 0;
    if (row->party && row->party->row.late)
        gt_paint_text_right(d->p, box, GT_FONT_BOLD, theme->alarm, "late");
    if (row->caption && !row->folded &&
        gt_text_width(d->p, GT_FONT_SMALL, row->caption) <= box.width - used)
        gt_paint_text_right(d->p, box, GT_FONT_SMALL, theme->faint, row->caption);
    if (row->type >= GT_ROW_MEMORY)
        gt_draw_legend(d, row, (gt_box){box.x, box.y, box.width, track.height});
    else if (row->type == GT_ROW_ADDRESSES && !row->folded)
        gt_draw_addresses_legend(d, row, (gt_box){box.x, box.y, box.width, track.height});
}

static void draw_row(gt_drawing *d, const gt_pane *pane, const gt_row *row, gt_box area)
{
    gt_box box = gt_drawing_row(d, pane, row);
    gt_paint_clip(d->p, area);
    if (row->type <= GT_ROW_GPU)
        gt_paint_fill(
            d->p,
            (gt_box){0, box.y, GT_GUTTER + (row->type == GT_ROW_GPU ? 0 : d->width), box.height},
            d->theme->heading);
    if (row->name)
        gt_paint_fill(d->p, (gt_box){0, box.y, GT_GUTTER + d->width, 1},
                      row->depth < 2 ? d->theme->rule : d->theme->heading);
    /* A thread whose first row is scrolled away keeps its name in the top one. */
    bool topmost = box.y - area.y < box.height / 2 && box.y - area.y >= -box.height / 2;
    const gt_row *parent =
        row->name == NULL && topmost ? gt_layout_parent(&pane->layout, row) : NULL;
    char *title = row->pinned ? gt_layout_title(&pane->layout, row) : NULL;
    draw_name(d, row, title ? title : parent ? parent->name : row->name, box);
    if (row->name)
        gt_paint_tell(d->p, row->on_top ? "pinned" : "track", row->name,
                      (gt_box){0, box.y, GT_GUTTER, MIN(box.height, GT_ROW_HEIGHT)});
    free(title);
    gt_paint_clip(d->p, gt_box_within(box, area));
    if (row->type == GT_ROW_OWNERS)
        gt_draw_owners(d, row, box);
    else if (row->type >= GT_ROW_MEMORY)
        gt_draw_chart(d, row, box);
    else if (row->type == GT_ROW_ADDRESSES && !row->folded)
        gt_draw_addresses(d, row, box);
    else if (row->type >= GT_ROW_GPU)
        gt_draw_spans(d, row, box);
}

/* Where a row that is being dragged would land. */
static void draw_drop(gt_drawing *d, const gt_pane *pane)
{
    const gt_row *dragged = d->view->dragged, *drop = d->view->drop;
    if (drop == NULL || pane != &d->view->recorded)
        return;
    int y = gt_drawing_row(d, pane, drop).y;
    for (const gt_row *row = drop;
         drop->position > dragged->position && row <= gt_layout_last_under(&pane->layout, drop);
         row++)
        y += row->on_top == drop->on_top ? row->height : 0;
    gt_paint_wash(d->p, (gt_box){0, gt_drawing_row(d, pane, dragged).y, GT_GUTTER, dragged->height},
                  d->theme->accent, 0.2);
    gt_paint_fill(d->p, (gt_box){0, y - 1, d->view->width, 3}, d->theme->accent);
}

/* The pinned rows, or the others. `area` is their part of the pane. */
static void draw_rows(gt_drawing *d, const gt_pane *pane, gt_box area, int scroll)
{
    d->scroll = scroll;
    d->stalls.count = 0;
    for (size_t i = 0; i < pane->layout.rows.count; i++) {
        const gt_row *row = &pane->layout.rows.items[i];
        gt_box box = gt_drawing_row(d, pane, row);
        if (box.height && box.y + box.height > area.y && box.y < area.y + area.height)
            draw_row(d, pane, row, area);
    }
    gt_paint_clip(d->p, (gt_box){GT_GUTTER, area.y, d->width, area.height});
    gt_draw_notes(d, pane);
    gt_paint_clip(d->p, area);
    draw_drop(d, pane);
}

static void draw_scrollbar(gt_drawing *d, const gt_pane *pane)
{
    gt_box trough = {GT_GUTTER + d->width, pane->top, GT_SCROLLBAR, pane->height};
    gt_paint_fill(d->p, trough, d->theme->margin);
    if (pane->layout.height <= pane->height)
        return;
    int length = MAX(16, (int)((int64_t)pane->height * pane->height / pane->layout.height));
    int at = (int)((int64_t)(pane->height - length) * pane->scroll /
                   (pane->layout.height - pane->height));
    gt_box thumb = {trough.x + 3, trough.y + at + 2, GT_SCROLLBAR - 5, length - 4};
    gt_paint_fill(d->p, thumb, gt_colour_mix(d->theme->margin, d->theme->faint, 170));
    gt_paint_tell(d->p, "scrollbar", "", thumb);
}

static void draw_pane(gt_drawing *d, const gt_pane *pane)
{
    gt_box area = {0, pane->top, d->view->width, pane->height};
    gt_box tracks = {GT_GUTTER, pane->top, d->width, pane->height};
    set_backdrop(d, pane == &d->view->recorded);
    gt_paint_clip(d->p, area);
    gt_paint_fill(d->p, (gt_box){0, pane->top, GT_GUTTER, pane->height}, d->theme->margin);
    gt_paint_strip(d->p, tracks, d->backdrop);
    int pinned = gt_pane_pinned(pane);
    draw_rows(d, pane, (gt_box){0, area.y + pinned, area.width, area.height - pinned},
              pane->scroll);
    if (pinned) {
        draw_rows(d, pane, (gt_box){0, area.y, area.width, pinned}, 0);
        gt_paint_fill(d->p, (gt_box){0, area.y + pinned - 2, area.width, 2}, d->theme->faint);
    }
    gt_paint_clip(d->p, area);
    draw_scrollbar(d, pane);
}

void gt_draw_view(gt_painter *p, gt_view *view, const char *hint)
{
    int width = (int)ceil(view->shown.width);
    gt_drawing d = {.p = p,
                    .theme = p->theme,
                    .view = view,
                    .width = width,
                    .ticks = gt_viewport_ticks(&view->shown, TICKS_APART),
                    .backdrop = gt_alloc((size_t)width + 1, sizeof(gt_colour)),
                    .colours = gt_alloc((size_t)width + 1, sizeof(gt_colour)),
                    .heights = gt_alloc((size_t)width + 1, sizeof(int))};
    if (gt_layout_unsqueeze(&view->recorded.layout, view->goal.start_ns,
                            gt_viewport_time(&view->goal, view->goal.width)))
        gt_view_resize(view, view->width, view->height);
    draw_pane(&d, &view->recorded);
    if (view->whatif)
        draw_pane(&d, &view->replayed);
    gt_paint_clip(p, (gt_box){0, 0, view->width, view->height});
    gt_draw_overview(&d);
    gt_draw_ruler(&d);
    gt_paint_clip(p, (gt_box){0, 0, view->width, view->height});
    if (view->whatif)
        gt_draw_divider(&d);
    gt_draw_footer(&d, hint);
    gt_paint_clip(p, p->bounds);
    gt_pixels_free(&d.line);
    gt_vector_free(&d.stalls);
    free(d.backdrop);
    free(d.colours);
    free(d.heights);
}
