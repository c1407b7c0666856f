/* Finds the idle time of a GPU that a finding about the host's time refers to. */
#ifndef GT_SCENE_GAP_H
#define GT_SCENE_GAP_H

#include "analyzer/run/run.h"
#include "gui/scene/layout.h"

/* `gpu` is the GPU's heading, or NULL, and `time_ns` an occurrence on its trace's clock. The gap is
 * on the scene's clock, and is zeroed if there is none or the finding is of another kind. */
gt_span gt_gap_of_finding(const gt_listed *finding, const gt_row *gpu, int64_t time_ns);

#endif
