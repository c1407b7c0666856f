#include "gui/draw/budget.h"

#include <math.h>

#include "common/alloc.h"
#include "common/text.h"
#include "common/units.h"

enum {
    PAD = 6,
    LINE = 16,
    AXIS_WIDTH = 58,
    WIDEST_BAR = 36,
    NARROWEST_BAR = 2,
    MARK_HEIGHT = 9, /* above a slow step */
};

gt_colour gt_budget_colour(const gt_theme *theme, const char *cause)
{
    const gt_kind *kind = cause ? gt_kind_find(cause) : NULL;
    if (kind == NULL)
        return gt_text_equal(cause, "gpu-work") ? theme->kernels[0] : theme->other_wait;
    switch (kind - gt_kinds) {
    case GT_KIND_SLOW_COPY:
        return theme->copy;
    case GT_KIND_EXPOSED_COMMUNICATION:
    case GT_KIND_STRAGGLER:
        return theme->kernels[3];
    case GT_KIND_LAUNCH_BOUND:
        return theme->memset;
    case GT_KIND_HOST_WORK:
        return theme->idle;
    case GT_KIND_LOADER_WAIT:
    case GT_KIND_HOST_BLOCKED:
        return theme->migration;
    case GT_KIND_GIL_WAIT:
    case GT_KIND_GC_PAUSE:
    case GT_KIND_CPU_STARVED:
    case GT_KIND_COMPILE:
        return theme->fault;
    default:
        return theme->chosen_wait;
    }
}

void gt_draw_budget_bar(gt_painter *p, gt_box box, const gt_budget_lines *budget, int64_t window_ns,
                        int64_t steps, gt_part_drawn *drawn, void *context)
{
    double scale = box.width / (double)gt_max(1, window_ns), before_ns = 0;
    gt_paint_fill(p, box, p->theme->other_wait);
    for (size_t i = 0; i < budget->lines.count; i++) {
        const gt_budget_row *row = &budget->lines.items[i].row;
        int left = (int)fmin(box.width, round(before_ns * scale));
        before_ns += (double)gt_max(0, row->ns);
        gt_box part = {box.x + left, box.y, (int)fmin(box.width, round(before_ns * scale)) - left,
                       box.height};
        if (part.width < 3)
            break;
        gt_colour colour = gt_budget_colour(p->theme, row->cause);
        gt_paint_fill(p, part, colour);
        gt_paint_fill(p, (gt_box){part.x + part.width - 1, box.y, 1, box.height}, p->theme->paper);
        char *label = gt_shown_format("%s  %s", GT_TIME(row->ns / steps), row->text);
        gt_figure time = gt_units_time(row->ns / steps);
        gt_box room = gt_box_inset(part, PAD, 0);
        if (gt_text_width(p, GT_FONT_BOLD, time.text) <= room.width)
            gt_paint_text(p, room, GT_FONT_BOLD, gt_colour_ink(colour),
                          gt_text_width(p, GT_FONT_BOLD, label) * 3 / 4 <= room.width - PAD
                              ? label
                              : time.text);
        gt_paint_tell(p, "share", label, part);
        drawn(context, part, (int64_t)i);
        free(label);
    }
}

typedef struct {
    gt_painter *p;
    const gt_step_list *steps;
    gt_box area; /* of the bars */
    int64_t top_ns;
} step_chart;

static int y_of(const step_chart *c, int64_t ns)
{
    double share = fmin(1, (double)gt_max(0, ns) / (double)c->top_ns);
    return c->area.y + c->area.height - (int)round(share * c->area.height);
}

/* Bottom first: the GPU's own work, so that what varies stands on it. */
static void draw_shares(const step_chart *c, gt_box bar, const gt_step_shares *shares)
{
    int64_t below_ns = 0;
    for (int work = 1; work >= 0; work--)
        for (size_t i = 0; i < shares->count; i++) {
            const gt_step_share *share = &shares->items[i];
            const char *cause = share->line ? share->line->row.cause : NULL;
            if (gt_text_equal(cause, "gpu-work") != work)
                continue;
            int bottom = y_of(c, below_ns), top = y_of(c, below_ns += share->ns);
            gt_paint_fill(c->p, (gt_box){bar.x, top, bar.width, bottom - top},
                          gt_budget_colour(c->p->theme, cause));
        }
}

