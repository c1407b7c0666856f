/* Joins the threads that were sampled from outside to those that called CUDA, by pid and tid. */
#ifndef GT_ATTRIBUTION_HOST_THREADS_H
#define GT_ATTRIBUTION_HOST_THREADS_H

#include "schemas/kinds.h"
#include "store/trace.h"

typedef struct {
    int64_t same;    /* the first sampled thread with its pid and tid, which stands for them all */
    int64_t process; /* the CUDA process that it is part of, or 0 */
    int64_t parent;  /* the nearest CUDA process that its own descends from, or 0 */
} gt_host_thread;

/* Every id in these arrays exists in the trace, or is 0. */
typedef struct {
    gt_host_thread *sampled; /* by host_thread */
    int64_t *of_thread;      /* by thread: its host_thread */
    int64_t *main_of;        /* by process: the host_thread of its first thread */
} gt_host_threads;

void gt_host_threads_join(gt_host_threads *threads, const gt_trace *trace);
void gt_host_threads_free(gt_host_threads *threads);

static inline int64_t gt_sample_end(const gt_host_sample_row *sample)
{
    return sample->start_ns + gt_max(0, sample->duration_ns);
}

/* A thread that launches GPU work is sampled at least this often. */
#define GT_SAMPLE_PERIOD_NS 2000000

/* How far a row of that length reaches past the first and the last moment at which it was seen. */
static inline int64_t gt_sample_margin(int64_t duration_ns)
{
    return gt_min(duration_ns, GT_SAMPLE_PERIOD_NS) / 2;
}

static inline bool gt_state_is_blocked(int64_t state)
{
    return state == GT_THREAD_SLEEP || state == GT_THREAD_IO || state == GT_THREAD_LOCK;
}

#endif
