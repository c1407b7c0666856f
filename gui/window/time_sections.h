/* The overview's two sections on time: the budget, and the steps. Each adds its heading, its chart
 * and its table to a vertical box. */
#ifndef GT_WINDOW_TIME_SECTIONS_H
#define GT_WINDOW_TIME_SECTIONS_H

#include "gui/window/window.h"

void gt_budget_section_add(GtkWidget *box, gt_window *w, gt_scene_part *part);
void gt_steps_section_add(GtkWidget *box, gt_window *w, gt_scene_part *part);

#endif