static void draw_step(const step_chart *c, gt_box column, int64_t step)
{
    const gt_theme *theme = c->p->theme;
    int bottom = c->area.y + c->area.height;
    int top = MIN(bottom - 1, y_of(c, gt_step_list_ns(c->steps, step)));
    int gap = column.width >= 12 ? 2 : column.width >= 4;
    gt_box bar = {column.x, top, column.width - gap, bottom - top};
    const gt_step_shares *shares = gt_step_list_shares(c->steps, step);
    bool slow = gt_step_list_is_slow(c->steps, step);
    /* Where only some steps have a budget, the slow ones alone are split. */
    bool has_all = (int64_t)c->steps->shares.count == c->steps->count - c->steps->warm_up;
    gt_paint_fill(c->p, bar, step < c->steps->warm_up ? theme->heading : theme->launch_call);
    if (step < c->steps->warm_up)
        gt_paint_hatch(c->p, bar, theme->other_wait, true);
    if (shares && (slow || has_all))
        draw_shares(c, bar, shares);
    if (slow)
        gt_paint_triangle(c->p, bar.x + bar.width / 2.0, top - MARK_HEIGHT / 2.0 - 1, true,
                          theme->alarm);
    gt_paint_tell(c->p, slow ? "slow step" : "step", GT_NUMBER(step), column);
}

/* Warm-up is passed over where a bar also stands for later steps. */
static int64_t longest_of(const gt_step_list *steps, int64_t first, int64_t end)
{
    int64_t best = end > steps->warm_up ? gt_max(first, steps->warm_up) : first, most_ns = -1;
    for (int64_t step = best; step < end; step++) {
        int64_t ns = gt_step_list_ns(steps, step);
        best = ns > most_ns ? step : best;
        most_ns = gt_max(most_ns, ns);
    }
    return best;
}

static void draw_axes(const step_chart *c, gt_box box)
{
    gt_painter *p = c->p;
    int64_t median_ns = c->steps->summary->step_ns;
    int y = y_of(c, median_ns), right = c->area.x + c->area.width;
    for (int x = c->area.x; x < right; x += 6)
        gt_paint_fill(p, (gt_box){x, y, MIN(3, right - x), 1}, p->theme->ink);
    gt_box label = {box.x, y - LINE / 2, AXIS_WIDTH - PAD, LINE};
    gt_paint_text_right(p, label, GT_FONT_PLAIN, p->theme->ink, GT_TIME(median_ns));
    label.y += LINE - 4;
    gt_paint_text_right(p, label, GT_FONT_SMALL, p->theme->faint, "median");
    label.y = c->area.y - LINE / 2;
    if (y - c->area.y >= LINE)
        gt_paint_text_right(p, label, GT_FONT_PLAIN, p->theme->faint, GT_TIME(c->top_ns));
    gt_box under = {c->area.x, c->area.y + c->area.height + 1, c->area.width, LINE};
    gt_paint_fill(p, (gt_box){under.x, under.y - 1, under.width, 1}, p->theme->rule);
    gt_paint_text(p, under, GT_FONT_SMALL, p->theme->faint, "step 0");
    if (c->area.width > 2 * WIDEST_BAR)
        gt_paint_text_right(p, under, GT_FONT_SMALL, p->theme->faint,
                            GT_NUMBER(c->steps->count - 1));
}

void gt_draw_steps(gt_painter *p, gt_box box, const gt_step_list *steps, gt_part_drawn *drawn,
                   void *context)
{
    step_chart c = {p, steps,
                    (gt_box){box.x + AXIS_WIDTH, box.y + MARK_HEIGHT + 2, box.width - AXIS_WIDTH,
                             box.height - MARK_HEIGHT - LINE - 2},
                    gt_max(1, gt_step_list_ns(steps, longest_of(steps, 0, steps->count)))};
    if (c.area.width < NARROWEST_BAR || steps->count == 0)
        return;
    c.area.width = (int)gt_min(c.area.width, steps->count * WIDEST_BAR);
    int64_t bars = gt_min(steps->count, c.area.width / NARROWEST_BAR);
    for (int64_t bar = 0; bar < bars; bar++) {
        int left = (int)(bar * c.area.width / bars), right = (int)((bar + 1) * c.area.width / bars);
        gt_box column = {c.area.x + left, box.y, right - left, box.height - LINE};
        int64_t step =
            longest_of(steps, bar * steps->count / bars, (bar + 1) * steps->count / bars);
        draw_step(&c, column, step);
        drawn(context, column, step);
    }
    draw_axes(&c, box);
}
