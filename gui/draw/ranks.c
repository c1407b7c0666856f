/* A job's ranks, one row each, and the selected collective joined across them. */
#include "common/alloc.h"
#include "gui/draw/drawing.h"
#include "gui/scene/collectives.h"

enum {
    LEAST_WAIT = 3,      /* pixels */
    MOST_KERNELS = 4000, /* in view: of more, hardly any is that wide */
};

static void draw_wait(gt_drawing *d, gt_box band, int64_t ns, bool chosen)
{
    gt_colour colour = gt_colour_mix(d->theme->paper, d->theme->collective, chosen ? 130 : 75);
    gt_paint_fill(d->p, band, colour);
    gt_paint_hatch(d->p, band, gt_colour_mix(colour, d->theme->collective, 110), true);
    char *text = gt_format("waits %s", GT_TIME(ns));
    gt_drawing_band_label(d, gt_box_within(band, d->p->clip), GT_FONT_PLAIN, colour, text);
    free(text);
}

/* Work that overlaps a wait keeps the upper half of the row. */
void gt_draw_rank_waits(gt_drawing *d, const gt_row *row, gt_box box)
{
    const gt_party *party = row->party;
    const gt_viewport *shown = &d->view->shown;
    gt_collective chosen = d->view->selection.collective;
    int64_t offset_ns = row->part->timeline->offset_ns;
    int64_t first = gt_max(0, gt_party_kernel_from(party, shown->start_ns - offset_ns) - 1);
    int64_t end = gt_party_kernel_from(party, gt_viewport_time(shown, d->width) - offset_ns);
    for (int64_t i = first; end - first <= MOST_KERNELS && i < end; i++) {
        const gt_party_kernel *kernel = &party->kernels[i];
        if ((double)kernel->duration_ns < LEAST_WAIT * shown->ns_per_pixel)
            continue;
        gt_collective collective = gt_collective_of(&d->view->scene->ranks->matching, party, i);
        int64_t ns =
            collective.group ? kernel->duration_ns - gt_collective_transfer_ns(collective) : 0;
        int left = gt_drawing_x(d, kernel->start_ns + offset_ns);
        int width = gt_drawing_x(d, kernel->start_ns + ns + offset_ns) - left;
        int above = kernel->exposed_ns < 0.9F * (float)kernel->duration_ns ? box.height / 2 : 0;
        if (width >= LEAST_WAIT)
            draw_wait(d, (gt_box){left, box.y + above, width, box.height - above}, ns,
                      collective.group == chosen.group && collective.position == chosen.position);
    }
}

/* Empty if the member's row is not shown. */
static gt_box member_box(const gt_drawing *d, const gt_pane *pane, size_t member)
{
    gt_collective collective = d->view->selection.collective;
    const gt_party_kernel *kernel = gt_collective_kernel(collective, member);
    const gt_row *row = gt_layout_rank(&pane->layout, gt_collective_party(collective, member));
    if (row == NULL || row->height == 0)
        return (gt_box){0};
    gt_box box = gt_drawing_row(d, pane, row);
    int64_t offset_ns = row->part->timeline->offset_ns;
    int left = gt_drawing_x(d, kernel->start_ns + offset_ns);
    return (gt_box){left, box.y + 1,
                    MAX(2, gt_drawing_x(d, gt_party_kernel_end(kernel) + offset_ns) - left),
                    box.height - 1};
}

static void tag_member(gt_drawing *d, gt_box box, size_t member)
{
    gt_collective collective = d->view->selection.collective;
    int64_t late_ns = gt_collective_lateness(d->view->scene, collective, member);
    bool last = member == gt_collective_last(collective);
    if ((!last && late_ns == 0) || box.x + box.width < GT_GUTTER || box.x > GT_GUTTER + d->width)
        return;
    char *text = gt_shown_format("%s %s", gt_collective_party(collective, member)->row.label,
                                 last ? "arrives last" : "is late too");
    gt_paint_outline(d->p, box, d->theme->alarm, 2);
    gt_drawing_tag(d, box, d->theme->alarm, text);
    gt_paint_tell(d->p, "late", text, box);
    free(text);
}

void gt_draw_collective(gt_drawing *d, const gt_pane *pane)
{
    gt_collective collective = d->view->selection.collective;
    gt_box above = {0};
    for (size_t member = 0; member < collective.group->lanes.count; member++) {
        gt_box box = member_box(d, pane, member);
        if (box.width == 0)
            continue;
        gt_paint_outline(d->p, box, d->theme->ink, 1);
        gt_paint_tell(d->p, "member", gt_collective_party(collective, member)->row.label, box);
        /* A bar along their common end joins the members. */
        int top = above.width ? MIN(above.y, box.y) : box.y;
        int bottom = MAX(above.y + above.height, box.y + box.height);
        gt_paint_fill(d->p, (gt_box){box.x + box.width - 1, top, 3, bottom - top}, d->theme->ink);
        above = box;
    }
    for (size_t member = 0; member < collective.group->lanes.count; member++) {
        gt_box box = member_box(d, pane, member);
        if (box.width)
            tag_member(d, box, member);
    }
}
