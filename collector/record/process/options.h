/* The options of `gputrace record`. */
#ifndef GT_RECORD_PROCESS_OPTIONS_H
#define GT_RECORD_PROCESS_OPTIONS_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    char *const *command; /* ends with NULL */
    const char *output;   /* with %p, %h and %r; NULL for the default */
    bool replace, light, all_calls, quiet, no_samples;
    const char *pools, *managed; /* "1" or "0", or NULL to let the collector choose */
    const char *graphs;          /* "whole" or "nodes", or NULL for nodes */
    int64_t size_limit;          /* bytes, or 0 */
    /* The capture window. */
    int64_t delay_ns, duration_ns; /* or 0 */
    const char *range;
    bool profiler_api;
} gt_record_options;

#endif
