/* Picks what costs most in a scene: the finding and the stretch of time that the viewer opens on.
 */
#ifndef GT_SCENE_FOCUS_H
#define GT_SCENE_FOCUS_H

#include "analyzer/run/run.h"
#include "gui/scene/scene.h"

/* The top finding. NULL if the report calls it minor or no fault: the GPU's own work then costs
 * more. */
const gt_listed *gt_focus_finding(const gt_scene *scene);
/* Whether the scene is one finished run that has steps after warm-up. */
bool gt_focus_has_steps(const gt_scene *scene);
/* Those steps, or else the run from its first call or GPU work on. */
gt_span gt_focus_span(const gt_scene *scene);

#endif
