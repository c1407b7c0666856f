/* Reads what describes the run: the names of processes and threads, the GPUs, and the file's own
 * keys. */
#ifndef GT_IMPORT_KINETO_METADATA_H
#define GT_IMPORT_KINETO_METADATA_H

#include "analyzer/import/kineto/reader.h"

void gt_kineto_read_metadata(gt_kineto_reader *read, const gt_object *event);
/* These two are for a gt_event_handler whose context is the reader. The file comes last, and
 * applies the names and GPUs that were kept until then. */
void gt_kineto_read_device(void *context, const gt_object *object);
void gt_kineto_read_file(void *context, const gt_object *file);

#endif
