/* Saves the timeline as a PNG or SVG file, with a caption that says what it shows. */
#ifndef GT_DRAW_PICTURE_H
#define GT_DRAW_PICTURE_H

#include "gui/draw/drawing.h"
#include "gui/scene/details.h"

typedef struct {
    const gt_theme *theme;
    int width;
    int height;                /* 0 for as high as the rows are, within reason */
    bool keep_view;            /* else the view is framed for the picture's size */
    const gt_details *details; /* of the selection, for the caption; NULL to have them made */
} gt_picture;

/* Whether the name asks for a format that can be written. */
bool gt_picture_check(const char *path, gt_error *error);
/* Replaces the file, and leaves the view at the picture's size. */
bool gt_picture_write(const gt_picture *picture, gt_view *view, const char *path, gt_error *error);

#endif
