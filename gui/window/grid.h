/* The widget that shows a sheet. A click on a heading sorts it, a click on a row or Enter activates
 * that, and its menu copies it as CSV or opens a row's line. It draws only the rows in view, since
 * GTK's own list takes time for every row. */
#ifndef GT_WINDOW_GRID_H
#define GT_WINDOW_GRID_H

#include "gui/scene/sheet.h"
#include "gui/window/window.h"

enum {
    GT_GRID_ROW_HEIGHT = 22
};

/* A zeroed one is plain. */
typedef struct {
    gt_colour swatch; /* before the row and in its bar; 0 for none */
    bool alarming;
    const char *file; /* its source, as recorded */
    int64_t line;
} gt_row_traits;

typedef struct {
    const char *name; /* for screen readers and tests */
    gt_cell (*cell)(void *data, size_t row, int column);
    gt_row_traits (*traits)(void *data, size_t row); /* optional */
    void (*activate)(void *data, size_t row);        /* optional */
} gt_grid_kind;

/* It has no rows yet. The kind and the data must outlast it. */
GtkWidget *gt_grid_new(gt_window *w, const gt_grid_kind *kind, void *data);
/* Keeps the search, and the sorting where that column stays. `empty` shows if there are no rows. */
void gt_grid_fill(GtkWidget *grid, const gt_sheet_column *columns, size_t column_count, size_t rows,
                  const char *empty);
void gt_grid_sort(GtkWidget *grid, int column, bool descending);
void gt_grid_search(GtkWidget *grid, const char *text);
/* Makes it as tall as its rows are, up to so many. */
void gt_grid_fit_rows(GtkWidget *grid, size_t most);
const gt_sheet *gt_grid_sheet(GtkWidget *grid);

#endif
