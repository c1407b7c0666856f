/* Stores the sampler's samples as rows of `reading` (traced processes) and `neighbour` (others
 * on the same GPU). NVML lists a new process before its spool appears, and in a container under
 * another pid, so each sample is held for a while before it is stored. */
#ifndef GT_RECORD_MONITOR_READINGS_H
#define GT_RECORD_MONITOR_READINGS_H

#include "collector/record/monitor/sampler.h"

typedef struct {
    gt_session *session;
    gt_sampler *sampler; /* NULL if there is none */
    gt_samples samples;
    gt_map neighbours; /* by device and pid */
    bool shares_pids;  /* NVML has listed a traced process by the pid that we know */
    bool has_stored;
} gt_readings;

void gt_readings_start(gt_readings *readings, gt_session *session);
/* After a pass. With `last`, stores every sample and stops. */
void gt_readings_update(gt_readings *readings, bool last);
void gt_readings_store(gt_readings *readings, const gt_sample *sample);

#endif
