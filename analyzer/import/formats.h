/* Declares the importer of each foreign format. An importer adds the file's records to a stage
 * (stage.h), and reports a failure through that stage. */
#ifndef GT_IMPORT_FORMATS_H
#define GT_IMPORT_FORMATS_H

#include "analyzer/import/input.h"
#include "analyzer/import/stage.h"

bool gt_nsys_recognize(sqlite3 *db);
void gt_nsys_read(gt_stage *stage, sqlite3 *db);

bool gt_nvprof_recognize(sqlite3 *db);
void gt_nvprof_read(gt_stage *stage, sqlite3 *db);

/* False if no event of the PyTorch profiler came, which fails the stage too. */
bool gt_kineto_read(gt_stage *stage, gt_input *input);

#endif
