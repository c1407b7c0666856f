/* Makes the rows of a process's sampled threads. Those that drive the GPU come first, with their
 * stacks open; those that hardly ever run share one folded group. */
#ifndef GT_SCENE_SAMPLE_ROWS_H
#define GT_SCENE_SAMPLE_ROWS_H

#include "gui/scene/layout.h"

/* The tracks are by thread, and each thread's state comes before its frames. */
void gt_sample_rows_add(gt_layout *layout, const gt_track *const *tracks, size_t count);

#endif
