/* Gives the name of a CUDA call from CUPTI's callback id, which is all that nvprof stores. The
 * names are listed here so that reading its files needs no CUDA toolkit. CUPTI never reuses or
 * renumbers an id. */
#ifndef GT_IMPORT_NVPROF_NAMES_H
#define GT_IMPORT_NVPROF_NAMES_H

#include <stdint.h>

/* NULL for an unknown id. */
const char *gt_nvprof_runtime_name(int64_t id);
const char *gt_nvprof_driver_name(int64_t id);

#endif
