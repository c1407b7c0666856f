#include "gui/scene/layout.h"

gt_row *gt_row_add(gt_layout *layout, gt_row_type type, const gt_track *first, int depth,
                   char *name)
{
    gt_vector_push(&layout->order, layout->rows.count);
    gt_vector_push(&layout->rows, (gt_row){.type = type,
                                           .part = gt_part_of(first),
                                           .process = first->process,
                                           .device = first->device,
                                           .name = name,
                                           .depth = depth});
    return gt_vector_last(&layout->rows);
}

void gt_row_add_track(gt_layout *layout, const gt_track *track)
{
    gt_vector_push(&gt_vector_last(&layout->rows)->tracks, track);
    *(size_t *)gt_map_put(&layout->row_of_track, (int64_t)(intptr_t)track, 0, NULL) =
        layout->rows.count - 1;
}

void gt_layout_free(gt_layout *layout)
{
    for (size_t i = 0; i < layout->rows.count; i++) {
        gt_vector_free(&layout->rows.items[i].tracks);
        gt_vector_free(&layout->rows.items[i].summary);
        free(layout->rows.items[i].name);
    }
    gt_vector_free(&layout->rows);
    gt_vector_free(&layout->order);
    gt_map_free(&layout->row_of_track);
    layout->height = 0;
}
