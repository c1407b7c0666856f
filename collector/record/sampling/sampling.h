/* Samples the threads of a recording's program and of its descendants, from outside, into the
 * trace. docs/sampling.md describes the method. */
#ifndef GT_RECORD_SAMPLING_SAMPLING_H
#define GT_RECORD_SAMPLING_SAMPLING_H

#include "collector/record/ingest/session.h"

typedef struct gt_sampling gt_sampling;

typedef struct {
    bool is_light;
    int64_t delay_ns, duration_ns; /* of the capture window, or 0 */
    bool waits_for_program;        /* the program opens that window itself */
} gt_sampling_settings;

/* Call it while the session's program waits to exec, and before there are threads. It tells the
 * user of each method that is refused. NULL if nothing can be sampled. */
gt_sampling *gt_sampling_new(gt_session *session, gt_sampling_settings settings);
/* Call it once the program has been released. */
void gt_sampling_start(gt_sampling *sampling);
/* Adds the latest samples to the session's transaction. Call it after each of its passes. */
void gt_sampling_update(gt_sampling *sampling);
/* Stores the rest, and frees it. Call it before the session is closed. */
void gt_sampling_finish(gt_sampling *sampling);

#endif
