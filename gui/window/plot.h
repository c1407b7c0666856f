/* A widget that is drawn with a gt_painter, for the charts of the pages. Its drawing function names
 * the boxes that respond to the pointer, and the widget outlines them, shows their tooltips and
 * passes their clicks on. */
#ifndef GT_WINDOW_PLOT_H
#define GT_WINDOW_PLOT_H

#include "gui/window/window.h"

typedef struct gt_plot gt_plot;

typedef struct {
    /* Draws within the painter's bounds, which are filled with the theme's paper. */
    void (*draw)(void *data, gt_plot *plot, gt_painter *p);
    /* Optional: a target's tooltip as plain text, which the caller frees. May return NULL. */
    char *(*describe)(void *data, int64_t target);
    void (*click)(void *data, int64_t target);                       /* optional */
    void (*menu)(void *data, int64_t target, const GdkEvent *event); /* likewise */
} gt_plot_kind;

/* `name` is for screen readers. The kind and the data must outlast the widget. */
GtkWidget *gt_plot_new(gt_window *w, const char *name, const gt_plot_kind *kind, void *data);
/* While drawing. Where boxes overlap, the later one counts. */
void gt_plot_target(gt_plot *plot, gt_box box, int64_t target);
/* The same, as a callback for the drawing functions. */
void gt_plot_add_target(void *plot, gt_box box, int64_t target);
/* A scrollbar for a plot that draws from the adjustment's value on. The wheel moves it too. */
GtkWidget *gt_plot_scrollbar(GtkWidget *widget, GtkAdjustment *adjustment);
/* It is hidden while all is in view. */
void gt_plot_scroll_range(GtkWidget *scrollbar, double rows, double in_view);
/* After its data has changed. A new size or theme needs no call. */
void gt_plot_redraw(GtkWidget *widget);

#endif
