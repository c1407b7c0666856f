/* Nsight Systems' own reports (.nsys-rep, .qdrep). Their format is closed, so `nsys` exports them.
 */
#ifndef GT_IMPORT_NSYS_REPORT_H
#define GT_IMPORT_NSYS_REPORT_H

#include "analyzer/import/input.h"

/* The path of an SQLite export, or NULL. The caller removes it with gt_temporary_remove, and frees
 * the path. */
char *gt_nsys_export(gt_input *report, const gt_progress *progress, gt_error *error);

#endif
