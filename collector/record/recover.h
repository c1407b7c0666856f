/* Finishes a trace whose recorder was killed, from the spools that it left. */
#ifndef GT_RECORD_RECOVER_H
#define GT_RECORD_RECOVER_H

#include "common/error.h"

/* *was_finished says that there was nothing to do. */
bool gt_recover(const char *path, bool *was_finished, gt_error *error);

#endif
