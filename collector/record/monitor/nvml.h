/* Asks NVML, which is loaded at run time, about GPUs and the processes on them. Any one query
 * may be unsupported, and its field is then left alone. */
#ifndef GT_RECORD_MONITOR_NVML_H
#define GT_RECORD_MONITOR_NVML_H

#include "common/vector.h"
#include "rows.h"

typedef struct gt_nvml gt_nvml;

typedef struct {
    uint32_t pid;  /* the host's, which a container may number differently */
    int64_t bytes; /* may be GT_NONE */
    char name[16]; /* of whichever process has that number here */
} gt_nvml_process;

typedef GT_VECTOR(gt_nvml_process) gt_nvml_processes;

gt_nvml *gt_nvml_open(gt_error *error);
void gt_nvml_close(gt_nvml *nvml);
/* Empty if unknown. */
void gt_nvml_driver_version(gt_nvml *nvml, char *text, unsigned size);

/* NULL if NVML does not know it. */
void *gt_nvml_device(gt_nvml *nvml, const char *uuid);
/* The whole device's memory, clocks, power, state and load. */
void gt_nvml_read(gt_nvml *nvml, void *device, gt_reading_row *reading);
bool gt_nvml_list(gt_nvml *nvml, void *device, gt_nvml_processes *processes);

#endif
