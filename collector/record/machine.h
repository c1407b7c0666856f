/* Checks that this machine has what a recording needs, for `record` and `doctor`. Each check
 * either describes what it found, or fails with what is wrong and what to do. */
#ifndef GT_RECORD_MACHINE_H
#define GT_RECORD_MACHINE_H

#include "common/text.h"

/* The injected library's path, which the caller frees. */
char *gt_machine_library(gt_error *error);

bool gt_machine_collector(gt_text *found, gt_error *error);
bool gt_machine_driver(gt_text *found, gt_error *error);
/* This starts CUDA in the calling process. */
bool gt_machine_gpus(gt_text *found, gt_error *error);
bool gt_machine_cupti(gt_text *found, gt_error *error);
bool gt_machine_nvml(gt_text *found, gt_error *error);
bool gt_machine_scratch(gt_text *found, gt_error *error);

#endif
