/* The other side of the public header. Programs keep old copies of that, so this table never
 * changes: new calls get a table of their own. */
#include "collector/adapters/region.h"
#include "collector/include/gputrace.h"
#include "collector/inject/window.h"

static void checkpoint(const char *name)
{
    if (!gt_inject_attach() || !gt_inject_enter())
        return;
    gt_range_mark(gt_inject_string(GT_DOMAIN_CHECKPOINT), name, gt_inject_stack());
    gt_inject_leave();
}

GT_EXPORT const struct gputrace_calls_v1 gputrace_calls_v1_table = {
    .region_begin = gt_region_begin,
    .region_end = gt_region_end,
    .piece_allocated = gt_region_allocated,
    .piece_freed = gt_region_freed,
    .piece_refused = gt_region_refused,
    .checkpoint = checkpoint,
};

/* The Python module calls this for gputrace.capture. */
GT_EXPORT void gputrace_capture(int begun);

void gputrace_capture(int begun)
{
    if (!gt_inject_attach() || !gt_inject_enter())
        return;
    gt_window_capture(begun);
    gt_inject_leave();
}
