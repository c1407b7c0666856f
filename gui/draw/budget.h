/* Draws a budget as a bar, and a run's steps as a chart. */
#ifndef GT_DRAW_BUDGET_H
#define GT_DRAW_BUDGET_H

#include "analyzer/report/step_list.h"
#include "gui/draw/painter.h"

/* Hears of each part that is drawn: a line's index in the budget, or a step's number. */
typedef void gt_part_drawn(void *context, gt_box box, int64_t part);

/* The same for equal causes. NULL is time that has none. */
gt_colour gt_budget_colour(const gt_theme *theme, const char *cause);
/* The whole window takes the box. Parts are labelled with their time divided by `steps`. */
void gt_draw_budget_bar(gt_painter *p, gt_box box, const gt_budget_lines *budget, int64_t window_ns,
                        int64_t steps, gt_part_drawn *drawn, void *context);
/* One bar for each step, split like its budget. Where steps outnumber the pixels, a bar is the
 * longest of several. */
void gt_draw_steps(gt_painter *p, gt_box box, const gt_step_list *steps, gt_part_drawn *drawn,
                   void *context);

#endif
