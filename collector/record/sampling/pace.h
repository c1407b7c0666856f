/* Chooses how often threads are sampled, so that sampling stays within a budget of CPU time and
 * one of bytes in the trace. Pressure from either first slows the threads that do not call CUDA,
 * and only then those that do. */
#ifndef GT_RECORD_SAMPLING_PACE_H
#define GT_RECORD_SAMPLING_PACE_H

#include <stdbool.h>
#include <stdint.h>

/* Pressure is 0 for the full rate. Each unit halves a rate. */
int64_t gt_pace_period_ns(double pressure, bool is_fast);

/* The pressure from now on, after a while in which sampling used `load` of one core, on a machine
 * where the recorder has `cores`. */
double gt_pace_cpu_pressure(double pressure, double load, double cores);

/* How many bytes the samples are ahead of their steady allowance. A zeroed one is at the start. */
typedef struct {
    double ahead;
    int64_t time_ns;
} gt_size_budget;

/* Adds the bytes stored up to a time since the start, and returns the pressure. */
double gt_pace_size_pressure(gt_size_budget *budget, int64_t bytes, int64_t time_ns);
/* Whether slowing down has not been enough, so that sampling must pause for a while. */
bool gt_pace_is_spent(double size_pressure);

#endif
