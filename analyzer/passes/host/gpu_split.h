/* Splits a GPU's time by what runs on it. A copy between host and GPU counts only while no work
 * runs, and a collective only while neither does. */
#ifndef GT_PASSES_HOST_GPU_SPLIT_H
#define GT_PASSES_HOST_GPU_SPLIT_H

#include "analyzer/run/ranges.h"

/* When the last operation of each sort that has started ends, and how far the time is split. */
typedef struct {
    int64_t split_ns, work_end_ns, copy_end_ns, collective_end_ns;
} gt_gpu_ends;

#define GT_GPU_UNUSED ((gt_gpu_ends){GT_NONE, GT_NONE, GT_NONE, GT_NONE})

/* They follow each other, and a span is empty unless it ends after it starts. */
typedef struct {
    gt_span work, copy, exposed, idle;
} gt_gpu_split;

/* Splits the time up to the start of the next operation. Before the first there is none. */
static inline gt_gpu_split gt_gpu_split_until(gt_gpu_ends *gpu, int64_t time_ns)
{
    int64_t from_ns = gt_or(gpu->split_ns, time_ns);
    int64_t worked_ns = gt_max(from_ns, gt_min(time_ns, gpu->work_end_ns));
    int64_t copied_ns = gt_max(worked_ns, gt_min(time_ns, gpu->copy_end_ns));
    int64_t talked_ns = gt_max(from_ns, gt_min(time_ns, gpu->collective_end_ns));
    gpu->split_ns = gt_max(from_ns, time_ns);
    return (gt_gpu_split){{from_ns, worked_ns},
                          {worked_ns, copied_ns},
                          {copied_ns, talked_ns},
                          {gt_max(copied_ns, talked_ns), time_ns}};
}

static inline int64_t gt_gpu_busy_until(const gt_gpu_ends *gpu)
{
    return gt_max(gt_max(gpu->work_end_ns, gpu->copy_end_ns), gpu->collective_end_ns);
}

#endif
