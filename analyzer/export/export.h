/* Writes an analysis in the formats of other tools: Perfetto's timeline, and folded stacks for
 * flame graphs. The caller checks `out` for write errors. */
#ifndef GT_EXPORT_EXPORT_H
#define GT_EXPORT_EXPORT_H

#include <stdio.h>

#include "analyzer/flame/flame.h"

/* The Chrome trace JSON that Perfetto opens, with arrows from launches and to waits. */
bool gt_export_perfetto(const gt_analysis *analysis, FILE *out, const gt_progress *progress,
                        gt_error *error);

/* A flame graph as folded stacks, with all their frames. It fails where the trace cannot tell. */
bool gt_export_folded(const gt_analysis *analysis, gt_flame_weight weight, FILE *out,
                      gt_error *error);

#endif
