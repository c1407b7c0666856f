#include "analyzer/import/import.h"

gt_trace *gt_import_open(const char *path, const gt_progress *progress, gt_error *error)
{
    (void)progress;
    return gt_trace_open(path, error);
}
