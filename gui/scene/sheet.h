/* A sheet is a table's columns and the order of its rows, after sorting and searching. It asks for
 * each cell as it needs it, so that a row costs nothing until it is shown. It uses no GTK. */
#ifndef GT_SCENE_SHEET_H
#define GT_SCENE_SHEET_H

#include <stdbool.h>
#include <stdint.h>

#include "common/vector.h"

enum {
    GT_MOST_COLUMNS = 10
};

typedef enum {
    GT_CELL_TEXT,
    GT_CELL_REMARK, /* text that matters less */
    GT_CELL_TIME,
    GT_CELL_BYTES,
    GT_CELL_COUNT,
    GT_CELL_SHARE,
} gt_cell_type;

typedef struct {
    const char *title; /* NULL leaves the column out */
    gt_cell_type type;
} gt_sheet_column;

typedef struct {
    int64_t number; /* GT_NONE if it is not recorded */
    int64_t whole;  /* of a share */
    char *text;     /* the sheet frees it. A number that has one is shown as that. */
} gt_cell;

typedef struct {
    gt_sheet_column columns[GT_MOST_COLUMNS];
    gt_cell (*cell)(void *data, size_t row, int column);
    void *data;
    size_t rows;
    int sorted_by; /* a column, or -1 for the rows' own order */
    bool descending;
    char *search; /* case-folded, or NULL */
    GT_VECTOR(size_t) order;
} gt_sheet;

static inline bool gt_cell_is_text(gt_cell_type type)
{
    return type <= GT_CELL_REMARK;
}

void gt_sheet_free(gt_sheet *sheet);
/* Sets `order`, after any other field has changed. */
void gt_sheet_arrange(gt_sheet *sheet);
/* Keeps the rows that have this in a text, in any case; all for "". */
void gt_sheet_search(gt_sheet *sheet, const char *text);

/* The caller frees these. */

/* Printable. */
char *gt_sheet_text(const gt_sheet *sheet, size_t row, int column);
/* The rows in their order, with exact numbers, whose units are in the heading. */
char *gt_sheet_csv(const gt_sheet *sheet);

#endif
