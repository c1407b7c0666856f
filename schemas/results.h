/* Names and explains the error codes that CUDA's calls return. The runtime and the driver number
 * them alike. */
#ifndef GT_SCHEMAS_RESULTS_H
#define GT_SCHEMAS_RESULTS_H

#include <stdint.h>

enum {
    GT_RESULT_OUT_OF_MEMORY = 2,
    GT_RESULT_NOT_READY = 600,
};

typedef enum {
    GT_RESULT_REFUSAL, /* this call did nothing, and later ones may work */
    GT_RESULT_STICKY,  /* GPU work went wrong, and every later call in the context fails too */
    GT_RESULT_ANSWER,  /* says how things stand, such as "not ready" or "already enabled" */
} gt_result_class;

gt_result_class gt_results_class(int64_t result);

/* "cudaErrorLaunchFailure (719)" for a runtime call, "CUDA_ERROR_LAUNCH_FAILED (719)" for a driver
 * call, or "error 12345". The caller frees it. */
char *gt_results_name(int64_t result, const char *call);

#endif
