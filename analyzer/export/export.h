/* Writes an analysis in the formats of other tools: Perfetto's timeline, and folded stacks for
 * flame graphs. The caller checks `out` for write errors. */
#ifndef GT_EXPORT_EXPORT_H
#define GT_EXPORT_EXPORT_H

#include <stdio.h>

#include "analyzer/session/analysis.h"

/* The Chrome trace JSON that Perfetto opens, with arrows from launches and to waits. */
bool gt_export_perfetto(const gt_analysis *analysis, FILE *out, const gt_progress *progress,
                        gt_error *error);

/* Folded stacks for flame graphs: each wait's by the nanoseconds that it blocked, those that own
 * each GPU's peak by their bytes, or the host's samples by their nanoseconds. They fail where the
 * trace cannot tell. */
bool gt_export_blocked(const gt_analysis *analysis, FILE *out, gt_error *error);
bool gt_export_peak(const gt_analysis *analysis, FILE *out, gt_error *error);
bool gt_export_host(const gt_analysis *analysis, FILE *out, gt_error *error);

#endif
