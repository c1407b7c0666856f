/* Reads the events of the host: operators, annotations and Python functions. `kind` is a GT_RANGE_*
 * for a range, and unused otherwise. */
#ifndef GT_IMPORT_KINETO_HOST_EVENTS_H
#define GT_IMPORT_KINETO_HOST_EVENTS_H

#include "analyzer/import/kineto/reader.h"

void gt_kineto_read_range(gt_kineto_reader *read, const gt_object *event, int kind);
void gt_kineto_read_function(gt_kineto_reader *read, const gt_object *event, int kind);

#endif
