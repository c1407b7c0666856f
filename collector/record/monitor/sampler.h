/* Samples NVML and /proc ten times a second. The sampler has a thread of its own, so that a slow
 * driver and a long pass over the spools do not hold each other up. */
#ifndef GT_RECORD_MONITOR_SAMPLER_H
#define GT_RECORD_MONITOR_SAMPLER_H

#include "collector/record/ingest/session.h"
#include "collector/record/monitor/nvml.h"

typedef struct {
    int64_t process, device; /* `device` is 0 before the process has a context */
    pid_t pid;
    char uuid[sizeof((gt_session_device *)0)->uuid];
} gt_watch;

typedef struct {
    gt_reading_row reading; /* without process_bytes */
    bool has_list;
    gt_nvml_processes list; /* all the processes on its device */
} gt_sample;

typedef GT_VECTOR(gt_watch) gt_watches;
typedef GT_VECTOR(gt_sample) gt_samples;
typedef struct gt_sampler gt_sampler;

/* NULL if no thread can be made. */
gt_sampler *gt_sampler_start(int64_t origin_ns);
/* Replaces what is watched, and appends the samples since the last call. False, from then on, if
 * NVML was needed and could not be used. */
bool gt_sampler_exchange(gt_sampler *sampler, const gt_watches *watches, gt_samples *samples,
                         gt_error *error);
void gt_sampler_stop(gt_sampler *sampler);

#endif
